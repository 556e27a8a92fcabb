"""What `geotag train` records, and that it repeats."""

import json
import shutil

import pytest
from geotag_helpers import make_post_world, write_labelled_dataset
from helpers import run_cli_error, run_cli_json
from repeatability import assert_training_repeats
from synchronisations import record_synchronisations

import streetlore

SMALL_CONFIG = """
model.channel_counts = [4, 4, 4]
sampling = {batch_size = 1, crop_height_cells = 32, pool_size = 2, reuse_factor = 0.2}
"""


def read_settings(run_path):
    return json.loads((run_path / "settings.json").read_text())


def test_invalid_setting_is_rejected_before_the_run_is_created(tmp_path):
    command = ("geotag", "train", tmp_path / "data", "--out", tmp_path / "run")
    assert "width is 100" in run_cli_error(*command, "--width", 100)
    assert "objects is" in run_cli_error(*command, "--objects", "tree,")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["cityscapes", "vistas"])
def test_config_file_and_automatic_settings_are_applied_and_recorded(tmp_path, layout):
    data_path, run_path = write_labelled_dataset(tmp_path / "data", layout), tmp_path / "run"
    (config_path := tmp_path / "config.toml").write_text(SMALL_CONFIG)
    options = ("--config", config_path, "--max-updates", 1, "--objects", "Traffic signals")

    result = run_cli_json("geotag", "train", data_path, "--out", run_path, *options)

    record = read_settings(run_path)
    assert result["frames"] == 1
    assert record["settings"]["sampling"]["batch_size"] == 1
    assert record["settings"]["objects"] == ["traffic light"]
    assert (record["settings"]["width_px"], record["settings"]["use_depth_head"]) == (4096, False)
    assert set(record["automatic"]) & {"objects", "width_px", "use_depth_head"} == {
        "width_px",
        "use_depth_head",
    }
    metadata = record["metadata"]
    assert (metadata["dataset_names"], metadata["image_counts"]) == (["data"], [3])


def test_update_does_not_synchronise_with_the_host(tmp_path):
    data_path = write_labelled_dataset(tmp_path / "data", "cityscapes")
    (config_path := tmp_path / "config.toml").write_text(f"{SMALL_CONFIG}loop.shard_count = 1")

    with record_synchronisations() as lines_by_update:
        streetlore.geotag_train(
            data_path, out=tmp_path / "run", config=config_path, max_updates=1, device="cpu"
        )

    assert lines_by_update == [[]]


def test_run_resumes_with_a_new_data_digest_after_a_photo_is_replaced(tmp_path):
    data_path, run_path = write_labelled_dataset(tmp_path / "data", "vistas"), tmp_path / "run"
    (config_path := tmp_path / "config.toml").write_text(SMALL_CONFIG)
    options = {"out": run_path, "config": config_path, "objects": "traffic light"}
    streetlore.geotag_train(data_path, max_updates=1, **options)
    first_digest = read_settings(run_path)["data_digest"]
    shutil.copy(data_path / "training/images/u0.jpg", data_path / "training/images/u1.jpg")

    streetlore.geotag_train(data_path, max_updates=2, **options)

    assert read_settings(run_path)["data_digest"] != first_digest


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_run_on_a_painted_world_repeats_and_is_usable_as_a_detector(tmp_path, village, device):
    (config_path := tmp_path / "config.toml").write_text(SMALL_CONFIG)
    options = {"config": config_path, "objects": "tree", "width": 512, "device": device}

    # The interruptions come while the pools are filling, and once they are being renewed.
    run_path = assert_training_repeats(
        lambda path: streetlore.geotag_train(village.path, out=path, max_updates=12, **options),
        tmp_path,
        1,
        5,
    )

    record = read_settings(run_path)
    assert record["worlds"][0]["fingerprint"] == village.fingerprint
    assert record["settings"]["use_depth_head"]

    result = streetlore.geotag_run(
        make_post_world(tmp_path),
        objects="tree",
        out=tmp_path / "out.csv",
        model=run_path,
        device=device,
    )
    assert result["searched"] == 5
