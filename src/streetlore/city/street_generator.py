"""Generating a street network: an irregular grid with gaps and diagonals, warped and rotated."""

import math

import numpy as np
import shapely

from streetlore.city.streets import build_graph_records, format_pano_id, place_cameras
from streetlore.core.arrays import Array, FloatArray
from streetlore.geo.local_frame import LocalFrame
from streetlore.world.graph import StreetGraph, extract_subgraph
from streetlore.world.records import Link, Panorama

_PANORAMAS_PER_JUNCTION = 13  # The average that the block sizes give.
# The grid's side is oversized by this factor and this many junctions, so that the selected part
# does not reach its boundary.
_GRID_SIZE_FACTOR = 1.5
_GRID_SIZE_MARGIN = 4
_BLOCK_SIZE_RANGE_M = (55, 115)
_MAX_JUNCTION_JITTER_M = 13
_GRID_STREET_PROBABILITY = 0.92
_DIAGONAL_STREET_PROBABILITY = 0.08
_WARP_AMPLITUDE_M = 22
_WARP_METRES_PER_RAD_RANGE = (110, 170)


def generate_streets(
    panorama_count: int, centre: tuple[float, float], rng: np.random.Generator
) -> tuple[list[Panorama], list[Link]]:
    """Return `panorama_count` connected panoramas around `centre` (lat, lon), and their links."""
    min_grid_size = math.sqrt(panorama_count / _PANORAMAS_PER_JUNCTION)
    grid_size = math.ceil(_GRID_SIZE_FACTOR * min_grid_size) + _GRID_SIZE_MARGIN
    while True:  # The gaps occasionally isolate the centre in too small a component.
        positions_m, edges = place_cameras(_generate_grid(grid_size, rng))
        lat_lon = LocalFrame(*centre).to_lat_lon(_warp_positions(positions_m, rng))
        panoramas, links = build_graph_records(lat_lon, edges)
        graph = StreetGraph.from_records(panoramas, links)
        nodes = graph.find_nearest_nodes(*centre, panorama_count)
        if len(nodes) == panorama_count:
            break
    panoramas, links = extract_subgraph(panoramas, links, nodes)
    return [
        panorama._replace(id=format_pano_id(node)) for node, panorama in enumerate(panoramas)
    ], links


def _generate_grid(grid_size: int, rng: np.random.Generator) -> Array:
    """Return Shapely lines in metres between `grid_size` by `grid_size` junctions."""
    coordinates_m = np.cumsum(rng.uniform(*_BLOCK_SIZE_RANGE_M, (2, grid_size)), axis=1)
    coordinates_m -= coordinates_m[:, [grid_size // 2]]
    junctions_m = np.stack(np.meshgrid(*coordinates_m), axis=-1).reshape(-1, 2)
    junctions_m += rng.uniform(-_MAX_JUNCTION_JITTER_M, _MAX_JUNCTION_JITTER_M, junctions_m.shape)
    indices = np.arange(grid_size * grid_size).reshape(grid_size, grid_size)
    candidates = [
        (indices[:, :-1], indices[:, 1:], _GRID_STREET_PROBABILITY),
        (indices[:-1], indices[1:], _GRID_STREET_PROBABILITY),
        (indices[:-1, :-1], indices[1:, 1:], _DIAGONAL_STREET_PROBABILITY),
    ]
    edges = [
        np.stack([starts, ends], axis=-1)[rng.random(starts.shape) < probability]
        for starts, ends, probability in candidates
    ]
    return np.asarray(shapely.linestrings(junctions_m[np.concatenate(edges)]))


def _warp_positions(positions_m: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Bend (N, 2) `positions_m` sinusoidally and rotate them, so that no street runs due north."""
    metres_per_rad = rng.uniform(*_WARP_METRES_PER_RAD_RANGE, 2)
    phases_rad = rng.uniform(0, math.tau, 2)
    offsets_m = _WARP_AMPLITUDE_M * np.sin(positions_m[:, ::-1] / metres_per_rad + phases_rad)
    rotation = np.exp(1j * rng.uniform(0, math.tau))
    rotated_m = ((positions_m + offsets_m) @ np.array([1, 1j])) * rotation
    return np.column_stack([rotated_m.real, rotated_m.imag])
