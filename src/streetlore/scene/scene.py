"""A scene: its serialised form, and rendering panoramas of it."""

import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import cv2
import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray, Pixels
from streetlore.core.jit import map_on_threads
from streetlore.geo.camera import compute_row_elevations_rad
from streetlore.scene.shade import shade_rays
from streetlore.scene.solids import GRASS_CLASS, SKY_CLASS, SOLID_DTYPE
from streetlore.scene.trace import MAX_VISIBLE_RANGE_M, NO_HIT, select_visible_solids, trace_rays

CAMERA_HEIGHT_M = 2.5  # That of a camera on a car's roof.
_HEADER = struct.Struct("<ddQ")  # The origin's latitude and longitude, and the solid count.
_COMPRESSION_LEVEL = 1  # The fastest. The fingerprint covers the compressed bytes.
_MAX_SOLID_COUNT = 20_000_000  # Bounds the memory that a corrupt header can claim.
_STRIP_HEIGHT_M = 100.0  # Of the west-east strips of the spatial index.
_STRIP_KEY_STRIDE_M = 1e6  # Wider than any scene, so that (strip, east) sorts as one number.
_RAYS_PER_BLOCK = 2**18  # Fits the processor's cache, and bounds memory at any image width.
_MAX_SUPERSAMPLED_WIDTH_PX = 4096  # Wider images get one ray per pixel instead of four.

CameraPose = tuple[float, float, float]  # Metres east and north; degrees from grid north.
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True, eq=False)
class GroundTruth:
    """What the ray through each pixel's centre hits in a painted panorama.

    Attributes:
        objects: (height, width) the object's id, or 0 for the ground and the sky.
        classes: (height, width) an index into `streetlore.scene.solids.CLASSES`.
        depth_m: (height, width) the distance along the ray; infinite for the sky.
    """

    objects: IntArray
    classes: IntArray
    depth_m: FloatArray


class _RayBlock(NamedTuple):
    """The array arguments of `trace_rays` and `shade_rays`, for one block of columns."""

    solids: Array
    camera_m: Array
    directions: Array
    slopes: Array
    distances_m: Array
    hit_indices: Array


