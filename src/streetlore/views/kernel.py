"""The view kernel: bilinear sampling of cached panoramas, a batch at a time.

A cached panorama is a (columns, rows) array of 32-bit texels, so that a view reads one contiguous
range of memory and a change of heading is a column offset. Coordinates are fixed point, in
subpixels. The work is split into short loops over whole arrays, which the compiler vectorises.
"""

from typing import Any

import cv2
import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.jit import fast_kernel, kernel, prange, threaded_kernel

_SUBPIXEL_BITS = 8  # A weight times an 8-bit channel then fits in 16 bits.
SUBPIXEL_COUNT = 1 << _SUBPIXEL_BITS  # Subpixels in one pixel.
_RED_BLUE_MASK = 0xFF00FF
_GREEN_MASK = 0xFF00
# Half a level in each channel of a weighted sum, so that the shift rounds to nearest.
_RED_BLUE_ROUNDING = 0x800080
_GREEN_ROUNDING = 0x8000
_U32 = np.uint32

SamplingPlan = tuple[Array, Array, Array]  # See `build_sampling_plan`.


def convert_to_texels(pixels: Array) -> Array:
    """Convert (rows, columns, 3) RGB `pixels` to the kernel's (columns, rows) uint32 texels."""
    return cv2.transpose(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)).view(np.uint32)[..., 0]


def build_sampling_plan(coordinates: Array, cached_rows: range) -> SamplingPlan:
    """Arrange (2, height, width) subpixel `coordinates` for panoramas that hold `cached_rows`.

    Returns:
        For each pixel: its subpixel column, the index of its upper texel within that column, and
        the weight of the texel below. If each view column reads a single panorama column, as at
        pitch 0, there is one column for each view column, and the indices run through all of them.
    """
    columns, rows = coordinates
    texel_indices = rows // SUBPIXEL_COUNT - cached_rows.start
    if len(columns) > 1 and (columns == columns[0]).all():
        texel_indices = texel_indices + len(cached_rows) * np.arange(columns.shape[1])
        columns = columns[0]
    lower_weights = rows % SUBPIXEL_COUNT
    return columns.ravel(), texel_indices.ravel().astype(_U32), lower_weights.ravel().astype(_U32)


@threaded_kernel
def sample_views_threaded(
    texels: Array,
    slots: Array,
    column_offsets: Array,
    plan: SamplingPlan,
    views: Array,
    thread_count: int,
) -> None:
    """Run `sample_views` on all `views`, in one contiguous range for each of `thread_count`."""
    for thread in prange(thread_count):
        thread_index: Any = np.int64(thread)  # The index of `prange` is unsigned.
        start = thread_index * len(slots) // thread_count
        stop = (thread_index + 1) * len(slots) // thread_count
        sample_views(texels, slots, column_offsets, plan, views, start, stop)


@kernel
def sample_views(
    texels: Array,
    slots: Array,
    column_offsets: Array,
    plan: SamplingPlan,
    views: Array,
    start: int,
    stop: int,
) -> None:
    """Fill `views[start:stop]`.

    Args:
        texels: (slots, columns, rows) cached panoramas.
        slots: (B,) the panorama of each view.
        column_offsets: (B,) each view's subpixels to the right, less than the panorama's width.
        plan: From `build_sampling_plan`.
        views: (B, height * width * 3) RGB output.
        start: The index of the first view to fill.
        stop: The index after the last.
    """
    columns, texel_indices, lower_weights = plan
    pixel_count = len(texel_indices)
    # Buffers are allocated once for all views, because threads contend for page faults.
    pairs = np.empty(2 * pixel_count, _U32)
    if len(columns) < pixel_count:
        blended_columns = np.empty(len(columns) * texels.shape[2], _U32)
        for index in range(start, stop):
            _blend_columns(texels[slots[index]], column_offsets[index], columns, blended_columns)
            _gather_pairs(blended_columns, texel_indices, pairs)
            _blend_pairs(pairs, lower_weights, views[index])
    else:
        buffer, right_pairs = np.empty((3, pixel_count), _U32), np.empty_like(pairs)
        for index in range(start, stop):
            panorama, offset = texels[slots[index]], column_offsets[index]
            _blend_pixels(panorama, offset, columns, texel_indices, buffer, pairs, right_pairs)
            _blend_pairs(pairs, lower_weights, views[index])


