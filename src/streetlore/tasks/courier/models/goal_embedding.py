"""Embeddings of a goal's coordinates: by landmarks, by grid cell, or directly."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.tasks.courier.config import GoalCode
from streetlore.tasks.courier.simulation.navigation_graph import (
    CELL_COUNT,
    GRID_SIZE,
    NavigationGraph,
)

_MAX_SPACINGS_PER_SIDE = 100  # Keeps the kernel's width positive when every node is a landmark.
_MIN_LANDMARK_LOGIT = -20  # Keeps distant weights from being subnormal, which is slow on a CPU.
_LOG_FREQUENCY_RANGE = (0.5, 2.5)  # Of the initial Fourier features, in radians per city side.
_AFFINE_ROW_COUNT = 3  # Weights for latitude and for longitude, and a bias.


def sample_farthest_points(xyz_m: FloatArray, point_count: int) -> tuple[IntArray, float]:
    """Select `point_count` of (N, 3) `xyz_m`, each the farthest from those before it.

    Returns:
        The selected indices, and the largest distance from any point to its nearest selected one.
    """
    indices: list[int] = []
    nearest_distances_m = np.full(len(xyz_m), np.inf)
    for _ in range(point_count):
        indices.append(int(nearest_distances_m.argmax()))
        distances_m = np.linalg.norm(xyz_m - xyz_m[indices[-1]], axis=1)
        nearest_distances_m = np.minimum(nearest_distances_m, distances_m)
    return np.array(indices), float(nearest_distances_m.max())


class LandmarkEncoding(nn.Module):
    """Encodes a position as a softmax over its squared distances to fixed points of one city.

    Attributes:
        points_m: (landmark_count, 2) metres north and east of the bounding box's corner.
        extent_m: (2,) the size of that box.
        spacing_m: The standard deviation of the Gaussian kernel around each landmark.
    """

    points_m: Tensor
    extent_m: Tensor
    spacing_m: Tensor

    def __init__(self, landmark_count: int) -> None:
        super().__init__()
        self.register_buffer("points_m", torch.zeros(landmark_count, 2))
        self.register_buffer("extent_m", torch.ones(2))
        self.register_buffer("spacing_m", torch.ones(()))

    def fit_to_graph(self, graph: NavigationGraph) -> None:
        """Distribute the landmarks evenly over the nodes of `graph`."""
        nodes, covering_radius_m = sample_farthest_points(graph.xyz_m, len(self.points_m))
        self.extent_m.copy_(torch.tensor(graph.extent_m))
        self.points_m.copy_(torch.tensor(graph.normalized_lat_lon[nodes] * graph.extent_m))
        self.spacing_m.fill_(max(covering_radius_m, graph.extent_m.max() / _MAX_SPACINGS_PER_SIDE))

    def forward(self, normalized_lat_lon: Tensor) -> Tensor:
        """Return (..., landmark_count) weights for (..., 2) `normalized_lat_lon` in 0..1."""
        north_m, east_m = (normalized_lat_lon * self.extent_m)[..., None].unbind(-2)
        distances_m2 = (north_m - self.points_m[:, 0]) ** 2 + (east_m - self.points_m[:, 1]) ** 2
        logits = distances_m2 / (-2 * self.spacing_m**2)
        relative_logits = logits - logits.amax(dim=-1, keepdim=True)
        return relative_logits.clamp(min=_MIN_LANDMARK_LOGIT).softmax(dim=-1)


class GoalEmbedding(nn.Module):
    """Embeds a goal in one city, through the encoding that `goal_code` selects."""

    def __init__(self, goal_code: GoalCode, landmark_count: int, embedding_size: int) -> None:
        super().__init__()
        self.goal_code = goal_code
        self.landmarks = LandmarkEncoding(landmark_count)
        row_counts = {
            "landmarks": landmark_count,
            "bins": CELL_COUNT,
            "coordinates": _AFFINE_ROW_COUNT,
        }
        self.table = nn.Parameter(torch.randn(row_counts[goal_code], embedding_size))

    @torch.no_grad()
    def fit_to_graph(self, graph: NavigationGraph) -> None:
        """Position the landmarks on `graph`, and initialise the table from its rows' positions.

        The rows start as random Fourier features, so that nearby goals have similar embeddings.
        """
        self.landmarks.fit_to_graph(graph)
        if self.goal_code == "coordinates":
            return
        extent_m, points_m = self.landmarks.extent_m, self.landmarks.points_m
        if self.goal_code == "bins":
            bin_positions = torch.linspace(0, 1, GRID_SIZE)
            points_m = torch.cartesian_prod(bin_positions, bin_positions) * extent_m
        embedding_size = self.table.shape[1]
        frequency_scales = torch.linspace(*_LOG_FREQUENCY_RANGE, embedding_size).exp()
        frequencies = torch.randn(2, embedding_size) * frequency_scales
        phases = points_m / extent_m.max() @ frequencies + math.tau * torch.rand(embedding_size)
        self.table.copy_(phases.cos())

    def forward(self, goal: Tensor) -> Tensor:
        """Return (..., embedding_size) for (..., 2) `goal`, latitude and longitude in 0..1."""
        if self.goal_code == "landmarks":
            weights: Tensor = self.landmarks(goal)
            return weights @ self.table
        if self.goal_code == "bins":
            bins = (goal * GRID_SIZE).long().clamp(0, GRID_SIZE - 1)
            return self.table[bins[..., 0] * GRID_SIZE + bins[..., 1]]
        centred_goal = 4 * goal - 2  # In -2..2, where a uniform goal has about unit variance.
        return (centred_goal @ self.table[:2] + self.table[2]).tanh()
