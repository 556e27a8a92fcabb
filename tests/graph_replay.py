"""CUDA graphs imitated on the CPU: the recorded operations are run again on the same tensors."""

from contextlib import contextmanager
from functools import partial, partialmethod
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from streetlore.training.shards import ShardRunner


class OperationRecorder(TorchDispatchMode):
    """Records each operation below autograd, with the tensors that it read and wrote."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
        call = partial(operation, *arguments, **(options or {}))
        outputs = call()
        if not operation.is_view:
            self.operations.append((call, tree_leaves(outputs)))
        return outputs

    @torch.no_grad()
    def replay_operations(self, result):
        """Like a graph, run no Python code of the recorded function, and return its `result`."""
        for call, outputs in self.operations:
            for output, new_output in zip(outputs, tree_leaves(call()), strict=True):
                if isinstance(output, torch.Tensor) and output is not new_output:
                    output.copy_(new_output)
        return result


def capture_calls(function, call_count, _generator):
    replays = []
    for index in range(call_count):
        function(index)
    for index in range(call_count):
        with OperationRecorder() as recorder:
            result = function(index)
        replays.append(partial(recorder.replay_operations, result))
    return replays


@contextmanager
def imitate_cuda_graphs():
    """Make training on the CPU capture its updates in the block. Yield the mock that captures."""
    initialize_runner = ShardRunner.__init__

    def initialize_capturing_runner(*arguments, **_):
        initialize_runner(*arguments, should_capture=True)

    with (
        patch.object(ShardRunner, "__init__", partialmethod(initialize_capturing_runner)),
        patch("streetlore.training.shards.capture_calls", side_effect=capture_calls) as mock,
    ):
        yield mock
