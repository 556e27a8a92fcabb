import filecmp
import json
import os
import subprocess
import sys

import pytest
from repeatability import assert_training_repeats, interrupt_before_update
from safetensors.torch import load_file
from synchronisations import record_synchronisations

import streetlore
from streetlore.tasks.reason.config import AGENT_NAMES

pytestmark = pytest.mark.slow
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture
def examples_path(split_records, tmp_path):
    """The first four groups of the generated split."""
    path = tmp_path / "examples.json"
    path.write_text("\n".join(map(json.dumps, split_records[:16])))
    return path


def write_config(directory, shard_count):
    """Write the settings of a small run on `shard_count` shards in `directory`."""
    path = directory / "config.toml"
    path.write_text(f"batch_size = 4\nparser.member_count = 2\nloop.shard_count = {shard_count}\n")
    return path


@pytest.mark.parametrize("device", DEVICES)
def test_table_trains_and_scores_every_agent(split_directory, tmp_path, device):
    table = streetlore.reason_table(
        split_directory, split_directory, out=tmp_path, max_updates=3, device=device
    )

    accuracies = {row["agent"]: row["accuracy"] for row in table["agents"]}
    assert tuple(accuracies) == AGENT_NAMES
    # Each sentence is true twice and false twice, so an agent without the scene scores one half.
    assert accuracies["majority"] == accuracies["text"] == 0.5
    assert accuracies["reasoner"] > 0.6


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("agent", ["mlp", "cnn-rnn", "nmn", "reasoner"])
def test_training_repeats_after_an_interruption(examples_path, tmp_path, agent, device):
    options = {"config": write_config(tmp_path, 2), "agent": agent, "device": device}

    assert_training_repeats(
        lambda path: streetlore.reason_train(examples_path, out=path, max_updates=4, **options),
        tmp_path,
        1,
    )


def test_reasoner_repeats_when_resumed_in_a_process_with_another_hash_seed(examples_path, tmp_path):
    config_path = write_config(tmp_path, 2)
    options = {"config": config_path, "max_updates": 4}
    streetlore.reason_train(examples_path, out=tmp_path / "first", **options)
    with interrupt_before_update(1):
        streetlore.reason_train(examples_path, out=tmp_path / "second", **options)

    command = ("reason", "train", examples_path, "--out", tmp_path / "second")
    subprocess.run(
        [sys.executable, "-m", "streetlore", *command, "--config", config_path, "--max-updates=4"],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        check=True,
    )

    assert filecmp.cmp(*tmp_path.glob("*/model.safetensors"), shallow=False)


@pytest.mark.parametrize("agent", AGENT_NAMES)
def test_update_does_not_synchronise_with_the_host(examples_path, tmp_path, agent):
    options = {"config": write_config(tmp_path, 1), "agent": agent, "device": "cpu"}

    with record_synchronisations() as lines_by_update:
        streetlore.reason_train(examples_path, out=tmp_path / "run", max_updates=1, **options)

    assert lines_by_update == [[]]


def test_data_digest_covers_the_dev_examples(examples_path, split_directory, tmp_path):
    digests = []

    for index, dev_path in enumerate((examples_path, split_directory, examples_path)):
        run_path = tmp_path / str(index)
        streetlore.reason_train(
            examples_path, out=run_path, agent="majority", dev=dev_path, max_updates=1
        )
        digests.append(json.loads((run_path / "settings.json").read_text())["data_digest"])

    assert digests[0] == digests[2] != digests[1]


def test_config_file_overrides_preset_and_is_recorded(examples_path, tmp_path):
    config_path = tmp_path / "config.toml"
    config_path.write_text('agent = "features-rnn"\nmax_updates = 5\n[encoders]\nhead_size = 7\n')
    run_path = tmp_path / "run"

    streetlore.reason_train(examples_path, out=run_path, config=config_path, max_updates=1)

    settings = json.loads((run_path / "settings.json").read_text())["settings"]
    assert (settings["max_updates"], settings["minutes"]) == (1, None)
    assert settings["learning_rate"] == 7.5e-3
    assert (settings["encoders"]["head_size"], settings["encoders"]["text_size"]) == (7, 32)
    assert load_file(run_path / "model.safetensors")["head.0.weight"].shape == (7, 64)
