"""Supervised learning: a loss on each batch of a dataset."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from streetlore.core.state import State
from streetlore.training.stage import LossOutput, LossSource, Net, Shard

Batch_co = TypeVar("Batch_co", covariant=True)
_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")
PREFETCH_COUNT = 4  # Groups that are being sampled while a GPU learns from another.


class Dataset(Protocol[Batch_co]):
    """Training data that several threads may sample at once."""

    def sample_batches(self, rng: np.random.Generator, progress: float) -> Sequence[Batch_co]:
        """Return a group of one or more batches on the host, for consecutive updates.

        The result depends only on `rng` and on `progress`, the completed fraction of the stage, so
        that a checkpoint need store only those.
        """
        ...


class _Group(NamedTuple, Generic[_Batch]):
    """The `seed` and `progress` of a group, and a function that returns or awaits its batches."""

    seed: int
    progress: float
    get_batches: Callable[[], Sequence[_Batch]]


class SupervisedSource(LossSource, Generic[_Batch]):
    """The losses that `compute_batch_loss` gives the batches of `dataset`, for `shard`."""

    def __init__(
        self,
        shard: Shard[Net],
        dataset: Dataset[_Batch],
        compute_batch_loss: Callable[[_Batch], LossOutput],
    ) -> None:
        self._shard = shard
        self._dataset = dataset
        self._compute_batch_loss = compute_batch_loss
        self._groups = deque[_Group[_Batch]]()
        self._batch_index = 0

    def compute_loss(self) -> LossOutput:
        """Return the loss of the next batch of the oldest group."""
        shard = self._shard
        while len(self._groups) <= (PREFETCH_COUNT if shard.prefetch_pool else 0):
            self._request_group(int(shard.rng.integers(2**62)), shard.progress)
        batches = self._groups[0].get_batches()
        batch = batches[self._batch_index]
        self._batch_index = (self._batch_index + 1) % len(batches)
        if not self._batch_index:
            self._groups.popleft()
        return self._compute_batch_loss(batch)

    def get_state(self) -> State:
        """Return what is needed to sample the unfinished groups again."""
        groups = [[group.seed, group.progress] for group in self._groups]
        return {"groups": groups, "batch_index": self._batch_index}

    def set_state(self, state: State) -> None:
        """Continue with the groups in `state`."""
        self._groups.clear()
        for seed, progress in state["groups"]:
            self._request_group(seed, progress)
        self._batch_index = state["batch_index"]

    def _request_group(self, seed: int, progress: float) -> None:
        sample = partial(self._dataset.sample_batches, np.random.default_rng(seed), progress)
        get_batches = prefetch_result(sample, self._shard.prefetch_pool)
        self._groups.append(_Group(seed, progress, get_batches))


def prefetch_result(
    function: Callable[[], _Result], pool: Executor | None
) -> Callable[[], _Result]:
    """Return a getter of the result of `function`, which runs on `pool`, or else on first use."""
    return pool.submit(function).result if pool else cache(function)
