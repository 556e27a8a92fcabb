"""Computing gradients, on shards that take turns in a fixed order.

With S shards, shard `k % S` supplies the gradient of update `k`, and computes it against the
weights from S - 1 updates before. The order and the lag are fixed, so timing cannot change the
result. Yet on a CPU the shards run at once, and none waits while the optimiser steps.
"""

import copy
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple

import numpy as np
import torch
from torch import Tensor

from streetlore.core.devices import autocast_on_gpu
from streetlore.core.jit import set_kernel_threads
from streetlore.core.ranks import get_rank
from streetlore.core.state import State
from streetlore.training.checkpoint import Checkpoint
from streetlore.training.cuda_graphs import capture_calls
from streetlore.training.noise import bind_generator
from streetlore.training.runs import Run
from streetlore.training.stage import LossSource, Net, Shard, Stage, list_trainable_parameters
from streetlore.training.supervised import PREFETCH_COUNT


class Gradient(NamedTuple):
    """The result of one batch.

    Attributes:
        tensors: One for each trainable parameter; None where the loss does not depend on it.
        frame_count: The batch's new frames.
        metrics: Scalars to log, including `loss`.
    """

    tensors: Sequence[Tensor | None]
    frame_count: int
    metrics: dict[str, Tensor]


class ShardRunner(Generic[Net]):
    """Computes the gradients of `shard`, on the losses of the source from `create_source`.

    Args:
        shard: A new shard.
        create_source: As in `Stage`.
        state: From `get_state`, to continue from; or None.
        should_capture: Whether to use CUDA graphs if the source allows them.
    """

    def __init__(
        self,
        shard: Shard[Net],
        create_source: Callable[[Shard[Net]], LossSource],
        state: State | None,
        *,
        should_capture: bool,
    ) -> None:
        self.shard = shard
        self._parameters = list_trainable_parameters(shard.network)
        bind_generator(shard.network, shard.generator)
        if state:
            shard.start_frame_count = state["start_frame_count"]
        self._source = create_source(shard)
        self._calls: Sequence[Callable[[], Gradient]] = [self._differentiate_loss]
        if should_capture and self._source.capture_period:
            state = state or self.get_state()  # Capturing advances the source.
            self._calls = capture_calls(
                self._differentiate_loss_at, self._source.capture_period, shard.generator
            )
        if state:
            shard.update_count = state["update_count"]
            shard.rng.bit_generator.state = state["rng"]
            shard.generator.set_state(state["generator"])
            self._source.set_state(state["source"])

    def get_state(self) -> State:
        """Return a copy of everything that later gradients depend on, besides the weights."""
        return {
            "start_frame_count": self.shard.start_frame_count,
            "update_count": self.shard.update_count,
            "rng": self.shard.rng.bit_generator.state,
            "generator": self.shard.generator.get_state(),
            "source": self._source.get_state(),
        }

    @torch.no_grad()
    def copy_weights(self, parameters: Sequence[Tensor]) -> None:
        """Overwrite the shard's trainable parameters with `parameters`, unless they are those."""
        for shard_parameter, parameter in zip(self._parameters, parameters, strict=True):
            if shard_parameter is not parameter:
                shard_parameter.copy_(parameter)

    def compute_gradient(self, progress: float) -> Gradient:
        """Return the gradient of the next batch, at the fraction `progress` of the stage."""
        shard = self.shard
        shard.progress = progress
        shard.device_progress.fill_(progress)
        gradient = self._calls[shard.update_count % len(self._calls)]()
        shard.update_count += 1
        return gradient

    def _differentiate_loss_at(self, update_count: int) -> Gradient:
        self.shard.update_count = update_count
        return self._differentiate_loss()

    def _differentiate_loss(self) -> Gradient:
        with torch.enable_grad(), autocast_on_gpu(self.shard.device):
            output = self._source.compute_loss()
        tensors = torch.autograd.grad(output.loss, self._parameters, allow_unused=True)
        metrics = {"loss": output.loss, **output.metrics}
        return Gradient(
            tensors, output.frame_count, {name: value.detach() for name, value in metrics.items()}
        )


