"""Learning in a Gymnasium vector environment, which steps on the host."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from streetlore.core.arrays import Array
from streetlore.core.devices import move_all_to_device, move_to_device
from streetlore.core.state import State
from streetlore.training.rollout import ModelInputs


class HostEnvs:
    """A Gymnasium vector environment as `TensorEnvs`. Each step waits for the device's actions.

    Args:
        envs: Has next-step autoreset, which is Gymnasium's default, and is `Stateful`.
        device: Where the policy is.
        rng: Seeds `envs`.
        select_inputs: Builds the policy's inputs from an observation and its info.
        compute_regrets: The expert.
    """

    is_capturable = False

    def __init__(
        self,
        envs: Any,
        device: torch.device,
        rng: np.random.Generator,
        select_inputs: Callable[[Any, dict[str, Any]], dict[str, Array]],
        compute_regrets: Callable[[], Array],
    ) -> None:
        self._envs = envs
        self._device = device
        self._rng = rng
        self._select_inputs = select_inputs
        self._compute_regrets = compute_regrets

    def reset(self) -> ModelInputs:
        """Start every episode with a new seed, and return the policy's inputs."""
        return self._move_inputs(*self._envs.reset(seed=int(self._rng.integers(2**31))))

    def step(self, actions: Tensor) -> tuple[ModelInputs, Tensor, Tensor, Tensor]:
        """Apply `actions` on the host, and move the results to the device."""
        observation, rewards, terminated, truncated, info = self._envs.step(actions.cpu().numpy())
        return (
            self._move_inputs(observation, info),
            move_to_device(rewards.astype(np.float32), self._device),
            move_to_device(terminated, self._device),
            move_to_device(truncated, self._device),
        )

    def compute_regrets(self) -> Tensor:
        """Return the expert's regrets, on the device."""
        return move_to_device(self._compute_regrets().astype(np.float32), self._device)

    def get_state(self) -> State:
        """Return the state of the wrapped environment."""
        state: State = self._envs.get_state()
        return state

    def set_state(self, state: State) -> None:
        """Make the wrapped environment continue from `state`."""
        self._envs.set_state(state)

    def _move_inputs(self, observation: Any, info: dict[str, Any]) -> ModelInputs:
        arrays = self._select_inputs(observation, info)
        return move_all_to_device(arrays, self._device)
