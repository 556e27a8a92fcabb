"""Sparse matching, against SciPy's dense solver."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from streetlore.tasks.geotag.matching import find_max_weight_matching

EDGE_PROBABILITY = 0.6


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 9))
def test_matching_has_the_same_weight_as_linear_sum_assignment(seed, left_count, right_count):
    rng, shape = np.random.default_rng(seed), (left_count, right_count)
    weights = rng.integers(1, 6, shape).astype(float) * (rng.random(shape) < EDGE_PROBABILITY)
    left, right = map(np.ascontiguousarray, np.nonzero(weights))

    selected = find_max_weight_matching(left, right, weights[left, right])

    assert len(set(left[selected])) == len(set(right[selected])) == len(selected)
    assert weights[left, right][selected].sum() == weights[linear_sum_assignment(-weights)].sum()
