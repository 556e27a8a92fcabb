"""`review.sqlite`: the objects that were detected in a world, and reviewers' verdicts.

It is a separate file that is edited in place, so that a verdict does not rewrite the world's
database. It refers to panoramas by hash, so it retains nothing of one that is taken down.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import BoolArray
from streetlore.core.errors import InputError, require_choice, require_range
from streetlore.geo.sphere import convert_to_xyz_m
from streetlore.world.database import read_format_version
from streetlore.world.hashes import hash_pano_id
from streetlore.world.records import Landmark

REVIEW_FILENAME = "review.sqlite"
FORMAT_VERSION = 1
VERDICTS = ("open", "accepted", "rejected")
_MATCH_RADIUS_M = 3.0  # Detections of one class within this distance are the same object.
_LOCK_TIMEOUT_S = 60
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS objects (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id, kind, lat, lon, height_m, confidence, radius_m,
    rays, verdict DEFAULT 'open', moved_lat, moved_lon
);
CREATE TABLE IF NOT EXISTS checked (mark TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT_VERSION};
"""
_INSERT_DETECTION = """INSERT INTO objects (
    id, kind, lat, lon, height_m, confidence, radius_m, rays
) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
_UPDATE_DETECTION = """UPDATE objects SET (
    id, kind, lat, lon, height_m, confidence, radius_m, rays
) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE number = ?"""
_UPDATE_VERDICT = """UPDATE objects SET
    verdict = coalesce(?, verdict),
    moved_lat = coalesce(?, moved_lat),
    moved_lon = coalesce(?, moved_lon)
