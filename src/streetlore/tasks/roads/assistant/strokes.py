"""Grouping a graph's lines into strokes: chains that continue straight through junctions."""

from collections import defaultdict
from itertools import combinations

import numpy as np
import shapely

from streetlore.core.arrays import Array, FloatArray
from streetlore.tasks.roads.geometry.graph import EndpointGraph

_MIN_CONTINUATION_COSINE = np.cos(np.radians(40))  # A sharper turn is another road.
_DIRECTION_BASELINE_M = 12.0  # A line's direction at a junction is measured over this length.


def build_strokes(lines_m: Array, max_length_m: float) -> list[shapely.LineString]:
    """Join `lines_m` into strokes, the straightest pairs first, up to `max_length_m` each.

    The vertices at junctions are retained.
    """
    if not len(lines_m):
        return []
    # End 2n is the start of line n, and 2n + 1 is its finish. Each chain is stored under both of
    # its free ends, as its points from that end and the index of the other end.
    chains: dict[int, tuple[FloatArray, int]] = {}
    for index, line_m in enumerate(lines_m):
        points_m = shapely.get_coordinates(line_m)
        chains[2 * index] = points_m, 2 * index + 1
        chains[2 * index + 1] = points_m[::-1], 2 * index
    for cosine, end_a, end_b in sorted(_list_end_pairs(lines_m)):
        are_free = end_a in chains and end_b in chains
        if -cosine < _MIN_CONTINUATION_COSINE or not are_free or chains[end_a][1] == end_b:
            continue
        (points_a_m, far_end_a), (points_b_m, far_end_b) = chains[end_a], chains[end_b]
        points_m = np.concatenate([points_a_m[::-1], points_b_m[1:]])
        stroke_m = shapely.LineString(points_m)
        if stroke_m.length <= max_length_m and stroke_m.is_simple:
            del chains[end_a], chains[end_b]
            chains[far_end_a] = points_m, far_end_b
            chains[far_end_b] = points_m[::-1], far_end_a
    return [
        shapely.LineString(points_m) for end, (points_m, far_end) in chains.items() if end < far_end
    ]


def _list_end_pairs(lines_m: Array) -> list[tuple[float, int, int]]:
    """Return (cosine, end, end) for the ends of `lines_m` that meet; -1 means straight on."""
    graph = EndpointGraph.from_lines(lines_m)
    inner_points_m = [
        shapely.get_coordinates(shapely.line_interpolate_point(lines_m, offset_m))
        for offset_m in (_DIRECTION_BASELINE_M, -_DIRECTION_BASELINE_M)
    ]
    inward_m = np.stack(inner_points_m, axis=1) - graph.positions_m[graph.line_nodes]
    directions = inward_m / np.linalg.norm(inward_m, axis=2, keepdims=True).clip(1e-9)
    directions = directions.reshape(-1, 2)
    ends_by_node = defaultdict[int, list[int]](list)
    for end, node in enumerate(graph.line_nodes.ravel().tolist()):
        ends_by_node[node].append(end)
    return [
        (directions[end_a] @ directions[end_b], end_a, end_b)
        for ends in ends_by_node.values()
        for end_a, end_b in combinations(ends, 2)
    ]
