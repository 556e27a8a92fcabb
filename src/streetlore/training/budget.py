"""A run's budget of updates or of seconds, and its division among the stages."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from streetlore.training.checkpoint import Checkpoint
from streetlore.training.config import TrainConfig

_ROUNDING_TOLERANCE = 1e-6  # In updates: 0.29 of 100 is 29, although the product is 28.999...


@dataclass(frozen=True, slots=True)
class StageBudget:
    """The range from `start` to `end` of a run: in updates if `is_update_count`, else seconds."""

    start: float
    end: float
    is_update_count: bool

    @property
    def end_update_index(self) -> int | None:
        """The index of the first update after the stage; None if the clock decides."""
        return int(self.end) if self.is_update_count else None

    def compute_progress(self, checkpoint: Checkpoint) -> float:
        """Return the fraction of this range that `checkpoint` has completed."""
        position = checkpoint.update_count if self.is_update_count else checkpoint.elapsed_s
        if position >= self.end:
            return 1.0
        return max(position - self.start, 0) / (self.end - self.start)


def divide_budget(config: TrainConfig, fractions: Sequence[float]) -> Iterator[StageBudget]:
    """Yield consecutive ranges that have `fractions` of the budget of `config`."""
    total = config.max_updates or 60 * (config.minutes or 0)
    boundaries = [total * fraction for fraction in accumulate(fractions[:-1])]
    if config.max_updates:
        boundaries = [math.floor(boundary + _ROUNDING_TOLERANCE) for boundary in boundaries]
    for start, end in pairwise([0, *boundaries, total]):
        yield StageBudget(start, end, is_update_count=bool(config.max_updates))


def describe_spent_budget(config: TrainConfig, checkpoint: Checkpoint) -> str:
    """Return a clause that compares what `checkpoint` has spent with the budget of `config`."""
    if config.max_updates:
        return f"{checkpoint.update_count:,} updates, and its budget is {config.max_updates:,}"
    return f"{checkpoint.elapsed_s / 60:.3g} minutes, and its budget is {config.minutes:g}"
