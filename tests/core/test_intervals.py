"""Intervals against SciPy's, and their coverage of known means in seeded simulations."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from streetlore.core.intervals import Bootstrap, compute_median_interval

TRIAL_COUNT = 400  # A coverage of 0.95 is then measured with a standard error of 0.011.
GROUP_COUNT = 60


def compute_mean_interval(values, maximum=1.0):
    values = np.array(values, float)
    return Bootstrap(len(values)).resample_mean(values, maximum).compute_interval(values.mean())


@pytest.mark.parametrize(
    ("success_count", "count"),
    [(0, 1), (1, 1), (0, 20), (20, 20), (1, 3), (2, 50), (300, 800), (99_000, 100_000)],
)
def test_interval_of_a_proportion_is_wilsons(success_count, count):
    expected = stats.binomtest(success_count, count).proportion_ci(method="wilson")

    actual = compute_mean_interval(np.arange(count) < success_count)

    assert actual == pytest.approx(list(expected), abs=0.03 * (expected.high - expected.low))


def test_interval_of_a_ratio_agrees_with_scipys_bootstrap():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 9, 500)
    totals = counts * rng.beta(0.5, 0.8, 500)
    expected = stats.bootstrap(
        (totals, counts),
        lambda totals, counts, axis: totals.sum(axis) / counts.sum(axis),
        n_resamples=4000,
        paired=True,
        method="percentile",
        rng=rng,
    ).confidence_interval

    replicates = Bootstrap(500).resample_ratio(totals, counts)
    actual = replicates.compute_interval(totals.sum() / counts.sum())

    assert actual == pytest.approx(list(expected), abs=0.05 * (expected.high - expected.low))


@pytest.mark.parametrize("concentration", [0.1, 1, 100])
def test_coverage_is_95_percent_however_correlated_the_rows_of_a_group_are(concentration):
    rng, bootstrap, covered_count = np.random.default_rng(0), Bootstrap(GROUP_COUNT), 0
    for _ in range(TRIAL_COUNT):
        sizes = rng.integers(1, 7, GROUP_COUNT)
        hits = rng.binomial(sizes, rng.beta(3 * concentration, concentration, GROUP_COUNT))
        low, high = bootstrap.resample_ratio(hits, sizes).compute_interval(hits.sum() / sizes.sum())
        covered_count += low <= 3 / 4 <= high

    assert 0.925 < covered_count / TRIAL_COUNT < 0.985


def test_coverage_of_a_skewed_unbounded_mean_is_95_percent():
    rng, bootstrap, covered_count = np.random.default_rng(0), Bootstrap(GROUP_COUNT), 0
    for values in rng.exponential(7, (TRIAL_COUNT, GROUP_COUNT)):
        low, high = bootstrap.resample_mean(values, math.inf).compute_interval(values.mean())
        covered_count += low <= 7 <= high

    assert 0.925 < covered_count / TRIAL_COUNT < 0.985


def test_median_interval_of_repeated_rows_is_the_order_statistics_interval_of_their_groups():
    values = np.random.default_rng(0).uniform(0, 180, 400)
    expected = stats.quantile_test(values).confidence_interval()

    actual = compute_median_interval(np.repeat(values, 3), np.repeat(np.arange(400), 3), 180)

    assert actual == pytest.approx(list(expected), abs=0.1 * (expected.high - expected.low))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.sampled_from([1, 180, math.inf]))
def test_interval_is_repeatable_has_a_width_and_contains_the_mean(values, maximum):
    low, high = compute_mean_interval(values, maximum)

    assert 0 <= low <= np.mean(values) <= high <= maximum
    assert high - low > 0.1
    assert compute_mean_interval(values, maximum) == [low, high]


def test_median_of_one_value_is_uncertain():
    low, high = compute_median_interval(np.array([10.0]), np.array([0]), 180)

    assert 0 <= low < 5
    assert 90 < high <= 180


def test_memory_is_bounded_for_many_units():
    tracemalloc.start()
    compute_mean_interval(np.arange(100_000) % 2)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < 30e6