class Scene:
    """`solids` on flat ground, in metres east and north of `origin` (latitude, longitude)."""

    def __init__(self, origin: tuple[float, float], solids: Array) -> None:
        self.origin = origin
        # Sorting by strip and then by east makes the solids near a camera a few contiguous spans.
        keys_m = np.floor(solids["north_m"].astype(float) / _STRIP_HEIGHT_M) * _STRIP_KEY_STRIDE_M
        keys_m += solids["east_m"]
        order = np.argsort(keys_m, kind="stable")
        self.solids = solids.take(order)
        self._keys_m = keys_m[order]

    def to_bytes(self) -> bytes:
        """Serialise the scene, as a world stores it."""
        header = _HEADER.pack(*self.origin, len(self.solids))
        return header + zlib.compress(self.solids.data, _COMPRESSION_LEVEL)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Deserialise `content`, or raise `ValueError` if it is corrupt."""
        try:
            lat, lon, solid_count = _HEADER.unpack_from(content)
            solid_count = min(solid_count, _MAX_SOLID_COUNT)
            max_bytes = solid_count * SOLID_DTYPE.itemsize + 1  # Zero would mean no limit.
            buffer = zlib.decompressobj().decompress(content[_HEADER.size :], max_bytes)
        except (struct.error, zlib.error) as error:
            raise ValueError(str(error)) from None
        solids = np.frombuffer(buffer, SOLID_DTYPE, solid_count)
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            raise ValueError(f"the origin {lat}, {lon} is not a latitude and longitude")
        max_range_m = _STRIP_KEY_STRIDE_M / 4
        if not (np.hypot(solids["east_m"], solids["north_m"]) < max_range_m).all():
            raise ValueError(f"a solid is not within {max_range_m:,.0f} m of the origin")
        return cls((lat, lon), solids)

    def render_panorama(self, pose: CameraPose, width_px: int, rows: range) -> Pixels:
        """Return (len(`rows`), `width_px`, 3) of a level panorama whose centre faces `pose`."""
        scale = 2 if width_px <= _MAX_SUPERSAMPLED_WIDTH_PX else 1
        supersampled_rows = range(rows.start * scale, rows.stop * scale)
        blocks = self._cast_rays(
            pose, width_px * scale, supersampled_rows, lambda rays: _shade_block(rays, scale)
        )
        return np.concatenate(blocks, axis=1)

    def render_ground_truth(self, pose: CameraPose, width_px: int, rows: range) -> GroundTruth:
        """Return the masks and depth of `rows` of the panorama at `pose`, `width_px` wide."""
        blocks = self._cast_rays(pose, width_px, rows, _label_block)
        return GroundTruth(*(np.concatenate(layer, axis=1) for layer in zip(*blocks, strict=True)))

    def _cast_rays(
        self,
        pose: CameraPose,
        width_px: int,
        rows: range,
        process_block: Callable[[_RayBlock], _Result],
    ) -> list[_Result]:
        """Trace each block of columns on a thread, and return the results of `process_block`."""
        east_m, north_m, heading_deg = pose
        solids = self._find_visible_solids(east_m, north_m)
        camera_m = np.array([east_m, north_m, CAMERA_HEIGHT_M])
        slopes = np.tan(compute_row_elevations_rad(width_px, rows))
        column_fractions = (np.arange(width_px) + 0.5) / width_px
        bearings_rad = np.radians(heading_deg + 360 * (column_fractions - 0.5))
        directions = np.column_stack([np.sin(bearings_rad), np.cos(bearings_rad)])
        block_width_px = _RAYS_PER_BLOCK // len(rows) // 2 * 2  # Even, for downsampling.

        def cast_block(first_column: int) -> _Result:
            block_directions = directions[first_column : first_column + block_width_px]
            distances_m = np.full((len(block_directions), len(rows)), np.inf, np.float32)
            hit_indices = np.full(distances_m.shape, NO_HIT, np.int32)
            rays = _RayBlock(solids, camera_m, block_directions, slopes, distances_m, hit_indices)
            trace_rays(*rays, math.tau / width_px)
            return process_block(rays)

        return list(map_on_threads(cast_block, range(0, width_px, block_width_px)))

    def _find_visible_solids(self, east_m: float, north_m: float) -> Array:
        """Return the solids within rendering range of (`east_m`, `north_m`), nearest first."""
        first_strip = (north_m - MAX_VISIBLE_RANGE_M) // _STRIP_HEIGHT_M
        last_strip = (north_m + MAX_VISIBLE_RANGE_M) // _STRIP_HEIGHT_M
        centre_keys_m = np.arange(first_strip, last_strip + 1) * _STRIP_KEY_STRIDE_M + east_m
        key_bounds_m = centre_keys_m[:, None] + (-MAX_VISIBLE_RANGE_M, MAX_VISIBLE_RANGE_M)
        spans = np.searchsorted(self._keys_m, key_bounds_m)
        indices = np.empty(np.diff(spans).sum(), np.int32)
        ranges_m = np.empty(len(indices), np.float32)
        count = select_visible_solids(self.solids, spans, east_m, north_m, indices, ranges_m)
        return self.solids.take(indices[np.argsort(ranges_m[:count])])


def _shade_block(rays: _RayBlock, scale: int) -> Array:
    """Return (rows, columns, 3) the colours of `rays`, downsampled by `scale`."""
    packed_colours = np.empty(rays.hit_indices.shape, np.uint32)
    shade_rays(*rays, MAX_VISIBLE_RANGE_M, packed_colours)
    samples = packed_colours.view(np.uint8).reshape(*packed_colours.shape, 4)
    pixels = cv2.resize(samples, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(cv2.transpose(pixels), cv2.COLOR_RGBA2RGB)


def _label_block(rays: _RayBlock) -> tuple[Array, Array, Array]:
    """Return the (rows, columns) arrays of `GroundTruth` for `rays`."""
    # NO_HIT is -1, so it selects the appended value.
    objects = np.append(rays.solids["object"], 0).astype(np.int32)[rays.hit_indices]
    classes = np.append(rays.solids["label"], SKY_CLASS).astype(np.uint8)[rays.hit_indices]
    is_grass = (rays.hit_indices == NO_HIT) & (rays.slopes < 0)
    classes[is_grass] = GRASS_CLASS
    distances_m = np.where(is_grass, -CAMERA_HEIGHT_M / rays.slopes, rays.distances_m)
    depth_m = distances_m * np.hypot(1, rays.slopes)
    return objects.T, classes.T, depth_m.T.astype(np.float32)
