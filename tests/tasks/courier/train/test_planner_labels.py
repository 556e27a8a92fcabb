import numpy as np
import torch
from helpers import make_straight_world

from streetlore.tasks.courier.config import PretrainingConfig
from streetlore.tasks.courier.env import CourierVectorEnv
from streetlore.tasks.courier.train.planner_labels import PlannerLabels

FORWARD = 0
NORTH = 0


def sample_batch(tmp_path, **settings):
    """Return a batch of labels on a straight street of 40 nodes, and the nodes of its goals."""
    envs = CourierVectorEnv(make_straight_world(tmp_path), observations=["goal"], goal_radius_m=25)
    config, rng = PretrainingConfig(**settings), np.random.default_rng(0)
    labels = PlannerLabels(envs.game, config, rng, torch.device("cpu"))
    batch = labels.sample_batch(torch.Generator().manual_seed(1))
    return batch, (39 * batch.goal_positions[:, 0]).round().numpy()


def test_forward_has_zero_regret_only_when_goal_is_ahead(tmp_path):
    batch, goals = sample_batch(tmp_path, batch_size=512)

    nodes, headings = np.divmod(batch.states.numpy(), 16)
    hops_ahead = goals - nodes[:, None]  # The street runs north, with 10 m between nodes.
    np.testing.assert_array_equal(batch.valid_mask, np.abs(hops_ahead) > 2)
    is_checked = batch.valid_mask.numpy() & (headings == NORTH)[:, None]
    is_forward_optimal = batch.regrets[:, FORWARD].numpy() == 0
    assert is_checked.sum() > 1000
    np.testing.assert_array_equal(is_forward_optimal[is_checked], hops_ahead[is_checked] > 0)


def test_memory_limit_selects_goals_spread_over_whole_street(tmp_path):
    bytes_per_goal = 2 * 40 * 16
    _, goals = sample_batch(tmp_path, goals_per_view=3, max_label_bytes=3 * bytes_per_goal)

    southern_goal, central_goal, northern_goal = sorted(goals)

    assert (southern_goal, northern_goal) == (0, 39)
    assert central_goal in (19, 20)
