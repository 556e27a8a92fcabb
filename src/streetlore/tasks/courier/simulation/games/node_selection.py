"""Which nodes may be goals and starts in the courier game."""

import hashlib

import numpy as np

from streetlore.core.arrays import IntArray
from streetlore.core.errors import InputError
from streetlore.tasks.courier.simulation.games.rules import CourierRules
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph


def select_goal_nodes(graph: NavigationGraph, rules: CourierRules) -> IntArray:
    """Return the playable nodes of `graph` that belong to the split `rules.goals`.

    Cells are held out in the order of their coordinates' hashes, so the split depends on no seed.
    """
    nodes = graph.playable_nodes
    if rules.goals == "all" or (rules.goals == "trained" and not rules.held_out):
        return nodes
    north_east_m = graph.normalized_lat_lon[nodes] * graph.extent_m
    node_cells = (north_east_m // rules.held_out_cell_m).astype(int)
    cells, cell_indices = np.unique(node_cells, axis=0, return_inverse=True)
    held_out_count = round(rules.held_out * len(cells))
    if not 0 < held_out_count < len(cells):
        raise InputError(
            f"{graph.world.path}: holding out {rules.held_out:g} of its {len(cells)} cells leaves "
            "no goals in one of the splits. Train with, for example, --held-out 0.25 on a world "
            "that is large enough."
        )
    cell_hashes = [hashlib.sha256(str(cell).encode()).hexdigest() for cell in cells.tolist()]
    is_held_out = np.isin(cell_indices, np.argsort(cell_hashes)[:held_out_count])
    return nodes[is_held_out if rules.goals == "held-out" else ~is_held_out]


def select_start_nodes(
    graph: NavigationGraph, goal_nodes: IntArray, goal_radius_m: float
) -> IntArray:
    """Return the playable nodes that are farther than `goal_radius_m` from one of `goal_nodes`.

    Raises:
        InputError: If there is no such node.
    """
    nodes = graph.playable_nodes
    # The four extreme goals decide nearly every node; only the rest are compared with all goals.
    goal_positions = graph.normalized_lat_lon[goal_nodes]
    extreme_goals = {*goal_nodes[goal_positions.argmin(0)], *goal_nodes[goal_positions.argmax(0)]}
    max_distances_m = np.max(
        [graph.compute_distances_m(goal, nodes) for goal in extreme_goals], axis=0
    )
    for index in np.flatnonzero(max_distances_m <= goal_radius_m):
        max_distances_m[index] = graph.compute_distances_m(nodes[index], goal_nodes).max()
    if max_distances_m.max() <= goal_radius_m:
        alternative = ", or a smaller goal radius" if max_distances_m.any() else ""
        raise InputError(
            f"{graph.world.path}: the graph is too small to have goals. Its linked panoramas span "
            f"{max_distances_m.max():.1f} m, and the goal radius is {goal_radius_m:g} m. "
            f"Use a larger world{alternative}."
        )
    return np.asarray(nodes[max_distances_m > goal_radius_m])
