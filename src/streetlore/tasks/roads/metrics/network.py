"""Road networks as weighted graphs, and the sampling that the metrics share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.tasks.roads.geometry.drawing import extract_segments
from streetlore.tasks.roads.geometry.graph import EndpointGraph, merge_lines

_MAX_SOURCE_COUNT = 2000  # Larger networks are scored from this many evenly spaced sources.
_MAX_DISTANCES_PER_BATCH = 2**22  # 32 MB of shortest-path lengths.
_VERTEX_DECIMALS = 3  # Vertices within a millimetre are the same vertex.
_CLIP_RESOLUTION_M = 1.0  # The pixel size of valid masks.


class SampledRatio(NamedTuple):
    """A metric that is the sum of (N,) `numerators` over the sum of (N,) `denominators`.

    Attributes:
        positions_m: (N, 2) where each term was measured.
    """

    positions_m: FloatArray
    numerators: Array
    denominators: Array

    def compute_value(self) -> float:
        """Return the metric, or 0 if it has no terms."""
        total = self.denominators.sum()
        return float(self.numerators.sum() / total) if total else 0.0


def extract_edges(lines_m: Array) -> Array:
    """Return `lines_m` as edges between junctions and dead ends, without repeated segments.

    An isolated ring has neither, so each of its segments is an edge.
    """
    # As complex numbers, so that a segment and its reverse sort alike.
    segments = np.sort(extract_segments(lines_m).round(_VERTEX_DECIMALS) @ (1, 1j), axis=1)
    segments = np.unique(segments[segments[:, 0] != segments[:, 1]], axis=0)
    segments_m = np.stack([segments.real, segments.imag], axis=-1)
    edges_m = merge_lines(np.asarray(shapely.linestrings(segments_m)))
    if not len(edges_m):
        return edges_m
    graph = EndpointGraph.from_lines(edges_m)
    is_ring = shapely.is_closed(edges_m) & (graph.degrees[graph.line_nodes[:, 0]] == 2)
    ring_edges_m = shapely.linestrings(extract_segments(edges_m[is_ring]))
    return np.concatenate([edges_m[~is_ring], ring_edges_m])


def clip_lines(lines_m: Array, has_data: Callable[[FloatArray], BoolArray]) -> Array:
    """Return the parts of `lines_m` where `has_data`, a function of (N, 2) points, is true."""
    if not len(lines_m):
        return lines_m
    dense_lines_m = shapely.segmentize(lines_m, _CLIP_RESOLUTION_M)
    points_m, line_indices = shapely.get_coordinates(dense_lines_m, return_index=True)
    is_segment = line_indices[1:] == line_indices[:-1]
    segments_m = np.stack([points_m[:-1], points_m[1:]], axis=1)[is_segment]
    line_indices = line_indices[1:][is_segment]
    is_inside = has_data(segments_m.mean(axis=1))
    is_intact = np.bincount(line_indices, ~is_inside, len(lines_m)) == 0
    remainders_m = shapely.linestrings(segments_m[is_inside & ~is_intact[line_indices]])
    return np.concatenate([lines_m[is_intact], remainders_m])


def build_adjacency(
    edges_m: Array, edge_indices: IntArray, offsets_m: FloatArray
) -> tuple[sparse.csr_array, IntArray]:
    """Build the graph of `edges_m` with a node inserted `offsets_m` along each of `edge_indices`.

    Returns:
        The matrix of link lengths, whose first nodes are those of `EndpointGraph`, and the
        indices of the inserted nodes.
    """
    graph, lengths_m = EndpointGraph.from_lines(edges_m), shapely.length(edges_m)
    all_edges = np.arange(len(edges_m))
    # Two more nodes on each edge keep parallel edges and loops distinct in the matrix.
    inner_offsets_m = np.concatenate([offsets_m, lengths_m / 3, lengths_m * 2 / 3])
    inner_nodes = len(graph.degrees) + np.arange(len(inner_offsets_m))
    nodes = np.concatenate([graph.line_nodes[:, 0], inner_nodes, graph.line_nodes[:, 1]])
    node_edges = np.concatenate([all_edges, edge_indices, all_edges, all_edges, all_edges])
    node_offsets_m = np.concatenate([np.zeros_like(lengths_m), inner_offsets_m, lengths_m])
    order = np.lexsort((node_offsets_m, node_edges))
    nodes, is_link = nodes[order], np.diff(node_edges[order]) == 0
    link_lengths_m = np.diff(node_offsets_m[order])[is_link].clip(1e-9)  # 0 would mean no link.
    links = (link_lengths_m, (nodes[:-1][is_link], nodes[1:][is_link]))
    return sparse.csr_array(links, (inner_nodes[-1] + 1,) * 2), inner_nodes[: len(edge_indices)]


def sample_edges(edges_m: Array, spacing_m: float) -> tuple[IntArray, FloatArray]:
    """Place samples about `spacing_m` apart on `edges_m`, at least one on each.

    Returns:
        Each sample's edge index, and its offset along that edge in metres.
    """
    lengths_m = shapely.length(edges_m)
    sample_counts = np.maximum((lengths_m / spacing_m).round(), 1).astype(int)
    edge_indices, ranks = enumerate_groups(sample_counts)
    return edge_indices, lengths_m[edge_indices] * (ranks + 0.5) / sample_counts[edge_indices]


def enumerate_groups(group_sizes: IntArray) -> tuple[IntArray, IntArray]:
    """Return the group index and the rank in its group of each member, given `group_sizes`.

    >>> enumerate_groups(np.array([2, 0, 1]))
    (array([0, 0, 2]), array([0, 1, 0]))
    """
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    return groups, np.arange(len(groups)) - (np.cumsum(group_sizes) - group_sizes)[groups]


def select_sources(candidate_count: int) -> IntArray:
    """Return evenly spaced indices below `candidate_count`: all of them in a small network."""
    source_count = min(candidate_count, _MAX_SOURCE_COUNT)
    return np.linspace(0, candidate_count - 1, source_count).round().astype(int)


def batch_sources(sources: IntArray, node_count: int) -> Iterator[IntArray]:
    """Yield `sources` in batches whose distances to `node_count` nodes fit in memory."""
    batch_size = _MAX_DISTANCES_PER_BATCH // node_count + 1
    return (sources[start : start + batch_size] for start in range(0, len(sources), batch_size))