@fast_kernel
def _blend_texels(first: np.uint32, second: np.uint32, weight: np.uint32) -> np.uint32:
    """Interpolate from `first` to `second` by `weight` subpixels, two channels per multiply."""
    # The casts keep the vector lanes 32 bits wide.
    first_weight = _U32(SUBPIXEL_COUNT - weight)
    red_blue = _U32(
        _U32(first & _RED_BLUE_MASK) * first_weight
        + _U32(second & _RED_BLUE_MASK) * weight
        + _U32(_RED_BLUE_ROUNDING)
    )
    green = _U32(
        _U32(first & _GREEN_MASK) * first_weight
        + _U32(second & _GREEN_MASK) * weight
        + _U32(_GREEN_ROUNDING)
    )
    scaled = _U32(
        (red_blue & _U32(_RED_BLUE_MASK << _SUBPIXEL_BITS))
        | (green & _U32(_GREEN_MASK << _SUBPIXEL_BITS))
    )
    return _U32(scaled >> _U32(_SUBPIXEL_BITS))


@fast_kernel
def _blend_columns(panorama: Array, offset: int, columns: Array, blended_columns: Array) -> None:
    """For a level view, interpolate `panorama` at each of `columns` plus `offset`."""
    width_px, row_count = panorama.shape
    for view_column in range(len(columns)):
        position = columns[view_column] + offset
        # Both indices wrap round the seam without a branch or a division by `width_px`.
        left = position // SUBPIXEL_COUNT - width_px * (position >= width_px * SUBPIXEL_COUNT)
        right = (left + 1) * (left + 1 < width_px)
        left_texels, right_texels = panorama[left], panorama[right]
        weight = _U32(position % SUBPIXEL_COUNT)
        blended = blended_columns[view_column * row_count : (view_column + 1) * row_count]
        for row in range(row_count):
            blended[row] = _blend_texels(left_texels[row], right_texels[row], weight)


@fast_kernel
def _blend_pixels(
    panorama: Array,
    offset: int,
    columns: Array,
    rows: Array,
    buffer: Array,
    pairs: Array,
    right_pairs: Array,
) -> None:
    """For a pitched view, interpolate each pixel's upper and lower row horizontally into `pairs`.

    `buffer` (3, pixels) and `right_pairs` (2 * pixels,) are working memory.
    """
    pixel_count, (width_px, row_count) = len(rows), panorama.shape
    left_indices, right_indices, weights = buffer[0], buffer[1], buffer[2]
    for pixel in range(pixel_count):
        position = _U32(columns[pixel] + offset)
        left = _U32(position >> _SUBPIXEL_BITS)
        # The subtraction underflows unless the column is past the seam, so `min` wraps it.
        left = min(left, _U32(left - _U32(width_px)))
        right = min(_U32(left + 1), _U32(left + 1 - _U32(width_px)))
        left_indices[pixel] = left * _U32(row_count) + rows[pixel]
        right_indices[pixel] = right * _U32(row_count) + rows[pixel]
        weights[pixel] = position & (SUBPIXEL_COUNT - 1)
    _gather_pairs(panorama.reshape(-1), left_indices, pairs)
    _gather_pairs(panorama.reshape(-1), right_indices, right_pairs)
    for pixel in range(pixel_count):
        upper, lower = 2 * pixel, 2 * pixel + 1
        pairs[upper] = _blend_texels(pairs[upper], right_pairs[upper], weights[pixel])
        pairs[lower] = _blend_texels(pairs[lower], right_pairs[lower], weights[pixel])


@fast_kernel
def _gather_pairs(texels: Array, indices: Array, pairs: Array) -> None:
    """Copy the texel at each of `indices` and the one below it to `pairs`, as one 64-bit word."""
    words = np.lib.stride_tricks.as_strided(texels[:2].view(np.uint64), (len(texels) - 1,), (4,))
    pair_words = pairs.view(np.uint64)
    for pixel in range(len(indices)):
        pair_words[pixel] = words[indices[pixel]]


@fast_kernel
def _blend_pairs(pairs: Array, lower_weights: Array, view: Array) -> None:
    """Interpolate `pairs` vertically by `lower_weights`, and write them to `view` as RGB bytes."""
    for pixel in range(len(lower_weights)):
        colour = _blend_texels(pairs[2 * pixel], pairs[2 * pixel + 1], lower_weights[pixel])
        view[3 * pixel] = colour
        view[3 * pixel + 1] = colour >> 8
        view[3 * pixel + 2] = colour >> 16
