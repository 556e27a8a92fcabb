"""Irreversible blurring of boxes.

A head, a plate or a reviewer's box is inpainted from its surroundings alone. A whole person or
vehicle is pixelated: reduced to a coarse grid of quantised mean colours.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from streetlore.core.arrays import Array, BoolArray, IntArray, Pixels
from streetlore.views.reencode import EditableJpeg
from streetlore.world.records import OBJECT_BLUR_CLASSES, BlurBox

# A pixelation cell is taller than a plate, or about as wide as a head.
_VEHICLE_SHORT_SIDE_CELL_COUNT = 10
_PERSON_SHORT_SIDE_CELL_COUNT = 4
_PERSON_LONG_SIDE_CELL_COUNT = 10
_MIN_CELL_PX = 6
_LEVEL_STEP = 8  # Quantising the means prevents matching them against guesses of the original.

_INPAINT_CELL_COUNT = 8  # Along each side of an inpainted box.
_MIN_BORDER_PX = 2  # The thickness of the strip round the box that its colours are sampled from.
_MAX_BORDER_PX = 32
_DISTANCE_EXPONENT = 1.5  # Of squared distances, so the weights fall with the distance cubed.
_FALLBACK_LEVEL = 128  # The grey of a box with no usable border.
_FALLBACK_WEIGHT = 1e-12  # Negligible beside any border pixel.


class _Region(NamedTuple):
    """The index of a box into an image. `columns` is an array so that it can cross the seam."""

    rows: slice
    columns: IntArray

    @property
    def size_px(self) -> tuple[int, int]:
        return len(self.columns), self.rows.stop - self.rows.start


def blur_jpeg(photo: EditableJpeg, blurs: Sequence[BlurBox]) -> bytes:
    """Apply `blurs` to `photo`, and return it as a JPEG that is unchanged elsewhere."""
    apply_blurs(photo.pixels, blurs)
    regions = [_compute_region(photo.pixels, blur) for blur in blurs]
    return photo.encode_changes(_build_mask(photo.pixels, regions))


def apply_blurs(pixels: Pixels, blurs: Iterable[BlurBox]) -> None:
    """Apply `blurs` to the (height, width, 3) `pixels` in place."""
    object_regions, inpaint_regions = [], []
    for blur in blurs:
        region = _compute_region(pixels, blur)
        if blur.kind in OBJECT_BLUR_CLASSES:
            object_regions.append((_compute_cell_px(blur.kind, region), region))
        else:
            inpaint_regions.append(region)
    # Pixelation comes first, or it would restore detail to an inpainted box that it overlaps.
    _pixelate_regions(pixels, object_regions)
    is_masked = _build_mask(pixels, inpaint_regions)
    for region in inpaint_regions:
        pixels[region] = _interpolate_border(pixels, is_masked, region)
        is_masked[region] = False


def _compute_region(pixels: Pixels, blur: BlurBox) -> _Region:
    height_px, width_px = pixels.shape[:2]
    left, top, right, bottom = blur.to_pixels(width_px, height_px)
    return _Region(slice(top, bottom), np.arange(left, right) % width_px)


def _build_mask(pixels: Pixels, regions: Iterable[_Region]) -> BoolArray:
    mask = np.zeros(pixels.shape[:2], bool)
    for region in regions:
        mask[region] = True
    return mask


def _compute_cell_px(object_class: str, region: _Region) -> float:
    """Return the side of the cells that pixelate a person or a vehicle in `region`."""
    short_side_px, long_side_px = sorted(region.size_px)
    if object_class == "vehicle":
        return max(short_side_px / _VEHICLE_SHORT_SIDE_CELL_COUNT, _MIN_CELL_PX)
    return max(
        short_side_px / _PERSON_SHORT_SIDE_CELL_COUNT,
        long_side_px / _PERSON_LONG_SIDE_CELL_COUNT,
        _MIN_CELL_PX,
    )


def _pixelate_regions(pixels: Pixels, regions: list[tuple[float, _Region]]) -> None:
    """Pixelate `regions`, which are pairs of a cell side in pixels and a region, in place."""
    # All means are taken before any is written, or overlapping boxes would smear each other.
    # The coarsest grid is written last.
    grids = []
    for cell_px, region in sorted(regions, key=lambda pair: pair[0]):
        cell_counts = [max(1, round(side_px / cell_px)) for side_px in region.size_px]
        patch = pixels[region.rows].take(region.columns, axis=1)
        means = cv2.resize(patch, cell_counts, interpolation=cv2.INTER_AREA).astype(np.uint8)
        grids.append((region, means // _LEVEL_STEP * _LEVEL_STEP + _LEVEL_STEP // 2))
    for region, grid in grids:
        pixels[region] = cv2.resize(grid, region.size_px, interpolation=cv2.INTER_CUBIC)


def _interpolate_border(pixels: Pixels, is_masked: BoolArray, region: _Region) -> Array:
    """Return a fill for `region`, by inverse distance weighting of its border's unmasked pixels."""
    (rows, columns), size_px = region, region.size_px
    border_px = np.clip(min(size_px) // _INPAINT_CELL_COUNT, _MIN_BORDER_PX, _MAX_BORDER_PX)
    inner_rows, offsets_px = np.arange(rows.start, rows.stop), np.arange(1, border_px + 1)
    centres = (np.arange(_INPAINT_CELL_COUNT) + 0.5) / _INPAINT_CELL_COUNT
    zeros, ones = np.zeros_like(centres), np.ones_like(centres)
    # For each side: its strip's rows and columns, its cell counts, and its cells' x and y in
    # fractions of the box.
    strips = (
        (rows.start - offsets_px, columns, (_INPAINT_CELL_COUNT, 1), (centres, zeros)),
        (rows.stop - 1 + offsets_px, columns, (_INPAINT_CELL_COUNT, 1), (centres, ones)),
        (inner_rows, columns[0] - offsets_px, (1, _INPAINT_CELL_COUNT), (zeros, centres)),
        (inner_rows, columns[-1] + offsets_px, (1, _INPAINT_CELL_COUNT), (ones, centres)),
    )
    samples = np.concatenate([_sample_strip(pixels, is_masked, *strip[:3]) for strip in strips])
    sample_positions = np.concatenate([np.column_stack(positions) for *_, positions in strips])
    cell_positions = np.dstack(np.meshgrid(centres, centres))[:, :, None]
    distances_px2 = (((cell_positions - sample_positions) * size_px) ** 2).sum(axis=-1)
    totals = (distances_px2.min() / distances_px2) ** _DISTANCE_EXPONENT @ samples
    colour_sums = totals[..., :3] + _FALLBACK_WEIGHT * _FALLBACK_LEVEL
    colours = colour_sums / (totals[..., 3:] + _FALLBACK_WEIGHT)
    return np.asarray(cv2.resize(colours.round().astype(np.uint8), size_px))


def _sample_strip(
    pixels: Pixels,
    is_masked: BoolArray,
    rows: IntArray,
    columns: IntArray,
    cell_counts: tuple[int, int],
) -> Array:
    """Average `rows` and `columns` of `pixels` to (cells, 4) premultiplied RGB and weight."""
    # Past the image's edge, clipping leads back into the box, which has zero weight.
    indices = np.ix_(rows.clip(0, len(pixels) - 1), columns.clip(0, pixels.shape[1] - 1))
    weights = (~is_masked[indices])[..., None].astype(np.float32)
    premultiplied = np.dstack([pixels[indices] * weights, weights])
    return cv2.resize(premultiplied, cell_counts, interpolation=cv2.INTER_AREA).reshape(-1, 4)
