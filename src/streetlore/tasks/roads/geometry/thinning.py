"""Thinning a road mask into centre lines, one block at a time."""

from collections.abc import Callable

import cv2
import numpy as np
import shapely
from skimage.morphology import skeletonize

from streetlore.core.arrays import Array, BoolArray
from streetlore.core.jit import map_on_threads
from streetlore.geo.noding import extract_line_strings
from streetlore.tasks.roads.geometry.graph import merge_lines
from streetlore.tasks.roads.geometry.window import Window

_BLOCK_PX = 1024  # Bounds the memory of each thread.
_MARGIN_PX = 48  # Thinning reaches about half a road's width, so blocks agree inside this margin.
_BOUNDARY_TOLERANCE_PX = 2  # A road along the data's boundary must not break where it crosses it.
_MIN_HOLE_M2 = 40.0  # Smaller holes are filled, because each would become a loop.
_SIMPLIFY_TOLERANCE_PX = 1.2  # Removes the staircase of a digital line.
_NEIGHBOUR_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1))  # Down and right; each pair of pixels once.


def extract_centre_lines(
    read_mask: Callable[[Window], tuple[BoolArray, BoolArray]], window: Window
) -> Array:
    """Return the centre lines of a mask inside `window`, in metres.

    Args:
        read_mask: Returns the road mask and the valid mask of a window. Threads call it.
        window: The extent to thin.
    """

    def thin_block(block: Window) -> Array:
        padded = block.add_margin(_MARGIN_PX)
        return _vectorize_skeleton(*read_mask(padded), padded, block)

    blocks = window.add_margin(_BOUNDARY_TOLERANCE_PX).split_into_blocks(_BLOCK_PX)
    lines_m = np.concatenate(list(map_on_threads(thin_block, blocks)))
    inner_corners_m = np.reshape(window.add_margin(-1).bounds_m, (2, 2))
    min_m, max_m = inner_corners_m + np.array([[-0.5], [0.5]])
    clipped_m = shapely.transform(lines_m, lambda points_m: points_m.clip(min_m, max_m))
    return extract_line_strings(clipped_m)


def _vectorize_skeleton(
    road_mask: BoolArray, valid_mask: BoolArray, window: Window, block: Window
) -> Array:
    """Return the lines that start in `block`. Those of adjacent blocks share their end points."""
    if not road_mask.any():
        return np.empty(0, object)
    footprint = np.ones((2 * _BOUNDARY_TOLERANCE_PX + 1,) * 2, np.uint8)
    is_near_data = cv2.dilate(valid_mask.view(np.uint8), footprint) > 0
    skeleton = np.pad(skeletonize(_fill_holes(road_mask, window.pixel_m)) & is_near_data, 1)
    is_in_block = np.zeros(window.shape, bool)
    is_in_block[window.compute_overlap_slices(block)] = True
    rows, columns = np.nonzero(skeleton[1:-1, 1:-1] & is_in_block)
    segments_px = []
    for down, right in _NEIGHBOUR_OFFSETS:
        is_linked = skeleton[rows + 1 + down, columns + 1 + right]
        if down and right:  # Skip a diagonal whose pixels are already joined round the corner.
            is_linked &= ~(
                skeleton[rows + 2, columns + 1] | skeleton[rows + 1, columns + 1 + right]
            )
        starts_px = np.column_stack([columns[is_linked], rows[is_linked]])
        segments_px.append(np.stack([starts_px, np.add(starts_px, (right, down))], axis=1))
    lines_m = merge_lines(np.asarray(shapely.linestrings(window.to_m(np.concatenate(segments_px)))))
    return np.asarray(shapely.simplify(lines_m, _SIMPLIFY_TOLERANCE_PX * window.pixel_m))


def _fill_holes(road_mask: BoolArray, pixel_m: float) -> BoolArray:
    background = (~road_mask).view(np.uint8)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(background, connectivity=4)
    is_small = statistics[:, cv2.CC_STAT_AREA] * pixel_m**2 < _MIN_HOLE_M2
    return np.asarray(road_mask | is_small[labels.astype(np.intp)])
