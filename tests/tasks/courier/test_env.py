import gymnasium
import numpy as np
from helpers import make_straight_world

import streetlore
from streetlore.views.viewer import render_views

ENV_ID = "streetlore/Courier-v0"


def test_single_environment_exposes_oracle_through_batch(tmp_path):
    env = gymnasium.make(ENV_ID, world=make_straight_world(tmp_path), observations=["goal"])
    env.reset(seed=0, options={"start": "n0", "goal": "n12"})

    infos = [env.step(env.unwrapped.batch.oracle_actions()[0])[4] for _ in range(3)]

    # The goal is 120 m ahead, so the third link of 10 m ends inside its radius of 100 m.
    assert [info["goals_reached"] for info in infos] == [0, 0, 1]


def test_oracle_takes_planned_number_of_actions(manhattan):
    envs = gymnasium.make_vec(ENV_ID, 8, world=manhattan, observations=["goal"])
    envs.reset(seed=0)
    expected_counts = envs.game.planner.count_remaining_actions(envs.states, envs.game.goals)

    infos = [envs.step(envs.oracle_actions())[4] for _ in range(expected_counts.max())]

    is_en_route = np.array([info["goals_reached"] == 0 for info in infos])
    np.testing.assert_array_equal(is_en_route.sum(axis=0) + 1, expected_counts)


def test_views_of_real_photos_match_direct_rendering(lyon):
    envs = gymnasium.make_vec(ENV_ID, 1, world=lyon, goal_radius_m=3)
    pictures = streetlore.Pictures(lyon)
    visited_ids, total_reward = set(), 0
    envs.reset(seed=0)
    for _ in range(10):
        observation, rewards, _, _, info = envs.step(envs.oracle_actions())

        pano_id, heading_deg = lyon.panoramas[info["node"][0]].id, info["state"] % 16 * 22.5
        expected = render_views(pictures, pano_id, streetlore.Lens(), heading_deg)
        np.testing.assert_array_equal(observation["view"], expected)
        visited_ids.add(pano_id)
        total_reward += rewards[0]

    assert len(visited_ids) > 1
    assert total_reward >= 2
