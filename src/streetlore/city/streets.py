"""Placing cameras along street centre lines, and converting them to a world's records."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.world.graph import build_bidirectional_links
from streetlore.world.records import Link, Panorama

DEFAULT_CENTRE = (45.0, -30.0)  # In the Atlantic, so that it cannot be mistaken for a real city.
CAMERA_SPACING_M = 10.0  # That of Street View.
_POSITION_DECIMALS = 3  # Cameras within a millimetre are one node.
_MIN_DEAD_END_LENGTH_M = 1.5  # A shorter one is a line that overshoots its junction.


def place_cameras(lines_m: Array) -> tuple[FloatArray, IntArray]:
    """Place cameras about 10 m apart on the Shapely `lines_m`, which meet only at endpoints.

    Returns:
        (N, 2) their positions in metres, and (E, 2) the undirected edges between them.
    """
    nodes_by_position: dict[tuple[float, ...], int] = {}
    node_pairs: list[tuple[int, int]] = []
    for street in shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines_m))):
        interval_count = max(round(street.length / CAMERA_SPACING_M), 1)
        fractions = np.linspace(0, 1, interval_count + 1)
        points = shapely.line_interpolate_point(street, fractions, normalized=True)
        node_pairs += pairwise(
            nodes_by_position.setdefault(tuple(position_m), len(nodes_by_position))
            for position_m in shapely.get_coordinates(points).round(_POSITION_DECIMALS).tolist()
        )
    positions_m = np.array([*nodes_by_position])
    edges = np.array([pair for pair in node_pairs if pair[0] != pair[1]], int).reshape(-1, 2)

    is_dead_end = (np.bincount(edges.ravel())[edges] == 1).sum(axis=1) == 1
    lengths_m = np.linalg.norm(positions_m[edges[:, 0]] - positions_m[edges[:, 1]], axis=1)
    edges = edges[~(is_dead_end & (lengths_m < _MIN_DEAD_END_LENGTH_M))]
    retained_nodes, reindexed_edges = np.unique(edges, return_inverse=True)
    return positions_m[retained_nodes], reindexed_edges.reshape(-1, 2)


def build_graph_records(
    lat_lon: FloatArray, edges: IntArray, **fields: Any
) -> tuple[list[Panorama], list[Link]]:
    """Return a panorama with `fields` at each of (N, 2) `lat_lon`, and the links of `edges`.

    Each panorama faces along its street, as a camera on a car does.
    """
    links = build_bidirectional_links(lat_lon, edges)
    headings_deg = {link.source: link.heading_deg for link in links}
    panoramas = [
        Panorama(format_pano_id(node), lat, lon, headings_deg[node], **fields)
        for node, (lat, lon) in enumerate(lat_lon.tolist())
    ]
    return panoramas, links


def format_pano_id(node: int) -> str:
    """Return the id of the generated panorama whose index is `node`, such as p00007."""
    return f"p{node:05d}"
