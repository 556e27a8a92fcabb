import pytest
from helpers import make_straight_world

import streetlore
from streetlore.tasks.courier.env import CourierVectorEnv
from streetlore.tasks.courier.episodes import InteractiveGame

LEFT = 1
RIGHT = 3


@pytest.mark.parametrize(("node_count", "expected_radius_m"), [(11, 20), (80, 100)])
def test_default_goal_radius_shrinks_in_small_world(tmp_path, node_count, expected_radius_m):
    game = InteractiveGame(make_straight_world(tmp_path, node_count), goal_radius_m=None)

    assert game.goal_radius_m == expected_radius_m


def test_replay_scores_first_goal_against_planner(tmp_path):
    world = make_straight_world(tmp_path)
    envs = CourierVectorEnv(world, observations=["goal"], goal_radius_m=30)
    _, info = envs.reset(seed=5)
    optimal_actions = []
    while not info["goals_reached"][0]:
        actions = envs.oracle_actions()
        optimal_actions.append(int(actions[0]))
        *_, info = envs.step(actions)

    last_step, scores = InteractiveGame(world, 30).replay_actions(
        5, [LEFT, RIGHT, *optimal_actions]
    )

    assert (last_step.node, scores["goals_reached"]) == (info["node"][0], 1)
    assert scores["spl"] == pytest.approx(len(optimal_actions) / (len(optimal_actions) + 2))


def test_replay_rejects_more_actions_than_one_episode(tmp_path):
    with pytest.raises(streetlore.InputError, match="1,000 steps, got 1,001 actions"):
        InteractiveGame(make_straight_world(tmp_path), 30).replay_actions(0, [LEFT] * 1001)
