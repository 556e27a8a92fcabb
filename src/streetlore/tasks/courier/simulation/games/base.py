"""The interface between the engine and a game."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.core.copying import Memo, deepcopy_except
from streetlore.core.state import State
from streetlore.core.stateful_env import copy_arrays, restore_arrays, restore_rng
from streetlore.tasks.courier.simulation.games.coin_state import CoinState
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph


class Game(ABC):
    """The start states, rewards and terminations of B episodes. The engine moves the agents.

    Attributes:
        rngs: One generator for each environment, set by the engine.
        frame_count: The steps of all environments since they were seeded, set by the engine.
        goals: (B,) each agent's goal node if `has_goal`, updated in place.
        goal_radius_m: The radius of the goal area on the minimap.
        coin_state: The uncollected coins, in a game that has coins.
    """

    default_observations: ClassVar[tuple[str, ...]] = ("view", "last_action", "last_reward")
    has_goal: ClassVar[bool] = False
    goal_radius_m = 0.0
    coin_state: CoinState | None = None

    def __init__(self, graph: NavigationGraph, env_count: int) -> None:
        self.graph = graph
        self.rngs: list[np.random.Generator] = []
        self.frame_count = 0
        self.goals = np.zeros(env_count, np.int64)

    def __deepcopy__(self, memo: Memo) -> Self:
        return deepcopy_except(self, memo, ("graph", "rules", "planner", "routes"))

    @abstractmethod
    def start_episode(self, env_index: int, state: int | None, goal: int | None) -> int:
        """Start an episode and return its first state; `state` and `goal` are sampled if None."""

    @abstractmethod
    def compute_rewards(
        self, nodes: IntArray, is_active: BoolArray, rewards: FloatArray, terminated: BoolArray
    ) -> None:
        """Advance the game by one step, and write the outcome to `rewards` and `terminated`.

        Args:
            nodes: (B,) each agent's node after its action.
            is_active: (B,) false for environments that are being reset, which are skipped.
            rewards: (B,) zeros, to be filled.
            terminated: (B,) all false, to be filled.
        """

    @abstractmethod
    def get_info(self) -> dict[str, Array]:
        """Return the game's entries in a step's `info`, as newly allocated (B,) arrays."""

    def get_signature(self) -> str:
        """Describe the data that the state refers to, and the parts that the state has."""
        return f"graph {self.graph.digest}" + " with coins" * bool(self.coin_state)

    def get_state(self) -> State:
        """Return a copy of the generators, the frame count and every episode's progress."""
        return {
            "rngs": [rng.bit_generator.state for rng in self.rngs],
            "frame_count": self.frame_count,
            **copy_arrays(self.get_mutable_arrays()),
        }

    def set_state(self, state: State) -> None:
        """Continue from `state`, which `get_state` returned."""
        self.rngs = list(map(restore_rng, state["rngs"]))
        self.frame_count = state["frame_count"]
        restore_arrays(self.get_mutable_arrays(), state)

    def get_mutable_arrays(self) -> dict[str, Array]:
        """Return the arrays that hold the game's state, by name. They are not copied."""
        coin_arrays = self.coin_state.get_mutable_arrays() if self.coin_state else {}
        return {"goals": self.goals, **coin_arrays}

    def get_step_limit(self, max_episode_steps: int) -> int:
        """Return the step limit, at most `max_episode_steps`, of an episode that is starting."""
        return max_episode_steps

    def get_target_node(self, env_index: int) -> int:
        """Return the node that agent `env_index` should reach next, in a game with goals."""
        return int(self.goals[env_index])
