"""PPO's frames per second beside sb3-contrib's RecurrentPPO (`pip install sb3-contrib`).

Both get the same vector environment, the same hyperparameters and the same network: GoalNav, the
architecture that RecurrentPPO can express (an encoder, one shared LSTM and linear heads). Only
Streetlore also trains the heading head and the position probes.
"""

import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from common import build_parser, clear_run_directory, paint_town, print_result
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv

import streetlore
from streetlore.tasks.courier.config import CourierConfig
from streetlore.tasks.courier.env import CourierVectorEnv
from streetlore.tasks.courier.models.encoder import ViewEncoder
from streetlore.tasks.courier.models.goal_embedding import GoalEmbedding
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph

CONFIG = CourierConfig(method="ppo", agent="goalnav")
TOWN_SEED = 21
UNLIMITED_FRAME_COUNT = 10**9  # The deadline ends training long before this.


class VecEnvAdapter(VecEnv):
    """The courier's vector environment on `world_path`, with Stable-Baselines3's interface."""

    def __init__(self, world_path: Path) -> None:
        self.envs = envs = CourierVectorEnv(world_path, CONFIG.rollout.env_count)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        """Start every episode, and return the observations."""
        return self.envs.reset(seed=0)[0]

    def step_async(self, actions: np.ndarray) -> None:
        """Store `actions` for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Apply the stored actions. All episodes end on the same step, and are reset together."""
        observation, rewards, _, truncated, _ = self.envs.step(self._actions)
        if truncated.any():
            observation, _ = self.envs.reset()
        reward_clip = CONFIG.actor_critic.reward_clip
        infos = [{} for _ in range(self.num_envs)]
        return observation, rewards.clip(-reward_clip, reward_clip), truncated, infos

    def get_attr(self, *_: object) -> list[None]:
        """Return None for each environment; only `render_mode` is ever requested."""
        return [None] * self.num_envs

    # These abstract methods have no effect on training.
    close = set_attr = env_method = env_is_wrapped = get_attr


class GoalNavFeatureExtractor(BaseFeaturesExtractor):
    """Computes the inputs of GoalNav's LSTM on `graph`, with Streetlore's own modules."""

    def __init__(self, space: gymnasium.spaces.Dict, graph: NavigationGraph) -> None:
        model = CONFIG.model
        context_size = int(space["last_action"].n) + 1  # The one-hot action, and the reward.
        super().__init__(space, model.feature_size + model.goal_embedding_size + context_size)
        self.encoder = ViewEncoder(model.feature_size).to(memory_format=torch.channels_last)
        self.goal_embedding = GoalEmbedding(
            CONFIG.goal_code, model.min_landmark_count, model.goal_embedding_size
        )
        self.goal_embedding.fit_to_graph(graph)

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        """Return (B, features_dim) for a batch `observation`, whose views have channels first."""
        features = [
            self.encoder(observation["view"].byte().permute(0, 2, 3, 1)),
            self.goal_embedding(observation["goal"]),
            observation["last_action"].flatten(1),
            observation["last_reward"].clamp(-1, 1),
        ]
        return torch.cat(features, dim=1)


class DeadlineCallback(BaseCallback):
    """Stops training when `time.perf_counter()` reaches `deadline_s`."""

    def __init__(self, deadline_s: float) -> None:
        super().__init__()
        self._deadline_s = deadline_s

    def _on_step(self) -> bool:
        return time.perf_counter() < self._deadline_s


def measure_peer_rate(world_path: Path, duration_s: float) -> float:
    """Return RecurrentPPO's frames per second over `duration_s` of training on `world_path`."""
    envs, ppo = VecEnvAdapter(world_path), CONFIG.actor_critic
    rollout_frame_count = CONFIG.rollout.env_count * CONFIG.rollout.unroll_steps
    model = RecurrentPPO(
        "MultiInputLstmPolicy",
        envs,
        learning_rate=CONFIG.learning_rate,
        n_steps=CONFIG.rollout.unroll_steps,
        batch_size=rollout_frame_count // ppo.minibatch_count,
        n_epochs=ppo.epoch_count,
        gamma=ppo.discount,
        gae_lambda=ppo.trace_decay,
        ent_coef=ppo.entropy_cost,
        vf_coef=ppo.value_cost,
        max_grad_norm=CONFIG.max_grad_norm,
        device="cpu",
        policy_kwargs={
            "features_extractor_class": GoalNavFeatureExtractor,
            "features_extractor_kwargs": {"graph": envs.envs.graph},
            "net_arch": [],
            "ortho_init": False,
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "normalize_images": False,
        },
    )
    model.learn(rollout_frame_count)  # Compiles the kernels and warms the caches.
    start_s = time.perf_counter()
    model.learn(UNLIMITED_FRAME_COUNT, DeadlineCallback(start_s + duration_s))
    return model.num_timesteps / (time.perf_counter() - start_s)


def main() -> None:
    """Print both implementations' frames per second, and their ratio."""
    parser = build_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=45)
    options = parser.parse_args()
    world_path = paint_town(options, TOWN_SEED)
    peer_rate = measure_peer_rate(world_path, options.seconds)
    streetlore_rate = streetlore.courier_train(
        world_path,
        out=clear_run_directory(options, "ppo-speed"),
        method=CONFIG.method,
        agent=CONFIG.agent,
        minutes=options.seconds / 60,
        device="cpu",
    )["frames_per_s"]
    rates = {"streetlore": round(streetlore_rate), "RecurrentPPO": round(peer_rate)}
    print_result("frames a second", rates)
    print_result("ratio", round(streetlore_rate / peer_rate, 2))


if __name__ == "__main__":
    main()
