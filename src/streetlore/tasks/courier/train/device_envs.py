"""The courier game as tensors on the training device, so that a rollout never involves the host.

The rules are the game's own functions. Only the control flow differs: every environment computes
a new start and a new goal at every step, and masks select those that need them.
"""

import numpy as np
import torch
from torch import Tensor

from streetlore.core.arrays import IntArray
from streetlore.core.devices import move_to_device
from streetlore.core.jit import map_on_threads
from streetlore.core.state import State
from streetlore.tasks.courier.simulation.games.courier import (
    CourierGame,
    advance_goal,
    select_goal_candidates,
)
from streetlore.tasks.courier.train.planner_labels import PlannerLabels
from streetlore.training.rollout import ModelInputs
from streetlore.training.state_trees import assign_tensors
from streetlore.world.transitions import HEADING_COUNT

_NO_GOAL = -1


class CityTables:
    """The lookup tables of `game` on `device`, for the G goals in `goal_nodes`.

    Attributes:
        hop_counts: (G, nodes) the links from each goal to each node.
        xyz_m: (nodes, 3) relative to their mean, so that single precision suffices.
    """

    def __init__(self, game: CourierGame, goal_nodes: IntArray, device: torch.device) -> None:
        graph = game.graph
        self.successors = move_to_device(graph.successors.astype(np.int64), device)
        self.start_nodes = move_to_device(game.start_nodes.astype(np.int64), device)
        self.goal_nodes = move_to_device(goal_nodes.astype(np.int64), device)
        self.xyz_m = move_to_device((graph.xyz_m - graph.xyz_m.mean(0)).astype(np.float32), device)
        self.normalized_lat_lon = move_to_device(graph.normalized_lat_lon, device)
        self.cell_labels = move_to_device(graph.cell_labels, device)
        shape = (len(goal_nodes), len(graph.xyz_m))
        self.hop_counts = torch.empty(shape, dtype=torch.int32, device=device)
        for index, hop_counts in enumerate(
            map_on_threads(graph.count_hops_to, goal_nodes.tolist())
        ):
            self.hop_counts[index] = torch.from_numpy(hop_counts)


