import json
from unittest.mock import patch

import pytest
import torch
from helpers import run_cli_error, run_cli_json
from maps import STREETS, write_osm

import streetlore
from streetlore.tasks.roads.config import RUN_SCHEMA
from streetlore.tasks.roads.predict.loading import SHIPPED_RUN_PATH
from streetlore.training import device_settings
from streetlore.training.runs import MODEL_FILENAME, Run


def list_changed_keys(run_path):
    """Return the keys of the weights in `run_path` that differ from the shipped ones."""
    shipped, trained = (
        Run.open(RUN_SCHEMA, path).read_tensors(MODEL_FILENAME)[0]
        for path in (SHIPPED_RUN_PATH, run_path)
    )
    return [key for key in shipped if (shipped[key] != trained[key]).any()]


def read_record(run_path):
    return json.loads((run_path / "settings.json").read_text())


@pytest.mark.slow
def test_cursor_learns_to_trace_a_mask(tmp_path, truth_path, mask_path, output_path, device):
    run_path, config_path = tmp_path / "run", tmp_path / "config.toml"
    # The CPU's rate on every device. At 100 updates, some seeds still fail.
    config_path.write_text("max_updates = 200\nlearning_rate = 1e-3\ncursor.env_count = 32\n")

    streetlore.roads_train(truth_path, out=run_path, config=config_path, binary=True, device=device)

    streetlore.roads_run(mask_path, out=output_path, binary=True, model=run_path, device=device)
    assert streetlore.roads_score(truth_path, output_path)["length_f1"] > 0.8
    error = run_cli_error("roads", "run", mask_path, "--out", output_path, "--model", run_path)
    assert "no bands" in error


@pytest.mark.slow
def test_adapting_to_osm_lines_trains_both_networks_but_not_the_stem(
    tmp_path, photo_path, small_config_path
):
    osm_path = write_osm(tmp_path / "accepted.osm", [({"highway": "road"}, STREETS[0])])
    run_path = tmp_path / "run"

    streetlore.roads_train(
        photo_path,
        osm_path,
        out=run_path,
        config=small_config_path,
        from_="shipped",
        max_updates=4,
        device="cpu",
    )

    changed_keys, record = list_changed_keys(run_path), read_record(run_path)
    assert {key.split(".")[0] for key in changed_keys} == {"segmenter", "cursor"}
    assert not any(key.startswith("segmenter.stem.") for key in changed_keys)
    assert record["metadata"]["band_counts"] == [3, 8]
    assert record["settings"]["segmenter"]["learning_rate"] == 1.5e-4
    assert record["automatic"].keys() == {
        "dataset.osm_is_partial",
        "segmenter.learning_rate",
        "loop.thread_count",
    }
    rows = streetlore.roads_table(photo_path, osm_path, model=run_path, views=1)["methods"]
    assert [row["method"] for row in rows] == ["cursor", "segment"]


@pytest.mark.slow
def test_keep_evidence_false_without_photos_is_ignored_with_a_warning(tmp_path, truth_path, caplog):
    config_path = tmp_path / "config.toml"
    config_path.write_text("keep_evidence = false\n[cursor]\nenv_count = 8\n")

    streetlore.roads_train(truth_path, out=tmp_path / "run", config=config_path, max_updates=1)

    assert "keep_evidence = false is ignored" in caplog.text


@pytest.mark.slow
def test_config_file_sets_hyperparameters_that_the_run_records(
    tmp_path, truth_path, mask_path, output_path
):
    run_path, config_path = tmp_path / "run", tmp_path / "config.toml"
    config_path.write_text('method = "ppo"\n[cursor]\nhidden_size = 32\nenv_count = 4\n')
    command = "roads", "train", truth_path, "--config", config_path, "--max-updates", 2

    report = run_cli_json(*command, "--out", run_path, "--device", "cpu")

    record = read_record(run_path)
    assert record["settings"]["cursor"]["hidden_size"] == 32
    assert record["automatic"]["keep_evidence"] == "the data has no photographs"
    assert report["frames"] == 2 * 4 * 16  # One rollout of each shard.
    weights, _ = Run.open(RUN_SCHEMA, run_path).read_tensors(MODEL_FILENAME)
    assert weights["cursor.head.weight"].shape[1] == 32
    run_cli_json("roads", "run", mask_path, "--binary", "--model", run_path, "--out", output_path)


@pytest.mark.parametrize(
    ("options", "expected_rates"),
    [
        ({"from_": "shipped"}, (1.5e-3, 4.5e-4 / 2)),
        ({"from_": "shipped", "learning_rate": 2e-4}, (2e-4, 2e-4)),
        ({}, (1.5e-3, 4.5e-4)),
    ],
)
def test_gpu_preset_is_the_base_of_the_automatic_rates(
    tmp_path, photo_path, truth_path, monkeypatch, options, expected_rates
):
    monkeypatch.setattr(device_settings, "select_device", lambda _: torch.device("cuda"))

    with (
        patch.object(Run, "create_or_resume", side_effect=KeyboardInterrupt) as create_run,
        pytest.raises(KeyboardInterrupt),
    ):
        streetlore.roads_train(photo_path, truth_path, out=tmp_path / "run", **options)

    _, _, config, _ = create_run.call_args.args
    assert (config.learning_rate, config.segmenter.learning_rate) == expected_rates
    assert (config.segmenter.batch_size, config.cursor.env_count) == (16, 512)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--keep-evidence"], "needs a trained segmenter"),
        (["--method", "segment", "--keep-evidence"], "Use --method cursor"),
        (["--method", "segment", "--binary"], "Use --method cursor"),
        (["--hold-out", 1], "hold-out is 1"),
    ],
)
def test_inconsistent_options_are_rejected_before_training(
    tmp_path, photo_path, truth_path, options, expected_message
):
    run_path = tmp_path / "run"

    error = run_cli_error("roads", "train", photo_path, truth_path, "--out", run_path, *options)

    assert expected_message in error
    assert not run_path.exists()
