"""Lines as a graph whose nodes are their end points."""

from typing import NamedTuple, Self

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.geo.noding import extract_line_strings

_DIRECTION_BASELINE_M = 8.0  # A dead end's direction is measured over this length.


class EndpointGraph(NamedTuple):
    """The topology of L lines with N distinct end points.

    Attributes:
        positions_m: (N, 2) node positions.
        line_nodes: (L, 2) indices of each line's first and last node.
        degrees: (N,) number of line ends at each node.
    """

    positions_m: FloatArray
    line_nodes: IntArray
    degrees: IntArray

    @classmethod
    def from_lines(cls, lines_m: Array) -> Self:
        """Build the graph of `lines_m`, in which end points with equal coordinates are one node."""
        points_m = shapely.get_coordinates(lines_m)
        point_counts = shapely.get_num_points(lines_m)
        last_indices = np.cumsum(point_counts) - 1
        endpoints_m = points_m[np.column_stack([last_indices - point_counts + 1, last_indices])]
        # As complex numbers, because np.unique is much slower along an axis.
        positions_m, line_nodes = np.unique(endpoints_m @ (1, 1j), return_inverse=True)
        line_nodes = line_nodes.reshape(-1, 2)
        return cls(
            np.column_stack([positions_m.real, positions_m.imag]),
            line_nodes,
            np.bincount(line_nodes.ravel()),
        )

    def label_components(self, line_mask: BoolArray | slice = slice(None)) -> IntArray:
        """Return each node's connected component, using only the lines that `line_mask` selects."""
        sources, targets = self.line_nodes[line_mask].T
        shape = (len(self.degrees),) * 2
        adjacency = sparse.coo_array((np.ones(len(sources)), (sources, targets)), shape)
        return np.asarray(connected_components(adjacency, directed=False)[1])


def merge_lines(lines: Array) -> Array:
    """Join `lines` at every point where exactly two of them end."""
    if not len(lines):
        return lines
    return extract_line_strings(shapely.line_merge(shapely.multilinestrings(lines)))


def find_dead_ends(lines_m: Array) -> tuple[FloatArray, FloatArray]:
    """Find the nodes of degree 1 in `lines_m`.

    Returns:
        (D, 2) positions in metres, and (D, 2) unit vectors that point away from their lines.
    """
    graph = EndpointGraph.from_lines(lines_m)
    line_indices, sides = np.nonzero(graph.degrees[graph.line_nodes] == 1)
    positions_m = graph.positions_m[graph.line_nodes[line_indices, sides]]
    offsets_m = np.where(sides, -_DIRECTION_BASELINE_M, _DIRECTION_BASELINE_M)
    inner_points = shapely.line_interpolate_point(lines_m[line_indices], offsets_m)
    outward_m = positions_m - shapely.get_coordinates(inner_points)
    lengths_m = np.maximum(np.linalg.norm(outward_m, axis=1, keepdims=True), 1e-9)
    return positions_m, outward_m / lengths_m
