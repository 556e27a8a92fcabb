"""Geometric priors: where a head or a plate lies in a bystander's box, and whose it is."""

from collections.abc import Sequence

import numpy as np

from streetlore.core.arrays import FloatArray
from streetlore.privacy.detection.bystanders import Bystander
from streetlore.privacy.detection.geometry import (
    BoxDetection,
    compute_area,
    compute_covered_fraction,
    compute_relative_box,
    compute_size,
)

IDENTIFIER_CLASSES = {"person": "head", "vehicle": "plate"}  # By bystander class.
INSIDE_FRACTION = 0.5  # A box is inside another that covers more than this fraction of it.
SIMILAR_AREA_RATIO = 2  # Boxes whose areas differ by less than this factor are similar in size.

_MIN_REFERENCE_SCORE = 0.5  # Only such a bystander can rule out larger ones as parents.
_TYPICAL_PLATE_FRACTION = 0.012  # Of its vehicle's area.
_MAX_PLATE_FRACTION = 0.25
_MIN_PLATE_DEPTH = 0.3  # Below the top of its vehicle, as a fraction of the vehicle's height.

# Each pair is a piecewise linear function of the box's aspect ratio, giving fractions of the box.
# The wider a person's box, the less of the body it shows.
_HEAD_BOTTOM_BY_ASPECT = ((0.35, 0.6, 1.0), (0.26, 0.38, 1))
# The more of its side a vehicle shows, the nearer to one end its plate is.
_PLATE_OUTER_EDGE_BY_ASPECT = ((1.0, 1.6), (0.15, 0))
_PLATE_INNER_EDGE_BY_ASPECT = ((1.4, 1.7, 2.2, 2.6), (0.5, 0.35, 0.2, 0.08))
# In fractions of the bystander's box.
_HEAD_LEFT = -0.1
_HEAD_TOP = -0.06
_HEAD_RIGHT = 1.1
_PLATE_TOP = 0.42
_PLATE_BOTTOM = 0.9
_HEAD_CLEARANCE_PX = 4  # A small person's box often begins below the top of the head.


def estimate_identifier_boxes(bystander: Bystander) -> list[FloatArray]:
    """Return the boxes, in pixels, where the head or the plate of `bystander` would be."""
    if bystander.polar_crop:  # Seen from above, a head can be anywhere in the box.
        return [bystander.box_px]
    if bystander.object_class == "person":
        return [_estimate_head_box(bystander.box_px)]
    return _estimate_plate_boxes(bystander.box_px)


def _estimate_head_box(person_px: FloatArray) -> FloatArray:
    width_px, height_px = compute_size(person_px)
    top = _HEAD_TOP - _HEAD_CLEARANCE_PX / height_px
    bottom = float(np.interp(width_px / height_px, *_HEAD_BOTTOM_BY_ASPECT))
    return compute_relative_box(person_px, (_HEAD_LEFT, top, _HEAD_RIGHT, bottom))


def _estimate_plate_boxes(vehicle_px: FloatArray) -> list[FloatArray]:
    """Return a box near each end of `vehicle_px`, or one box if the two would meet."""
    width_px, height_px = compute_size(vehicle_px)
    outer = float(np.interp(width_px / height_px, *_PLATE_OUTER_EDGE_BY_ASPECT))
    inner = float(np.interp(width_px / height_px, *_PLATE_INNER_EDGE_BY_ASPECT))
    spans = [(outer, 1 - outer)] if inner == 0.5 else [(outer, inner), (1 - inner, 1 - outer)]
    return [
        compute_relative_box(vehicle_px, (left, _PLATE_TOP, right, _PLATE_BOTTOM))
        for left, right in spans
    ]


def find_parents(
    identifier: BoxDetection, bystanders: Sequence[Bystander], period_px: int
) -> list[Bystander]:
    """Return the `bystanders` that the head or plate `identifier` may belong to.

    A distant bystander is visible through the corners of a near one's box. So a box that is much
    larger than the smallest one round `identifier` counts only if `identifier` is large for it too.
    """
    area_ratios: dict[Bystander, float] = {}  # The identifier's area over each candidate's.
    for bystander in bystanders:
        if IDENTIFIER_CLASSES.get(bystander.object_class) != identifier.object_class:
            continue
        is_person = bystander.object_class == "person"
        region_px = bystander.box_px
        if is_person and not bystander.polar_crop:
            region_px = _estimate_head_box(region_px)
        covered_fraction = compute_covered_fraction(identifier.box_px, region_px, period_px)
        area_ratio = float(compute_area(identifier.box_px) / compute_area(bystander.box_px))
        if covered_fraction > INSIDE_FRACTION and (is_person or area_ratio <= _MAX_PLATE_FRACTION):
            area_ratios[bystander] = area_ratio
    reference_ratios = [
        ratio for bystander, ratio in area_ratios.items() if bystander.score > _MIN_REFERENCE_SCORE
    ]
    min_ratio = max(reference_ratios, default=0) / SIMILAR_AREA_RATIO
    if identifier.object_class == "plate":
        min_ratio = min(min_ratio, _TYPICAL_PLATE_FRACTION)
    return [bystander for bystander, ratio in area_ratios.items() if ratio >= min_ratio]


def is_plausible_position(identifier: BoxDetection, parent: Bystander) -> bool:
    """Return False if `identifier` is a plate at the top of `parent`, so on a vehicle behind it."""
    depth_px = identifier.box_px[1::2].mean() - parent.box_px[1]
    min_depth_px = _MIN_PLATE_DEPTH * compute_size(parent.box_px)[1]
    return bool(identifier.object_class == "head" or depth_px > min_depth_px)
