import os
import subprocess
import sys
from functools import partial

import pytest
from repeatability import assert_training_repeats, interrupt_before_update
from synchronisations import record_synchronisations

import streetlore
from streetlore.tasks.roads.data.sampling import CropSampler

pytestmark = pytest.mark.slow

# Of 16 updates, this gives 4 to the segmenter, 6 to imitation and 6 to PPO.
STAGE_SETTINGS = "segmenter.budget_fraction = 0.25\ncursor.imitation_fraction = 0.5\n"


def append_settings(config_path, settings):
    config_path.write_text(config_path.read_text() + settings)


def test_every_stage_repeats_and_resumes_in_another_process(
    tmp_path, photo_path, truth_path, small_config_path, device
):
    append_settings(small_config_path, f"{STAGE_SETTINGS}max_updates = 16\nloop.thread_count = 1\n")

    def train_in_this_process(run_path):
        options = {"from_": "shipped", "config": small_config_path, "device": device}
        streetlore.roads_train(photo_path, truth_path, out=run_path, **options)

    def train_in_new_process(run_path):
        command = sys.executable, "-m", "streetlore", "roads", "train", photo_path, truth_path
        options = "--from", "shipped", "--config", small_config_path, "--device", device
        variables = os.environ | {"PYTHONHASHSEED": "1"}
        subprocess.run([*command, *options, "--out", run_path], env=variables, check=True)

    trainers = iter([train_in_this_process] * 4 + [train_in_new_process])

    def train(run_path):
        next(trainers)(run_path)

    # One interruption in each stage. The last two are between the minibatches of a rollout.
    assert_training_repeats(train, tmp_path, 2, 5, 4)


def test_run_resumes_with_new_episodes_if_the_cursor_gets_other_pixels(
    tmp_path, truth_path, small_config_path, monkeypatch, caplog
):
    options = {"out": tmp_path / "run", "config": small_config_path, "max_updates": 8}
    train = partial(streetlore.roads_train, truth_path, **options)
    with interrupt_before_update(3):
        train()
    # As when the segmenter's output is rounded differently by another processor.
    monkeypatch.setattr(CropSampler, "digest", "other")

    assert train()["update_count"] == 8
    assert "new episodes" in caplog.text


def test_updates_synchronise_only_to_step_the_environment(
    tmp_path, photo_path, truth_path, small_config_path
):
    append_settings(small_config_path, f"{STAGE_SETTINGS}loop.shard_count = 1\n")
    options = {"from_": "shipped", "config": small_config_path, "max_updates": 16, "device": "cpu"}

    with record_synchronisations() as lines_by_update:
        streetlore.roads_train(photo_path, truth_path, out=tmp_path / "run", **options)

    # A rollout serves 8 updates of imitation, or 2 of PPO.
    assert [index for index, lines in enumerate(lines_by_update) if lines] == [4, 10, 12, 14]
    assert all("host_envs.py" in line for lines in lines_by_update for line in lines)
