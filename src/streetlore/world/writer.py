"""Creating and modifying a world atomically.

Photos are written first, under names derived from their content. The new database then replaces
the old one in a single rename, so a reader sees all of a change or none of it. Finally, files that
the database does not reference are erased. A marker file stays in the directory until that is done,
so that the next writer can finish the cleanup of one that was killed.
"""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from streetlore.core.errors import InputError
from streetlore.core.termination import defer_interruption, interrupt_on_termination
from streetlore.formats.files import (
    LOCK_FILENAME,
    attribute_errors_to,
    erase_file,
    has_visible_entries,
    lock_directory,
    write_atomically,
    write_bytes,
)
from streetlore.geo.extent import Extent
from streetlore.world.caches import CACHE_DIRECTORY_NAME, erase_views, list_view_caches, lock_caches
from streetlore.world.content import WorldContent
from streetlore.world.database import DATABASE_FILENAME, SCHEMA, open_database
from streetlore.world.derived_cache import list_obsolete_files
from streetlore.world.records import Panorama
from streetlore.world.store import IMAGE_DIRECTORY_NAME, World, get_stored_image_path
from streetlore.world.view_slots import compute_picture_keys

UNFINISHED_MARKER_FILENAME = ".unfinished"
_STORED_IMAGE_PATTERN = "?" * 64 + ".jpg"  # Named by a hexadecimal SHA-256.
# `write_atomically` provides atomicity and durability, so SQLite need not.
_BULK_WRITE_PRAGMAS = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
_INTERVAL_PER_COMMIT_DURATION = 20  # Limits commits to about 5% of a job's time.


