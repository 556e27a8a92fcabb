"""The single-environment adapter: a batch of one, so that each rule is written once."""

import inspect
import traceback
from typing import Any

import gymnasium
import numpy as np

from streetlore.core.arrays import Array, IntArray
from streetlore.core.errors import InputError
from streetlore.core.state import State
from streetlore.core.stateful_env import StatefulVectorEnv

Observation = dict[str, Any]


def require_actions(actions: Array, env_count: int, action_count: int) -> IntArray:
    """Return `actions` as an array of `env_count` integers below `action_count`, or raise."""
    actions = np.asarray(actions)
    is_integer_vector = actions.shape == (env_count,) and actions.dtype.kind in "iu"
    if not (is_integer_vector and actions.min() >= 0 and actions.max() < action_count):
        raise InputError(
            f"actions must be {env_count} integers from 0 to {action_count - 1}, "
            f"but are {actions.tolist()!s:.60}."
        )
    return actions


def add_step_limit(settings: dict[str, Any]) -> dict[str, Any]:
    """Return `settings` with the `max_episode_steps` of the `gymnasium.make` call in progress.

    `make` gives that to its `TimeLimit` wrapper and to nothing else, so the game's own default
    would end episodes first. An entry point can learn it only from that call's arguments.
    """
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is gymnasium.make.__code__:
            step_limit = frame.f_locals["max_episode_steps"]
            step_limit = step_limit or getattr(frame.f_locals["id"], "max_episode_steps", None)
            return (
                {"max_episode_steps": step_limit, **settings}
                if step_limit and step_limit > 0
                else settings
            )
    return settings


class SingleEnv(gymnasium.Env[Observation, Any]):
    """Wraps `batch`, a vector environment of size 1 whose observations are dictionaries."""

    def __init__(self, batch: StatefulVectorEnv) -> None:
        self.batch = batch
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        self.render_mode = batch.render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Begin an episode, passing `seed` and `options` to the batch."""
        super().reset(seed=seed)
        observation, info = self.batch.reset(seed=seed, options=options)
        return _unbatch_values(observation), _unbatch_values(info)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Apply `action`, and return Gymnasium's five values."""
        observation, reward, terminated, truncated, info = self.batch.step(np.array([action]))
        end_flags = bool(terminated[0]), bool(truncated[0])
        return _unbatch_values(observation), float(reward[0]), *end_flags, _unbatch_values(info)

    def render(self) -> Any:
        """Return the frame that the batch renders."""
        frames: Any = self.batch.render()
        return frames[0] if frames else None

    def get_state(self) -> State:
        """Return a copy of the episode and its generator, as JSON values and NumPy arrays."""
        return self.batch.get_state()

    def set_state(self, state: State) -> None:
        """Continue from `state`, which `get_state` of an equally built environment returned."""
        self.batch.set_state(state)


def _unbatch_values(batched: dict[str, Any]) -> dict[str, Any]:
    """Return the only row of each value in `batched`, without Gymnasium's `_key` masks."""
    return {key: values[0] for key, values in batched.items() if key[0] != "_"}
