"""A memory-mapped disk cache of prefiltered panoramas, filled on demand."""

import logging
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streetlore.core import progress
from streetlore.core.arrays import Array, IntArray
from streetlore.core.errors import InputError
from streetlore.core.jit import map_on_threads
from streetlore.formats.files import attribute_errors_to
from streetlore.views.cache_files import (
    CACHE_LIMIT_VARIABLE,
    open_shared_file,
    read_cache_limit_bytes,
)
from streetlore.views.kernel import convert_to_texels
from streetlore.views.pictures import Pictures
from streetlore.world.caches import CACHE_DIRECTORY_NAME, lock_caches
from streetlore.world.store import World
from streetlore.world.view_slots import NO_KEY, VIEW_CACHE_SUFFIX, SlotFile, compute_picture_keys

logger = logging.getLogger(__name__)

_TEXEL_BYTES = 4
_MIN_PROGRESS_COUNT = 200  # Fewer panoramas are cached too quickly to need a progress bar.
_WRITE_BATCH_BYTES = 8 * 2**20  # Written for each acquisition of the world's cache lock.
_OPEN_CACHES: "weakref.WeakSet[PanoramaCache]" = weakref.WeakSet()

_Rendered = tuple[Array, int]  # A panorama's texels, and its node.


class _ReadOnlySource(NamedTuple):
    """An incomplete, unwritable shared `file`, whose `slots` by node are valid at `generation`."""

    file: SlotFile
    generation: int
    slots: IntArray