class WorldWriter:
    """Write access to the world in `directory`. Obtain one from `open_writer`, which locks it.

    Attributes:
        content: The world's tables. Modify them, then call `commit`.
        is_new: Whether `directory` held no world.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.is_new = not (directory / DATABASE_FILENAME).exists()
        self.content = WorldContent() if self.is_new else WorldContent.from_world(World(directory))
        self._committed = self.content.copy()

    def add_image(self, jpeg: bytes) -> str:
        """Store `jpeg` and return its SHA-256. It is erased again unless a commit references it."""
        digest = hashlib.sha256(jpeg).hexdigest()
        path = get_stored_image_path(self.directory, digest)
        if not path.is_file() or path.read_bytes() != jpeg:
            write_bytes(path, jpeg)
        return digest

    def commit(self) -> None:
        """Write `content` to disk, if it has changed."""
        if self.content == self._committed:
            return
        self.content.revision += 1
        self._update_earlier_extents()
        # After an interruption between these two steps, `erase_unreferenced_files` would delete
        # photos that the new database references.
        with defer_interruption():
            self._write_database()
            self._committed = self.content.copy()

    def erase_unreferenced_files(self) -> None:
        """Erase the photos and cache entries that the committed world does not reference.

        Raises:
            InputError: A file could not be erased. All the others have been.
        """
        errors = self._erase_unreferenced_photos() + self._erase_obsolete_cache_entries()
        if errors:
            raise InputError(
                f"{errors[0].filename}: this file may hold a removed or unblurred image, and "
                f"cannot be erased ({errors[0].strerror}). Close the programs that use the world, "
                f"then run `streetlore world verify {self.directory}`, which erases it."
            )

    def _erase_unreferenced_photos(self) -> list[OSError]:
        directory = self.directory / IMAGE_DIRECTORY_NAME
        digests = {panorama.image for panorama in self._committed.panoramas if not panorama.linked}
        paths = [*directory.glob(_STORED_IMAGE_PATTERN), *directory.glob(".partial-*")]
        errors = _erase_paths(path for path in paths if path.stem not in digests)
        with suppress(OSError):  # It is not empty.
            directory.rmdir()
        return errors

    def _erase_obsolete_cache_entries(self) -> list[OSError]:
        if not (self.directory / CACHE_DIRECTORY_NAME).exists():
            return []
        panoramas, fingerprint = self._committed.panoramas, self._committed.compute_fingerprint()
        keys = compute_picture_keys(panoramas, self._committed.scene)
        with lock_caches(self.directory):
            view_caches = list_view_caches(self.directory)
            errors = _erase_paths(view_caches, lambda path: erase_views(path, keys))
            derived_files = list_obsolete_files(self.directory, fingerprint, panoramas)
            return errors + _erase_paths(derived_files)

    def _write_database(self) -> None:
        try:
            with (
                write_atomically(self.directory / DATABASE_FILENAME) as temporary_path,
                closing(sqlite3.connect(temporary_path)) as database,
            ):
                database.executescript(_BULK_WRITE_PRAGMAS + SCHEMA)
                for table, rows in self.content.to_table_rows().items():
                    if rows:
                        placeholders = ", ".join("?" * len(rows[0]))
                        database.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)  # noqa: S608
                database.commit()
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{self.directory}: the world could not be written ({error}). Free some disk space."
            ) from None

    def _update_earlier_extents(self) -> None:
        """Record the committed fingerprint, if the change only replaces or removes images."""
        committed, content = self._committed, self.content
        committed_poses = set(map(_get_identified_pose, committed.panoramas))
        has_new_pose = not committed_poses.issuperset(map(_get_identified_pose, content.panoramas))
        if has_new_pose or content.scene != committed.scene:
            content.earlier_extents = {}
        elif committed.panoramas:
            fingerprint = committed.compute_fingerprint()
            if fingerprint != content.compute_fingerprint():
                positions = [(panorama.lat, panorama.lon) for panorama in committed.panoramas]
                content.earlier_extents[fingerprint] = Extent.from_positions(np.array(positions))


@contextmanager
def open_writer(directory: Path, *, create: bool = False) -> Iterator[WorldWriter]:
    """Lock the world in `directory`, waiting for any other writer, and clean up on exit.

    With `create`, `directory` may also be absent or empty.
    """
    _validate_target(directory, create=create)
    marker_path = directory / UNFINISHED_MARKER_FILENAME
    with interrupt_on_termination(), lock_directory(directory, wait=True):
        writer = WorldWriter(directory)
        marker_path.touch()
        try:
            yield writer
        finally:
            with defer_interruption():
                writer.erase_unreferenced_files()
                marker_path.unlink()
            if [path.name for path in directory.iterdir()] == [LOCK_FILENAME]:
                with suppress(OSError):  # Windows cannot delete a lock file that is held.
                    (directory / LOCK_FILENAME).unlink()
                    directory.rmdir()


def recover_interrupted_write(directory: Path) -> None:
    """Wait for any writer of the world in `directory`, or clean up after one that was killed."""
    if (directory / UNFINISHED_MARKER_FILENAME).exists():
        with suppress(PermissionError), open_writer(directory):
            pass


class CommitThrottle:
    """Keeps a long job's commits at least `min_interval_s` apart: each rewrites the database."""

    def __init__(self, min_interval_s: float) -> None:
        self._min_interval_s = min_interval_s
        self._next_commit_s = time.monotonic() + min_interval_s

    def commit_if_due(self, commit: Callable[[], None]) -> None:
        """Call `commit` if the interval has elapsed. A slow commit lengthens the next interval."""
        start_s = time.monotonic()
        if start_s >= self._next_commit_s:
            commit()
            end_s = time.monotonic()
            interval_s = _INTERVAL_PER_COMMIT_DURATION * (end_s - start_s)
            self._next_commit_s = end_s + max(self._min_interval_s, interval_s)


def _validate_target(directory: Path, *, create: bool) -> None:
    """Reject a `directory` that must not be written, before a lock file is created in it."""
    if not create or (directory / DATABASE_FILENAME).exists():
        with open_database(directory):  # Raises for a missing, foreign or newer database.
            return
    # A concurrent writer may have created the database since the first check.
    if has_visible_entries(directory) and not any(
        (directory / name).exists() for name in (UNFINISHED_MARKER_FILENAME, DATABASE_FILENAME)
    ):
        raise InputError(
            f"{directory}: this exists and is not a world. Name a new or empty directory for the "
            "world."
        )


def _get_identified_pose(panorama: Panorama) -> tuple[str, float, float, float]:
    return panorama.id, panorama.lat, panorama.lon, panorama.heading_deg


def _erase_paths(
    paths: Iterable[Path], erase: Callable[[Path], None] = erase_file
) -> list[OSError]:
    """Call `erase` on all `paths`, and return the errors of those that failed."""
    errors = []
    for path in paths:
        try:
            with attribute_errors_to(path):
                erase(path)
        except OSError as error:
            errors.append(error)
    return errors
