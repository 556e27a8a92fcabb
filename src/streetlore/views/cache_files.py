"""The view cache's files in a world's directory, and the limit on their total size."""

import os
from contextlib import suppress
from pathlib import Path

from streetlore.core.arrays import IntArray
from streetlore.core.errors import InputError
from streetlore.world.caches import erase_views, list_view_caches
from streetlore.world.view_slots import VIEW_CACHE_SUFFIX, SlotFile

CACHE_LIMIT_VARIABLE = "STREETLORE_CACHE_GB"
_DEFAULT_LIMIT_GB = 8.0
_MAX_LIMIT_GB = 1e6  # A larger value was probably meant as bytes.


def read_cache_limit_bytes() -> float:
    """Return the limit on the size of a world's view caches, from the environment."""
    limit_gb = os.environ.get(CACHE_LIMIT_VARIABLE, _DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if 0 < float(limit_gb) < _MAX_LIMIT_GB:
            return float(limit_gb) * 1e9
    raise InputError(
        f"{CACHE_LIMIT_VARIABLE} is {limit_gb!r}, but must be a positive number of gigabytes."
    )


def open_shared_file(world_path: Path, path: Path, keys: IntArray, slot_bytes: int) -> SlotFile:
    """Open or create the cache file `path`, with a slot of `slot_bytes` for each of `keys`.

    The caller must hold the cache lock of `world_path`.
    """
    slot_count = max(len(keys), 1)
    path.parent.mkdir(exist_ok=True)
    for cache_path in list_view_caches(world_path):
        if not cache_path.name.endswith(VIEW_CACHE_SUFFIX):  # It has an obsolete format.
            erase_views(cache_path, keys)
    _evict_other_files(path, read_cache_limit_bytes() - slot_count * slot_bytes)
    with suppress(FileNotFoundError, ValueError):
        file = SlotFile(path.open("r+b", buffering=0))
        if file.capacity >= slot_count and file.slot_bytes == slot_bytes:
            file.erase_slots_except(keys)
            file.reserve_slots(slot_count)
            path.touch()
            return file
    path.unlink(missing_ok=True)
    return SlotFile.create(path.open("x+b", buffering=0), slot_count, slot_bytes)


def _evict_other_files(retained_path: Path, budget_bytes: float) -> None:
    """Delete the least recently used caches beside `retained_path` that exceed `budget_bytes`."""
    other_paths = [path for path in retained_path.parent.glob("*.views") if path != retained_path]
    for path in sorted(other_paths, key=lambda path: -path.stat().st_mtime):
        budget_bytes -= path.stat().st_size
        if budget_bytes < 0:
            with suppress(OSError):  # Windows cannot delete a file that is in use.
                path.unlink()
