"""Noding: splitting lines at their intersections, so that they meet only at endpoints."""

import numpy as np
import shapely

from streetlore.core.arrays import Array

GRID_SIZE_M = 0.05  # Vertices snap to this grid, which is coarser than any file's decimals.
_CONNECTOR_OVERSHOOT = 0.01  # Of a connector's length: it must cross its target despite rounding.


def node_lines(lines_m: Array, join_distance_m: float = 0.0) -> Array:
    """Split `lines_m` wherever they cross or touch.

    Snap rounding to `GRID_SIZE_M` also dissolves overlapping lines into one.

    Args:
        lines_m: (N,) Shapely line strings in metres.
        join_distance_m: An endpoint within this distance of a line is first connected to it.

    Returns:
        (M,) line strings that meet only at their endpoints. Consecutive ones are not merged.
    """
    if join_distance_m > 0:
        lines_m = np.concatenate([lines_m, _build_connectors(lines_m, join_distance_m)])
    return extract_line_strings(shapely.union_all(lines_m, grid_size=GRID_SIZE_M))


def extract_line_strings(shapes: Array | shapely.Geometry) -> Array:
    """Return the line strings of non-zero length in `shapes`, which may be collections."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    return np.asarray(parts[is_line & (shapely.length(parts) > 0)])


def _build_connectors(lines_m: Array, max_distance_m: float) -> Array:
    """Return a segment from each endpoint of `lines_m` to each line within `max_distance_m`."""
    endpoints_m = np.concatenate([shapely.get_point(lines_m, index) for index in (0, -1)])
    endpoint_indices, line_indices = shapely.STRtree(lines_m).query(
        endpoints_m, "dwithin", distance=max_distance_m
    )
    gaps = shapely.shortest_line(endpoints_m[endpoint_indices], lines_m[line_indices])
    segments_m = shapely.get_coordinates(gaps).reshape(-1, 2, 2)
    segments_m[:, 1] += _CONNECTOR_OVERSHOOT * (segments_m[:, 1] - segments_m[:, 0])
    has_length = (segments_m[:, 0] != segments_m[:, 1]).any(axis=1)
    return np.asarray(shapely.linestrings(segments_m[has_length]))