WHERE number = ?"""


class ReviewRay(NamedTuple):
    """The direction in which a camera detected an object.

    Attributes:
        camera: A panorama's `hash_pano_id`, or the [lat, lon] of a camera outside the world.
    """

    camera: str | list[float]
    bearing_deg: float
    elevation_deg: float | None


class ReviewObject(NamedTuple):
    """A detected object under review.

    Attributes:
        row_id: Its key in the review, which is stable across detection runs.
        verdict: One of `VERDICTS`.
        moved_lat_lon: The position that a reviewer moved it to, if any.
    """

    row_id: int
    detected_landmark: Landmark
    rays: list[ReviewRay]
    verdict: str
    moved_lat_lon: tuple[float, float] | None

    @property
    def is_edited(self) -> bool:
        """Whether a reviewer has accepted, rejected or moved it."""
        return self.verdict != "open" or self.moved_lat_lon is not None

    @property
    def landmark(self) -> Landmark:
        """The landmark at its reviewed position, with a confidence of 1 if it was accepted."""
        detected = self.detected_landmark
        lat, lon = self.moved_lat_lon or (detected.lat, detected.lon)
        confidence = 1.0 if self.verdict == "accepted" else detected.confidence
        return detected._replace(lat=lat, lon=lon, confidence=confidence)


class ReviewStore:
    """The review of the world in `directory`. Threads and processes may use it concurrently."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / REVIEW_FILENAME

    def read_objects(self, row_id: int | None = None) -> list[ReviewObject]:
        """Return all objects, or only the one with `row_id`."""
        if not self._path.exists():
            return []
        with self._open_transaction() as database:
            return _select_objects(database, row_id)

    def record_landmarks(
        self,
        landmarks: Sequence[Landmark],
        rays: Sequence[Sequence[ReviewRay]] | None,
        select_superseded: Callable[[Sequence[Landmark]], BoolArray] | None = None,
    ) -> None:
        """Store the results of a detection run. An object that is matched keeps its verdict.

        Args:
            landmarks: The detected objects.
            rays: The rays of each landmark. If None, matched objects are left unchanged.
            select_superseded: Returns a mask of the stored landmarks that this run should have
                detected again. Those that are unmatched and unedited are deleted.
        """
        with self._open_transaction(is_writing=True) as database:
            stored_objects = _select_objects(database)
            matches = match_landmarks(landmarks, stored_objects)
            for index, landmark in enumerate(landmarks):
                values = (*landmark, json.dumps(rays[index] if rays else []))
                if index not in matches:
                    database.execute(_INSERT_DETECTION, values)
                elif rays:
                    database.execute(_UPDATE_DETECTION, (*values, matches[index].row_id))
            if select_superseded is None:
                return
            matched_row_ids = {match.row_id for match in matches.values()}
            candidates = [
                stored
                for stored in stored_objects
                if stored.row_id not in matched_row_ids and not stored.is_edited
            ]
            is_superseded = select_superseded([stored.detected_landmark for stored in candidates])
            database.executemany(
                "DELETE FROM objects WHERE number = ?",
                [[candidates[index].row_id] for index in np.flatnonzero(is_superseded)],
            )

    def update_object(
        self, row_id: int, verdict: str | None, lat_lon: tuple[float, float] | None
    ) -> None:
        """Set the `verdict` and the position `lat_lon` of object `row_id`; None keeps a value."""
        if verdict is not None:
            require_choice("the verdict", verdict, VERDICTS)
        if lat_lon:
            require_range("the latitude", lat_lon[0], -90, 90)
            require_range("the longitude", lat_lon[1], -180, 180)
        with self._open_transaction(is_writing=True) as database:
            values = (verdict, *(lat_lon or (None, None)), row_id)
            if not database.execute(_UPDATE_VERDICT, values).rowcount:
                raise InputError(
                    f"Object {row_id} is not in the review: a later geotag run did not detect it. "
                    "Reload the page."
                )

    def apply_verdicts(self, landmarks: Sequence[Landmark]) -> list[Landmark | None]:
        """Return `landmarks` with reviewers' edits applied, and None for each rejected one."""
        results: list[Landmark | None] = list(landmarks)
        stored_objects = self.read_objects() if landmarks else []
        if any(stored.is_edited for stored in stored_objects):
            for index, match in match_landmarks(landmarks, stored_objects).items():
                edited = match._replace(detected_landmark=landmarks[index]).landmark
                results[index] = None if match.verdict == "rejected" else edited
        return results

    def read_checked_hashes(self) -> set[str]:
        """Return the `hash_pano_id` of each panorama that a reviewer has checked for privacy."""
        if not self._path.exists():
            return set()
        with self._open_transaction() as database:
            return {row[0] for row in database.execute("SELECT mark FROM checked")}

    def add_check(self, pano_id: str) -> None:
        """Record that a reviewer has checked `pano_id` for privacy."""
        with self._open_transaction(is_writing=True) as database:
            database.execute("INSERT OR IGNORE INTO checked VALUES (?)", [hash_pano_id(pano_id)])

    def delete_check(self, pano_id: str) -> None:
        """Delete the privacy check of `pano_id`, if there is one."""
        with self._open_transaction(is_writing=True) as database:
            database.execute("DELETE FROM checked WHERE mark = ?", [hash_pano_id(pano_id)])

    @contextmanager
    def _open_transaction(self, *, is_writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield a connection that commits on success, and holds the write lock if `is_writing`."""
        try:
            with (
                closing(sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT_S)) as database,
                database,
            ):
                version = read_format_version(database)
                if version > FORMAT_VERSION:
                    raise InputError(
                        f"{self._path}: the review has format {version}, but this Streetlore reads "
                        f"formats up to {FORMAT_VERSION}. Upgrade Streetlore."
                    )
                if not version:
                    database.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
                if is_writing:
                    database.execute("BEGIN IMMEDIATE")
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self._path}: the review cannot be used ({error}). Check the disk and the "
                "directory's permissions, or restore the file from a backup."
            ) from None


def match_landmarks(
    landmarks: Sequence[Landmark], stored_objects: Sequence[ReviewObject]
) -> dict[int, ReviewObject]:
    """Match `landmarks` one to one with nearby `stored_objects` of the same class, nearest first.

    Returns:
        The matched object, by index into `landmarks`.
    """
    from scipy.spatial import KDTree

    if not (landmarks and stored_objects):
        return {}
    # A moved object can match at its detected position or at its corrected one.
    candidates = [
        (stored, lat_lon)
        for stored in stored_objects
        for lat_lon in (_get_lat_lon(stored.detected_landmark), stored.moved_lat_lon)
        if lat_lon
    ]
    landmark_tree = KDTree(convert_to_xyz_m(np.array(list(map(_get_lat_lon, landmarks)))))
    candidate_tree = KDTree(convert_to_xyz_m(np.array([lat_lon for _, lat_lon in candidates])))
    pairs = landmark_tree.sparse_distance_matrix(
        candidate_tree, _MATCH_RADIUS_M, output_type="ndarray"
    )
    matches: dict[int, ReviewObject] = {}
    matched_row_ids = set()
    for index, candidate_index, _ in np.sort(pairs, order="v").tolist():
        stored = candidates[candidate_index][0]
        is_unmatched = index not in matches and stored.row_id not in matched_row_ids
        if is_unmatched and stored.detected_landmark.kind == landmarks[index].kind:
            matches[index] = stored
            matched_row_ids.add(stored.row_id)
    return matches


def _get_lat_lon(landmark: Landmark) -> tuple[float, float]:
    return landmark.lat, landmark.lon


def _select_objects(database: sqlite3.Connection, row_id: int | None = None) -> list[ReviewObject]:
    if row_id is None:
        rows = database.execute("SELECT * FROM objects ORDER BY number")
    else:
        rows = database.execute("SELECT * FROM objects WHERE number = ?", [row_id])
    return [
        ReviewObject(
            row_id=stored_row_id,
            detected_landmark=Landmark(*landmark_values),
            rays=[ReviewRay(*ray) for ray in json.loads(rays_json)],
            verdict=verdict,
            moved_lat_lon=None if moved_lat is None else (moved_lat, moved_lon),
        )
        for stored_row_id, *landmark_values, rays_json, verdict, moved_lat, moved_lon in rows
    ]
