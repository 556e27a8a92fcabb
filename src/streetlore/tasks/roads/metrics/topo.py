"""TOPO (Biagioni and Eriksson 2012), with the settings of Sat2Graph (He et al. 2020)."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra, maximum_bipartite_matching
from scipy.spatial import KDTree

from streetlore.core.arrays import Array, IntArray
from streetlore.tasks.roads.metrics.network import (
    SampledRatio,
    batch_sources,
    build_adjacency,
    sample_edges,
    select_sources,
)

TOPO_VARIANT = "Sat2Graph, small tiles"
# That benchmark's settings, converted from degrees.
_SEED_SPACING_M = 55.6
_SAMPLE_SPACING_M = 5.56
_MATCH_RADIUS_M = 11.1
_PROPAGATION_RADIUS_M = 166.7
_MIN_MATCH_COSINE = np.sqrt(0.5)  # 45 degrees.
_TANGENT_HALF_SPAN_M = 1  # A sample's direction is measured this far to each side of it.
TOPO_SETTINGS = {
    "topo_seed_spacing_m": _SEED_SPACING_M,
    "topo_sample_spacing_m": _SAMPLE_SPACING_M,
    "topo_match_radius_m": _MATCH_RADIUS_M,
    "topo_propagation_radius_m": _PROPAGATION_RADIUS_M,
}


class _SampledNetwork:
    """Evenly spaced samples on `edges_m`.

    Attributes:
        positions_m: (N, 2).
        directions: (N, 2) unit tangents.
    """

    def __init__(self, edges_m: Array) -> None:
        edge_indices, offsets_m = sample_edges(edges_m, _SAMPLE_SPACING_M)
        self._adjacency, self._nodes = build_adjacency(edges_m, edge_indices, offsets_m)
        before_m, self.positions_m, after_m = (
            shapely.get_coordinates(
                shapely.line_interpolate_point(edges_m[edge_indices], (offsets_m + shift_m).clip(0))
            )
            for shift_m in (-_TANGENT_HALF_SPAN_M, 0, _TANGENT_HALF_SPAN_M)
        )
        chords_m = after_m - before_m
        self.directions = chords_m / np.linalg.norm(chords_m, axis=1, keepdims=True).clip(1e-9)

    def iterate_neighbourhoods(self, seeds: IntArray) -> Iterator[IntArray]:
        """Yield, for each of the samples `seeds`, those within the propagation radius by road."""
        for batch in batch_sources(seeds, self._adjacency.shape[0]):
            distances_m = dijkstra(
                self._adjacency,
                directed=False,
                indices=self._nodes[batch],
                limit=_PROPAGATION_RADIUS_M,
            )
            yield from map(np.flatnonzero, np.isfinite(distances_m[:, self._nodes]))


def compute_topo(truth_m: Array, predicted_m: Array) -> tuple[SampledRatio, SampledRatio]:
    """Return the precision and the recall of the edges `predicted_m` against `truth_m`."""
    truth, predicted = _SampledNetwork(truth_m), _SampledNetwork(predicted_m)
    # Each pair has a true sample "i", a predicted sample "j" and their distance "v".
    pairs = KDTree(truth.positions_m).sparse_distance_matrix(
        KDTree(predicted.positions_m), _MATCH_RADIUS_M, output_type="ndarray"
    )
    cosines = (truth.directions[pairs["i"]] * predicted.directions[pairs["j"]]).sum(axis=1)
    pairs = pairs[abs(cosines) > _MIN_MATCH_COSINE]
    shape = (len(truth.positions_m), len(predicted.positions_m))
    compatibility = sparse.csr_array((np.ones(len(pairs)), (pairs["i"], pairs["j"])), shape)

    seeds = np.arange(0, len(truth.positions_m), round(_SEED_SPACING_M / _SAMPLE_SPACING_M))
    seeds = seeds[select_sources(len(seeds))]
    seed_pairs = np.sort(pairs[np.isin(pairs["i"], seeds)], order="v")
    for field in "ij":  # Each seed takes its nearest match, and no match is taken twice.
        seed_pairs = seed_pairs[np.sort(np.unique(seed_pairs[field], return_index=True)[1])]

    precisions, recalls = np.zeros((2, len(seeds)))  # A seed without a match has a recall of 0.
    for index, true_samples, predicted_samples in zip(
        np.searchsorted(seeds, seed_pairs["i"]),
        truth.iterate_neighbourhoods(seed_pairs["i"]),
        predicted.iterate_neighbourhoods(seed_pairs["j"]),
        strict=True,
    ):
        matching = maximum_bipartite_matching(compatibility[true_samples][:, predicted_samples])
        match_count = (matching >= 0).sum()
        precisions[index] = match_count / len(predicted_samples)
        recalls[index] = match_count / len(true_samples)
    positions_m = truth.positions_m[seeds]
    return (
        SampledRatio(positions_m, precisions, np.isin(seeds, seed_pairs["i"])),
        SampledRatio(positions_m, recalls, np.ones(len(seeds))),
    )
