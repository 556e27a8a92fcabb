"""Selection of landmarks that identify one position on a walk, and no earlier one."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from streetlore.landmarks.index import VISIBLE_RANGE_M, LandmarkIndex
from streetlore.tasks.follow.generate.walks import Leg, Walk

# A cue is within `MAX_CUE_RANGE_M` of its position. No landmark of its type is within
# `DISTRACTOR_RANGE_M` of a position that could be confused with it. The margin between the two
# allows for a detector's range error.
MAX_CUE_RANGE_M = 14.0
DISTRACTOR_RANGE_M = VISIBLE_RANGE_M
_MAX_ALONG_TRACK_M = 5.0  # Half the usual spacing of panoramas.
_MAX_ALONG_TRACK_FRACTION = 0.9  # Of the range. Beyond it, the landmark's side is unclear.


class Cue(NamedTuple):
    """A landmark to mention: its `type_index`, and its `side` (`left`, `right` or empty)."""

    type_index: int
    side: str


class _NearbyLandmark(NamedTuple):
    type_index: int
    bearing_deg: float
    range_m: float
    is_visible: bool


class CueFinder:
    """Finds unambiguous cues among `landmarks`, which may be empty."""

    def __init__(self, landmarks: LandmarkIndex) -> None:
        self._landmarks = landmarks
        self._nearby_by_node: dict[int, list[_NearbyLandmark]] = {}

    def find_start_cues(self, walk: Walk) -> list[Cue]:
        """Return cues whose side determines the heading at the start of `walk`."""
        nearby_types = [landmark.type_index for landmark in self._get_nearby(walk.nodes[0])]
        cues = self._find_lateral_cues(walk, 0)
        return [cue for cue in cues if nearby_types.count(cue.type_index) == 1]

    def find_approach_cues(self, walk: Walk, leg: Leg) -> list[Cue]:
        """Return cues in the last block before the turn of `leg`, and in no earlier block."""
        *earlier_junctions, turn_junction = leg.junction_indices
        block_start = earlier_junctions[-1] if earlier_junctions else leg.start_index
        passed_types = self._collect_nearby_types(walk, range(leg.start_index, block_start + 1))
        return [
            cue
            for index in range(block_start + 2, turn_junction - 1)
            for cue in self._find_lateral_cues(walk, index)
            if cue.type_index not in passed_types
        ]

    def find_junction_cues(self, walk: Walk, leg: Leg) -> list[Cue]:
        """Return cues at the turn of `leg`, and at neither its start nor its earlier junctions."""
        earlier_indices = [leg.start_index, *leg.junction_indices[:-1]]
        passed_types = self._collect_nearby_types(walk, earlier_indices)
        return [
            Cue(type_index, "")
            for type_index, _, range_m, is_visible in self._get_nearby(walk.nodes[leg.end_index])
            if is_visible and range_m < MAX_CUE_RANGE_M and type_index not in passed_types
        ]

    def find_goal_cues(self, walk: Walk, start_index: int) -> list[Cue]:
        """Return cues beside the goal of `walk` that are unique from node `start_index` onwards."""
        goal_index = len(walk.nodes) - 1
        passed_types = self._collect_nearby_types(walk, range(start_index, goal_index - 2))
        return [
            cue
            for cue in self._find_lateral_cues(walk, goal_index)
            if cue.type_index not in passed_types
            and all(self._count_nearby(node, cue.type_index) <= 1 for node in walk.nodes[-3:])
        ]

    def _find_lateral_cues(self, walk: Walk, index: int) -> list[Cue]:
        """Return the visible landmarks directly to the left or right of node `index` of `walk`."""
        cues = []
        for type_index, bearing_deg, range_m, is_visible in self._get_nearby(walk.nodes[index]):
            if not (is_visible and range_m < MAX_CUE_RANGE_M):
                continue
            angle_rad = math.radians(bearing_deg - walk.headings_deg[index])
            along_track_m = abs(range_m * math.cos(angle_rad))
            if along_track_m < min(_MAX_ALONG_TRACK_M, _MAX_ALONG_TRACK_FRACTION * range_m):
                cues.append(Cue(type_index, "right" if math.sin(angle_rad) > 0 else "left"))
        return cues

    def _collect_nearby_types(self, walk: Walk, indices: Iterable[int]) -> set[int]:
        return {
            landmark.type_index
            for index in indices
            for landmark in self._get_nearby(walk.nodes[index])
        }

    def _count_nearby(self, node: int, type_index: int) -> int:
        return sum(landmark.type_index == type_index for landmark in self._get_nearby(node))

    def _get_nearby(self, node: int) -> list[_NearbyLandmark]:
        """Return the landmarks within `DISTRACTOR_RANGE_M` of `node`, cached as Python values."""
        if self._landmarks and node not in self._nearby_by_node:
            nearby = self._landmarks.get_nearby(node)
            is_in_range = nearby.range_m < DISTRACTOR_RANGE_M
            columns = (nearby.type_indices, nearby.bearing_deg, nearby.range_m, nearby.is_visible)
            self._nearby_by_node[node] = list(
                map(_NearbyLandmark, *(column[is_in_range].tolist() for column in columns))
            )
        return self._nearby_by_node.get(node, [])
