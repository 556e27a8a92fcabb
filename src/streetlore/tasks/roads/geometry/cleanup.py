"""Cleaning a traced road graph: pruning, closing gaps, noding and contracting junctions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely

from streetlore.core.arrays import Array, BoolArray, FloatArray
from streetlore.geo.noding import node_lines
from streetlore.tasks.roads.geometry.graph import (
    EndpointGraph,
    find_dead_ends,
    merge_lines,
)

_SIMPLIFY_TOLERANCE_M = 0.5  # Half a pixel of the thinned mask.
_MAX_PRUNING_PASSES = 6  # Removing a spur can expose another.
_CONTRACTION_PASSES = 2  # Moving junctions together can create new crossings.
_MIN_LOOP_M = 30.0  # Shorter loops are artefacts of thinning.
_BOUNDARY_MARGIN_M = 4.0  # A node this close to missing data is on the data's boundary.
_BOUNDARY_SPUR_FRACTION = 0.6  # Roads that the boundary cuts are shorter than they really are.
_BOUNDARY_SEARCH_M = 10.0  # A dead end is extended to a boundary at most this far ahead.
_BOUNDARY_PROBE_STEP_M = 0.5  # The resolution of that search.
_CONE_HALF_ANGLE_TAN = 0.45  # Gaps are closed within 24 degrees of a dead end's direction.
_CONE_APEX_FRACTION = 0.02  # The search cone starts ahead of the dead end, to miss its own line.
_OVERSHOOT_FRACTION = 0.01  # A connector must cross its target; the excess is pruned as a spur.


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphCleanupOptions:
    """The thresholds of `clean_graph`.

    Attributes:
        min_spur_m: Shorter dead ends are removed.
        min_component_m: Connected components with less road are removed.
        min_junction_spacing_m: Junctions that a shorter line connects are contracted into one.
        max_gap_m: A dead end is connected to a road at most this far ahead of it.
        duplicate_tolerance_m: Of two lines between the same junctions that are never further
            apart than this, the longer is removed.
        extension_m: Dead ends are extended by this length.
        has_data: Returns which (N, 2) points have image data. Roads continue beyond its boundary.
    """

    min_spur_m: float = 8.0
    min_component_m: float = 30.0
    min_junction_spacing_m: float = 5.0
    max_gap_m: float = 0.0
    duplicate_tolerance_m: float = 5.0
    extension_m: float = 0.0
    has_data: Callable[[FloatArray], BoolArray] = lambda points_m: np.ones(len(points_m), bool)

    def is_near_boundary(self, points_m: FloatArray) -> BoolArray:
        """Return which (N, 2) `points_m` are near the boundary of the data."""
        offsets_m = _BOUNDARY_MARGIN_M * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
        probes_m = (points_m[:, None] + offsets_m).reshape(-1, 2)
        return np.asarray(~self.has_data(probes_m).reshape(-1, len(offsets_m)).all(axis=1))


def clean_graph(lines_m: Array, options: GraphCleanupOptions) -> Array:
    """Return `lines_m` from junction to junction, without spurs, duplicates or crossings."""
    lines_m = _prune_lines(merge_lines(lines_m), options)
    if len(lines_m):
        lines_m = merge_lines(np.concatenate([lines_m, _build_extensions(lines_m, options)]))
        lines_m = np.concatenate([lines_m, _build_gap_connectors(lines_m, options)])
        lines_m = shapely.simplify(lines_m, _SIMPLIFY_TOLERANCE_M)
        lines_m = _prune_lines(merge_lines(node_lines(lines_m)), options)
    for _ in range(_CONTRACTION_PASSES):
        if len(lines_m):
            lines_m = _contract_junctions(lines_m, options.min_junction_spacing_m)
            lines_m = _prune_lines(merge_lines(node_lines(lines_m)), options)
    return _remove_small_components(lines_m, options) if len(lines_m) else lines_m


def _remove_small_components(lines_m: Array, options: GraphCleanupOptions) -> Array:
    """Remove components of `lines_m` under `min_component_m`; half that at the data boundary."""
    graph = EndpointGraph.from_lines(lines_m)
    node_components = graph.label_components()
    line_components = node_components[graph.line_nodes[:, 0]]
    is_boundary_end = (graph.degrees == 1) & options.is_near_boundary(graph.positions_m)
    is_truncated = np.bincount(node_components, is_boundary_end) > 0
    min_lengths_m = np.where(is_truncated, options.min_component_m / 2, options.min_component_m)
    is_retained = np.bincount(line_components, shapely.length(lines_m)) >= min_lengths_m
    return np.asarray(lines_m[is_retained[line_components]])


def _prune_lines(lines_m: Array, options: GraphCleanupOptions) -> Array:
    """Remove spurs, short loops and duplicates from `lines_m`."""
    for _ in range(_MAX_PRUNING_PASSES):
        if not len(lines_m):
            break
        graph, lengths_m = EndpointGraph.from_lines(lines_m), shapely.length(lines_m)
        is_loop = graph.line_nodes[:, 0] == graph.line_nodes[:, 1]
        is_removed = (
            _find_spurs(graph, lengths_m, options)
            | (is_loop & (lengths_m < _MIN_LOOP_M))
            | _find_duplicates(lines_m, graph, lengths_m, options.duplicate_tolerance_m)
        )
        if not is_removed.any():
            break
        lines_m = merge_lines(lines_m[~is_removed])
    return lines_m


def _find_spurs(
    graph: EndpointGraph, lengths_m: FloatArray, options: GraphCleanupOptions
) -> BoolArray:
    is_dead_end = graph.degrees[graph.line_nodes] == 1
    is_on_boundary = options.is_near_boundary(graph.positions_m)[graph.line_nodes]
    is_truncated = (is_dead_end & is_on_boundary).any(axis=1)
    min_lengths_m = np.where(is_truncated, _BOUNDARY_SPUR_FRACTION, 1) * options.min_spur_m
    is_spur = (is_dead_end.sum(axis=1) == 1) & (lengths_m < min_lengths_m)

    # Where a road ends in a fork of spurs, the longest stays as the end of the road.
    roots = np.where(is_dead_end[:, 0], graph.line_nodes[:, 1], graph.line_nodes[:, 0])
    longest_m = np.zeros(len(graph.degrees))
    np.maximum.at(longest_m, roots[is_spur], lengths_m[is_spur])
    is_fork = graph.degrees - np.bincount(roots[is_spur], minlength=len(graph.degrees)) < 2
    return np.asarray(is_spur & ~(is_fork[roots] & (lengths_m == longest_m[roots])))


def _find_duplicates(
    lines_m: Array, graph: EndpointGraph, lengths_m: FloatArray, tolerance_m: float
) -> BoolArray:
    node_pairs = np.sort(graph.line_nodes, axis=1)
    order = np.lexsort((lengths_m, *node_pairs.T))
    repeats = np.flatnonzero((node_pairs[order[1:]] == node_pairs[order[:-1]]).all(axis=1))
    shorter_indices, longer_indices = order[repeats], order[repeats + 1]
    distances_m = shapely.hausdorff_distance(lines_m[shorter_indices], lines_m[longer_indices])
    is_duplicate = np.zeros(len(lines_m), bool)
    is_duplicate[longer_indices] = distances_m < tolerance_m
    return is_duplicate


def _contract_junctions(lines_m: Array, min_spacing_m: float) -> Array:
    """Merge junctions closer than `min_spacing_m`: thinning splits a crossroads into two forks."""
    graph = EndpointGraph.from_lines(lines_m)
    joins_junctions = (graph.degrees[graph.line_nodes] > 2).all(axis=1)
    is_contracted = joins_junctions & (shapely.length(lines_m) < min_spacing_m)
    clusters = graph.label_components(is_contracted)
    sums_m = np.column_stack([np.bincount(clusters, axis_m) for axis_m in graph.positions_m.T])
    centres_m = sums_m / np.bincount(clusters)[:, None]
    points_m, line_indices = shapely.get_coordinates(lines_m[~is_contracted], return_index=True)
    if not len(line_indices):
        return lines_m
    first_indices = np.flatnonzero(np.diff(line_indices, prepend=-1))
    last_indices = np.append(first_indices[1:], len(line_indices)) - 1
    endpoint_indices = np.column_stack([first_indices, last_indices])
    points_m[endpoint_indices] = centres_m[clusters[graph.line_nodes[~is_contracted]]]
    return np.asarray(shapely.linestrings(points_m, indices=line_indices))


def _build_extensions(lines_m: Array, options: GraphCleanupOptions) -> Array:
    """Return segments that extend the dead ends of `lines_m`, up to any nearby data boundary."""
    ends_m, directions = find_dead_ends(lines_m)
    step_m = _BOUNDARY_PROBE_STEP_M
    offsets_m = np.arange(step_m, _BOUNDARY_SEARCH_M, step_m)
    probes_m = ends_m[:, None] + directions[:, None] * offsets_m[:, None]
    has_data = options.has_data(probes_m.reshape(-1, 2)).reshape(-1, len(offsets_m))
    boundary_distances_m = offsets_m[has_data.argmin(axis=1)] - step_m
    lengths_m = np.where(has_data.all(axis=1), options.extension_m, boundary_distances_m)
    segments_m = np.stack([ends_m, ends_m + directions * lengths_m[:, None]], axis=1)
    return np.asarray(shapely.linestrings(segments_m[lengths_m > 0]))


def _build_gap_connectors(lines_m: Array, options: GraphCleanupOptions) -> Array:
    """Connect each dead end of `lines_m` to the nearest road within `max_gap_m` ahead of it."""
    ends_m, directions = find_dead_ends(lines_m)
    if not options.max_gap_m or not len(ends_m):
        return np.empty(0, object)
    lateral = _CONE_HALF_ANGLE_TAN * directions[:, ::-1] * (1, -1)
    apexes = _CONE_APEX_FRACTION * directions
    corners = np.stack([apexes, directions + lateral, directions - lateral], axis=1)
    cones = np.asarray(shapely.polygons(ends_m[:, None] + options.max_gap_m * corners))
    end_indices, line_indices = shapely.STRtree(lines_m).query(cones, "intersects")
    targets = shapely.intersection(cones[end_indices], lines_m[line_indices])
    connectors = shapely.shortest_line(shapely.points(ends_m[end_indices]), targets)

    order = np.lexsort((shapely.length(connectors), end_indices))
    shortest = order[np.unique(end_indices[order], return_index=True)[1]]
    is_on_boundary = options.is_near_boundary(ends_m[end_indices[shortest]])
    shortest = shortest[~is_on_boundary & ~shapely.is_missing(connectors[shortest])]
    gaps_m = shapely.get_coordinates(connectors[shortest]).reshape(-1, 2, 2)
    overshoots_m = gaps_m[:, 1] + _OVERSHOOT_FRACTION * (gaps_m[:, 1] - gaps_m[:, 0])
    return np.asarray(shapely.linestrings(np.concatenate([gaps_m, overshoots_m[:, None]], axis=1)))
