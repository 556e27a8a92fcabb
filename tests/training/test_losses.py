import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from streetlore.training.losses import (
    compute_clipped_surrogate_loss,
    compute_imitation_loss,
    compute_masked_mean,
    compute_vtrace,
    is_greedy_action_optimal,
)


@given(seed=st.integers(0, 10**6), step_count=st.integers(1, 8), trace_decay=st.floats(0, 1))
def test_vtrace_matches_explicit_sum_from_paper(seed, step_count, trace_decay):
    torch.manual_seed(seed)
    values = torch.randn(step_count + 1, 3).double()
    rewards = torch.randn(step_count, 3).double()
    discounts = 0.9 * (torch.rand(step_count, 3) > 0.2).double()
    ratios = torch.randn(step_count, 3).double().exp()
    clipped_ratios = ratios.clamp(max=1)
    # Espeholt et al. 2018, equation 1, with the lambda of remark 2.
    expected_targets = values.clone()
    for s in range(step_count):
        for t in range(s, step_count):
            trace = (discounts[s:t] * trace_decay * clipped_ratios[s:t]).prod(dim=0)
            td_error = rewards[t] + discounts[t] * values[t + 1] - values[t]
            expected_targets[s] += trace * clipped_ratios[t] * td_error
    expected_advantages = clipped_ratios * (
        rewards + discounts * expected_targets[1:] - values[:-1]
    )

    targets, advantages = compute_vtrace(values, rewards, discounts, ratios, trace_decay)

    torch.testing.assert_close(targets, expected_targets[:-1])
    torch.testing.assert_close(advantages, expected_advantages)


def test_on_policy_vtrace_equals_discounted_return():
    values = torch.tensor([[9.0], [-4.0], [8.0]])
    rewards = torch.tensor([[1.0], [2.0]])

    targets, _ = compute_vtrace(values, rewards, torch.full((2, 1), 0.5), torch.ones(2, 1))

    assert targets[:, 0].tolist() == [1 + 0.5 * 2 + 0.25 * 8, 2 + 0.5 * 8]


def test_clipped_surrogate_gradient_is_zero_only_when_clipping_is_active():
    ratios = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1], requires_grad=True)
    advantages = torch.tensor([1.0, -1, 1, -1, 2])

    compute_clipped_surrogate_loss(ratios, advantages, clip_range=0.2).sum().backward()

    assert ratios.grad.tolist() == [0, 1, -1, 0, -2]


def test_imitation_loss_accepts_any_optimal_action_and_adds_expected_regret():
    policy = torch.tensor([[0.7, 0.3, 1e-20], [0.25, 0.25, 0.5]])
    regrets = torch.tensor([[0.0, 0, 4], [0, 0, 4]])

    actual = compute_imitation_loss(policy.log(), regrets)

    assert actual.tolist() == pytest.approx([0, math.log(2) + 0.5 * 4], abs=1e-6)


def test_greedy_action_is_optimal_only_when_its_regret_is_zero():
    policy = torch.tensor([[0.3, 0.6, 0.1], [0.3, 0.3, 0.4]])
    regrets = torch.tensor([[0.0, 0, 4], [0, 0, 4]])

    assert is_greedy_action_optimal(policy.log(), regrets).tolist() == [True, False]


@pytest.mark.parametrize(("mask", "expected"), [([True, False, True], 3), ([False] * 3, 0)])
def test_masked_mean_ignores_masked_values(mask, expected):
    assert compute_masked_mean(torch.tensor([2.0, 50, 4]), torch.tensor(mask)) == expected
