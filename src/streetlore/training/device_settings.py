"""The settings that depend on the device, and PyTorch's global modes during training."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Any

import torch
import torch.utils.deterministic

from streetlore.core.devices import select_device
from streetlore.core.errors import TrainingError
from streetlore.training.config import TrainConfig
from streetlore.training.runs import Run
from streetlore.training.schema import ConfigT

# PyTorch has an exception type only for its CUDA allocator; cuBLAS, MPS and the CPU have none.
_OUT_OF_MEMORY_PATTERN = re.compile("out of memory|can't allocate memory|_ALLOC_FAILED")


def resolve_device_settings(config: ConfigT) -> ConfigT:
    """Return `config` with the settings that suit its device, where the user provided none.

    Raises:
        InputError: If the device is not on this machine.
    """
    device = select_device(config.device)
    if device.type != "cpu":
        presets = config.get_gpu_preset() if device.type == "cuda" else {}
        for path, value in {"loop.shard_count": 1, **presets}.items():
            config = config.resolve_auto(path, value, f"the device is {device.type}")
    core_count, shard_count = torch.get_num_threads(), config.loop.shard_count
    reason = f"loop.shard_count is {shard_count} and PyTorch has {core_count} threads"
    return config.resolve_auto("loop.thread_count", max(core_count // shard_count, 1), reason)


@contextmanager
def select_kernels(config: TrainConfig, device: torch.device) -> Iterator[None]:
    """In the block, use only deterministic kernels if `config` has a budget of updates.

    If `device` is a GPU, single-precision matrix products use its tensor cores.
    """
    with ExitStack() as stack:
        if config.max_updates:
            stack.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
            torch.set_deterministic_debug_mode("error")
            # That mode would also fill every new tensor, and benchmarks choose kernels by timing.
            _override_attribute(
                stack, torch.utils.deterministic, "fill_uninitialized_memory", value=False
            )
            _override_attribute(stack, torch.backends.cudnn, "benchmark", value=False)
        if device.type == "cuda":
            _override_attribute(stack, torch.backends.cuda.matmul, "allow_tf32", value=True)
        yield


@contextmanager
def translate_memory_errors(run: Run[Any, Any], setting_path: str) -> Iterator[None]:
    """Raise `TrainingError` that names `setting_path` of `run` if memory runs out in the block."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_typed or _OUT_OF_MEMORY_PATTERN.search(str(error))):
            raise
        option = run.config.get_option_name(setting_path)
        name = f"{option} ({setting_path})" if option else f"{setting_path} in a --config file"
        raise TrainingError(
            f"{run.path}: the device ran out of memory. Lower {name}, which is "
            f"{attrgetter(setting_path)(run.config)}, and repeat the command. If the run has a "
            "checkpoint, it is kept and resumed."
        ) from None


def _override_attribute(stack: ExitStack, owner: object, name: str, *, value: object) -> None:
    """Set the attribute `name` of `owner` to `value` until `stack` is closed."""
    stack.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)
