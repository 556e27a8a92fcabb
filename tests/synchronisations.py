"""Counting, on the CPU, the calls that would make the host wait for a GPU."""

# ruff: noqa: SLF001  # The checks wrap the loop's single update.

import traceback
from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode

from streetlore.training.loop import _StageTrainer

# These return values, or a shape that depends on values, to the host.
READING_NAMES = {
    *("item", "tolist", "numpy", "cpu", "equal", "allclose", "is_nonzero", "__contains__"),
    *("__bool__", "__int__", "__float__", "__index__", "__array__"),
    *("nonzero", "argwhere", "masked_select", "unique", "unique_consecutive", "bincount"),
}


def is_synchronising(name, arguments, options):
    """Return whether the PyTorch function `name` would wait for a GPU with these arguments."""
    if name in ("__getitem__", "__setitem__"):
        indices = arguments[1] if isinstance(arguments[1], tuple) else (arguments[1],)
        # A mask is converted with `nonzero`. A list or an array is first copied to the device.
        return any(
            index.dtype == torch.bool or index.ndim == 0
            if isinstance(index, torch.Tensor)
            else hasattr(index, "__len__")
            for index in indices
        )
    if name in ("tensor", "as_tensor", "asarray"):  # A blocking copy, unlike `move_to_device`.
        return "device" in options
    if name == "to":
        return any(isinstance(value, torch.device) for value in (*arguments, *options.values()))
    if name == "repeat_interleave":
        return isinstance(arguments[-1], torch.Tensor) and "output_size" not in options
    return name in {*READING_NAMES, "new_tensor"} or (name == "where" and len(arguments) == 1)


class SynchronisationRecorder(TorchFunctionMode):
    """Appends the source line of each synchronising call to `lines`."""

    def __init__(self, lines):
        super().__init__()
        self.lines = lines

    def __torch_function__(self, function, _types, arguments=(), options=None):
        if is_synchronising(getattr(function, "__name__", ""), arguments, options or {}):
            frames = [frame for frame in traceback.extract_stack() if frame.filename != __file__]
            frames = [frame for frame in frames if "streetlore" in frame.filename]
            if frames[-1].name not in ("move_to_device", "apply_gradients"):
                self.lines.append(f"{frames[-1].filename}:{frames[-1].lineno}")
        return function(*arguments, **(options or {}))


@contextmanager
def record_synchronisations():
    """Yield a list that gets, for each update in the block, the lines that would synchronise.

    The run must have one shard, because a PyTorch mode covers only the thread that entered it.
    """
    lines_by_update = []
    run_update = _StageTrainer._run_update

    def run_recorded_update(trainer, **options):
        lines_by_update.append([])
        with SynchronisationRecorder(lines_by_update[-1]):
            return run_update(trainer, **options)

    with patch.object(_StageTrainer, "_run_update", run_recorded_update):
        yield lines_by_update
