"""Losses and value targets, as pure functions of tensors. Time is the first axis."""

import torch
from torch import Tensor


def compute_vtrace(
    v_t: Tensor, r_t: Tensor, discount_t: Tensor, rho_t: Tensor, trace_decay: float = 1.0
) -> tuple[Tensor, Tensor]:
    """Compute V-trace (Espeholt et al. 2018, section 4), with importance ratios clipped at 1.

    With ratios of 1, the targets minus the values are generalised advantage estimates. A ratio of
    0 masks a step, and no later reward propagates through it.

    Args:
        v_t: (T + 1, B) state values, including that of the state after the last action.
        r_t: (T, B) the reward for each action.
        discount_t: (T, B) the discount on what follows each action; 0 after a termination.
        rho_t: (T, B) the learner's probability of each action over the actor's.
        trace_decay: The paper's lambda: the fraction of the trace that is retained at each step.

    Returns:
        (T, B) value targets, and (T, B) advantages for the policy gradient.
    """
    rho_t = rho_t.clamp(max=1)
    td_errors = rho_t * (r_t + discount_t * v_t[1:] - v_t[:-1])
    trace_coefficients = discount_t * rho_t * trace_decay
    corrections = torch.zeros_like(v_t)
    for t in reversed(range(len(r_t))):
        corrections[t] = td_errors[t] + trace_coefficients[t] * corrections[t + 1]
    targets = v_t + corrections
    return targets[:-1], rho_t * (r_t + discount_t * targets[1:] - v_t[:-1])


def compute_clipped_surrogate_loss(ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """Return PPO's loss for each action (Schulman et al. 2017, equation 7).

    Args:
        ratios: The learner's probability of each action over the actor's.
        advantages: The same shape as `ratios`.
        clip_range: `ratios` are clipped to 1 +/- this.
    """
    clipped_ratios = ratios.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratios * advantages, clipped_ratios * advantages)


def compute_imitation_loss(log_policy: Tensor, regrets: Tensor, dim: int = -1) -> Tensor:
    """Return the loss of `log_policy` against an expert's `regrets`.

    One term is the negative log-probability of taking any optimal action, so ties are never
    penalised. The other is the expected regret, so that costly errors are corrected first.

    Args:
        log_policy: Log-probabilities, with actions along `dim`.
        regrets: Each action's excess cost, in the same shape; 0 for optimal actions.
        dim: The action axis, which is reduced.
    """
    optimal_log_prob = log_policy.masked_fill(regrets > 0, -torch.inf).logsumexp(dim)
    return (log_policy.exp() * regrets).sum(dim) - optimal_log_prob


def is_greedy_action_optimal(log_policy: Tensor, regrets: Tensor, dim: int = -1) -> Tensor:
    """Return whether `regrets` is 0 for the most probable action of `log_policy` along `dim`."""
    greedy_actions = log_policy.max(dim, keepdim=True).indices
    return regrets.gather(dim, greedy_actions).squeeze(dim) == 0


def compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Return the mean of `values` where `mask` is true, or 0 if it is false everywhere."""
    return (values * mask).sum() / mask.sum().clamp(min=1)
