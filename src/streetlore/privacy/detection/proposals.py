"""Deciding from detections which boxes to blur, and which to leave to a reviewer.

The score of a proposal is divided by its threshold, so a box is blurred if it scores at least 1.
`benchmarks/blur_photos.py` describes the labelled photos on which the thresholds were tuned.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from streetlore.core.arrays import FloatArray
from streetlore.privacy.detection.bystanders import Bystander
from streetlore.privacy.detection.geometry import (
    BoxDetection,
    compute_area,
    compute_covered_fraction,
    compute_relative_box,
    compute_size,
    pad_box,
)
from streetlore.privacy.detection.priors import (
    IDENTIFIER_CLASSES,
    INSIDE_FRACTION,
    SIMILAR_AREA_RATIO,
    estimate_identifier_boxes,
    find_parents,
    is_plausible_position,
)
from streetlore.world.records import BlurBox, Panorama

_OBJECT_PADDING_FRACTION = 0.1  # Of each side.
_OBJECT_PADDING_PX = 6
_IDENTIFIER_PADDING_FRACTIONS = {"head": 0.45, "plate": 0.3}  # Of the shorter side.
_IDENTIFIER_PADDING_PX = 2
_BODY_FRACTIONS = (-0.1, 0, 1.1, 3.5)  # A person's box, in fractions of the padded head box.

# A small false box costs little and a large one spoils the photo, so the threshold for a bystander
# is a piecewise linear function of the side, in degrees, of the box that would be blurred for it.
_BYSTANDER_THRESHOLD_BY_SIDE_DEG = ((2.5, 10), (0.25, 0.85))
_BLUR_THRESHOLDS = {"head": 0.1, "plate": 0.1}
_CERTAIN_THRESHOLDS = {"head": 0.14, "plate": 0.2}  # From these, no fallback box is added.
_ORPHAN_PLATE_THRESHOLD = 0.35  # A "plate" on no vehicle may be a road sign or a shop's name.
_SUPPRESSION_SCORE_RATIO = 2  # How far a tight box must outscore a loose one to suppress it.
# Below these heights a head has under 4 px, and a plate's characters under 3 px.
_RECOGNISABLE_HEIGHTS_PX = {"person": 24, "vehicle": 56}

_REDUNDANT_FRACTION = 0.98  # A box that another blurred box covers this far is dropped.
_MIN_UNCERTAIN_SCORE = 0.5  # Relative to the threshold.
_MAX_UNCERTAIN_COUNT = 10  # Bounds a reviewer's work on each photo.


def propose_objects(
    bystanders: Sequence[Bystander], existing_blurs: Sequence[BlurBox], panorama: Panorama
) -> list[BoxDetection]:
    """Propose a padded box round each of `bystanders` in the photo of `panorama`.

    A person whose head is among `existing_blurs` is hard to detect, so the region below each such
    head is proposed too.
    """
    size_px = (panorama.width_px or 1, panorama.height_px or 1)
    heads_px = [blur.to_pixels(*size_px) for blur in existing_blurs if blur.kind == "head"]
    proposals = [
        BoxDetection("person", 1, compute_relative_box(np.array(head_px), _BODY_FRACTIONS))
        for head_px in heads_px
    ]
    for bystander in bystanders:
        if bystander.is_ego_vehicle:
            continue
        object_class = "person" if bystander.object_class == "person" else "vehicle"
        score = _compute_relative_score(bystander, bystander.box_px, panorama)
        padding_px = _OBJECT_PADDING_FRACTION * compute_size(bystander.box_px) + _OBJECT_PADDING_PX
        proposals.append(BoxDetection(object_class, score, pad_box(bystander.box_px, padding_px)))
    return proposals


def propose_identifiers(
    bystanders: Sequence[Bystander], identifiers: Sequence[BoxDetection], panorama: Panorama
) -> list[BoxDetection]:
    """Propose the `identifiers`, and fallback boxes on the `bystanders` with no certain one."""
    proposals: list[BoxDetection] = []
    identified_bystanders: set[Bystander] = set()
    for identifier in _suppress_loose_boxes(identifiers, panorama.period_px):
        object_class, score, box_px, _ = identifier
        parents = find_parents(identifier, bystanders, panorama.period_px)
        is_orphan_plate = object_class == "plate" and not parents
        threshold = _ORPHAN_PLATE_THRESHOLD if is_orphan_plate else _BLUR_THRESHOLDS[object_class]
        padding_px = _IDENTIFIER_PADDING_FRACTIONS[object_class] * compute_size(box_px).min()
        padded_px = pad_box(box_px, padding_px + _IDENTIFIER_PADDING_PX)
        proposals.append(BoxDetection(object_class, score / threshold, padded_px))
        if _is_certain(identifier):
            identified_bystanders.update(
                parent for parent in parents if is_plausible_position(identifier, parent)
            )
    for bystander in bystanders:
        if bystander not in identified_bystanders:
            proposals += _propose_fallback_boxes(bystander, panorama)
    return proposals


def _propose_fallback_boxes(bystander: Bystander, panorama: Panorama) -> Iterator[BoxDetection]:
    """Yield the regions where an undetected head or plate of `bystander` would be."""
    min_height_px = _RECOGNISABLE_HEIGHTS_PX.get(bystander.object_class, np.inf)
    if bystander.is_ego_vehicle or compute_size(bystander.box_px)[1] < min_height_px:
        return
    for box_px in estimate_identifier_boxes(bystander):
        padded_px = pad_box(box_px, _IDENTIFIER_PADDING_PX)
        score = _compute_relative_score(bystander, padded_px, panorama)
        yield BoxDetection(IDENTIFIER_CLASSES[bystander.object_class], score, padded_px)


def _is_certain(identifier: BoxDetection) -> bool:
    """Return whether `identifier` is clearly a whole head or plate, so needs no fallback box."""
    threshold = _CERTAIN_THRESHOLDS[identifier.object_class]
    return identifier.score >= threshold and not identifier.is_truncated


def _suppress_loose_boxes(
    identifiers: Sequence[BoxDetection], period_px: int
) -> Iterator[BoxDetection]:
    """Yield the `identifiers` that enclose no certain one that is much smaller and stronger."""
    certain_identifiers = list(filter(_is_certain, identifiers))
    for identifier in identifiers:
        stronger_boxes_px = np.reshape(
            [
                other.box_px
                for other in certain_identifiers
                if other.object_class == identifier.object_class
                and other.score > _SUPPRESSION_SCORE_RATIO * identifier.score
            ],
            (-1, 4),
        )
        fractions = compute_covered_fraction(stronger_boxes_px, identifier.box_px, period_px)
        max_area_px2 = compute_area(identifier.box_px) / SIMILAR_AREA_RATIO
        is_smaller = compute_area(stronger_boxes_px) < max_area_px2
        if not (is_smaller & (fractions > INSIDE_FRACTION)).any():
            yield identifier


def _compute_relative_score(bystander: Bystander, box_px: FloatArray, panorama: Panorama) -> float:
    """Return the score of `bystander` divided by the threshold for blurring `box_px`."""
    photo_width_deg = panorama.fov_deg or 360 * panorama.crop_width
    side_deg = np.sqrt(compute_area(box_px)) * photo_width_deg / (panorama.width_px or 1)
    return bystander.score / float(np.interp(side_deg, *_BYSTANDER_THRESHOLD_BY_SIDE_DEG))


def select_proposals(
    proposals: Sequence[BoxDetection], period_px: int
) -> tuple[list[BoxDetection], list[BoxDetection]]:
    """Split `proposals` at their thresholds, dropping those that an earlier box covers.

    Returns:
        The boxes to blur, in descending area, and the uncertain ones, in descending score.
    """
    accepted = [proposal for proposal in proposals if proposal.score >= 1]
    accepted.sort(key=lambda proposal: -float(compute_area(proposal.box_px)))
    accepted = _drop_covered_boxes(accepted, [], _REDUNDANT_FRACTION, period_px)
    uncertain = [proposal for proposal in proposals if _MIN_UNCERTAIN_SCORE <= proposal.score < 1]
    uncertain.sort(key=lambda proposal: -proposal.score)
    uncertain = _drop_covered_boxes(uncertain, accepted, INSIDE_FRACTION, period_px)
    return accepted, uncertain[:_MAX_UNCERTAIN_COUNT]


def _drop_covered_boxes(
    candidates: list[BoxDetection], earlier: list[BoxDetection], max_fraction: float, period_px: int
) -> list[BoxDetection]:
    """Drop `candidates` covered to `max_fraction` by a retained or `earlier` box of their class."""
    retained = list(earlier)
    for candidate in candidates:
        boxes_px = np.reshape(
            [other.box_px for other in retained if other.object_class == candidate.object_class],
            (-1, 4),
        )
        if (compute_covered_fraction(candidate.box_px, boxes_px, period_px) < max_fraction).all():
            retained.append(candidate)
    return retained[len(earlier) :]
