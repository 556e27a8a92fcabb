"""The file format of a view cache: fixed-size slots of pixels, each under its image's key.

The header holds three 64-bit words (the key table's capacity, the slot size in bytes, and a
generation counter), followed by the key table. A key is set only after its slot is written, so a
killed writer leaves no invalid entry. The generation is incremented before any slot is erased,
which tells readers to look their slots up again. Writers hold the world's cache lock; readers
need no lock.
"""

import hashlib
import os
import weakref
from collections.abc import Sequence
from typing import BinaryIO, Self

import numpy as np

from streetlore.core.arrays import Array, IntArray
from streetlore.world.records import Panorama

# Increment the version when the format changes, or when the same image would give other pixels.
VIEW_CACHE_SUFFIX = "-v2.views"
NO_KEY = 0  # Of a free slot.
_DIRTY_KEY = 1  # Of a slot that is being written.
_VALID_KEY_BIT = 2  # Set in every image's key, so that none equals `NO_KEY` or `_DIRTY_KEY`.
_GENERATION_WORD_INDEX = 2
_FIRST_KEY_WORD_INDEX = 3
_WORD_BYTES = 8
_HEADER_ALIGNMENT_BYTES = 65536  # A multiple of the page size on every platform.


def compute_picture_keys(panoramas: Sequence[Panorama], scene: bytes) -> IntArray:
    """Return (N,) a 64-bit hash of all that the levelled pixels of each of `panoramas` depend on.

    That is the pose and the `scene` in a painted world, and otherwise the photo and its projection.
    """
    scene_digest = hashlib.sha256(scene).digest()
    parameters = [
        (panorama.lat, panorama.lon, panorama.heading_deg)
        if scene
        else panorama.projection_parameters
        for panorama in panoramas
    ]
    parameter_rows = np.array(parameters, "<f8") + 0.0  # Adding zero normalises -0.0.
    digests = (
        hashlib.sha256((panorama.image or "").encode() + scene_digest + row.tobytes()).digest()
        for panorama, row in zip(panoramas, parameter_rows, strict=True)
    )
    words = np.frombuffer(b"".join(digest[:_WORD_BYTES] for digest in digests), "<i8")
    return np.asarray(words | _VALID_KEY_BIT)


class SlotFile:
    """The open cache `file`, memory-mapped for reading. A corrupt header raises `ValueError`.

    Attributes:
        capacity: The length of the key table, which limits the number of slots.
        slot_bytes: The size of one slot.
        keys: (slot_count,) the key of each slot; it reflects other processes' writes.
        slots: (slot_count, slot_bytes) the content of each slot.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        weakref.finalize(self, file.close)
        self._map_file()

    @classmethod
    def create(cls, file: BinaryIO, slot_count: int, slot_bytes: int) -> Self:
        """Initialise the empty `file` with `slot_count` slots, and capacity for twice as many."""
        capacity = _compute_header_bytes(2 * slot_count) // _WORD_BYTES - _FIRST_KEY_WORD_INDEX
        file.truncate(_compute_header_bytes(capacity) + slot_count * slot_bytes)
        file.write(np.array([capacity, slot_bytes], "<i8").tobytes())
        return cls(file)

    @property
    def generation(self) -> int:
        """The number of times that slots have been erased."""
        return self._header_words[_GENERATION_WORD_INDEX]

    @property
    def is_writable(self) -> bool:
        """Whether the file was opened for writing."""
        return self._file.writable()

    def reserve_slots(self, slot_count: int) -> None:
        """Extend the file to at least `slot_count` slots, which must not exceed `capacity`."""
        if (current_count := len(self.keys)) < slot_count:
            # A truncated file still has the keys of the slots that it lost.
            free_keys = [NO_KEY] * (self.capacity - current_count)
            self._write_words(_FIRST_KEY_WORD_INDEX + current_count, free_keys)
            self._file.truncate(self._get_slot_offset(current_count))
            self._file.truncate(self._get_slot_offset(slot_count))
            self._map_file()

    def find_slots(self, keys: IntArray) -> IntArray:
        """Return the slot index of each of `keys`, or -1 if it is absent."""
        stored_keys = self.keys.copy()
        order = np.argsort(stored_keys)
        slots = order[np.searchsorted(stored_keys, keys, sorter=order).clip(max=len(order) - 1)]
        return np.where((stored_keys[slots] == keys) & (keys != NO_KEY), slots, -1)

    def write_slot(self, slot: int, key: int, content: Array) -> None:
        """Write `content` at the index `slot`, and then publish it under `key`."""
        self._write_words(_FIRST_KEY_WORD_INDEX + slot, [_DIRTY_KEY])
        self._write_array(self._get_slot_offset(slot), content)
        self._write_words(_FIRST_KEY_WORD_INDEX + slot, [key])

    def erase_slots_except(self, keys: IntArray) -> None:
        """Zero and free every slot whose key is not among `keys`."""
        obsolete_slots = np.flatnonzero((self.keys != NO_KEY) & ~np.isin(self.keys, keys)).tolist()
        if obsolete_slots:
            self._write_words(_GENERATION_WORD_INDEX, [self.generation + 1])
        for slot in obsolete_slots:
            self.write_slot(slot, NO_KEY, np.zeros(self.slot_bytes, np.uint8))

    def _map_file(self) -> None:
        size_bytes = os.fstat(self._file.fileno()).st_size
        mapped = np.asarray(np.memmap(self._file, np.uint8, "r", shape=size_bytes))
        self.capacity, self.slot_bytes = mapped[: 2 * _WORD_BYTES].view("<i8").tolist()
        header_bytes = _compute_header_bytes(self.capacity)
        if not (self.capacity > 0 and 0 < self.slot_bytes <= size_bytes - header_bytes):
            raise ValueError(
                f"the view cache's header is corrupt: capacity {self.capacity} and slot_bytes "
                f"{self.slot_bytes} do not fit a file of {size_bytes} bytes"
            )
        slot_count = min((size_bytes - header_bytes) // self.slot_bytes, self.capacity)
        header = mapped[:header_bytes]
        self._header_words = header.data.cast("q")
        self.keys: IntArray = header.view("<i8")[_FIRST_KEY_WORD_INDEX:][:slot_count]
        body = mapped[header_bytes : self._get_slot_offset(slot_count)]
        self.slots = body.reshape(slot_count, -1)

    def _get_slot_offset(self, slot: int) -> int:
        return int(_compute_header_bytes(self.capacity) + slot * self.slot_bytes)

    def _write_words(self, word_index: int, values: list[int]) -> None:
        self._write_array(word_index * _WORD_BYTES, np.array(values, "<i8"))

    def _write_array(self, offset: int, content: Array) -> None:
        # Through the mapping, a full disk would kill the process instead of raising OSError.
        self._file.seek(offset)
        remaining = content.data.cast("B")
        while remaining:
            remaining = remaining[self._file.write(remaining) :]


def _compute_header_bytes(capacity: int) -> int:
    """Return the size of a header with `capacity` keys, rounded up to the alignment."""
    used_bytes = (_FIRST_KEY_WORD_INDEX + capacity) * _WORD_BYTES
    return -(-used_bytes // _HEADER_ALIGNMENT_BYTES) * _HEADER_ALIGNMENT_BYTES
