"""Device selection, mixed precision, and the process group of a distributed job."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed
from torch.distributed.rendezvous import rendezvous

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError, TrainingError
from streetlore.core.jit import CORE_COUNT, get_kernel_threads, map_on_threads
from streetlore.core.ranks import get_rank, get_rank_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_PEER_TIMEOUT = timedelta(hours=6)  # A peer may still be filling its cache, or blurring its photos.
_group_indices = itertools.count()
_is_mps_in_use = threading.Event()  # Apple's GPU crashes if two threads call it at once.


def select_device(name: str = "auto") -> torch.device:
    """Return the device called `name`; "auto" is this process's GPU if it has one, else the CPU."""
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        name = "cuda" if gpu_count else "cpu"
    if name == "cuda" and gpu_count:
        name = f"cuda:{int(os.environ.get('LOCAL_RANK', '0')) % gpu_count}"
    available_names = ["cpu", *(f"cuda:{index}" for index in range(gpu_count))]
    if torch.backends.mps.is_available():
        available_names.append("mps")
    if name not in available_names:
        raise InputError(
            f"The device {name!r} is not on this machine, or this PyTorch was built without it. "
            f"Use --device with one of: {', '.join(available_names)}."
        )
    if name == "mps":
        _is_mps_in_use.set()
    return torch.device(name)


@contextmanager
def _restore_thread_count() -> Iterator[None]:
    thread_count = torch.get_num_threads()
    # Numba's first use resets OpenMP's thread count, which is also PyTorch's, so it happens here.
    get_kernel_threads()
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def limit_thread_count(thread_count: int) -> Iterator[None]:
    """Run the current thread's PyTorch operations on `thread_count` threads in the block."""
    with _restore_thread_count():
        torch.set_num_threads(thread_count)
        yield


def move_to_device(array: Array | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Return `array`, which is on the host, on `device`, without waiting for its queued work."""
    tensor = torch.as_tensor(array)
    is_cuda = device.type == "cuda"  # Only a copy from pinned memory is safely asynchronous.
    return tensor.pin_memory().to(device, non_blocking=True) if is_cuda else tensor.to(device)


def move_all_to_device(
    arrays: Mapping[str, Array | torch.Tensor], device: torch.device
) -> dict[str, torch.Tensor]:
    """Return each of `arrays` on `device`, by name; see `move_to_device`."""
    return {name: move_to_device(array, device) for name, array in arrays.items()}


def map_on_cores(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield `function` of each of `items` in order, with one core for each item.

    That is faster than dividing each PyTorch operation among the cores.
    """

    def call_on_one_thread(item: _Item) -> _Result:
        torch.set_num_threads(1)
        return function(item)

    with _restore_thread_count():
        yield from (
            map(function, items)
            if _is_mps_in_use.is_set()
            else map_on_threads(call_on_one_thread, items)
        )


@contextmanager
def open_inference_pool(device: torch.device) -> Iterator[Executor]:
    """Yield a shared executor for network calls on `device`: a worker per core, or one per GPU."""
    worker_count = CORE_COUNT if device.type == "cpu" else 1
    pool = ThreadPoolExecutor(worker_count, initializer=torch.set_num_threads, initargs=(1,))
    with _restore_thread_count():
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def autocast_on_gpu(device: torch.device) -> AbstractContextManager[object]:
    """Return a context that computes in bfloat16 if `device` is a GPU that supports it.

    bfloat16 has the range of float32, so losses need no scaling.
    """
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        # Weights change inside the block, so their bfloat16 copies must not be cached.
        return torch.autocast("cuda", torch.bfloat16, cache_enabled=False)
    return nullcontext()


def autocast_convolutions(device: torch.device) -> AbstractContextManager[object]:
    """Like `autocast_on_gpu`, but also if `device` is a CPU with bfloat16 instructions.

    On a CPU that is faster only for wide convolutions.
    """
    capabilities = torch.cpu.get_capabilities()
    if device.type == "cpu" and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")):
        return torch.autocast("cpu", torch.bfloat16, cache_enabled=False)
    return autocast_on_gpu(device)


@contextmanager
def join_process_group(device: torch.device) -> Iterator[None]:
    """Join the other ranks, if there are any, for the block, with a backend that suits `device`."""
    if get_rank_count() == 1:
        yield
        return
    backend = "gloo"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        # NCCL refuses two ranks on one GPU.
        if int(os.environ.get("LOCAL_WORLD_SIZE", "1")) <= torch.cuda.device_count():
            backend = "cpu:gloo,cuda:nccl"
    # The launcher's store outlives a group, and still has the addresses that its ranks listened on.
    store, rank, rank_count = next(rendezvous("env://", timeout=_PEER_TIMEOUT))
    prefix = f"{os.environ.get('TORCHELASTIC_RESTART_COUNT', '0')}/{next(_group_indices)}"
    distributed.init_process_group(
        backend,
        store=distributed.PrefixStore(prefix, store),  # type: ignore[attr-defined,unused-ignore]
        rank=rank,
        world_size=rank_count,
        timeout=_PEER_TIMEOUT,
    )
    try:
        yield
    finally:
        distributed.destroy_process_group()


def gather_from_ranks(local_result: _Result) -> list[_Result]:
    """Return the `local_result` of every rank, in rank order. Call it in `join_process_group`."""
    results = [local_result] * get_rank_count()
    if get_rank_count() > 1:
        with translate_peer_errors():
            distributed.all_gather_object(results, local_result)
    return results


@contextmanager
def translate_peer_errors() -> Iterator[None]:
    """Raise `TrainingError` if an exchange with the other ranks fails in the block."""
    try:
        yield
    except RuntimeError as error:
        raise TrainingError(
            f"Rank {get_rank()} lost its connection to another rank ({str(error)[:120]}). "
            "What was saved is kept: repeat the command to resume from it."
        ) from None