class ShardPipeline(Generic[Net]):
    """The `runners` of one rank, and the gradients that they have begun for the next updates.

    Args:
        runners: One for each shard.
        parameters: The trainable parameters that the optimiser updates.
        pool: Runs the shards at once; with None they run in the calling thread.
        state: From `get_state`, to continue from; or None.
    """

    def __init__(
        self,
        runners: Sequence[ShardRunner[Net]],
        parameters: Sequence[Tensor],
        pool: Executor | None,
        state: State | None,
    ) -> None:
        self._runners = runners
        self._parameters = parameters
        self._pool = pool
        gradients = [Gradient(**fields) for fields in state["gradients"]] if state else []
        self._futures = deque(
            _wrap_in_future(_move_gradient(gradient, parameters[0].device))
            for gradient in gradients
        )

    def take_gradient(self, update_index: int, end_index: int | None, progress: float) -> Gradient:
        """Start every idle shard against the current weights, and await the oldest gradient.

        Args:
            update_index: The update that the returned gradient is for.
            end_index: No gradient is begun for this update or later ones; None if unknown.
            progress: The completed fraction of the stage.
        """
        stop_index = update_index + len(self._runners)
        first_index = update_index + len(self._futures)
        for index in range(first_index, min(stop_index, end_index or stop_index)):
            runner = self._runners[index % len(self._runners)]
            runner.copy_weights(self._parameters)
            self._futures.append(
                self._pool.submit(runner.compute_gradient, progress)
                if self._pool
                else _wrap_in_future(runner.compute_gradient(progress))
            )
        return self._futures.popleft().result()

    def get_state(self) -> State:
        """Await the gradients that were begun, and return them with the state of each shard."""
        gradients = [future.result()._asdict() for future in self._futures]
        return {"gradients": gradients, "shards": [runner.get_state() for runner in self._runners]}


@contextmanager
def open_pipeline(
    run: Run[Any, Any], network: Net, stage: Stage[Net], checkpoint: Checkpoint
) -> Iterator[ShardPipeline[Net]]:
    """Yield this rank's shards for `stage` of `run`, which continue from `checkpoint`.

    `network` holds the weights that the optimiser updates, on the device that trains.
    """
    shard_count, thread_count = run.config.loop.shard_count, run.config.loop.thread_count
    parameters = list_trainable_parameters(network)
    device = parameters[0].device
    state = checkpoint.rank_states[get_rank()] if checkpoint.rank_states else None
    rng = np.random.default_rng([run.config.seed, get_rank(), checkpoint.update_count])
    # A GPU is asynchronous already, so there the threads prepare batches instead of gradients.
    is_cpu = device.type == "cpu"
    pool = ThreadPoolExecutor(
        shard_count if is_cpu else PREFETCH_COUNT,
        initializer=_limit_threads,
        initargs=(thread_count if is_cpu else 1,),
    )
    should_capture = device.type == "cuda" and run.config.loop.use_cuda_graphs
    try:
        runners = []
        for index, shard_rng in enumerate(rng.spawn(shard_count)):
            shard = Shard.from_rng(
                network if shard_count == 1 else copy_network(network), device, shard_rng
            )
            shard.start_frame_count = checkpoint.frame_count
            shard.prefetch_pool = None if is_cpu else pool
            shard_state = state["shards"][index] if state else None
            runners.append(
                ShardRunner(shard, stage.create_source, shard_state, should_capture=should_capture)
            )
        is_parallel = is_cpu and shard_count > 1
        yield ShardPipeline(runners, parameters, pool if is_parallel else None, state)
    finally:
        pool.shutdown(cancel_futures=True)
        bind_generator(network, None)


def copy_network(network: Net) -> Net:
    """Return an independent copy of `network`, on the same device."""
    device = next(network.parameters()).device
    return copy.deepcopy(network).to(device)  # `to` repacks an LSTM's weights for cuDNN.


def _limit_threads(thread_count: int) -> None:
    """Give PyTorch `thread_count` threads for the operations that the current thread calls."""
    # Not all of Numba's thread pools can be entered twice at once. This comes first because
    # starting its pool resets the calling thread's OpenMP thread count, which is also PyTorch's.
    set_kernel_threads(1)
    torch.get_num_threads()  # A thread's first query would otherwise overwrite the setting.
    torch.set_num_threads(thread_count)


def _wrap_in_future(gradient: Gradient) -> Future[Gradient]:
    future = Future[Gradient]()
    future.set_result(gradient)
    return future


def _move_gradient(gradient: Gradient, device: torch.device) -> Gradient:
    return Gradient(
        [None if tensor is None else tensor.to(device) for tensor in gradient.tensors],
        gradient.frame_count,
        {name: value.to(device) for name, value in gradient.metrics.items()},
    )
