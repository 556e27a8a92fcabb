"""Kernels for graph distances, in links, and for the alignment of two paths."""

# ruff: noqa: C901  # Splitting a kernel's loop would cost speed.

import numpy as np

from streetlore.core.arrays import Array, IntArray
from streetlore.core.jit import kernel

_MAX_DISTANCE = 255  # The largest uint8; also marks unreachable nodes.
_INFINITE_COST = 2**30


@kernel
def compute_distance_fields(goals: IntArray, link_offsets: IntArray, sources: IntArray) -> Array:
    """Compute the distance from every node to each of `goals`, by breadth-first search.

    Args:
        goals: (G,) nodes.
        link_offsets: (N + 1,) the links into node `n` are `link_offsets[n]:link_offsets[n + 1]`.
        sources: (L,) the node that each link leaves.

    Returns:
        (G, N) uint8 distances, clipped to 255.
    """
    fields = np.full((len(goals), len(link_offsets) - 1), _MAX_DISTANCE, np.uint8)
    queue = np.empty(len(link_offsets), np.int32)
    for row, goal in enumerate(goals):
        distances = fields[row]
        distances[goal] = 0
        queue[0] = goal
        head, tail = 0, 1
        while head < tail and distances[queue[head]] < _MAX_DISTANCE - 1:
            node = queue[head]
            head += 1
            for link in range(link_offsets[node], link_offsets[node + 1]):
                if distances[sources[link]] == _MAX_DISTANCE:
                    distances[sources[link]] = distances[node] + 1
                    queue[tail] = sources[link]
                    tail += 1
    return fields


@kernel
def compute_pairwise_distances(
    reference_path: IntArray,
    path: IntArray,
    link_offsets: IntArray,
    targets: IntArray,
    buffer: IntArray,
) -> IntArray:
    """Compute the distance from each node of `reference_path` to each node of `path`.

    Only the ends and junctions of `reference_path` need a search, because every shortest path from
    its other nodes either stays on it or passes through one of those.

    Args:
        reference_path: (R,) consecutively linked nodes.
        path: (Q,) nodes.
        link_offsets: (N + 1,) compressed sparse rows of an undirected graph.
        targets: (L,) the node that each link enters.
        buffer: (3, N) working memory. Its first two rows must be zeros, and are left so.

    Returns:
        (R, Q) distances.
    """
    depths, is_in_path, queue = buffer  # A depth is the distance plus one, or 0 if unvisited.
    distances = np.empty((len(reference_path), len(path)), np.int32)
    distinct_count = 0
    for node in path:
        distinct_count += not is_in_path[node]
        is_in_path[node] = 1
    for row, source in enumerate(reference_path):
        link_count = link_offsets[source + 1] - link_offsets[source]
        if 0 < row < len(reference_path) - 1 and link_count == 2:
            previous_node, next_node = reference_path[row - 1], reference_path[row + 1]
            if previous_node != source != next_node != previous_node:
                distances[row] = np.where(path == source, 0, len(depths))
                continue
        depths[source] = 1
        queue[0] = source
        head, tail = 0, 1
        remaining_count = distinct_count - is_in_path[source]
        while head < tail and remaining_count:
            node = queue[head]
            head += 1
            for link in range(link_offsets[node], link_offsets[node + 1]):
                neighbour = targets[link]
                if not depths[neighbour]:
                    depths[neighbour] = depths[node] + 1
                    queue[tail] = neighbour
                    tail += 1
                    remaining_count -= is_in_path[neighbour]
        distances[row] = depths[path] - 1
        for index in range(tail):
            depths[queue[index]] = 0
    is_in_path[path] = 0
    # Propagate along the reference path in both directions, to the rows that had no search.
    for column in range(len(path)):
        for row in range(1, len(reference_path)):
            distances[row, column] = min(distances[row, column], distances[row - 1, column] + 1)
        for row in range(len(reference_path) - 2, -1, -1):
            distances[row, column] = min(distances[row, column], distances[row + 1, column] + 1)
    return distances


@kernel
def compute_alignment_costs(distances: IntArray) -> tuple[int, int]:
    """Align two paths whose pairwise node `distances` are given.

    Returns:
        The dynamic time warping cost, and the edit distance in which a transposition of adjacent
        nodes is one edit.
    """
    row_count, column_count = distances.shape
    warping = np.full((row_count + 1, column_count + 1), _INFINITE_COST)
    warping[0, 0] = 0
    edits = np.empty((row_count + 1, column_count + 1), np.int64)
    edits[0] = np.arange(column_count + 1)
    edits[:, 0] = np.arange(row_count + 1)
    for i in range(1, row_count + 1):
        for j in range(1, column_count + 1):
            distance = distances[i - 1, j - 1]
            warping[i, j] = distance + min(
                warping[i - 1, j], warping[i, j - 1], warping[i - 1, j - 1]
            )
            substitution_cost = edits[i - 1, j - 1] + (distance > 0)
            edits[i, j] = min(edits[i - 1, j] + 1, edits[i, j - 1] + 1, substitution_cost)
            if i > 1 and j > 1 and distances[i - 1, j - 2] == 0 and distances[i - 2, j - 1] == 0:
                edits[i, j] = min(edits[i, j], edits[i - 2, j - 2] + 1)
    return int(warping[row_count, column_count]), int(edits[row_count, column_count])
