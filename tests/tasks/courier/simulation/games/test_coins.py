import numpy as np
from helpers import make_straight_world

from streetlore.tasks.courier.env import CoinsVectorEnv, ExploreVectorEnv

FORWARD = 0
LEFT = 1
RIGHT = 3


def take_steps(envs, actions):
    """Return the rewards, terminations and numbers of coins left after each of `actions`."""
    steps = [envs.step(np.array([action])) for action in actions]
    _, rewards, terminated, _, infos = zip(*steps, strict=True)
    coin_counts = [info["coins_left"][0] for info in infos]
    return np.ravel(rewards).tolist(), np.ravel(terminated).tolist(), coin_counts


def test_each_coin_is_rewarded_once_per_episode(tmp_path):
    envs = CoinsVectorEnv(make_straight_world(tmp_path, 11), observations=["yaw"], coin_reward=2)
    round_trip = [LEFT, RIGHT] + [FORWARD] * 10 + [RIGHT] * 8 + [FORWARD] * 10
    for _ in range(2):
        _, info = envs.reset(options={"start": "n0"})
        assert info["coins_left"] == 5

        rewards, terminated, _ = take_steps(envs, round_trip)

        assert [reward for reward in rewards if reward] == [2] * 5
        assert not any(terminated)


def test_exploration_terminates_with_last_coin(tmp_path):
    envs = ExploreVectorEnv(make_straight_world(tmp_path, 5), observations=["yaw"], coin_share=1)
    envs.reset(options={"start": "n0"})

    rewards, terminated, coin_counts = take_steps(envs, [LEFT] + [FORWARD] * 5)

    assert rewards == [1, 1, 1, 1, 1, 0]
    assert terminated == [False] * 4 + [True, False]
    assert coin_counts == [4, 3, 2, 1, 0, 5]
