"""Replaying a function as a CUDA graph, which launches its thousands of small kernels at once."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import torch

_Result = TypeVar("_Result")


def capture_calls(
    function: Callable[[int], _Result], call_count: int, generator: torch.Generator
) -> list[Callable[[], _Result]]:
    """Return a replay of `function` for each argument from 0 to `call_count` - 1.

    Each call is first run once, with its side effects, so that lazy allocations are not captured.
    The replays share their memory: a result is valid only until the next replay of any of them.

    Args:
        function: Must not synchronise with the host.
        call_count: The number of graphs.
        generator: The CUDA generator that `function` draws from. Each replay advances it.
    """
    replays: list[Callable[[], _Result]] = []
    with torch.cuda.device(generator.device):
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call,unused-ignore]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for index in range(call_count):
                function(index)
        memory_pool = torch.cuda.graph_pool_handle()
        for index in range(call_count):
            graph = torch.cuda.CUDAGraph()
            graph.register_generator_state(generator)
            # The default mode would fail if another thread, such as NCCL's watchdog, called CUDA.
            with torch.cuda.graph(graph, memory_pool, stream, capture_error_mode="thread_local"):
                replays.append(partial(_replay_graph, graph, function(index)))
    return replays


def _replay_graph(graph: torch.cuda.CUDAGraph, result: _Result) -> _Result:
    graph.replay()
    return result
