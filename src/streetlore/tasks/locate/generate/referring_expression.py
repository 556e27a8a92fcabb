"""Referring expressions: which landmark one denotes, and how it is worded.

A landmark that is partly occluded, or slightly out of range, may or may not be noticed. An
expression has a referent only if that is the same in both cases, by a perceptible margin.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streetlore.geo.sphere import wrap_angle_deg
from streetlore.landmarks.vocabulary import ORDINALS, LandmarkType, expand_template

_MIN_SEPARATION_DEG = 5.0  # Between landmarks that are ordered by bearing.
_MAX_SIDE_ANGLE_DEG = 120.0  # Farther from the anchor, left and right are ambiguous.
_MIN_DISTANCE_RATIO = 1.3  # Between landmarks that are ordered by distance.
_MAX_BESIDE_DISTANCE_M = 9.0
_DISTANCE_SMOOTHING_M2 = 4  # Differences in distance within about 2 m are not perceptible.
_IMPLICIT_FIRST_PROBABILITY = 0.3  # "the door left of", in place of "the first door left of".

_SENTENCE_TEMPLATE = (
    "[Touchdown is on|Touchdown is sitting on|It is on|The bear is hidden on|You will find it on|"
    "Look at|Find|on|The spot is on] {}[.|.|]"
)
_RELATION_TEMPLATES = {
    "only": "the {target}",
    "nearest": (
        "the [nearest {target}|closest {target}|{target} closest to you|{target} nearest to you]"
    ),
    "farthest": "the [farthest {target}|most distant {target}|{target} farthest from you]",
    "beside": "the {target} [next to|beside|closest to|nearest to|by] the {anchor}",
    "side": "the {ordinal}{target} [to the {side} of|{side} of] the {anchor}",
}


class LandmarkObservation(NamedTuple):
    """A landmark as observed from one panorama.

    Attributes:
        landmark_index: Its index among the world's landmarks.
        is_salient: It is in range and unoccluded, so every observer notices it.
        is_target_visible: The point on it that an example is labelled with is unoccluded.
    """

    landmark_index: int
    landmark_type: LandmarkType
    bearing_deg: float
    range_m: float
    elevation_deg: float
    is_salient: bool
    is_target_visible: bool


@dataclass(frozen=True, slots=True)
class ReferringExpression:
    """The meaning of a description. A landmark type without a colour matches every colour.

    Attributes:
        relation: only, nearest, farthest, beside or side.
        target_type: The type of the landmark that is referred to.
        anchor_type: The type of the landmark that beside and side are relative to.
        direction: For side, -1 for left of the anchor and 1 for right.
        rank: For side, how many matching landmarks lie between the anchor and the target.
    """

    relation: str
    target_type: LandmarkType
    anchor_type: LandmarkType | None = None
    direction: int = 0
    rank: int = 0

    def find_referent(
        self, observations: Sequence[LandmarkObservation]
    ) -> LandmarkObservation | None:
        """Return the one of `observations` that this unambiguously denotes, or None."""
        anchor = None
        if self.anchor_type:
            anchors = filter_by_type(observations, self.anchor_type)
            if len(anchors) != 1 or not anchors[0].is_salient:
                return None
            anchor = anchors[0]
        ranked = sorted(
            (key, candidate)
            for candidate in filter_by_type(observations, self.target_type)
            if candidate != anchor and (key := self._compute_key(candidate, anchor)) is not None
        )
        if len(ranked) <= self.rank or (self.relation == "only" and len(ranked) > 1):
            return None
        referent = ranked[self.rank][1]
        is_valid = (
            self._has_clear_margin([key for key, _ in ranked[: self.rank + 2]])
            and all(candidate.is_salient for _, candidate in ranked[: self.rank + 1])
            and referent.is_target_visible
        )
        return referent if is_valid else None

    def sample_sentence(self, rng: random.Random) -> str:
        """Return a random wording of this expression, drawn from `rng`."""
        is_ordinal_implicit = self.rank == 0 and rng.random() < _IMPLICIT_FIRST_PROBABILITY
        substitutions = {
            "target": rng.choice(self.target_type.list_names()),
            "anchor": rng.choice((self.anchor_type or self.target_type).list_names()),
            "ordinal": "" if is_ordinal_implicit else f"{ORDINALS[self.rank]} ",
            "side": "left" if self.direction < 0 else "right",
        }
        template = _SENTENCE_TEMPLATE.replace("{}", _RELATION_TEMPLATES[self.relation])
        return expand_template(template, rng, substitutions)

    def _compute_key(
        self, candidate: LandmarkObservation, anchor: LandmarkObservation | None
    ) -> float | None:
        """Return the angle or log distance that ranks `candidate`; None on the wrong side."""
        if anchor is None:
            return math.log(candidate.range_m) * (-1 if self.relation == "farthest" else 1)
        angle_deg = wrap_angle_deg(candidate.bearing_deg - anchor.bearing_deg)
        if self.relation == "side":
            directed_deg = self.direction * angle_deg
            return directed_deg if directed_deg > -_MIN_SEPARATION_DEG else None
        squared_distance_m2 = (
            candidate.range_m**2
            + anchor.range_m**2
            - 2 * candidate.range_m * anchor.range_m * math.cos(math.radians(angle_deg))
        )
        return math.log(squared_distance_m2 + _DISTANCE_SMOOTHING_M2) / 2

    def _has_clear_margin(self, keys: list[float]) -> bool:
        """Return whether the sorted `keys`, up to the referent's successor, are well separated."""
        if self.relation == "side":
            is_in_range = keys[self.rank] < _MAX_SIDE_ANGLE_DEG
            return is_in_range and bool(min(np.diff([0, *keys])) > _MIN_SEPARATION_DEG)
        is_in_range = self.relation != "beside" or keys[0] < math.log(_MAX_BESIDE_DISTANCE_M)
        min_gap = min(np.diff(keys), default=math.inf)
        return is_in_range and bool(min_gap > math.log(_MIN_DISTANCE_RATIO))


def filter_by_type(
    observations: Sequence[LandmarkObservation], landmark_type: LandmarkType
) -> list[LandmarkObservation]:
    """Return the `observations` that have the class of `landmark_type` and, if any, its colour."""
    return [
        observation
        for observation in observations
        if observation.landmark_type.object_class == landmark_type.object_class
        and landmark_type.colour in ("", observation.landmark_type.colour)
    ]
