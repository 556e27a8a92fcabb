"""Linking photos into a street graph: along each drive, and between drives where they meet."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import BoolArray, FloatArray, IntArray
from streetlore.geo.sphere import convert_to_xyz_m
from streetlore.importers.sequences import stack_lat_lon
from streetlore.world.graph import build_bidirectional_links
from streetlore.world.records import Link, Panorama

_NEIGHBOUR_COUNT = 12  # The nearest photos that are considered for links, including the photo.
_MID_DRIVE_RADIUS_M = 10.0  # Spans a crossing, but not the gap to a parallel street.
_POSITION_RESOLUTION_M = 0.01  # Photos in one cell of this size count as coincident.
_DISTANCE_TOLERANCE_M = 1e-3  # Keeps rounding errors from deciding between equal distances.


def link_photos(
    panoramas: Sequence[Panorama], drives: list[list[int]], is_new: BoolArray, max_length_m: float
) -> list[Link]:
    """Return the links, in both directions, that have a new photo at either end.

    Args:
        panoramas: All N panoramas of the world.
        drives: The indices in `panoramas` of each drive, in order of capture.
        is_new: (N,) whether each panorama needs links.
        max_length_m: The search radius at the ends of a drive.
    """
    lat_lon = stack_lat_lon(panoramas)
    xyz_m = convert_to_xyz_m(lat_lon)
    drive_edges = np.array([edge for drive in drives for edge in pairwise(drive)], int)
    drive_edges = drive_edges.reshape(-1, 2)

    radii_m = np.full(len(panoramas), min(_MID_DRIVE_RADIUS_M, max_length_m))
    steps_m = np.linalg.norm(xyz_m[drive_edges[:, 0]] - xyz_m[drive_edges[:, 1]], axis=1)
    np.maximum.at(radii_m, drive_edges, steps_m[:, None])
    radii_m[[drive[end_index] for drive in drives for end_index in (0, -1)]] = max_length_m

    # No coincident photo is nearer than another, so the first of each group represents it.
    _, first_nodes, group_indices = np.unique(
        np.round(xyz_m / _POSITION_RESOLUTION_M), axis=0, return_index=True, return_inverse=True
    )
    group_radii_m = np.zeros(len(first_nodes))
    np.maximum.at(group_radii_m, group_indices, radii_m)
    neighbour_edges = first_nodes[_find_relative_neighbours(xyz_m[first_nodes], group_radii_m)]

    coincident_edges = _chain_coincident_photos(group_indices, drives)
    edges = np.concatenate([drive_edges, coincident_edges, neighbour_edges])
    return build_bidirectional_links(lat_lon, edges[is_new[edges].any(axis=1)])


def _chain_coincident_photos(group_indices: IntArray, drives: list[list[int]]) -> IntArray:
    """Return (E, 2) edges between successive photos with equal `group_indices`.

    Edges within one of `drives` are omitted, because the drive already connects its photos.
    """
    order = np.argsort(group_indices, kind="stable")
    edges = np.column_stack([order[:-1], order[1:]])[np.diff(group_indices[order]) == 0]
    drive_indices = np.full(len(group_indices), -1)
    for drive_index, drive in enumerate(drives):
        drive_indices[drive] = drive_index
    return np.asarray(edges[np.diff(drive_indices[edges])[:, 0] != 0])


def _find_relative_neighbours(xyz_m: FloatArray, radii_m: FloatArray) -> IntArray:
    """Return the (E, 2) edges of the relative neighbourhood graph of the (N, 3) points `xyz_m`.

    A point is paired with another within its entry of `radii_m`, unless a third point is nearer to
    both than they are to each other.
    """
    query_result = KDTree(xyz_m).query(
        xyz_m, _NEIGHBOUR_COUNT, distance_upper_bound=float(radii_m.max())
    )
    distances_m, neighbours = map(np.asarray, query_result)
    sources = np.arange(len(xyz_m))
    neighbours = np.where(np.isfinite(distances_m), neighbours, sources[:, None])
    edges = []
    for rank in range(_NEIGHBOUR_COUNT):
        targets, lengths_m = neighbours[:, rank], distances_m[:, rank]
        target_distances_m = np.linalg.norm(xyz_m[neighbours] - xyz_m[targets, None], axis=-1)
        is_nearer_to_both = (
            np.maximum(distances_m, target_distances_m) < lengths_m[:, None] - _DISTANCE_TOLERANCE_M
        )
        is_edge = ~is_nearer_to_both.any(axis=1) & (targets != sources) & (lengths_m <= radii_m)
        edges.append(np.column_stack([sources, targets])[is_edge])
    return np.concatenate(edges)
