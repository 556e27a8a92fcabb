"""The second detection pass: identifiers (heads and plates), in mosaics of close crops."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from streetlore.core.arrays import FloatArray, Pixels
from streetlore.pretrained.tiles import crop_image
from streetlore.privacy.detection.bystanders import Bystander
from streetlore.privacy.detection.detectors import Detector
from streetlore.privacy.detection.geometry import (
    BoxDetection,
    compute_covered_fraction,
    compute_relative_box,
    compute_size,
)
from streetlore.privacy.detection.search_crops import SearchCrop

# Nine crops share one 768 px input. A denser mosaic, or a smaller input, misses plates.
_CELLS_PER_SIDE = 3
_CELL_PX = 256
_CELL_COUNT = _CELLS_PER_SIDE**2
_EMPTY_CELL_LEVEL = 128
_EDGE_FRACTION = 0.005  # A box within this fraction of its cell's edge is truncated.
_MIN_CELL_SCORE = 0.05  # Half the threshold for blurring, where the uncertain range starts.

# Bystanders that are past the limit, smaller or less certain get fallback boxes instead of a crop.
_MAX_CROP_COUNT = 2 * _CELL_COUNT  # Bounds the time for a crowd.
_MIN_HEIGHTS_PX = {"person": 100, "vehicle": 64}
_MIN_BYSTANDER_SCORE = 0.3
# A crop is redundant if another covers this fraction of it at less than this ratio of sizes.
_REDUNDANT_FRACTION = 0.8
_MAX_SCALE_RATIO = 2.0

# A person's crop is a square whose side is the larger of these multiples of the box's sides.
_PERSON_HEIGHT_FACTOR = 0.6
_PERSON_WIDTH_FACTOR = 1.2
_PERSON_CROP_OFFSETS = np.array([-0.5, -0.15, 0.5, 0.85])  # In sides, from the box's top centre.
_MAX_VEHICLE_CROP_ASPECT = 2.0  # A longer vehicle gets a crop of each end.
_WHOLE_VEHICLE_FRACTIONS = [(-0.05, -0.05, 1.05, 1.05)]
_VEHICLE_END_FRACTIONS = [(-0.05, -0.05, 0.6, 1.05), (0.4, -0.05, 1.05, 1.05)]

_MIN_FRAME_SCORE = 0.3  # In so wide a crop, weaker detections are loose boxes round small cars.
_FRAME_FRACTIONS = (  # The whole frame, then overlapping quarters from the bottom.
    (0, 0, 1, 1),
    *((left, top, left + 0.6, top + 0.6) for top in (0.4, 0) for left in (0, 0.4)),
)


class MosaicCell(NamedTuple):
    """One `crop` in a mosaic, in which detections up to `min_score` are ignored."""

    crop: SearchCrop
    min_score: float = _MIN_CELL_SCORE


def cut_mosaics(
    bystanders: Sequence[Bystander], pixels: Pixels, period_px: int
) -> list[list[MosaicCell]]:
    """Return the crops of `bystanders` in the photo `pixels`, grouped into mosaics."""
    cells = _cut_bystander_cells(bystanders, pixels, period_px)
    if not period_px:  # DETR misses a vehicle or a person that a flat frame shows only in part.
        frame_px = np.array([0, 0, *pixels.shape[1::-1]], float)
        free_count = -len(cells) % _CELL_COUNT if cells else _CELL_COUNT
        for fractions in _FRAME_FRACTIONS[:free_count]:
            crop = _cut_crop(pixels, compute_relative_box(frame_px, fractions), period_px)
            cells.append(MosaicCell(crop, _MIN_FRAME_SCORE))
    return [cells[start : start + _CELL_COUNT] for start in range(0, len(cells), _CELL_COUNT)]


def _cut_bystander_cells(
    bystanders: Sequence[Bystander], pixels: Pixels, period_px: int
) -> list[MosaicCell]:
    """Return close crops of the larger `bystanders`, each area once, up to `_MAX_CROP_COUNT`."""
    candidates = [
        bystander
        for bystander in bystanders
        if bystander.score >= _MIN_BYSTANDER_SCORE and _compute_relative_height(bystander) >= 1
    ]
    candidates.sort(key=lambda bystander: -bystander.score * _compute_relative_height(bystander))
    polar_crops = [bystander.polar_crop for bystander in candidates if bystander.polar_crop]
    cells = [MosaicCell(crop) for crop in polar_crops[:_CELL_COUNT]]
    upright_bystanders = (bystander for bystander in candidates if not bystander.polar_crop)
    crop_boxes_px = np.empty((0, 4))
    for box_px in chain.from_iterable(map(_compute_crop_boxes, upright_bystanders)):
        if len(cells) == _MAX_CROP_COUNT:
            break
        if not _is_redundant(box_px, crop_boxes_px, period_px):
            crop_boxes_px = np.vstack([crop_boxes_px, box_px])
            cells.append(MosaicCell(_cut_crop(pixels, box_px, period_px)))
    return cells


def _compute_relative_height(bystander: Bystander) -> float:
    """Return the height of `bystander` divided by the minimum for a crop of its class."""
    min_height_px = _MIN_HEIGHTS_PX.get(bystander.object_class, np.inf)
    return float(compute_size(bystander.box_px)[1] / min_height_px)


def _cut_crop(pixels: Pixels, box_px: FloatArray, period_px: int) -> SearchCrop:
    crop = crop_image(pixels, box_px, (_CELL_PX, _CELL_PX), has_seam=period_px > 0)
    return SearchCrop.from_crop(crop)


def _is_redundant(box_px: FloatArray, crop_boxes_px: FloatArray, period_px: int) -> bool:
    """Return whether one of `crop_boxes_px` covers nearly all of `box_px` at a similar scale."""
    is_covering = compute_covered_fraction(box_px, crop_boxes_px, period_px) > _REDUNDANT_FRACTION
    max_size_px = _MAX_SCALE_RATIO * compute_size(box_px)
    return bool((is_covering & (compute_size(crop_boxes_px) < max_size_px).all(axis=1)).any())


def _compute_crop_boxes(bystander: Bystander) -> list[FloatArray]:
    """Return the boxes to crop for `bystander`: the upper body, the vehicle, or both its ends."""
    box_px = bystander.box_px
    width_px, height_px = compute_size(box_px)
    if bystander.object_class == "person":
        side_px = max(_PERSON_HEIGHT_FACTOR * height_px, _PERSON_WIDTH_FACTOR * width_px)
        top_centre_px = np.tile([box_px[::2].mean(), box_px[1]], 2)
        return [top_centre_px + side_px * _PERSON_CROP_OFFSETS]
    is_long = width_px > _MAX_VEHICLE_CROP_ASPECT * height_px
    return [
        compute_relative_box(box_px, fractions)
        for fractions in (_VEHICLE_END_FRACTIONS if is_long else _WHOLE_VEHICLE_FRACTIONS)
    ]


def detect_identifiers(detector: Detector, cells: Sequence[MosaicCell]) -> list[BoxDetection]:
    """Return the heads and plates that `detector` finds in a mosaic of `cells`, in photo pixels."""
    boxes, scores_by_class = detector(_assemble_mosaic(cells))
    boxes = boxes * _CELLS_PER_SIDE
    cell_positions = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(int).clip(0, _CELLS_PER_SIDE - 1)
    cell_indices = cell_positions @ (1, _CELLS_PER_SIDE)
    cell_boxes = boxes - np.tile(cell_positions, 2)
    is_cell_sized = compute_size(cell_boxes).max(axis=1) <= 1
    is_truncated = np.abs(cell_boxes - 0.5).max(axis=1) > 0.5 - _EDGE_FRACTION
    return [
        BoxDetection(
            object_class,
            float(scores[index]),
            cell.crop.map_box(cell_boxes[index]),
            bool(is_truncated[index]),
        )
        for cell_index, cell in enumerate(cells)
        for object_class, scores in scores_by_class.items()
        for index in np.flatnonzero(
            (cell_indices == cell_index) & is_cell_sized & (scores > cell.min_score)
        )
    ]


def _assemble_mosaic(cells: Sequence[MosaicCell]) -> Pixels:
    """Return one square image of `cells`, in row-major order."""
    images = np.full((_CELL_COUNT, _CELL_PX, _CELL_PX, 3), _EMPTY_CELL_LEVEL, np.uint8)
    for image, cell in zip(images, cells, strict=False):
        image[:] = cv2.resize(cell.crop.pixels, (_CELL_PX, _CELL_PX), interpolation=cv2.INTER_CUBIC)
    return np.vstack([np.hstack(list(row)) for row in np.split(images, _CELLS_PER_SIDE)])
