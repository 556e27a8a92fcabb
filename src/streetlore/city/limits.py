"""The limits on a painted city's size, and selecting the part of a larger network to paint."""

import numpy as np
import shapely

from streetlore.city.streets import CAMERA_SPACING_M
from streetlore.core.arrays import Array, FloatArray
from streetlore.core.errors import InputError
from streetlore.geo.sphere import compute_centre, compute_distance_m
from streetlore.world.graph import StreetGraph, extract_subgraph
from streetlore.world.records import Link, Panorama

# These bound memory, and the distortion of the city's flat frame.
MAX_PANORAMA_COUNT = 200_000
MAX_RADIUS_M = 50_000
MAX_STREET_LENGTH_M = 3_000_000
_MIN_STREET_LENGTH_M = 1
_MAX_CENTRE_DISTANCE_M = 2000  # From `--around` to the nearest node; more suggests a typing error.
_SELECTION_MARGIN_M = 500.0  # Beyond the farthest camera that the selection must include.

LatLon = tuple[float, float]


def validate_city_size(lat_lon: FloatArray, street_length_m: float, source_name: str) -> None:
    """Raise `InputError` unless `street_length_m` through (N, 2) `lat_lon` can be painted."""
    if street_length_m < _MIN_STREET_LENGTH_M:
        raise InputError(
            f"{source_name}: the links total {street_length_m:.1f} m, so there is no street to "
            "paint. Provide links between distinct positions."
        )
    if _is_too_large(lat_lon, street_length_m):
        raise InputError(
            f"{source_name}: this has {street_length_m / 1000:,.0f} km of street within "
            f"{_compute_radius_m(lat_lon) / 1000:,.0f} km of its centre, but a painted city may "
            f"have at most {MAX_STREET_LENGTH_M // 1000:,} km within {MAX_RADIUS_M // 1000} km. "
            "Look for a misplaced node, or take a part with --around and --panoramas."
        )


def select_subgraph(
    panoramas: list[Panorama],
    links: list[Link],
    centre: LatLon | None,
    panorama_count: int | None,
    source_name: str,
) -> tuple[list[Panorama], list[Link]]:
    """Return the `panorama_count` nodes nearest by `links` to `centre`, and the links among them.

    `centre` defaults to that of `panoramas`. If both are None, the whole graph is returned.
    """
    if not panoramas or (centre is None and panorama_count is None):
        return panoramas, links
    graph = StreetGraph.from_records(panoramas, links)
    graph_lat, graph_lon = compute_centre(graph.lat_lon)
    if centre is not None:
        distance_m = compute_distance_m(graph.lat_lon, np.array(centre)).min()
        if distance_m > _MAX_CENTRE_DISTANCE_M:
            raise InputError(
                f"{source_name}: the nearest node is {distance_m / 1000:,.1f} km from "
                f"{centre[0]},{centre[1]}. Give --around as LAT,LON near the graph, whose centre "
                f"is {graph_lat:.4f},{graph_lon:.4f}."
            )
    lat, lon = centre or (graph_lat, graph_lon)
    nodes = graph.find_nearest_nodes(lat, lon, panorama_count or len(graph))
    return extract_subgraph(panoramas, links, nodes)


def select_paintable_lines(
    lines: Array, centre: LatLon | None, panorama_count: int | None, source_name: str
) -> Array:
    """Return the Shapely `lines`, in longitude and latitude, if they are within the limits.

    Otherwise, return the segments that `panorama_count` cameras around `centre` may need, or raise
    `InputError` if `panorama_count` is None.
    """
    lat_lon, length_m = _measure_lines(lines)
    if panorama_count and _is_too_large(lat_lon, length_m):
        centre_lat_lon = np.array(centre or compute_centre(lat_lon))
        lines = _select_nearby_segments(lines, centre_lat_lon, panorama_count)
        lat_lon, length_m = _measure_lines(lines)
    validate_city_size(lat_lon, length_m, source_name)
    return lines


def _compute_radius_m(lat_lon: FloatArray) -> float:
    return float(compute_distance_m(lat_lon, np.array(compute_centre(lat_lon))).max())


def _is_too_large(lat_lon: FloatArray, street_length_m: float) -> bool:
    return street_length_m > MAX_STREET_LENGTH_M or _compute_radius_m(lat_lon) > MAX_RADIUS_M


def _list_segments(lines: Array) -> FloatArray:
    """Return (S, 2, 2) the latitude and longitude of both ends of each segment of `lines`."""
    lon_lat, line_indices = shapely.get_coordinates(lines, return_index=True)
    vertex_pairs = np.stack([lon_lat[:-1, ::-1], lon_lat[1:, ::-1]], axis=1)
    return np.asarray(vertex_pairs[np.diff(line_indices) == 0])


def _measure_lines(lines: Array) -> tuple[FloatArray, float]:
    """Return (N, 2) the vertices of `lines` as latitude and longitude, and their total metres."""
    segments = _list_segments(lines)
    length_m = float(compute_distance_m(segments[:, 0], segments[:, 1]).sum())
    return shapely.get_coordinates(lines)[:, ::-1], length_m


def _select_nearby_segments(lines: Array, lat_lon: FloatArray, panorama_count: int) -> Array:
    """Return the segments of `lines` that `panorama_count` steps from `lat_lon` could reach."""
    segments = _list_segments(lines)
    lengths_m = compute_distance_m(segments[:, 0], segments[:, 1])
    # By the triangle inequality, no point of a segment is nearer than this.
    ranges_m = ((compute_distance_m(segments, lat_lon).sum(axis=1) - lengths_m) / 2).clip(min=0)
    order = np.argsort(ranges_m, kind="stable")
    radius_m = min(panorama_count * CAMERA_SPACING_M + _SELECTION_MARGIN_M, MAX_RADIUS_M / 2)
    is_selected = ranges_m[order] <= ranges_m.min() + radius_m
    is_selected &= lengths_m[order].cumsum() <= MAX_STREET_LENGTH_M
    return np.asarray(shapely.linestrings(segments[np.sort(order[is_selected]), :, ::-1]))