class DeviceCourierEnvs:
    """`TensorEnvs` that play like a `CourierVectorEnv` of `game`.

    Args:
        game: Provides the rules and the number of environments.
        max_episode_steps: An episode is truncated after this many steps.
        tables: Those of `game`.
        labels: The expert, whose goals are those of `tables`; None without one.
        generator: Samples starts and goals, on the device of `tables`.
    """

    is_capturable = True

    def __init__(
        self,
        game: CourierGame,
        max_episode_steps: int,
        tables: CityTables,
        labels: PlannerLabels | None,
        generator: torch.Generator,
    ) -> None:
        self._game = game
        self._max_episode_steps = max_episode_steps
        self._tables = tables
        self._labels = labels
        self._generator = generator
        self._device = tables.successors.device
        zeros = torch.zeros(len(game.goals), dtype=torch.int64, device=self._device)
        initial_tensors = {
            "frame_count": zeros[0],
            "states": zeros,
            "remaining_steps": zeros,
            "goal_indices": zeros,
            "goal_step_counts": zeros,
            "goal_rewards": zeros.float(),
            "min_distances_m": zeros.float(),
        }
        self._tensors: dict[str, Tensor] = assign_tensors({}, initial_tensors, self._device)

    def reset(self) -> ModelInputs:
        """Start every episode, and return the policy's inputs."""
        remaining_steps = self._tensors["remaining_steps"].zero_()
        inputs, *_ = self.step(torch.zeros_like(remaining_steps))
        self._tensors["frame_count"].zero_()
        return inputs

    def step(self, actions: Tensor) -> tuple[ModelInputs, Tensor, Tensor, Tensor]:
        """Apply (B,) `actions`; environments whose episode has just ended are reset instead."""
        tensors, tables = self._tensors, self._tables
        is_reset = tensors["remaining_steps"] <= 0
        states = torch.where(
            is_reset, self._sample_start_states(), tables.successors[tensors["states"], actions]
        )
        nodes = states // HEADING_COUNT
        distances_m = (tables.xyz_m[nodes, None] - tables.xyz_m[tables.goal_nodes]).norm(dim=-1)
        tensors["states"].copy_(states)
        tensors["remaining_steps"].sub_(1).masked_fill_(is_reset, self._max_episode_steps)
        tensors["frame_count"].add_(len(actions))
        rewards, min_distances_m, _, is_finished = advance_goal(
            distances_m.gather(1, tensors["goal_indices"][:, None])[:, 0],
            tensors["goal_rewards"],
            tensors["min_distances_m"],
            tensors["goal_step_counts"].add_(1),
            self._game.thresholds,
        )
        tensors["min_distances_m"].copy_(min_distances_m)
        tensors["goal_indices"].masked_fill_(is_reset, _NO_GOAL)
        self._replace_goals(is_finished | is_reset, nodes, distances_m)

        rewards = rewards.masked_fill(is_reset, 0)
        goal_nodes = tables.goal_nodes[tensors["goal_indices"]]
        inputs = {
            "state": states,
            "goal": tables.normalized_lat_lon[goal_nodes],
            "last_action": actions.masked_fill(is_reset, self._game.graph.action_count),
            "last_reward": rewards[:, None],
            "yaw_label": states % HEADING_COUNT,
            "latlng_label": tables.cell_labels[nodes],
            "goal_label": tables.cell_labels[goal_nodes],
        }
        return inputs, rewards, torch.zeros_like(is_reset), tensors["remaining_steps"] <= 0

    def compute_regrets(self) -> Tensor:
        """Return (B, actions) the actions that each action wastes on the way to the goal."""
        assert self._labels is not None  # noqa: S101 - Only guided runs consult the expert.
        states, goal_indices = self._tensors["states"], self._tensors["goal_indices"]
        return self._labels.compute_regrets(states, goal_indices[:, None, None])[..., 0]

    def get_state(self) -> State:
        """Return a copy of every episode's tensors."""
        return assign_tensors({}, self._tensors, self._device)

    def set_state(self, state: State) -> None:
        """Continue from `state`, which `get_state` returned."""
        assign_tensors(self._tensors, state, self._device)

    def _sample_start_states(self) -> Tensor:
        start_nodes, shape = self._tables.start_nodes, self._tensors["states"].shape
        state_count = len(start_nodes) * HEADING_COUNT
        samples = torch.randint(state_count, shape, device=self._device, generator=self._generator)
        return start_nodes[samples // HEADING_COUNT] * HEADING_COUNT + samples % HEADING_COUNT

    def _replace_goals(self, is_replaced: Tensor, nodes: Tensor, distances_m: Tensor) -> None:
        """Sample new goals where (B,) `is_replaced`, given (B, G) `distances_m` from `nodes`."""
        tensors, rules = self._tensors, self._game.rules
        all_indices = torch.arange(distances_m.shape[1], device=self._device)
        is_candidate = select_goal_candidates(
            distances_m,
            all_indices == tensors["goal_indices"][:, None],
            rules.goal_radius_m,
            rules.compute_max_goal_distance_m(tensors["frame_count"]),
            torch,
        )
        samples = torch.rand(distances_m.shape, device=self._device, generator=self._generator)
        goal_indices = torch.where(is_candidate, samples, -1).argmax(dim=1)
        new_values = {
            "goal_indices": goal_indices,
            "goal_rewards": self._tables.hop_counts[goal_indices, nodes].float(),
            "min_distances_m": distances_m.gather(1, goal_indices[:, None])[:, 0],
        }
        for name, values in new_values.items():
            torch.where(is_replaced, values, tensors[name], out=tensors[name])
        tensors["goal_step_counts"].masked_fill_(is_replaced, 0)
