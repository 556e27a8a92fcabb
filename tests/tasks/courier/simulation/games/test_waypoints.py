import numpy as np
import pytest
from helpers import make_straight_world

from streetlore.tasks.courier.env import WaypointsVectorEnv

FORWARD = 0
LEFT = 1
LINK_LENGTH_M = 10.01  # Of `make_straight_world`.


def make_envs(tmp_path, route_path, env_count=1, **settings):
    world = make_straight_world(tmp_path)
    return WaypointsVectorEnv(world, env_count, observations=["yaw"], routes=route_path, **settings)


def take_steps(envs, actions):
    """Return the rewards, terminations and truncations after each of `actions`."""
    outcomes = [envs.step(np.array([action]))[1:4] for action in actions]
    return [np.ravel(column).tolist() for column in zip(*outcomes, strict=True)]


@pytest.mark.parametrize(
    ("variant", "has_shaping", "switch_cost"),
    [("goal", False, 0), ("incremental", True, 0), ("step_by_step", True, 0.01)],
)
def test_rewards_match_streetlearn_formula(
    tmp_path, route_files, variant, has_shaping, switch_cost
):
    envs = make_envs(tmp_path, route_files[1], variant=variant)
    envs.reset(seed=0)
    cone_rewards = [0.49 * max(50 - LINK_LENGTH_M * hops, 0) / 50 for hops in range(9, 1, -1)]
    leg_rewards = [*cone_rewards, 0.5 - switch_cost, 0]
    shaping_rewards = has_shaping * np.array([*leg_rewards, *leg_rewards, *cone_rewards])

    rewards, terminated, _ = take_steps(envs, [FORWARD] * 29)

    assert rewards == pytest.approx([*shaping_rewards, 1], abs=1e-6)
    assert terminated == [False] * 28 + [True]


@pytest.mark.parametrize(
    ("curriculum", "frames_done", "expected_starts"),
    [("none", 0, {0, 30}), ("length", 0, {30}), ("count", 0, {10, 30}), ("both", 99, {0, 30})],
)
def test_curriculum_limits_route_length_and_instruction_count(
    tmp_path, route_files, curriculum, frames_done, expected_starts
):
    settings = {"curriculum": curriculum, "curriculum_frames": 99, "frames_done": frames_done}
    envs = make_envs(tmp_path, route_files[2], 30, **settings)

    _, info = envs.reset(seed=0)

    assert set(info["node"]) == expected_starts


def test_step_limit_grows_with_curriculum(tmp_path, route_files):
    settings = {"curriculum_start_steps": 3, "curriculum_frames": 10, "max_episode_steps": 13}
    envs = make_envs(tmp_path, route_files[1], **settings)
    envs.reset(seed=0)

    _, _, truncated = take_steps(envs, [LEFT] * 12)

    assert np.flatnonzero(truncated).tolist() == [2, 10]  # Episodes of 3 and 7 steps.
