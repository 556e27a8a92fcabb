"""Random walks in which every decision at a junction is unambiguously left, right or straight."""

import random
from collections.abc import Collection
from dataclasses import dataclass, field

from streetlore.geo.sphere import wrap_angle_deg
from streetlore.tasks.follow.simulation.rules import SAME_JUNCTION_MOVE_COUNT
from streetlore.world.graph import StreetGraph

_MAX_STRAIGHT_DEG = 30
_MIN_TURN_DEG = 50
_MAX_TURN_DEG = 150
_TURN_PROBABILITY = 0.35  # At a junction with exits to the left, ahead and to the right.
_MIN_LENGTH_FRACTION = 0.7  # A walk that ends before this fraction of its length is rejected.
_NO_INDEX = -99  # Far enough before the first node to be in no junction.

_Link = tuple[int, float]  # Target node, and heading in degrees.


@dataclass(slots=True)
class Leg:
    """The part of a walk between two turns. Indices refer to the walk's `nodes`.

    Attributes:
        start_index: Its first node.
        end_index: Its last node.
        junction_indices: The first node of each of its junctions, including that of its turn.
        turn_side: `left` or `right`; empty for the last leg.
        same_side_exit_count: How many of its junctions have an exit to `turn_side`.
        is_turn_forced: The turn's junction has no exit straight ahead.
    """

    start_index: int
    end_index: int = 0
    junction_indices: list[int] = field(default_factory=list)
    turn_side: str = ""
    same_side_exit_count: int = 0
    is_turn_forced: bool = False


@dataclass(frozen=True, slots=True)
class Walk:
    """A path divided into legs.

    Attributes:
        nodes: The path.
        headings_deg: The arrival heading at each node; at the first, the departure heading.
        legs: In order. Consecutive legs share a node.
    """

    nodes: list[int]
    headings_deg: list[float]
    legs: list[Leg]


class WalkSampler:
    """Samples walks on `graph` that stay in `allowed_nodes`, without repeats or dead ends.

    Attributes:
        links: The outgoing links of each allowed node that is not a dead end.
    """

    def __init__(self, graph: StreetGraph, allowed_nodes: Collection[int]) -> None:
        offsets = graph.link_offsets.tolist()
        all_links = list(zip(graph.targets.tolist(), graph.headings_deg.tolist(), strict=True))
        self.links: dict[int, list[_Link]] = {
            node: all_links[offsets[node] : offsets[node + 1]]
            for node in allowed_nodes
            if offsets[node + 1] - offsets[node] > 1
        }
        self._start_nodes = sorted(node for node, links in self.links.items() if len(links) == 2)

    def sample_walk(self, length: int, rng: random.Random) -> Walk | None:
        """Return a walk of up to `length` nodes, or None if it ended too early."""
        if not self._start_nodes:
            return None
        start_node = rng.choice(self._start_nodes)
        node, heading_deg = rng.choice(self.links[start_node])
        nodes, headings_deg, legs = [start_node], [heading_deg], [Leg(0)]
        junction_directions: list[set[str]] = []  # The exits of each junction of the current leg.
        last_junction_index = last_turn_index = _NO_INDEX
        while node in self.links and node not in nodes:
            index, leg = len(nodes), legs[-1]
            exits = [link for link in self.links[node] if link[0] != nodes[-1]]
            nodes.append(node)
            headings_deg.append(heading_deg)
            if len(exits) > 1:
                if index - last_junction_index > SAME_JUNCTION_MOVE_COUNT:
                    leg.junction_indices.append(index)
                    junction_directions.append(set())
                last_junction_index = index
            if len(nodes) == length or not exits:
                break
            if len(exits) == 1:
                node, heading_deg = exits[0]
                continue
            directions = [_classify_exit(exit_deg - heading_deg) for _, exit_deg in exits]
            if junction_directions:
                junction_directions[-1].update(directions)
            can_turn = (
                bool(junction_directions) and index - last_turn_index > SAME_JUNCTION_MOVE_COUNT
            )
            if not (selected := self._sample_exit(exits, directions, rng, can_turn=can_turn)):
                break
            direction, (node, heading_deg) = selected
            if direction != "straight":
                leg.end_index = last_turn_index = index
                leg.turn_side = direction
                leg.is_turn_forced = "straight" not in directions
                leg.same_side_exit_count = sum(direction in names for names in junction_directions)
                legs.append(Leg(index))
                junction_directions = []
        legs[-1].end_index = len(nodes) - 1
        is_long_enough = len(nodes) > max(_MIN_LENGTH_FRACTION * length, last_turn_index + 1, 2)
        return Walk(nodes, headings_deg, legs) if is_long_enough else None

    def _sample_exit(
        self, exits: list[_Link], directions: list[str], rng: random.Random, *, can_turn: bool
    ) -> tuple[str, _Link] | None:
        """Return the direction and link of one of `exits` that `directions` names uniquely."""
        if "" in directions:
            return None
        candidates = [
            (direction, link)
            for direction, link in zip(directions, exits, strict=True)
            if directions.count(direction) == 1
            and link[0] in self.links
            and (direction == "straight" or can_turn)
        ]
        weights = [
            1 - _TURN_PROBABILITY if direction == "straight" else _TURN_PROBABILITY / 2
            for direction, _ in candidates
        ]
        return rng.choices(candidates, weights)[0] if candidates else None


def _classify_exit(angle_deg: float) -> str:
    """Return `straight`, `left` or `right` for the clockwise `angle_deg`; empty if ambiguous."""
    angle_deg = wrap_angle_deg(angle_deg)
    if abs(angle_deg) <= _MAX_STRAIGHT_DEG:
        return "straight"
    if _MIN_TURN_DEG <= abs(angle_deg) <= _MAX_TURN_DEG:
        return "left" if angle_deg < 0 else "right"
    return ""