class PanoramaCache:
    """The `rows` of each panorama in `pictures`, at `width_px`. Threads and forks may share it.

    Panoramas are stored in a file in the world's directory, which processes share. If they would
    exceed the size limit, or that file is read-only and incomplete, they are stored in a temporary
    file that is private to this object, with first-in, first-out eviction.

    Attributes:
        capacity: The number of panoramas that can be read at once.
    """

    def __init__(self, pictures: Pictures, width_px: int, rows: range) -> None:
        self._pictures = pictures
        self._width_px = width_px
        self._rows = rows
        self._slot_bytes = _TEXEL_BYTES * width_px * len(rows)
        max_slot_count = int(read_cache_limit_bytes() // self._slot_bytes)
        self.capacity = max(1, min(len(pictures.world), max_slot_count))
        self._world_path = pictures.world.path.absolute()
        variant = "blurred" if pictures.has_blurred_vehicles else "plain"
        filename = f"{variant}-{width_px}-{rows.start}-{rows.stop}{VIEW_CACHE_SUFFIX}"
        self._path = self._world_path / CACHE_DIRECTORY_NAME / filename
        self._revision: World | None = None  # The world on disk when the keys were computed.
        self._revision_keys: IntArray = np.zeros(0, np.int64)  # By the nodes of `_revision`.
        self._keys: IntArray = self._revision_keys  # By the nodes of `pictures.world`.
        self._is_stale: bool = True
        self._lock = threading.Lock()
        self._open_file()
        _OPEN_CACHES.add(self)

    def read_texels(
        self, nodes: IntArray, consume_texels: Callable[[Array, IntArray], object]
    ) -> None:
        """Call `consume_texels` with the (slots, width, rows) texels and the slots of `nodes`.

        The call is repeated if a blur or a takedown erased any slot while it ran.
        """
        with self._lock:
            while True:
                if self._is_stale:
                    self._open_file()
                slots = self._slots[nodes]
                if not self._is_complete and slots.min(initial=0) < 0:
                    self._load_panoramas(np.unique(nodes))
                    continue
                consume_texels(self._texels, slots)
                self._is_stale = self._file.generation != self._generation or (
                    not self._is_shared and self._has_world_changed()
                )
                if not self._is_stale:
                    return

    def load_all_panoramas(self) -> None:
        """Render every uncached panorama, if the whole world fits in the cache."""
        if self.capacity == len(self._keys):
            is_renderable = self._pictures.world.graph.has_image & (self._keys != NO_KEY)
            self.read_texels(np.flatnonzero(is_renderable), lambda *_: None)

    def detach_from_parent(self) -> None:
        """After a fork, drop the lock, the file offset and the slots shared with the parent."""
        self._lock = threading.Lock()
        self._is_stale = True

    def _has_world_changed(self) -> bool:
        return self._pictures.world.get_current_revision() is not self._revision

    def _open_file(self) -> None:
        world, shared_file = self._pictures.world, None
        self._read_only_source: _ReadOnlySource | None = None
        if self.capacity == len(world) and world.get_current_revision() is not None:
            try:
                with lock_caches(self._world_path):
                    self._refresh_keys()
                    shared_file = open_shared_file(
                        self._world_path, self._path, self._revision_keys, self._slot_bytes
                    )
            except OSError:
                with suppress(OSError, ValueError):
                    shared_file = SlotFile(self._path.open("rb", buffering=0))
        if shared_file is not None and shared_file.slot_bytes != self._slot_bytes:
            shared_file = None
        # The generation is read before the world, so that no erasure between them is missed.
        self._map_file(shared_file)
        self._refresh_keys()
        self._slots = self._file.find_slots(self._keys)  # By node; -1 if it is not cached.
        self._is_complete = False
        self._is_stale = False

    def _refresh_keys(self) -> None:
        """Compute each node's key from the world's current revision; NO_KEY if it was removed."""
        world, revision = self._pictures.world, self._pictures.world.get_current_revision()
        if revision is not None and revision is self._revision:
            return
        source = world if revision is None else revision
        keys = compute_picture_keys(source.panoramas, self._pictures.scene_bytes)
        self._revision, self._revision_keys = revision, keys
        if source is not world:
            source_nodes = [
                source.node(panorama.id) if panorama.id in source else -1
                for panorama in world.panoramas
            ]
            keys = np.append(keys, NO_KEY)[source_nodes]
        self._keys = keys

    def _map_file(self, shared_file: SlotFile | None) -> None:
        """Read texels from `shared_file`, or from a new private file if it is None."""
        self._is_shared = shared_file is not None
        self._directory = self._world_path if shared_file else Path(tempfile.gettempdir())
        with attribute_errors_to(self._directory):
            self._file = shared_file or SlotFile.create(
                tempfile.TemporaryFile(buffering=0),  # noqa: SIM115
                self.capacity,
                self._slot_bytes,
            )
        self._generation = self._file.generation
        slots = self._file.slots
        self._texels = slots.view(np.uint32).reshape(len(slots), self._width_px, -1)
        self._node_by_slot = np.full(len(slots), -1)
        self._next_slot = 0

    def _load_panoramas(self, nodes: IntArray) -> None:
        """Assign each of `nodes` a filled slot, stopping early if the cache is found stale."""
        if not self._file.is_writable:
            self._read_only_source = _ReadOnlySource(self._file, self._generation, self._slots)
            self._map_file(None)
            self._slots = np.full(len(self._slots), -1)
        missing_nodes = nodes[self._slots[nodes] < 0]
        if self._is_shared:  # Another process may have rendered some.
            self._slots[missing_nodes] = self._file.find_slots(self._keys[missing_nodes])
            missing_nodes = missing_nodes[self._slots[missing_nodes] < 0]
        rendered: Iterator[_Rendered] = map_on_threads(
            lambda node: (self._render_texels(node), node), missing_nodes.tolist()
        )
        if self.capacity == len(self._slots):
            required_mb = len(missing_nodes) * self._slot_bytes / 1e6
            _require_free_space(self._directory, required_mb)
            if len(missing_nodes) >= _MIN_PROGRESS_COUNT:
                logger.info("Caching %d panoramas: %.0f MB.", len(missing_nodes), required_mb)
                rendered = progress.track_items("Caching", rendered, len(missing_nodes))
        pinned_nodes = set(nodes.tolist())
        batch_size = _WRITE_BATCH_BYTES // self._slot_bytes + 1
        while not self._is_stale and (batch := list(islice(rendered, batch_size))):
            with attribute_errors_to(self._directory):
                if self._is_shared:
                    self._write_shared_slots(batch)
                else:
                    self._write_private_slots(batch, pinned_nodes)
        self._is_complete = bool(self._slots.min() >= 0)

    def _render_texels(self, node: int) -> Array:
        if self._read_only_source:
            file, generation, slots = self._read_only_source
            texels: Array = file.slots[slots[node]].copy()
            if slots[node] >= 0 and file.generation == generation:  # Checked after the copy.
                return texels
        pano_id = self._pictures.world.panoramas[node].id
        return convert_to_texels(self._pictures.picture(pano_id, self._width_px, self._rows))

    def _write_shared_slots(self, batch: list[_Rendered]) -> None:
        with lock_caches(self._world_path):
            self._is_stale = self._has_world_changed()
            if self._is_stale:
                return
            for texels, node in batch:
                key, slot_keys = int(self._keys[node]), self._file.keys
                is_candidate = slot_keys == key
                if not is_candidate.any():
                    is_candidate = slot_keys == NO_KEY
                    # With no free slot, a killed process has left one dirty. Reopening frees it.
                    if not is_candidate.any():
                        self._is_stale = True
                        return
                    self._file.write_slot(int(is_candidate.argmax()), key, texels)
                self._slots[node] = is_candidate.argmax()

    def _write_private_slots(self, batch: list[_Rendered], pinned_nodes: set[int]) -> None:
        """Write `batch` over the oldest slots, except those of `pinned_nodes`."""
        for texels, node in batch:
            while self._node_by_slot[self._next_slot] in pinned_nodes:
                self._next_slot = (self._next_slot + 1) % self.capacity
            slot, self._next_slot = self._next_slot, (self._next_slot + 1) % self.capacity
            if (evicted_node := self._node_by_slot[slot]) >= 0:
                self._slots[evicted_node] = -1
            self._file.write_slot(slot, NO_KEY, texels)
            self._node_by_slot[slot] = node
            self._slots[node] = slot


def _require_free_space(directory: Path, required_mb: float) -> None:
    free_mb = shutil.disk_usage(directory).free / 1e6
    if required_mb > free_mb:
        raise InputError(
            f"{directory}: the view cache needs {required_mb:,.0f} MB, but the disk has "
            f"{free_mb:,.0f} MB free. Free some space, or lower {CACHE_LIMIT_VARIABLE}."
        )


def _detach_caches() -> None:
    for cache in _OPEN_CACHES:
        cache.detach_from_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_detach_caches)
