"""Average path length similarity (APLS), as in the SpaceNet 3 contest (Van Etten et al. 2018)."""

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from streetlore.core.arrays import Array
from streetlore.tasks.roads.geometry.graph import EndpointGraph
from streetlore.tasks.roads.metrics.network import (
    SampledRatio,
    batch_sources,
    build_adjacency,
    enumerate_groups,
    select_sources,
)

# The contest's settings.
_CONTROL_SPACING_M = 50.0  # Between control points along an edge.
_MIN_SUBDIVIDED_EDGE_M = 37.5  # Shorter edges have control points only at their ends.
_MAX_SNAP_M = 4.0  # A control point further from the other network has no match.
APLS_SETTINGS = {"apls_control_spacing_m": _CONTROL_SPACING_M, "apls_max_snap_m": _MAX_SNAP_M}


def compute_directed_apls(source_m: Array, target_m: Array) -> SampledRatio:
    """Return how well the edges `target_m` preserve the shortest paths of `source_m`, 0 to 1.

    Each term covers the paths that start at one control point.
    """
    lengths_m, graph = shapely.length(source_m), EndpointGraph.from_lines(source_m)
    control_counts = np.where(
        lengths_m < _MIN_SUBDIVIDED_EDGE_M, 0, np.maximum(lengths_m // _CONTROL_SPACING_M, 1)
    )
    edge_indices, ranks = enumerate_groups(control_counts.astype(int))
    offsets_m = lengths_m[edge_indices] * (ranks + 1) / (control_counts[edge_indices] + 1)
    source_adjacency, inner_nodes = build_adjacency(source_m, edge_indices, offsets_m)
    inner_points = shapely.line_interpolate_point(source_m[edge_indices], offsets_m)
    control_points = np.concatenate([shapely.points(graph.positions_m), inner_points])
    source_nodes = np.concatenate([np.arange(len(graph.degrees)), inner_nodes])

    matched_indices, target_edges = shapely.STRtree(target_m).query_nearest(
        control_points, _MAX_SNAP_M, all_matches=False
    )
    offsets_m = shapely.line_locate_point(target_m[target_edges], control_points[matched_indices])
    target_adjacency, snapped_nodes = build_adjacency(target_m, target_edges, offsets_m)
    target_nodes = np.full(len(control_points), -1)
    target_nodes[matched_indices] = snapped_nodes
    is_unmatched = target_nodes < 0

    similarity_totals, path_counts = np.zeros((2, len(control_points)))
    node_count = max(source_adjacency.shape[0], target_adjacency.shape[0])
    for batch in batch_sources(select_sources(len(control_points)), node_count):
        expected_m = dijkstra(source_adjacency, directed=False, indices=source_nodes[batch])
        expected_m = expected_m[:, source_nodes]
        start_nodes = np.maximum(target_nodes[batch], 0)
        actual_m = dijkstra(target_adjacency, directed=False, indices=start_nodes)[:, target_nodes]
        actual_m[is_unmatched[batch, None] | is_unmatched] = np.inf
        has_path = np.isfinite(expected_m) & (expected_m > 0)
        ratios = np.divide(actual_m, expected_m, out=np.zeros_like(actual_m), where=has_path)
        similarity_totals[batch] = (1 - np.minimum(abs(ratios - 1), 1)).sum(axis=1)
        path_counts[batch] = has_path.sum(axis=1)
    return SampledRatio(shapely.get_coordinates(control_points), similarity_totals, path_counts)
