"""95% confidence intervals of metrics, by resampling the independent units of an evaluation.

A bootstrap gives a metric's variance, and Wilson's (1927) score method turns that into an
interval. Unlike a percentile interval, it keeps a positive width when all units score alike.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.scores import Intervals

_Z_SQUARED = 1.959963984540054**2  # The standard normal's 97.5th percentile, squared.
_REPLICATE_COUNT = 2000
_MAX_BATCH_COUNT = 1024  # More units are pooled at random, which bounds the weights to 16 MB.


@dataclass(frozen=True, slots=True)
class Replicates:
    """The bootstrap distribution of a metric.

    Attributes:
        values: (R,) the metric in each resample.
        unit_count: Kish's effective number of units, which is lower if their sizes differ.
        maximum: The upper end of the metric's range, which starts at 0.
    """

    values: FloatArray
    unit_count: float
    maximum: float = 1.0

    def compute_interval(self, estimate: float) -> list[float]:
        """Return the 95% interval around `estimate`: Wilson's, if each unit scores 0 or 1.

        Each bound is the furthest mean that a z-test accepts, among the distributions that mix
        the observed units with one end of the range.
        """
        if not self.unit_count:
            return [0.0, self.maximum]
        # Under Dirichlet weights, a mean's variance is that of one unit over `unit_count` + 1.
        unit_variance = float(self.values.var()) * (self.unit_count + 1)

        def compute_margin(gap: float) -> float:
            # The positive root of: unit_count * m^2 = z^2 * (1 - m / gap) * (variance + m * gap).
            if gap <= 0:
                return 0.0
            quadratic = self.unit_count + _Z_SQUARED
            linear = _Z_SQUARED * (gap - unit_variance / gap)
            root = math.sqrt(linear**2 + 4 * quadratic * _Z_SQUARED * unit_variance)
            return min((linear + root) / (2 * quadratic), gap)

        low_margin, high_margin = map(compute_margin, (estimate, self.maximum - estimate))
        return [estimate - low_margin, estimate + high_margin]

    def scale_deviations(self, factor: float) -> Self:
        """Return these replicates with `factor` times their deviations from their mean."""
        mean = self.values.mean()
        return replace(self, values=(mean + factor * (self.values - mean)).clip(0, self.maximum))


class Bootstrap:
    """Rubin's (1981) Bayesian bootstrap of `unit_count` independent units, drawn from `seed`.

    Every metric is resampled with the same weights, so their replicates can be combined.
    """

    def __init__(self, unit_count: int, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        batch_count = min(unit_count, _MAX_BATCH_COUNT)
        self._batch_indices = rng.permutation(unit_count) % _MAX_BATCH_COUNT
        self._weights = rng.standard_exponential((_REPLICATE_COUNT, batch_count))

    def resample_ratio(
        self, numerators: Array, denominators: Array, maximum: float = 1.0
    ) -> Replicates:
        """Resample the sum of (units,) `numerators` over that of (units,) `denominators`.

        If `maximum` is infinite, the range is taken to end at the greatest of the units' ratios,
        twice the overall ratio, and 1.
        """
        denominators = denominators.astype(float)
        total = denominators.sum()
        if not total:
            return Replicates(
                np.zeros(_REPLICATE_COUNT), 0, 1.0 if math.isinf(maximum) else maximum
            )
        if math.isinf(maximum):
            unit_ratios = numerators[denominators > 0] / denominators[denominators > 0]
            maximum = float(max(unit_ratios.max(), 2 * numerators.sum() / total, 1))
        values = self._resample_sum(numerators) / self._resample_sum(denominators)
        return Replicates(values, float(total**2 / np.square(denominators).sum()), maximum)

    def resample_mean(self, values: Array, maximum: float = 1.0) -> Replicates:
        """Resample the mean of (units,) `values`, with `maximum` as in `resample_ratio`."""
        return self.resample_ratio(values, np.ones(len(values)), maximum)

    def _resample_sum(self, values: Array) -> FloatArray:
        # A matrix product would start BLAS's threads, which cost more than they save at this size.
        batch_sums = np.bincount(self._batch_indices, values)
        return np.asarray(np.einsum("rb,b->r", self._weights, batch_sums))


def compute_intervals(scores: Mapping[str, Any], replicates: Mapping[str, Replicates]) -> Intervals:
    """Return the interval of each metric of `replicates` around its value in `scores`."""
    return {
        name: None if scores[name] is None else distribution.compute_interval(scores[name])
        for name, distribution in replicates.items()
    }


def compute_median_interval(
    values: FloatArray, unit_indices: IntArray, maximum: float
) -> list[float] | None:
    """Return Woodruff's (1952) interval of the median of (N,) `values`; None if N is 0.

    Args:
        values: Observations from 0 to `maximum`.
        unit_indices: (N,) the independent unit of each.
        maximum: The upper end of their range.
    """
    if not len(values):
        return None
    row_counts = np.bincount(unit_indices)
    lower_counts = np.bincount(unit_indices, (1 + np.sign(np.median(values) - values)) / 2)
    fractions = Bootstrap(len(row_counts)).resample_ratio(lower_counts, row_counts)
    # Each end of the range weighs as one unit, so that a few units give a wide interval.
    end_weight = 1 / (fractions.unit_count + 1)
    levels = [0, *np.linspace(end_weight, 1 - end_weight, len(values)), 1]
    bounds = np.interp(fractions.compute_interval(0.5), levels, [0, *np.sort(values), maximum])
    return list(bounds.tolist())


def assign_blocks(positions_m: FloatArray, block_size_m: float) -> IntArray:
    """Return (N,) consecutive indices of the grid cells that contain (N, D) `positions_m`.

    >>> assign_blocks(np.array([[-5.0, 0], [90, 0], [4, 9]]), block_size_m=10)
    array([0, 1, 0])
    """
    cells = ((positions_m - positions_m.min(axis=0)) // block_size_m).astype(int)
    cell_keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    return np.unique(cell_keys, return_inverse=True)[1]
