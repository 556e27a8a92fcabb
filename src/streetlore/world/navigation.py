"""Queries for a person who moves through a world: nearby panoramas, neighbours and paths."""

from collections.abc import Iterable

import numpy as np

from streetlore.core.errors import InputError
from streetlore.geo.sphere import compute_centre, compute_distance_m, wrap_angle_deg
from streetlore.world.records import Panorama
from streetlore.world.store import World


def get_lon_lat(world: World, node: int) -> list[float]:
    """Return the longitude and latitude of `node` in `world`, in GeoJSON's order."""
    return [world.panoramas[node].lon, world.panoramas[node].lat]


def list_lon_lats(world: World, nodes: Iterable[int]) -> list[list[float]]:
    """Return the longitude and latitude of each of `nodes` in `world`."""
    return [get_lon_lat(world, node) for node in nodes]


def find_nearest_panorama(world: World, lat: float, lon: float) -> Panorama:
    """Return the panorama of `world` nearest to (`lat`, `lon`), ignoring any that lack a photo."""
    if not len(world):
        raise InputError(f"{world.path}: the world has no panoramas. Import some.")
    distances_m = compute_distance_m(world.graph.lat_lon, np.array([lat, lon]))
    return world.panoramas[int(np.where(world.graph.has_image, distances_m, np.inf).argmin())]


def find_central_panorama(world: World) -> Panorama | None:
    """Return the panorama nearest to the centre of `world`; None if it has no panoramas."""
    if not len(world):
        return None
    return find_nearest_panorama(world, *compute_centre(world.graph.lat_lon))


def sort_neighbours(world: World, pano_id: str, heading_deg: float) -> list[str]:
    """Return the ids linked from `pano_id`, by ascending angle of the link from `heading_deg`."""
    angles_deg = {
        neighbour_id: abs(float(wrap_angle_deg(np.array(link_heading_deg - heading_deg))))
        for neighbour_id, link_heading_deg in world.neighbours(pano_id).items()
    }
    return sorted(angles_deg, key=angles_deg.__getitem__)


def find_path_nodes(world: World, start_id: str, goal_id: str) -> list[int]:
    """Return the nodes of a shortest path from `start_id` to `goal_id`, both included."""
    nodes = world.graph.find_shortest_path(world.node(start_id), world.node(goal_id))
    if not nodes:
        raise InputError(
            f"No links lead from {start_id!r} to {goal_id!r}. Choose a connected panorama."
        )
    return nodes
