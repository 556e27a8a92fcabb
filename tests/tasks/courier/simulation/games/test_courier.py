import numpy as np
import pytest
from helpers import make_straight_world

from streetlore.tasks.courier.env import CourierVectorEnv

FORWARD, LEFT, SHARP_LEFT, RIGHT, SHARP_RIGHT = range(5)
U_TURN = [SHARP_RIGHT, SHARP_RIGHT, RIGHT, RIGHT]
LINK_LENGTH_M = 10.01  # Of `make_straight_world`.


def make_envs(world, env_count=1, **settings):
    return CourierVectorEnv(world, env_count, observations=["last_action"], **settings)


def collect_rewards(envs, actions):
    return [envs.step(np.array([action]))[1][0] for action in actions]


def test_rewards_along_straight_street_match_streetlearn_formula(tmp_path):
    envs = make_envs(make_straight_world(tmp_path))
    envs.reset(seed=0, options={"start": "n0", "goal": "n30"})
    distances_m = LINK_LENGTH_M * np.arange(29, 8, -1)
    expected = np.where(distances_m < 100, 30, np.maximum(30 * (200 - distances_m) / 100, 0))

    assert collect_rewards(envs, [FORWARD] * 21) == pytest.approx(expected, abs=1e-4)

    _, _, terminated, truncated, info = envs.step(np.array([LEFT]))
    assert (info["goals_reached"][0], terminated[0], truncated[0]) == (1, False, False)
    assert info["goal_node"][0] != 30


def test_early_reward_requires_new_minimum_distance(tmp_path):
    envs = make_envs(make_straight_world(tmp_path))
    envs.reset(seed=0, options={"start": "n12", "goal": "n30"})

    assert collect_rewards(envs, [FORWARD])[0] > 0
    assert not any(collect_rewards(envs, [*U_TURN, FORWARD, *U_TURN, FORWARD]))
    assert collect_rewards(envs, [FORWARD])[0] > 0


def test_zero_early_radius_disables_early_rewards(tmp_path):
    envs = make_envs(make_straight_world(tmp_path), early_radius_m=0)
    envs.reset(seed=0, options={"start": "n0", "goal": "n30"})

    assert collect_rewards(envs, [FORWARD] * 21) == [0] * 20 + [30]


def test_coin_rewards_add_to_goal_rewards(tmp_path):
    envs = make_envs(make_straight_world(tmp_path), coin_share=1, early_radius_m=0)
    envs.reset(options={"start": "n0", "goal": "n11"})

    assert collect_rewards(envs, [FORWARD] * 2) == [1, 1 + 11]


def test_goal_times_out_and_episode_is_truncated_then_reset(tmp_path):
    envs = make_envs(make_straight_world(tmp_path), goal_timeout=3, max_episode_steps=6)
    envs.reset(seed=0, options={"start": "n0", "goal": "n30"})

    steps = [envs.step(np.array([LEFT])) for _ in range(7)]

    observations, _, terminated, truncated, infos = zip(*steps, strict=True)
    assert [info["goal_node"][0] == 30 for info in infos[:4]] == [True, True, True, False]
    assert np.ravel(truncated).tolist() == [False] * 5 + [True, False]
    assert not np.any(terminated)
    assert [observation["last_action"][0] for observation in observations[-2:]] == [LEFT, 5]


def test_maximum_goal_distance_grows_quadratically_with_frames(tmp_path):
    curriculum = {"curriculum_frames": 5000, "curriculum_start_m": 200, "curriculum_end_m": 1000}
    envs = make_envs(make_straight_world(tmp_path, 200), 500, **curriculum)
    for step_count, expected_max_m in ((0, 200), (5, 400), (20, 1000)):
        envs.reset(seed=0)
        for _ in range(step_count):
            envs.step(np.full(500, LEFT))

        _, info = envs.reset()

        distances_m = LINK_LENGTH_M * np.abs(info["goal_node"] - info["node"])
        assert 100 < distances_m.min() < 120
        assert 0.95 * expected_max_m < distances_m.max() <= expected_max_m
