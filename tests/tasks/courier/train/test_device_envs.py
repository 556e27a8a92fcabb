import numpy as np
import pytest
import torch
from helpers import make_straight_world

from streetlore.tasks.courier.config import PretrainingConfig
from streetlore.tasks.courier.env import CourierVectorEnv
from streetlore.tasks.courier.train.device_envs import CityTables, DeviceCourierEnvs
from streetlore.tasks.courier.train.planner_labels import PlannerLabels

CPU = torch.device("cpu")
OBSERVATIONS = ("goal", "last_action", "last_reward", "yaw_label", "latlng_label", "goal_label")


def make_env_pair(world, env_count, max_episode_steps=1000, **settings):
    """Return a Gymnasium environment, its equivalent in tensors, and that one's goal nodes."""
    envs = CourierVectorEnv(
        world, env_count, observations=OBSERVATIONS, max_episode_steps=max_episode_steps, **settings
    )
    labels = PlannerLabels(envs.game, PretrainingConfig(), np.random.default_rng(0), CPU)
    tables = CityTables(envs.game, labels.goal_nodes, CPU)
    generator = torch.Generator().manual_seed(0)
    device_envs = DeviceCourierEnvs(envs.game, max_episode_steps, tables, labels, generator)
    return envs, device_envs, labels.goal_nodes


def test_episodes_match_gymnasium_environment_that_draws_the_same_starts_and_goals(town):
    envs, device_envs, goal_nodes = make_env_pair(town, 8, 40, goal_radius_m=25, goal_timeout=15)
    game, rng = envs.game, np.random.default_rng(0)
    start_episode = game.start_episode

    def get_device_goal(env_index):
        return int(goal_nodes[device_envs.get_state()["goal_indices"][env_index]])

    game.sample_goal = lambda _node, rng, *_: get_device_goal(game.rngs.index(rng))
    game.start_episode = lambda index, *_: start_episode(index, int(inputs["state"][index]), None)
    inputs = device_envs.reset()
    envs.reset(seed=0)
    reward_count = reached_count = 0
    for _ in range(130):
        expected_regrets = game.planner.compute_regrets(envs.states, game.goals)
        np.testing.assert_array_equal(device_envs.compute_regrets(), expected_regrets)
        actions = np.where(rng.random(8) < 0.8, envs.oracle_actions(), rng.integers(5, size=8))

        inputs, *actual_results = device_envs.step(torch.from_numpy(actions))
        observation, *expected_results, info = envs.step(actions)

        for name, expected in (observation | {"state": info["state"]}).items():
            np.testing.assert_allclose(inputs[name], expected, atol=1e-3, err_msg=name)
        np.testing.assert_allclose(np.stack(actual_results), np.stack(expected_results), atol=1e-3)
        reward_count += np.count_nonzero(expected_results[0])
        reached_count += info["goals_reached"] @ expected_results[2]
    assert reward_count > reached_count > 10


@pytest.mark.parametrize(("frames_done", "max_hop_count"), [(0, 5), (10**6, 12)])
def test_goals_are_uniform_between_goal_radius_and_curriculum_limit(
    tmp_path, frames_done, max_hop_count
):
    curriculum = {"curriculum_frames": 10**6, "curriculum_start_m": 55, "curriculum_end_m": 125}
    _, device_envs, goal_nodes = make_env_pair(
        make_straight_world(tmp_path),
        20_000,
        goal_radius_m=25,
        frames_done=frames_done,
        **curriculum,
    )

    nodes, headings = np.divmod(device_envs.reset()["state"].numpy(), 16)

    hop_counts = goal_nodes[device_envs.get_state()["goal_indices"]] - nodes  # 10 m each.
    values, counts = np.unique(hop_counts[(nodes >= 12) & (nodes < 28)], return_counts=True)
    assert values.tolist() == [*range(-max_hop_count, -2), *range(3, max_hop_count + 1)]
    assert counts == pytest.approx(counts.mean(), rel=0.2)
    assert (len(set(nodes)), len(set(headings))) == (40, 16)
