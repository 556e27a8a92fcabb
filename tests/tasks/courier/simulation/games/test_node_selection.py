import pytest
from helpers import make_straight_world

import streetlore
from streetlore.tasks.courier.env import CourierVectorEnv


def sample_goal_nodes(world, goals):
    envs = CourierVectorEnv(world, 2000, observations=["goal"], held_out=0.25, goals=goals)
    _, info = envs.reset(seed=0)
    return set(info["goal_node"])


def test_held_out_goals_fill_whole_cells_and_are_disjoint_from_training_goals(tmp_path):
    world = make_straight_world(tmp_path, 80)  # Eight cells of ten nodes.

    train_goals = sample_goal_nodes(world, "trained")
    held_out_goals = sample_goal_nodes(world, "held-out")

    assert (len(train_goals), len(held_out_goals)) == (60, 20)
    assert train_goals.isdisjoint(held_out_goals)
    assert len({node // 10 for node in held_out_goals}) == 2


def test_graph_within_goal_radius_is_rejected(tmp_path):
    with pytest.raises(streetlore.InputError, match=r"too small to have goals.* 90\.1 m"):
        CourierVectorEnv(make_straight_world(tmp_path, 10), observations=["goal"])
