"""Maximum-weight matching in a sparse bipartite graph."""

import heapq
import math

import numpy as np

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.core.jit import kernel

_COST_TOLERANCE = 1e-9  # A path that is shorter by less differs only by rounding.


@kernel
def find_max_weight_matching(left: IntArray, right: IntArray, weights: FloatArray) -> IntArray:  # noqa: C901, PLR0912
    """Return the indices of the edges with the greatest total weight that share no vertex.

    This is the Hungarian method with shortest augmenting paths. SciPy's takes time quadratic in the
    number of vertices, whereas this visits only those that compete for a partner.

    >>> left, right = np.array([0, 0, 1]), np.array([0, 1, 0])
    >>> find_max_weight_matching(left, right, np.array([3.0, 2.0, 2.0])).tolist()
    [1, 2]

    Args:
        left: (E,) each edge's left vertex, in ascending order.
        right: (E,) each edge's right vertex.
        weights: (E,) each edge's weight.
    """
    if not len(left):
        return np.empty(0, np.int64)
    edge_offsets, right_count = np.searchsorted(left, np.arange(left[-1] + 2)), right.max() + 1
    potentials, path_costs = np.zeros(right_count), np.full(right_count, math.inf)
    matched_left, parent_edges = np.full(right_count, -1), np.full(right_count, -1)
    matched_edges = np.full(len(edge_offsets), -1)
    queue, visited = [(0.0, 0)][:0], [0][:0]  # The slices give Numba the types of empty lists.
    for source in range(len(edge_offsets) - 1):
        # Dijkstra's search for the cheapest alternating path from `source`. It ends either at an
        # unmatched right vertex, `sink`, or by leaving the left vertex `displaced` unmatched.
        vertex, vertex_cost = source, 0.0
        best_cost, displaced, sink = 0.0, source, -1
        while vertex >= 0:
            for edge in range(edge_offsets[vertex], edge_offsets[vertex + 1]):
                target = right[edge]
                cost = vertex_cost + potentials[target] - weights[edge]
                if cost < min(path_costs[target] - _COST_TOLERANCE, best_cost):
                    if path_costs[target] == math.inf:
                        visited.append(target)
                    path_costs[target], parent_edges[target] = cost, edge
                    heapq.heappush(queue, (cost, target))
            vertex = -1
            while queue and vertex < 0:
                cost, target = heapq.heappop(queue)
                if cost >= best_cost or cost > path_costs[target]:
                    continue
                vertex = matched_left[target]
                if vertex < 0:
                    best_cost, sink = cost, target
                    continue
                vertex_cost = cost + weights[matched_edges[vertex]] - potentials[target]
                if vertex_cost < best_cost:
                    best_cost, displaced, sink = vertex_cost, vertex, -1
        for target in visited:
            potentials[target] += max(best_cost - path_costs[target], 0.0)
            path_costs[target] = math.inf
        visited.clear()
        if sink < 0 and displaced != source:
            sink, matched_edges[displaced] = right[matched_edges[displaced]], -1
        while sink >= 0:
            vertex = left[parent_edges[sink]]
            previous_edge = matched_edges[vertex]
            matched_left[sink], matched_edges[vertex] = vertex, parent_edges[sink]
            sink = -1 if previous_edge < 0 else right[previous_edge]
    return matched_edges[matched_edges >= 0]
