"""Generating routes for the waypoint games: shortest paths with an instruction at each turn."""

import numpy as np

from streetlore.core.errors import InputError
from streetlore.geo.sphere import compute_bearing_deg, compute_distance_m, wrap_angle_deg
from streetlore.tasks.courier.simulation.games.routes import Route, Waypoint
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph

_SEED = 0  # Fixed, so that a world always has the same routes.
_MAX_ROUTE_COUNT = 500
_MIN_HOP_COUNT = 3  # A goal counts at its neighbours, so a shorter route would end in one step.
_MAX_HOP_COUNT = 80
_MIN_TURN_DEG = 35  # A smaller change of bearing at a junction gets no instruction.
_COMPASS_POINTS = (
    "north",
    "north-east",
    "east",
    "south-east",
    "south",
    "south-west",
    "west",
    "north-west",
)
_COMPASS_STEP_DEG = 360 / len(_COMPASS_POINTS)


def generate_routes(graph: NavigationGraph) -> list[Route]:
    """Return up to 500 routes between random playable nodes of `graph`, deterministically."""
    rng = np.random.default_rng(_SEED)
    nodes = graph.playable_nodes
    routes = []
    for goal in rng.choice(nodes, _MAX_ROUTE_COUNT).tolist():
        hop_counts = graph.count_hops_to(goal)[nodes]
        start_nodes = nodes[(hop_counts >= _MIN_HOP_COUNT) & (hop_counts <= _MAX_HOP_COUNT)]
        if len(start_nodes):
            path = [int(rng.choice(start_nodes))]
            while path[-1] != goal:
                path.append(graph.find_next_node(path[-1], goal))
            routes.append(_describe_path(path, graph))
    if not routes:
        raise InputError(
            f"{graph.world.path}: the graph is too small for routes, which need at least "
            f"{_MIN_HOP_COUNT} links. Use a larger world."
        )
    return routes


def _describe_path(path: list[int], graph: NavigationGraph) -> Route:
    """Return a route along the nodes of `path`, with waypoints at its ends and at its turns."""
    lat_lon = graph.lat_lon[path]
    link_lengths_m = compute_distance_m(lat_lon[:-1], lat_lon[1:])
    # Bearings span two links, because a single link may be short and misaligned with the street.
    outgoing_deg = compute_bearing_deg(lat_lon[:-1], np.concatenate([lat_lon[2:], lat_lon[-1:]]))
    incoming_deg = compute_bearing_deg(np.concatenate([lat_lon[:1], lat_lon[:-2]]), lat_lon[1:])
    is_junction = np.diff(graph.adjacency[0])[path] > 2

    compass_index = round(outgoing_deg[0] / _COMPASS_STEP_DEG) % len(_COMPASS_POINTS)
    manoeuvres = {0: f"Head {_COMPASS_POINTS[compass_index]}"}
    for index in np.flatnonzero(is_junction[1:-1]) + 1:
        turn_deg = wrap_angle_deg(outgoing_deg[index] - incoming_deg[index - 1])
        if abs(turn_deg) > _MIN_TURN_DEG:
            manoeuvres[int(index)] = "Turn right" if turn_deg > 0 else "Turn left"

    waypoints = []
    stop_indices = [*manoeuvres, len(path)][1:]
    for (start, manoeuvre), stop in zip(manoeuvres.items(), stop_indices, strict=True):
        instruction = f"{manoeuvre} and go {link_lengths_m[start:stop].sum():.0f} m"
        waypoints.append(Waypoint(path[start], float(outgoing_deg[start]), instruction))
    goal = Waypoint(path[-1], float(incoming_deg[-1]), "")
    return Route((*waypoints, goal), float(link_lengths_m.sum()))
