"""The crops in which a detector searches a photo: their layout, and their photo coordinates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.geo.camera import (
    compute_pinhole_rays,
    compute_tilt_rotation,
    project_to_panorama_fractions,
)
from streetlore.pretrained.tiles import Crop, cut_band, split_interval
from streetlore.world.records import Panorama

_COARSE_SIDE_PX = 1333  # The longest side of DETR's training images.
_COARSE_LIMIT_DEG = 65  # Polar crops cover the elevations beyond it.
_COARSE_OVERLAP_DEG = 60  # Repeated across the seam, so that a near vehicle there is whole.

_TILE_PX = 1024  # The stride of the fine tiles, after scaling.
_TILE_OVERLAP_PX = 128
_FINE_SCALE = 0.5  # The scale of a large photo's fine tiles.
_MIN_FINE_PANORAMA_PX = 4096  # A smaller panorama is scaled towards this width.
_MAX_ENLARGEMENT = 2
_MAX_TILED_COARSE_SCALE = 0.45  # Above it, fine tiles of a flat photo would add little detail.
# In a street panorama, small people and vehicles are near the horizon.
_FINE_TOP_DEG = 16
_FINE_BOTTOM_DEG = -24
_MIN_BAND_FRACTION = 0.02  # A cropped panorama with less of a band is searched over all its rows.

_POLAR_SIDE_PX = 416
_POLAR_FOV_DEG = 120
_POLAR_SOURCE_SIZE_PX = (2048, 1024)  # The photo is reduced to this first, against aliasing.

# Gamma correction of dark crops; medians are fractions of white.
_TARGET_MEDIAN = 0.4
_MIN_MEDIAN = 0.01  # Avoids log(0).
_MIN_GAMMA = 0.5
_MEDIAN_STRIDE_PX = 4  # A subsample is enough to estimate the median.


@dataclass(frozen=True, slots=True, eq=False)
class SearchCrop:
    """A detector's input, with the photo coordinates of each of its pixels.

    Attributes:
        pixels: (height, width, 3) RGB.
        x_px: The photo's column for each pixel, broadcastable to (height, width). Past the photo's
            width, it wraps round the seam.
        y_px: The photo's row, likewise.
        polar_period_px: The photo's width if the crop faces straight up or down, else 0.
        finer_rows_px: The range of the photo's rows that other crops cover at a higher resolution.
    """

    pixels: Array
    x_px: FloatArray
    y_px: FloatArray
    polar_period_px: int = 0
    finer_rows_px: tuple[float, float] = (0, 0)

    @classmethod
    def from_crop(cls, crop: Crop, finer_rows_px: tuple[float, float] = (0, 0)) -> Self:
        """Return the tiler's `crop`, brightened if it is dark."""
        left, top, right, bottom = crop.box_px
        height_px, width_px = crop.pixels.shape[:2]
        return cls(
            _brighten_shadows(crop.pixels),
            np.linspace(left, right, width_px)[None],
            np.linspace(top, bottom, height_px)[:, None],
            finer_rows_px=finer_rows_px,
        )

    def map_box(self, box: FloatArray) -> FloatArray:
        """Return the bounding box in the photo, in pixels, of `box`, in fractions of the crop."""
        x_px, y_px = self._slice_array(self.x_px, box), self._slice_array(self.y_px, box)
        if period_px := self.polar_period_px:  # Its columns may lie on both sides of the seam.
            centre_px = x_px[x_px.shape[0] // 2, x_px.shape[1] // 2]
            x_px = centre_px + (x_px - centre_px + period_px / 2) % period_px - period_px / 2
        else:
            x_px, y_px = x_px[0], y_px[:, 0]
        return np.array([x_px.min(), y_px.min(), x_px.max(), y_px.max()])

    def crop_box(self, box: FloatArray) -> "SearchCrop":
        """Return the part of this crop inside `box`, which is in fractions of it."""
        pixels, x_px, y_px = (
            self._slice_array(array, box) for array in (self.pixels, self.x_px, self.y_px)
        )
        return SearchCrop(pixels, x_px, y_px, self.polar_period_px)

    def _slice_array(self, array: Array, box: FloatArray) -> Array:
        shape = self.pixels.shape[:2]
        max_indices = np.tile(np.array(shape[::-1]) - 1, 2)
        left, top, right, bottom = (np.clip(box, 0, 1) * max_indices).round().astype(int)
        return np.broadcast_to(array, shape + array.shape[2:])[top : bottom + 1, left : right + 1]


def _brighten_shadows(pixels: Array) -> Array:
    """Gamma-correct dark `pixels` towards a normal exposure: detectors miss people in shadow."""
    subsample = pixels[::_MEDIAN_STRIDE_PX, ::_MEDIAN_STRIDE_PX]
    median = np.clip(np.median(subsample) / 255, _MIN_MEDIAN, _TARGET_MEDIAN)
    gamma = max(math.log(_TARGET_MEDIAN) / math.log(median), _MIN_GAMMA)
    return cv2.LUT(pixels, (255 * np.linspace(0, 1, 256) ** gamma).round().astype(np.uint8))


def cut_search_crops(panorama: Panorama, pixels: Pixels) -> list[SearchCrop]:
    """Return overlapping crops that together cover `pixels`, the photo of `panorama`."""
    if not panorama.has_seam:
        return list(_cut_flat_crops(pixels))
    crops = list(_cut_panorama_crops(panorama, pixels))
    return [*crops, *_render_polar_crops(pixels)] if panorama.is_full_sphere else crops


def _cut_panorama_crops(panorama: Panorama, pixels: Pixels) -> Iterator[SearchCrop]:
    """Yield one coarse crop of `pixels`, then fine tiles along the horizon."""
    height_px, width_px = pixels.shape[:2]
    limit_deg = _COARSE_LIMIT_DEG if panorama.is_full_sphere else 90
    coarse_rows_px = height_px * _compute_band_fractions(panorama, limit_deg, -limit_deg)
    tilt_deg = math.hypot(panorama.pitch_deg, panorama.roll_deg)
    fine_rows_px = height_px * _compute_band_fractions(
        panorama, _FINE_TOP_DEG + tilt_deg, _FINE_BOTTOM_DEG - tilt_deg
    )

    scale = _COARSE_SIDE_PX / width_px
    columns_px = split_interval(width_px, 1, _COARSE_SIDE_PX * _COARSE_OVERLAP_DEG / 360 / scale)
    (coarse_crop,) = cut_band(pixels, coarse_rows_px, columns_px, scale, has_seam=True)
    yield SearchCrop.from_crop(coarse_crop, tuple(fine_rows_px))

    enlarged_width_px = min(_MAX_ENLARGEMENT * width_px, _MIN_FINE_PANORAMA_PX)
    fine_width_px = max(enlarged_width_px, int(_FINE_SCALE * width_px))
    scale = fine_width_px / width_px
    tile_count = math.ceil(fine_width_px / _TILE_PX)
    columns_px = split_interval(width_px, tile_count, _TILE_OVERLAP_PX / scale)
    tiles = cut_band(pixels, fine_rows_px, columns_px, scale, has_seam=True)
    yield from map(SearchCrop.from_crop, tiles)


def _compute_band_fractions(panorama: Panorama, top_deg: float, bottom_deg: float) -> FloatArray:
    """Return the fractions of the photo's height at the elevations `top_deg` and `bottom_deg`."""
    sphere_fractions = 0.5 - np.array([top_deg, bottom_deg]) / 180
    fractions = ((sphere_fractions - panorama.crop_top) / panorama.crop_height).clip(0, 1)
    return fractions if np.ptp(fractions) > _MIN_BAND_FRACTION else np.array([0.0, 1.0])


def _render_polar_crops(pixels: Pixels) -> Iterator[SearchCrop]:
    """Yield perspective views straight up and down, where equirectangular `pixels` distort most."""
    height_px, width_px = pixels.shape[:2]
    source = cv2.resize(pixels, _POLAR_SOURCE_SIZE_PX, interpolation=cv2.INTER_AREA)
    rays = compute_pinhole_rays(_POLAR_SIDE_PX, _POLAR_SIDE_PX, _POLAR_FOV_DEG)
    for pitch_deg in (90, -90):
        x, y = project_to_panorama_fractions(rays @ compute_tilt_rotation(pitch_deg).T)
        columns = (x * source.shape[1] - 0.5).astype(np.float32)
        rows = (y * (source.shape[0] - 1)).astype(np.float32)
        view = cv2.remap(source, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        yield SearchCrop(view, x * width_px, y * height_px, polar_period_px=width_px)


def _cut_flat_crops(pixels: Pixels) -> Iterator[SearchCrop]:
    """Yield the whole of `pixels` as one coarse crop, then fine tiles if the photo is large."""
    height_px, width_px = pixels.shape[:2]
    long_side_px = max(height_px, width_px)
    enlarged_side_px = min(_MAX_ENLARGEMENT * long_side_px, _TILE_PX)
    scale = min(max(long_side_px, enlarged_side_px), _COARSE_SIDE_PX) / long_side_px
    is_tiled = scale < _MAX_TILED_COARSE_SCALE
    (coarse_crop,) = cut_band(
        pixels, np.array([0, height_px]), np.array([[0, width_px]]), scale, has_seam=False
    )
    yield SearchCrop.from_crop(coarse_crop, (0, height_px if is_tiled else 0))
    if not is_tiled:
        return
    overlap_px = _TILE_OVERLAP_PX / _FINE_SCALE
    row_ranges_px, columns_px = (
        split_interval(side_px, math.ceil(side_px * _FINE_SCALE / _TILE_PX), overlap_px)
        for side_px in (height_px, width_px)
    )
    for rows_px in row_ranges_px.clip(max=height_px):
        tiles = cut_band(pixels, rows_px, columns_px, _FINE_SCALE, has_seam=False)
        yield from map(SearchCrop.from_crop, tiles)
