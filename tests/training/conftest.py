"""A toy task that needs a recurrent policy, in Gymnasium's own vector environment."""

import gymnasium
import numpy as np
import pytest
import torch

from streetlore.training.host_envs import HostEnvs
from streetlore.training.recurrent import EpisodicLSTM
from streetlore.training.rollout import PolicyOutput, RolloutSpec


class RecallEnv(gymnasium.Env):
    """Rewards the third action if it repeats the cue.

    The observed tokens are the cue (0 or 1), a blank (2) twice, and a final token (3). Every
    action also earns `step_reward`.
    """

    observation_space = gymnasium.spaces.Dict({"token": gymnasium.spaces.Discrete(4)})
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, is_truncated, step_reward):
        self.step_reward = step_reward
        self.is_truncated = is_truncated

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed, options=options)
        self.cue = int(self.np_random.integers(2))
        self.step_count = 0
        return {"token": self.cue}, {}

    def step(self, action):
        self.step_count += 1
        done = self.step_count == 3
        terminated, truncated = done and not self.is_truncated, done and self.is_truncated
        reward = self.step_reward + float(done and action == self.cue)
        return {"token": 2 + done}, reward, terminated, truncated, {}


class RecallPolicy(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(4, 8)
        self.lstm = EpisodicLSTM(8, 16)
        self.output_head = torch.nn.Linear(16, 3)

    def forward(self, inputs, episode_starts, recurrent_state):
        tokens = self.embedding(inputs["token"])
        hidden, recurrent_state = self.lstm(tokens, episode_starts, recurrent_state)
        outputs = self.output_head(hidden)
        return PolicyOutput(outputs[..., :2], outputs[..., 2], recurrent_state)


@pytest.fixture
def make_recall_spec():
    """A factory of `RolloutSpec`s with 16 recall environments and an untrained policy."""

    def make_spec(*, is_truncated=False, step_reward=0):
        torch.manual_seed(0)
        envs = gymnasium.vector.SyncVectorEnv([lambda: RecallEnv(is_truncated, step_reward)] * 16)

        def compute_regrets():
            return 1 - np.eye(2)[list(envs.get_attr("cue"))]

        rng = np.random.default_rng(0)
        host_envs = HostEnvs(
            envs, torch.device("cpu"), rng, lambda inputs, _: inputs, compute_regrets
        )
        return RolloutSpec(envs=host_envs, run_policy=RecallPolicy(), recurrent_state_size=32)

    return make_spec
