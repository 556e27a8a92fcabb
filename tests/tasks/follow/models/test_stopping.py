import math

import pytest
import torch

from streetlore.tasks.follow.config import StoppingConfig
from streetlore.tasks.follow.models.stopping import (
    GOAL_BIN_COUNT,
    MAX_OVERSHOOT_MOVE_COUNT,
    compute_goal_loss,
    should_stop,
)


def make_goal_distribution(probability_by_move_count):
    probabilities = torch.zeros(GOAL_BIN_COUNT)
    for move_count, probability in probability_by_move_count.items():
        probabilities[move_count + MAX_OVERSHOOT_MOVE_COUNT] = probability
    return probabilities


@pytest.mark.parametrize(
    ("probability_by_move_count", "expected"),
    [
        ({0: 1.0}, True),
        ({2: 1.0}, False),
        ({-3: 1.0}, True),  # The goal has been passed.
        ({-1: 0.2, 0: 0.2, 1: 0.2, 6: 0.4}, True),  # The window outweighs the mode.
        ({0: 0.4, 5: 0.2, 6: 0.2, 7: 0.2}, False),  # A later window outweighs the mode.
    ],
)
def test_stopping_maximises_probability_within_one_link(probability_by_move_count, expected):
    probabilities = make_goal_distribution(probability_by_move_count)

    assert should_stop(probabilities, StoppingConfig(), has_images=True) == expected


def test_agent_without_images_stops_where_the_alternatives_are_close():
    probabilities = make_goal_distribution({0: 0.49, 6: 0.51})

    assert should_stop(probabilities, StoppingConfig(), has_images=False)
    assert not should_stop(probabilities, StoppingConfig(), has_images=True)


def test_goal_loss_is_cross_entropy_with_clamped_move_counts():
    log_probabilities = make_goal_distribution({-3: 0.125, 1: 0.5, 12: 0.375}).log().expand(3, -1)

    losses = compute_goal_loss(log_probabilities, torch.tensor([-9, 1, 40]))

    assert losses.tolist() == pytest.approx([-math.log(p) for p in (0.125, 0.5, 0.375)])
