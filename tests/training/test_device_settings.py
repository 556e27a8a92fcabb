import pytest
import torch
from toy_task import ToyConfig

from streetlore.core.devices import limit_thread_count
from streetlore.training.device_settings import resolve_device_settings


@pytest.mark.parametrize(("core_count", "expected_thread_count"), [(1, 1), (2, 1), (7, 3)])
def test_core_count_sets_threads_but_not_shards(core_count, expected_thread_count):
    with limit_thread_count(core_count):
        config = resolve_device_settings(ToyConfig.from_options(device="cpu"))

    assert (config.loop.shard_count, config.loop.thread_count) == (2, expected_thread_count)
    assert config.batch_size == 16


@pytest.mark.parametrize(("batch_size", "expected_batch_size"), [(None, 128), (4, 4)])
def test_gpu_gets_one_shard_and_its_preset_unless_provided(
    monkeypatch, batch_size, expected_batch_size
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)

    config = resolve_device_settings(ToyConfig.from_options(batch_size=batch_size))

    assert (config.loop.shard_count, config.batch_size) == (1, expected_batch_size)
    assert config.automatic_reasons["loop.shard_count"] == "the device is cuda"
