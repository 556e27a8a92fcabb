"""Training repeats bit for bit, and an update does not wait for the device."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from repeatability import assert_training_repeats
from synchronisations import record_synchronisations

import streetlore

pytestmark = pytest.mark.slow


@pytest.fixture
def train(world_path, generated_path, small_config_path):
    """A function that trains small batches of `generated_path` in `run_path`, with `options`."""

    def train_run(run_path, **options):
        streetlore.locate_train(
            world_path, generated_path, out=run_path, config=small_config_path, **options
        )

    return train_run


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_pointer_repeats_after_interruptions_and_in_a_process_without_caches(
    train, world_path, generated_path, small_config_path, tmp_path, device
):
    cold_world_path = shutil.copytree(
        world_path, tmp_path / "world", ignore=shutil.ignore_patterns("cache")
    )
    command = [sys.executable, "-m", "streetlore", "locate", "train", cold_world_path]
    command += [generated_path, "--out", tmp_path / "cold", "--config", small_config_path]
    command += ["--max-updates", "10", "--device", device]

    # The detector has five updates. The interruptions are inside, between and inside the stages.
    run_path = assert_training_repeats(
        lambda path: train(path, max_updates=10, device=device), tmp_path, 2, 3, 2
    )
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "1"}, check=True)

    paths = (run_path, tmp_path / "cold")
    assert len({(path / "model.safetensors").read_bytes() for path in paths}) == 1
    records = [json.loads((path / "settings.json").read_text()) for path in paths]
    assert records[0]["data_digest"] == records[1]["data_digest"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_lingunet_with_dropout_and_dev_selection_repeats(train, generated_path, tmp_path, device):
    options = {"agent": "ring", "dev": generated_path, "max_updates": 5, "device": device}

    assert_training_repeats(lambda path: train(path, **options), tmp_path, 1, 2)


@pytest.mark.parametrize("agent", ["pointer", "ring", "lingunet", "blind"])
def test_updates_do_not_synchronise(train, small_config_path, tmp_path, agent):
    small_config_path.write_text(small_config_path.read_text() + "loop.shard_count = 1\n")

    with record_synchronisations() as lines_by_update:
        train(tmp_path / "run", agent=agent, max_updates=2, device="cpu")

    assert lines_by_update == [[], []]
