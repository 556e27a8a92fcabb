"""A world's `cache` directory: its lock, and erasure of data derived from removed images.

A process adds to a cache only while it holds the lock, and only after checking that the image is
still in the world on disk. The writer erases under the same lock after it commits, so an erased
entry cannot reappear.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streetlore.core.arrays import IntArray
from streetlore.formats.files import erase_file
from streetlore.world.view_slots import VIEW_CACHE_SUFFIX, SlotFile

CACHE_DIRECTORY_NAME = "cache"
_LOCK_FILENAME = ".cache.lock"
_LOCK_POLL_INTERVAL_S = 0.002  # The lock is held only briefly.


@contextmanager
def lock_caches(world_path: Path) -> Iterator[None]:
    """Hold the cache lock of the world at `world_path`. Waiting is short, so it is not logged."""
    from filelock import FileLock

    with FileLock(world_path / _LOCK_FILENAME).acquire(poll_interval=_LOCK_POLL_INTERVAL_S):
        yield


def list_view_caches(world_path: Path) -> list[Path]:
    """Return the view cache files of the world at `world_path`, of every format version."""
    return list(world_path.glob(f"{CACHE_DIRECTORY_NAME}/*.views"))


def erase_views(path: Path, retained_keys: IntArray) -> None:
    """Erase all slots of the view cache `path` except those of `retained_keys`.

    A corrupt file is erased whole. So is a file of an earlier format, which may hold pixels under
    the wrong key because its writers shared a file offset.
    """
    if path.name.endswith(VIEW_CACHE_SUFFIX):
        with suppress(OSError, ValueError):
            SlotFile(path.open("r+b", buffering=0)).erase_slots_except(retained_keys)
            return
    erase_file(path)
