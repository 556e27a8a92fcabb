"""StreetLearn's movement rules, as a state transition table.

An agent always faces one of 16 headings, so its state is the integer `node * 16 + heading_index`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from streetlore.core.arrays import IntArray
from streetlore.geo.sphere import compute_bearing_deg, compute_distance_m, wrap_angle_deg
from streetlore.world.graph import StreetGraph

HEADING_COUNT = 16
HEADING_STEP_DEG = 360 / HEADING_COUNT
FORWARD_ACTION = 0
# Clockwise heading steps for each action: forward, left, sharp left, right, sharp right.
DEFAULT_TURN_STEPS = (0, -1, -3, 1, 3)

# The three parameters of StreetLearn's forward rule.
_MAX_LINKS_PER_MOVE = 3
_CONE_HALF_ANGLE_DEG = 30.0
_MAX_ALTITUDE_DIFFERENCE_M = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class TransitionTable:
    """The result of every action in every state.

    Attributes:
        successors: (N * 16, action_count) the next state.
        playable_nodes: The nodes of the largest strongly connected component under forward moves.
    """

    successors: IntArray
    playable_nodes: IntArray


def encode_state(node: int, heading_deg: float) -> int:
    """Return the state at `node` whose heading is nearest to `heading_deg`."""
    return node * HEADING_COUNT + round(heading_deg / HEADING_STEP_DEG) % HEADING_COUNT


def build_transition_table(
    graph: StreetGraph, turn_steps: tuple[int, ...] = DEFAULT_TURN_STEPS
) -> TransitionTable:
    """Tabulate the transitions on `graph`, with one action for each of `turn_steps`.

    A move that would leave the playable component has no effect, so every goal stays reachable.
    """
    forward_nodes = build_forward_table(graph)
    nodes, headings = np.meshgrid(np.arange(len(graph)), np.arange(HEADING_COUNT), indexing="ij")
    adjacency = _build_adjacency(nodes.ravel(), forward_nodes.ravel(), len(graph))
    components = np.asarray(connected_components(adjacency, connection="strong")[1])
    is_playable = np.asarray(components == np.bincount(components, graph.has_image).argmax())
    forward_nodes = np.where(is_playable[nodes] & ~is_playable[forward_nodes], nodes, forward_nodes)

    next_headings = (headings[..., None] + np.array(turn_steps)) % HEADING_COUNT
    successors = nodes[..., None] * HEADING_COUNT + next_headings
    successors[..., FORWARD_ACTION] = forward_nodes * HEADING_COUNT + headings
    return TransitionTable(
        successors.reshape(-1, len(turn_steps)).astype(np.int32), np.flatnonzero(is_playable)
    )


def build_forward_table(graph: StreetGraph) -> IntArray:
    """Return (N, 16) the node that a forward move reaches from each node and heading of `graph`.

    It is the nearest candidate within 30 degrees of the heading, or else the node itself.
    """
    sources, targets = list_move_candidates(graph)
    bearings_deg = compute_bearing_deg(graph.lat_lon[sources], graph.lat_lon[targets])
    forward_nodes = np.repeat(np.arange(len(graph))[:, None], HEADING_COUNT, axis=1)
    for heading_index in range(HEADING_COUNT):
        offsets_deg = wrap_angle_deg(bearings_deg - heading_index * HEADING_STEP_DEG)
        is_in_cone = np.abs(offsets_deg) < _CONE_HALF_ANGLE_DEG
        nodes, nearest_indices = np.unique(sources[is_in_cone], return_index=True)
        forward_nodes[nodes, heading_index] = targets[is_in_cone][nearest_indices]
    return forward_nodes


def list_move_candidates(graph: StreetGraph) -> tuple[IntArray, IntArray]:
    """List the pairs of nodes of `graph` that one forward move may join.

    These are linked nodes, and nodes up to three links apart at a similar altitude. A target is
    skipped if it has no image, or if it is at the source's position and so has no bearing.

    Returns:
        (K,) source nodes and (K,) target nodes, by increasing distance.
    """
    adjacency = _build_adjacency(graph.sources, graph.targets, len(graph))
    reachable = adjacency
    for _ in range(_MAX_LINKS_PER_MOVE - 1):
        sources, targets = (reachable @ adjacency).nonzero()
        difference_m = np.abs(graph.altitude_m[sources] - graph.altitude_m[targets])
        is_level = ~(difference_m >= _MAX_ALTITUDE_DIFFERENCE_M)  # True for an unknown altitude.
        reachable = reachable + _build_adjacency(sources[is_level], targets[is_level], len(graph))
    sources, targets = reachable.nonzero()
    distances_m = compute_distance_m(graph.lat_lon[sources], graph.lat_lon[targets])
    order = np.lexsort((targets, distances_m))
    order = order[(distances_m[order] > 0) & graph.has_image[targets[order]]]
    return sources[order], targets[order]


def _build_adjacency(sources: IntArray, targets: IntArray, node_count: int) -> Any:
    values = np.ones(len(sources), np.bool_)
    return csr_array((values, (sources, targets)), shape=(node_count, node_count))
