"""Boxes as left, top, right and bottom in a photo's pixels, where columns may wrap."""

from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import FloatArray

_MIN_AREA = 1e-9  # Avoids dividing by the area of an empty box.


class BoxDetection(NamedTuple):
    """A scored box in a photo.

    Attributes:
        object_class: person, vehicle, head or plate.
        score: The detector's score; in a proposal, divided by its threshold.
        box_px: (4,) left, top, right and bottom.
        is_truncated: Whether it touches an edge of the crop that it was detected in.
    """

    object_class: str
    score: float
    box_px: FloatArray
    is_truncated: bool = False


def compute_size(boxes: FloatArray) -> FloatArray:
    """Return the (..., 2) width and height of (..., 4) `boxes`."""
    return boxes[..., 2:] - boxes[..., :2]


def compute_area(boxes: FloatArray) -> FloatArray:
    """Return the (...) area of (..., 4) `boxes`."""
    return np.asarray(compute_size(boxes).prod(axis=-1))


def compute_relative_box(
    box: FloatArray, fractions: tuple[float, float, float, float]
) -> FloatArray:
    """Return the box whose edges lie at `fractions` of `box`; they may lie outside 0 to 1."""
    return np.asarray(np.tile(box[:2], 2) + np.tile(compute_size(box), 2) * fractions)


def pad_box(box: FloatArray, padding: FloatArray | float) -> FloatArray:
    """Return `box` grown on each side by `padding`, one value or one for each axis."""
    return np.concatenate([box[:2] - padding, box[2:] + padding])


def compute_covered_fraction(inner: FloatArray, outer: FloatArray, period_px: int) -> FloatArray:
    """Return the fraction of each `inner` box that lies in `outer`; the two broadcast.

    `period_px` is the width of a photo that has a seam, or 0.

    >>> compute_covered_fraction(np.array([0, 0, 20, 10]), np.array([90, 0, 105, 10]), 100).item()
    0.25
    """
    if period_px:
        centre_offset_px = (inner[..., 0] + inner[..., 2] - outer[..., 0] - outer[..., 2]) / 2
        shift_px = np.round(centre_offset_px / period_px) * period_px
        outer = outer + shift_px[..., None] * (1, 0, 1, 0)
    overlap_size = np.minimum(inner, outer)[..., 2:] - np.maximum(inner, outer)[..., :2]
    return np.asarray(overlap_size.clip(0).prod(-1) / compute_area(inner).clip(_MIN_AREA))
