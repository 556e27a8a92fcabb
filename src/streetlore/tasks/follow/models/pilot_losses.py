"""Auxiliary losses that supervise the pilot's intermediate predictions with the reference path."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from streetlore.tasks.follow.config import PilotLossConfig
from streetlore.tasks.follow.models.odometer import COUNTER_LIMITS, get_counter
from streetlore.tasks.follow.models.stopping import compute_goal_loss
from streetlore.training.losses import compute_masked_mean
from streetlore.training.rollout import ModelInputs


class PilotPredictions(NamedTuple):
    """The pilot's intermediate predictions for T steps of B episodes.

    Attributes:
        goal_log_probabilities: (T, B, GOAL_BIN_COUNT) for the moves that remain to the goal.
        junction_log_probabilities: (T, B, counts) for the junctions in the current leg.
        turn_sides: (T, B) side of the current leg's turn, from -1 (left) to 1 (right).
        leg_end_probabilities: (B, L) probability that a token is a turn, or ends the text.
    """

    goal_log_probabilities: Tensor
    junction_log_probabilities: Tensor
    turn_sides: Tensor
    leg_end_probabilities: Tensor


def compute_pilot_losses(
    predictions: PilotPredictions, inputs: ModelInputs, config: PilotLossConfig
) -> dict[str, Tensor]:
    """Return the losses of `predictions` by name, multiplied by the weights in `config`.

    The targets are the odometer's counts over the whole teacher-forced episodes in `inputs`, which
    must have the labels `is_active` and `moves_to_goal` of `ImitationBatch`.
    """
    is_on_route = inputs["is_active"] & (inputs["moves_to_goal"] >= 0)
    leg_indices = get_counter(inputs, "turns")

    def compute_leg_maxima(counter_name: str) -> Tensor:
        maxima = leg_indices.new_zeros(COUNTER_LIMITS["turns"] + 2, leg_indices.shape[1])
        counts = get_counter(inputs, counter_name) * is_on_route
        return maxima.scatter_reduce(0, leg_indices, counts, "amax")

    junction_counts = compute_leg_maxima("leg_junctions").gather(0, leg_indices)
    # A leg's turn is the next leg's `last_turn_side`, whose codes 0, 1 and 2 become 0, 1 and -1.
    turn_sides = (compute_leg_maxima("last_turn_side").gather(0, leg_indices + 1) + 1) % 3 - 1
    predicted_turn_counts = predictions.leg_end_probabilities.sum(1) - 1
    predicted_turn_counts = predicted_turn_counts.clamp(max=COUNTER_LIMITS["turns"])
    turn_counts = (leg_indices * is_on_route).amax(dim=0).float()

    goal_losses = compute_goal_loss(predictions.goal_log_probabilities, inputs["moves_to_goal"])
    junction_losses = -predictions.junction_log_probabilities.gather(-1, junction_counts[..., None])
    side_losses = (predictions.turn_sides - turn_sides) ** 2
    turn_count_loss = functional.smooth_l1_loss(
        predicted_turn_counts, turn_counts, beta=config.turn_count_huber_beta
    )
    return {
        "goal_offset": config.goal_offset_weight
        * compute_masked_mean(goal_losses, inputs["is_active"]),
        "junction_count": config.junction_count_weight
        * compute_masked_mean(junction_losses[..., 0], is_on_route),
        "turn_side": config.turn_side_weight * compute_masked_mean(side_losses, is_on_route),
        "turn_count": config.turn_count_weight * turn_count_loss,
    }
