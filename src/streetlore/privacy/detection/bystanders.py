"""The first detection pass: the people and vehicles in a photo, without duplicates."""

from dataclasses import dataclass

import numpy as np

from streetlore.core.arrays import FloatArray
from streetlore.privacy.detection.detectors import Detector
from streetlore.privacy.detection.geometry import (
    compute_area,
    compute_covered_fraction,
    compute_size,
    pad_box,
)
from streetlore.privacy.detection.search_crops import SearchCrop
from streetlore.world.records import Panorama

_MIN_SCORE = 0.1  # Weaker detections cannot reach even the uncertain range of any threshold.
_CONFIDENT_SCORE = 0.85  # Such boxes take precedence when duplicates are merged.
_MIN_COARSE_HEIGHT_PX = 40  # Smaller boxes in a coarse crop are imprecise, and often false.
_DUPLICATE_FRACTION = 0.7  # Boxes that cover each other this far are one object.
_EDGE_FRACTION = 0.02  # A box within this fraction of a crop's edge touches it.
_POLAR_PADDING_FRACTION = 0.1
# The ego vehicle is wider than any other can be, or else is both low and wide.
_MAX_VEHICLE_WIDTH_DEG = 150
_MAX_EGO_TOP_DEG = -24
_MIN_EGO_WIDTH_DEG = 20


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Bystander:
    """A detected person, vehicle or bicycle.

    Attributes:
        object_class: person, vehicle or bicycle.
        score: The detector's score.
        box_px: (4,) left, top, right and bottom in the photo.
        is_truncated: Whether the crop that it was detected in may have cut it off.
        is_ego_vehicle: Whether it appears to be the vehicle that carries the camera.
        polar_crop: Its undistorted image, if it is straight above or below the camera.
    """

    object_class: str
    score: float
    box_px: FloatArray
    is_truncated: bool = False
    is_ego_vehicle: bool = False
    polar_crop: SearchCrop | None = None


def detect_bystanders(detector: Detector, panorama: Panorama, crop: SearchCrop) -> list[Bystander]:
    """Return the people and vehicles that `detector` finds in one `crop` of `panorama`."""
    boxes, scores = detector(crop.pixels)
    photo_size_px = np.array([panorama.width_px, panorama.height_px] * 2, float)
    is_polar = bool(crop.polar_period_px)
    finer_top_px, finer_bottom_px = crop.finer_rows_px
    bystanders = []
    # A vehicle directly below the camera is the ego vehicle.
    for object_class in ("person",) if is_polar else scores:
        for index in np.flatnonzero(scores[object_class] > _MIN_SCORE):
            box, box_px = boxes[index], crop.map_box(boxes[index])
            is_small = compute_size(box)[1] * len(crop.pixels) < _MIN_COARSE_HEIGHT_PX
            is_in_finer_crop = finer_top_px <= box_px[1] and box_px[3] <= finer_bottom_px
            if compute_size(box_px).min() < 1 or (is_small and is_in_finer_crop):
                continue
            photo_box = box_px / photo_size_px
            padded_box = pad_box(box, _POLAR_PADDING_FRACTION * compute_size(box))
            bystander = Bystander(
                object_class=object_class,
                score=float(scores[object_class][index]),
                box_px=box_px,
                is_truncated=_is_truncated(panorama, box, photo_box),
                is_ego_vehicle=object_class != "person" and _is_ego_vehicle(panorama, photo_box),
                polar_crop=crop.crop_box(padded_box) if is_polar else None,
            )
            bystanders.append(bystander)
    return bystanders


def _is_ego_vehicle(panorama: Panorama, photo_box: FloatArray) -> bool:
    """Return whether a vehicle's `photo_box`, in fractions, fits the camera's own vehicle."""
    if panorama.fov_deg is not None:
        return False
    width_deg = 360 * (photo_box[2] - photo_box[0]) * panorama.crop_width
    top_deg = 90 - 180 * (panorama.crop_top + photo_box[1] * panorama.crop_height)
    is_low_and_wide = top_deg < _MAX_EGO_TOP_DEG and width_deg > _MIN_EGO_WIDTH_DEG
    return bool(is_low_and_wide or width_deg > _MAX_VEHICLE_WIDTH_DEG)


def _is_truncated(panorama: Panorama, crop_box: FloatArray, photo_box: FloatArray) -> bool:
    """Return whether `crop_box` touches a crop edge that `photo_box` shows to be no photo edge."""
    is_at_crop_edge, is_at_photo_edge = (
        np.concatenate([box[:2], 1 - box[2:]]) < _EDGE_FRACTION for box in (crop_box, photo_box)
    )
    if panorama.has_seam:
        is_at_photo_edge[::2] = False
    return bool((is_at_crop_edge & ~is_at_photo_edge).any())


def merge_bystanders(bystanders: list[Bystander], period_px: int) -> list[Bystander]:
    """Drop duplicate `bystanders`, and truncated parts of those that another crop shows whole."""
    merged: list[Bystander] = []
    for candidate in sorted(bystanders, key=_compute_merge_order):
        boxes_px = np.reshape(
            [other.box_px for other in merged if other.object_class == candidate.object_class],
            (-1, 4),
        )
        overlaps = compute_covered_fraction(candidate.box_px, boxes_px, period_px)
        if not candidate.is_truncated:
            reverse_overlaps = compute_covered_fraction(boxes_px, candidate.box_px, period_px)
            overlaps = np.minimum(overlaps, reverse_overlaps)
        if not (overlaps > _DUPLICATE_FRACTION).any():
            merged.append(candidate)
    return merged


def _compute_merge_order(bystander: Bystander) -> tuple[bool, bool, float]:
    """Return the sort key of `bystander`: confident first, then whole, then by score or area."""
    is_confident = bystander.score >= _CONFIDENT_SCORE
    is_confident_part = is_confident and bystander.is_truncated
    priority = float(compute_area(bystander.box_px)) if is_confident_part else bystander.score
    return not is_confident, bystander.is_truncated, -priority
