from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from streetlore.training.budget import divide_budget
from streetlore.training.config import TrainConfig


def test_boundary_is_not_lowered_by_rounding_error():
    budgets = divide_budget(TrainConfig(max_updates=100), [0.29, 0.71])
    assert [(budget.start, budget.end) for budget in budgets] == [(0, 29), (29, 100)]


@given(st.integers(1, 10**6), st.lists(st.integers(1, 100), min_size=1, max_size=4))
def test_stages_partition_the_updates_in_proportion(max_updates, weights):
    fractions = [weight / sum(weights) for weight in weights]

    budgets = list(divide_budget(TrainConfig(max_updates=max_updates), fractions))

    assert budgets[0].start == 0
    assert budgets[-1].start < budgets[-1].end == max_updates
    assert all(first.end == second.start for first, second in pairwise(budgets))
    for budget, fraction in zip(budgets, fractions, strict=True):
        assert abs(budget.end - budget.start - fraction * max_updates) <= 1
