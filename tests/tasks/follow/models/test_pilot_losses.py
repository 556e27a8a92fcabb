import pytest
import torch
from torch.nn import functional

from streetlore.tasks.follow.config import PilotLossConfig
from streetlore.tasks.follow.models.odometer import COUNTER_LIMITS
from streetlore.tasks.follow.models.pilot_losses import PilotPredictions, compute_pilot_losses
from streetlore.tasks.follow.models.stopping import GOAL_BIN_COUNT, MAX_OVERSHOOT_MOVE_COUNT

# Six steps of one episode: left at the second junction, right at the first, and then the goal.
COUNTERS = {
    "turns": [0, 0, 1, 1, 2, 2],
    "leg_junctions": [1, 2, 0, 1, 0, 0],
    "last_turn_side": [0, 0, 2, 2, 1, 1],
}
MOVES_TO_GOAL = torch.tensor([5, 4, 3, 2, 1, 0])[:, None]
INPUTS = {
    "counters": torch.tensor([COUNTERS.get(name, [0] * 6) for name in COUNTER_LIMITS]).T[:, None],
    "moves_to_goal": MOVES_TO_GOAL,
    "is_active": torch.ones(6, 1, dtype=torch.bool),
}


def make_log_probabilities(indices, class_count):
    return (50.0 * functional.one_hot(indices, class_count)).log_softmax(dim=-1)


TRUE_PREDICTIONS = PilotPredictions(
    make_log_probabilities(MOVES_TO_GOAL + MAX_OVERSHOOT_MOVE_COUNT, GOAL_BIN_COUNT),
    make_log_probabilities(torch.tensor([2, 2, 1, 1, 0, 0])[:, None], 8),
    torch.tensor([-1.0, -1, 1, 1, 0, 0])[:, None],
    torch.tensor([[0.0, 1, 0, 1, 1]]),  # Two turns and the end of the text.
)


def test_true_predictions_have_zero_losses():
    losses = compute_pilot_losses(TRUE_PREDICTIONS, INPUTS, PilotLossConfig())

    assert [loss.item() for loss in losses.values()] == pytest.approx([0] * 4, abs=1e-6)


@pytest.mark.parametrize(
    ("field_name", "loss_name"),
    [
        ("goal_log_probabilities", "goal_offset"),
        ("junction_log_probabilities", "junction_count"),
        ("turn_sides", "turn_side"),
        ("leg_end_probabilities", "turn_count"),
    ],
)
def test_wrong_prediction_increases_only_its_own_loss(field_name, loss_name):
    wrong_values = getattr(TRUE_PREDICTIONS, field_name) - 1
    predictions = TRUE_PREDICTIONS._replace(**{field_name: wrong_values})

    losses = compute_pilot_losses(predictions, INPUTS, PilotLossConfig())

    assert [name for name, loss in losses.items() if loss > 0.01] == [loss_name]
