"""The courier game: a sequence of goals, each rewarded with its initial distance in links.

`advance_goal` and `select_goal_candidates` are the rules. They have no branches, so that the same
code runs in a Numba kernel, on NumPy arrays, and on tensors on a GPU.
"""

import math
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.core.jit import kernel
from streetlore.core.stateful_env import split_fields
from streetlore.tasks.courier.simulation.games.base import Game
from streetlore.tasks.courier.simulation.games.coin_state import CoinState
from streetlore.tasks.courier.simulation.games.node_selection import (
    select_goal_nodes,
    select_start_nodes,
)
from streetlore.tasks.courier.simulation.games.rules import CourierRules
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph, sample_state
from streetlore.world.planner import Planner
from streetlore.world.transitions import HEADING_COUNT

# One environment's progress, as a structured array that the reward kernel updates in place.
_GOAL_PROGRESS_DTYPE = np.dtype(
    [
        ("goal_reward", "f8"),  # The current goal's distance in links when it was assigned.
        ("min_distance_m", "f8"),  # The closest approach that was rewarded, or the first distance.
        ("step_count", "i8"),  # Since the current goal was assigned.
        ("reached_count", "i8"),  # Goals reached in this episode.
    ]
)
_MIN_RAMP_M = 1e-9  # Avoids a division by zero when the two radii are equal.


class CourierGame(Game):
    """Rewards approaching and reaching a goal, and then assigns the next one.

    Attributes:
        goal_nodes: The nodes from which goals are sampled.
        start_nodes: Those from which starts are sampled.
        thresholds: The goal radius and the early radius in metres, and the goal's timeout.
    """

    default_observations = ("view", "goal", "last_action", "last_reward")
    has_goal = True

    def __init__(self, graph: NavigationGraph, env_count: int, rules: CourierRules) -> None:
        super().__init__(graph, env_count)
        self.rules = rules
        self.goal_radius_m = rules.goal_radius_m
        self.goal_nodes = select_goal_nodes(graph, rules)
        self.coin_state = CoinState(graph, env_count, rules) if rules.coin_share else None
        self.start_nodes = select_start_nodes(graph, self.goal_nodes, rules.goal_radius_m)
        early_radius_m = (
            2 * rules.goal_radius_m if rules.early_radius_m is None else rules.early_radius_m
        )
        self.thresholds = (
            float(rules.goal_radius_m),
            float(early_radius_m),
            int(rules.goal_timeout),
        )
        self._goal_progress = np.zeros(env_count, _GOAL_PROGRESS_DTYPE)
        self._finished_env_indices = np.empty(env_count, np.int64)

    @cached_property
    def planner(self) -> Planner:
        """The exact planner for this graph and goal radius."""
        return Planner(self.graph.successors, self.graph.xyz_m, self.goal_radius_m)

    def start_episode(self, env_index: int, state: int | None, goal: int | None) -> int:
        """Assign `goal` or a sampled one, and return `state` or a sampled start state."""
        rng = self.rngs[env_index]
        state = sample_state(self.start_nodes, rng) if state is None else state
        node = state // HEADING_COUNT
        self._goal_progress["reached_count"][env_index] = 0
        if self.coin_state:
            self.coin_state.reset_coins(env_index, rng)
        self._assign_goal(env_index, node, self.sample_goal(node, rng) if goal is None else goal)
        return state

    def compute_rewards(
        self,
        nodes: IntArray,
        is_active: BoolArray,
        rewards: FloatArray,
        terminated: BoolArray,  # noqa: ARG002 - Episodes of this game are only truncated.
    ) -> None:
        """Fill in `rewards` for `nodes`, and replace goals that are reached or have timed out."""
        finished_count = _compute_goal_rewards(
            self.graph.xyz_m,
            nodes,
            self.goals,
            is_active,
            self._goal_progress,
            self.thresholds,
            rewards,
            self._finished_env_indices,
        )
        if self.coin_state:
            self.coin_state.collect_coins(nodes, is_active, rewards)
        for env_index in self._finished_env_indices[:finished_count].tolist():
            node = int(nodes[env_index])
            goal = self.sample_goal(node, self.rngs[env_index], int(self.goals[env_index]))
            self._assign_goal(env_index, node, goal)

    def get_info(self) -> dict[str, Array]:
        """Return each agent's `goal_node`, and its `goals_reached` in this episode."""
        reached_counts = self._goal_progress["reached_count"]
        return {"goal_node": self.goals.copy(), "goals_reached": reached_counts.copy()}

    def get_mutable_arrays(self) -> dict[str, Array]:
        """Return the goals, the coins and the progress towards each goal."""
        return super().get_mutable_arrays() | split_fields(self._goal_progress)

    def sample_goal(self, node: int, rng: np.random.Generator, previous_goal: int = -1) -> int:
        """Sample the goal that follows `previous_goal` at `node`; see `select_goal_candidates`."""
        is_candidate = select_goal_candidates(
            self.graph.compute_distances_m(node, self.goal_nodes),
            self.goal_nodes == previous_goal,
            self.goal_radius_m,
            self.rules.compute_max_goal_distance_m(self.frame_count),
            np,
        )
        candidates = self.goal_nodes[is_candidate]
        return int(candidates[rng.integers(len(candidates))])

    def _assign_goal(self, env_index: int, node: int, goal: int) -> None:
        self.goals[env_index] = goal
        self._goal_progress[env_index] = (
            self.graph.count_hops(node, goal),
            _compute_distance_m(self.graph.xyz_m, node, goal),
            0,
            self._goal_progress["reached_count"][env_index],
        )


