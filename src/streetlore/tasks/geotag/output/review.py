"""Storing located objects in a world: in its review, with earlier verdicts, and as landmarks."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from streetlore.core.arrays import BoolArray
from streetlore.core.errors import InputError
from streetlore.tasks.geotag.data.records import Coverage, LocatedObjects
from streetlore.tasks.geotag.output.comparison import SURVEYED_RADIUS_M, is_within_radius
from streetlore.world.hashes import hash_pano_id
from streetlore.world.records import Landmark
from streetlore.world.review import ReviewRay, ReviewStore
from streetlore.world.store import World
from streetlore.world.writer import open_writer

logger = logging.getLogger(__name__)

# A landmark this near to a new object is superseded, even if it is far from every camera.
_DUPLICATE_RADIUS_M = 5.0


class WorldUpdate:
    """The changes that `objects`, found within `coverage`, make to `world`.

    `camera_height_m` converts the objects' heights from above the cameras to above the ground.
    """

    def __init__(
        self, world: World, objects: LocatedObjects, coverage: Coverage, camera_height_m: float
    ) -> None:
        self._world, self._objects, self._coverage = world, objects, coverage
        self._landmarks = _convert_to_landmarks(objects, camera_height_m)

    def apply_review(self) -> LocatedObjects:
        """Record the objects for review, and return them with the earlier verdicts applied.

        Rejected objects are removed, and those that a reviewer moved take their new positions.
        """
        review = ReviewStore(self._world.path)
        reviewed = review.apply_verdicts(self._landmarks)
        try:
            review.record_landmarks(self._landmarks, self._group_rays(), self._select_superseded)
        except InputError as error:  # A read-only world can still be geotagged.
            logger.warning("The objects are not kept for review. %s", error)
        is_retained = np.array([landmark is not None for landmark in reviewed], bool)
        if not is_retained.all():
            rejected_count = f"{(~is_retained).sum():,}"
            logger.info("%s objects were rejected in review, and are left out.", rejected_count)
        objects, retained = self._objects, [landmark for landmark in reviewed if landmark]
        new_indices = np.where(is_retained, is_retained.cumsum() - 1, -1)
        return replace(
            objects,
            lat_lon=np.reshape([(landmark.lat, landmark.lon) for landmark in retained], (-1, 2)),
            object_class=objects.object_class[is_retained],
            relative_height_m=objects.relative_height_m[is_retained],
            confidence=np.array([landmark.confidence for landmark in retained], float),
            radius_m=objects.radius_m[is_retained],
            assignments=np.append(new_indices, -1)[objects.assignments],
        )

    def store_landmarks(self) -> None:
        """Store the objects as landmarks, replacing those that this survey could have found."""
        with open_writer(self._world.path) as writer:
            existing = writer.content.landmarks
            retained = compress(existing, ~self._select_superseded(existing))
            landmarks_by_id = {landmark.id: landmark for landmark in (*retained, *self._landmarks)}
            writer.content.landmarks = list(landmarks_by_id.values())
            writer.commit()

    def _select_superseded(self, landmarks: Sequence[Landmark]) -> BoolArray:
        """Return whether each of `landmarks` is of a searched class and in the surveyed area."""
        lat_lon = np.array([(landmark.lat, landmark.lon) for landmark in landmarks]).reshape(-1, 2)
        is_surveyed = is_within_radius(lat_lon, self._coverage.camera_lat_lon, SURVEYED_RADIUS_M)
        is_duplicate = is_within_radius(lat_lon, self._objects.lat_lon, _DUPLICATE_RADIUS_M)
        class_names = set(self._coverage.class_names.tolist())
        is_searched = np.array([landmark.kind in class_names for landmark in landmarks], bool)
        return np.asarray((is_surveyed | is_duplicate) & is_searched)

    def _group_rays(self) -> list[list[ReviewRay]]:
        """Return the rays of each object, in the form that the review stores."""
        sightings = self._objects.sightings
        columns = (
            sightings.image,
            sightings.lat_lon,
            sightings.bearing_deg,
            sightings.elevation_deg,
        )
        rays = [
            ReviewRay(
                hash_pano_id(image) if image in self._world else lat_lon,
                bearing_deg,
                None if math.isnan(elevation_deg) else elevation_deg,
            )
            for image, lat_lon, bearing_deg, elevation_deg in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]
        groups = self._objects.group_sighting_indices()
        return [[rays[index] for index in indices] for indices in groups]


def _convert_to_landmarks(objects: LocatedObjects, camera_height_m: float) -> list[Landmark]:
    """Return `objects` as landmarks, given cameras `camera_height_m` above the ground."""
    heights_m = [
        None if math.isnan(relative_height_m) else relative_height_m + camera_height_m
        for relative_height_m in objects.relative_height_m.tolist()
    ]
    rows = zip(
        objects.compute_ids(),
        objects.object_class.tolist(),
        objects.lat_lon[:, 0].tolist(),
        objects.lat_lon[:, 1].tolist(),
        heights_m,
        objects.confidence.tolist(),
        objects.radius_m.tolist(),
        strict=True,
    )
    return [Landmark(*row) for row in rows]
