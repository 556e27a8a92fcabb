"""Tracking a world that this process and others modify while it is in use."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from streetlore.core.errors import InputError
from streetlore.formats.files import read_file_version
from streetlore.world.database import DATABASE_FILENAME
from streetlore.world.review import REVIEW_FILENAME
from streetlore.world.store import World

SnapshotT = TypeVar("SnapshotT")
_ResultT = TypeVar("_ResultT")


class WorldWatcher(Generic[SnapshotT]):
    """Reopens a world whenever its database changes. It is thread-safe.

    Args:
        directory: The world's directory.
        create_snapshot: Wraps each version of the world, with any caches that are derived from it.
    """

    def __init__(self, directory: Path, create_snapshot: Callable[[World], SnapshotT]) -> None:
        self._directory = directory
        self._create_snapshot = create_snapshot
        self._lock = threading.Lock()
        # The version is read first, so that a commit in between causes another reload.
        self._database_version = read_file_version(directory / DATABASE_FILENAME)
        self._snapshot = create_snapshot(World(directory))

    def get_snapshot(self) -> SnapshotT:
        """Return the snapshot of the world as it is on disk."""
        with self._lock:
            version = read_file_version(self._directory / DATABASE_FILENAME)
            if version != self._database_version:
                self._snapshot = self._create_snapshot(World(self._directory))
                self._database_version = version
            return self._snapshot

    def compute_current(self, compute: Callable[[SnapshotT], _ResultT]) -> _ResultT:
        """Return `compute` of the snapshot, calling it again if the world changed during the call.

        An image that was blurred or taken down while it was being rendered is thus never returned.
        """
        while True:
            snapshot = self.get_snapshot()
            try:
                result = compute(snapshot)
            except InputError:
                if snapshot is self.get_snapshot():
                    raise
            else:
                if snapshot is self.get_snapshot():
                    return result

    def read_file_versions(self) -> list[tuple[int, ...]]:
        """Return the versions of the database and of the review; any edit changes one of them."""
        filenames = (DATABASE_FILENAME, REVIEW_FILENAME)
        return [read_file_version(self._directory / filename) for filename in filenames]
