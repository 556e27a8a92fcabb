"""The distribution of the moves that remain to the goal, and the stopping rule that uses it.

Task completion tolerates one link either way, which stopping at the single most likely node would
waste. A policy that stops only where stop is its most likely action passes every vague goal.
"""

from torch import Tensor

from streetlore.tasks.follow.config import StoppingConfig

# The bins of the distribution run from 3 moves past the goal to 12 or more before it.
MAX_OVERSHOOT_MOVE_COUNT = 3
_MAX_REMAINING_MOVE_COUNT = 12
GOAL_BIN_COUNT = MAX_OVERSHOOT_MOVE_COUNT + 1 + _MAX_REMAINING_MOVE_COUNT
_AT_GOAL_BIN = MAX_OVERSHOOT_MOVE_COUNT
_SUCCESS_WINDOW_SIZE = 3  # The goal, and one node on each side of it.


def compute_goal_loss(log_probabilities: Tensor, moves_to_goal: Tensor) -> Tensor:
    """Return the cross-entropy of (..., GOAL_BIN_COUNT) `log_probabilities` at `moves_to_goal`."""
    bins = moves_to_goal.clamp(-MAX_OVERSHOOT_MOVE_COUNT, _MAX_REMAINING_MOVE_COUNT) + _AT_GOAL_BIN
    return -log_probabilities.gather(-1, bins[..., None])[..., 0]


def compute_success_probability(probabilities: Tensor) -> Tensor:
    """Return the mass of (..., GOAL_BIN_COUNT) `probabilities` within one move of the goal."""
    return probabilities[..., _AT_GOAL_BIN - 1 : _AT_GOAL_BIN + 2].sum(dim=-1)


def should_stop(probabilities: Tensor, config: StoppingConfig, *, has_images: bool) -> Tensor:
    """Return whether stopping is more likely to succeed than continuing.

    Continuing is worth the best later window of (..., GOAL_BIN_COUNT) `probabilities`, plus a part
    of the other mass ahead. Unless the agent `has_images`, it risks a wrong turn and yields no new
    information, so it is discounted.
    """
    discount = 1.0 if has_images else config.blind_discount
    # The last bin is open-ended, so it belongs to no window.
    window_sums = probabilities[..., :-1].unfold(-1, _SUCCESS_WINDOW_SIZE, 1).sum(dim=-1)
    stop_value = window_sums[..., _AT_GOAL_BIN - 1]
    best_later_value = window_sums[..., _AT_GOAL_BIN:].amax(dim=-1)
    probability_ahead = probabilities[..., _AT_GOAL_BIN:].sum(dim=-1)
    residual_value = config.residual_weight * (probability_ahead - best_later_value)
    is_past_goal = probability_ahead < config.min_probability_ahead
    return (stop_value >= discount * best_later_value + residual_value) | is_past_goal
