"""The dataset of guided learning: the planner's action counts for views and goals."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from streetlore.core.devices import move_to_device
from streetlore.core.jit import map_on_threads
from streetlore.core.progress import track_items
from streetlore.tasks.courier.config import PretrainingConfig
from streetlore.tasks.courier.models.goal_embedding import sample_farthest_points
from streetlore.tasks.courier.simulation.games.courier import CourierGame
from streetlore.world.planner import UNREACHABLE
from streetlore.world.transitions import FORWARD_ACTION, HEADING_COUNT

ACTION_DIM = 1  # Of the (views, actions, goals) tensors.
# The planner's counts are uint16, which PyTorch hardly supports. Their bits are stored as this.
_LABEL_DTYPE = torch.int16
_PLANNING_CHUNK_SIZE = 64  # Goals whose fields are written to the table at a time.


class LabelBatch(NamedTuple):
    """B views, each labelled for the same G goals.

    Attributes:
        states: (B,) the state of each view.
        positions: (B, 2) its latitude and longitude, in 0..1.
        goal_positions: (G, 2) likewise.
        regrets: (B, actions, G) the actions that each action wastes; 0 for optimal ones.
        valid_mask: (B, G) false where the view is already inside the goal radius.
    """

    states: Tensor
    positions: Tensor
    goal_positions: Tensor
    regrets: Tensor
    valid_mask: Tensor


class PlannerLabels:
    """The planner's action counts from every state of `game` to each of a set of goals.

    Args:
        game: Provides the graph, the goals and the planner.
        config: Limits the table's size, and shapes the batches.
        rng: Shuffles the goals.
        device: Where the table is, and where batches are sampled.

    Attributes:
        goal_nodes: Every goal if the table then fits, or else an evenly spread subset.
    """

    def __init__(
        self,
        game: CourierGame,
        config: PretrainingConfig,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        graph, planner = game.graph, game.planner
        self._config = config
        state_count = len(graph.successors)
        bytes_per_goal = _LABEL_DTYPE.itemsize * state_count
        max_goal_count = max(config.max_label_bytes // bytes_per_goal, config.goals_per_view)
        goals = game.goal_nodes
        if len(goals) > max_goal_count:
            goals = goals[sample_farthest_points(graph.xyz_m[goals], max_goal_count)[0]]
        self.goal_nodes = rng.permutation(goals)

        def plan_chunk(chunk: slice) -> Tensor:
            fields = list(map(planner.compute_distance_field, self.goal_nodes[chunk]))
            return torch.from_numpy(np.stack(fields, axis=1).view(np.int16))

        shape = (state_count, len(goals))
        self._action_counts = torch.empty(shape, dtype=_LABEL_DTYPE, device=device)
        starts = range(0, len(goals), _PLANNING_CHUNK_SIZE)
        chunks = [slice(start, start + _PLANNING_CHUNK_SIZE) for start in starts]
        planned = track_items("Planning", map_on_threads(plan_chunk, chunks), len(chunks))
        for counts, chunk in zip(planned, chunks, strict=True):
            self._action_counts[:, chunk] = counts

        states = graph.playable_states
        is_blocked = graph.successors[states, FORWARD_ACTION] == states
        weights = np.where(is_blocked, 1, config.street_view_weight)
        boundaries = np.cumsum(weights[:-1]) / weights.sum()
        self._quantile_boundaries = move_to_device(boundaries.astype(np.float32), device)
        self._playable_states = move_to_device(states.astype(np.int64), device)
        self._successors = move_to_device(graph.successors.astype(np.int64), device)
        self._positions = move_to_device(graph.normalized_lat_lon, device)
        self._goal_positions = move_to_device(graph.normalized_lat_lon[self.goal_nodes], device)

    def sample_batch(self, generator: torch.Generator) -> LabelBatch:
        """Sample views and goals with `generator`, and return their labels."""
        config, device, goal_count = self._config, generator.device, len(self.goal_nodes)
        quantiles = torch.rand(config.batch_size, device=device, generator=generator)
        states = self._playable_states[torch.searchsorted(self._quantile_boundaries, quantiles)]
        # The goals are shuffled, so a contiguous range is an unbiased sample and is fast to read.
        first_index = torch.randint(goal_count, (1,), device=device, generator=generator)
        goal_indices = (
            first_index + torch.arange(config.goals_per_view, device=device)
        ) % goal_count
        return LabelBatch(
            states=states,
            positions=self._positions[states // HEADING_COUNT],
            goal_positions=self._goal_positions[goal_indices],
            regrets=self.compute_regrets(states, goal_indices),
            valid_mask=self._action_counts[states[:, None], goal_indices] != 0,
        )

    def compute_regrets(self, states: Tensor, goal_indices: Tensor) -> Tensor:
        """Return (B, actions, G) the actions that each action wastes in (B,) `states`.

        `goal_indices` is (G,) or (B, 1, G), and indexes `goal_nodes`.
        """
        bits = self._action_counts[self._successors[states][..., None], goal_indices]
        counts = bits.int() & UNREACHABLE
        return (counts - counts.amin(dim=ACTION_DIM, keepdim=True)).float()