def select_goal_candidates(
    distances_m: Any, is_previous: Any, goal_radius_m: float, max_distance_m: Any, xp: ModuleType
) -> Any:
    """Return (..., G) whether each goal may be the next.

    It must be outside the goal radius, within the maximum distance, and not the previous goal. If
    no such goal is near enough, the nearest is taken. If none is outside the radius, the farthest.

    Args:
        distances_m: (..., G) from the agent to each goal.
        is_previous: (..., G) true for the goal that is being replaced.
        goal_radius_m: The distance within which a goal is reached.
        max_distance_m: The curriculum's limit.
        xp: The arrays' library: NumPy or PyTorch.
    """
    is_allowed = (distances_m > goal_radius_m) & ~is_previous
    nearest_m = xp.amin(xp.where(is_allowed, distances_m, math.inf), axis=-1, keepdims=True)
    is_farthest = distances_m == xp.amax(distances_m, axis=-1, keepdims=True)
    is_near = (distances_m <= max_distance_m) | (distances_m == nearest_m)
    return (is_allowed & is_near) | (is_farthest & (nearest_m == math.inf))


def advance_goal(
    distance_m: Any,
    goal_reward: Any,
    min_distance_m: Any,
    step_count: Any,
    thresholds: tuple[float, float, int],
) -> tuple[Any, Any, Any, Any]:
    """Judge a step that ends `distance_m` from the goal. It works on scalars or elementwise.

    `goal_reward`, `min_distance_m` and `step_count` are as in `_GOAL_PROGRESS_DTYPE`, with this
    step counted. `thresholds` is that of `CourierGame`.

    Returns:
        The reward, the new `min_distance_m`, whether the goal is reached, and whether it is to be
        replaced.
    """
    goal_radius_m, early_radius_m, timeout_steps = thresholds
    is_reached = distance_m < goal_radius_m
    is_closer = ~is_reached & (distance_m < early_radius_m) & (distance_m < min_distance_m)
    ramp_m = max(early_radius_m - goal_radius_m, _MIN_RAMP_M)
    early_reward = goal_reward * (early_radius_m - distance_m) / ramp_m
    return (
        is_reached * goal_reward + is_closer * early_reward,
        is_closer * distance_m + ~is_closer * min_distance_m,
        is_reached,
        is_reached | (step_count > timeout_steps),
    )


_advance_scalar_goal = kernel(advance_goal)


@kernel
def _compute_distance_m(xyz_m: Array, node: int, goal: int) -> float:
    node_m, goal_m = xyz_m[node], xyz_m[goal]
    return math.sqrt(
        (node_m[0] - goal_m[0]) ** 2 + (node_m[1] - goal_m[1]) ** 2 + (node_m[2] - goal_m[2]) ** 2
    )


@kernel
def _compute_goal_rewards(
    xyz_m: Array,
    nodes: Array,
    goals: Array,
    is_active: Array,
    goal_progress: Array,
    thresholds: tuple[float, float, int],
    rewards: Array,
    finished_env_indices: Array,
) -> int:
    """Update `goal_progress` and fill in `rewards`.

    Returns:
        The number of environments that need a new goal. Their indices are written to the start
        of `finished_env_indices`.
    """
    finished_count = 0
    for env_index in range(len(nodes)):
        if not is_active[env_index]:
            continue
        progress = goal_progress[env_index]
        progress["step_count"] += 1
        rewards[env_index], progress["min_distance_m"], is_reached, is_finished = (
            _advance_scalar_goal(
                _compute_distance_m(xyz_m, nodes[env_index], goals[env_index]),
                progress["goal_reward"],
                progress["min_distance_m"],
                progress["step_count"],
                thresholds,
            )
        )
        progress["reached_count"] += is_reached
        if is_finished:
            finished_env_indices[finished_count] = env_index
            finished_count += 1
    return finished_count
