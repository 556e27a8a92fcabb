import numpy as np
import pytest
from helpers import SPHERE
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from streetlore.geo.sphere import convert_to_xyz_m
from streetlore.world import planner as planner_module
from streetlore.world.planner import Planner
from streetlore.world.transitions import HEADING_COUNT, build_transition_table

GOAL_RADIUS_M = 25


def create_planner(world):
    successors = build_transition_table(world.graph).successors
    return Planner(successors, convert_to_xyz_m(world.graph.lat_lon), GOAL_RADIUS_M)


def compute_dijkstra_distances(successors, lat_lon, goal):
    state_count, action_count = successors.shape
    states = np.repeat(np.arange(state_count), action_count)
    reversed_transitions = csr_array((np.ones(successors.size), (successors.ravel(), states)))
    goal_lat_lon = np.broadcast_to(lat_lon[goal], lat_lon.shape)
    is_at_goal = SPHERE.inv(*lat_lon.T[::-1], *goal_lat_lon.T[::-1])[2] < GOAL_RADIUS_M
    goal_states = np.flatnonzero(is_at_goal.repeat(HEADING_COUNT))
    return dijkstra(reversed_transitions, indices=goal_states, unweighted=True, min_only=True)


@pytest.mark.parametrize("goal", [0, 33, 79])
def test_distance_field_and_optimal_actions_match_dijkstra(town, goal):
    planner = create_planner(town)
    expected = compute_dijkstra_distances(planner.successors, town.graph.lat_lon, goal)
    states = np.flatnonzero(expected)

    actions = planner.select_optimal_actions(states, np.full(len(states), goal))

    np.testing.assert_array_equal(planner.get_distance_field(goal), expected)
    next_states = planner.successors[states, actions]
    np.testing.assert_array_equal(expected[next_states], expected[states] - 1)


def test_distance_field_cache_evicts_the_least_recently_used_goal(town, monkeypatch):
    field_bytes = 2 * HEADING_COUNT * len(town)
    monkeypatch.setattr(planner_module, "_MAX_CACHE_BYTES", 2 * field_bytes)
    planner = create_planner(town)

    first_field, second_field, _ = (planner.get_distance_field(goal) for goal in range(3))

    assert planner.get_distance_field(1) is second_field
    assert planner.get_distance_field(0) is not first_field
