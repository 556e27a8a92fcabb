import json
import logging

import pytest
from helpers import run_cli_error, run_cli_json
from PIL import Image
from safetensors.torch import load_file

import streetlore


def read_json_lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def corrupt_labels(record):
    """Return `record` with every label that is not -1 moved outside the frame."""
    return record | {
        key: '{"x": 7, "y": 7}'
        for key, label in record.items()
        if key.endswith("_static_center") and "-1" not in label
    }


@pytest.fixture
def incomplete_path(generated_path, tmp_path):
    """A copy of `generated_path` in which one example names a panorama that does not exist."""
    path = tmp_path / "incomplete.jsonl"
    path.write_text(generated_path.read_text().replace('"main_pano": "p', '"main_pano": "q', 1))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("agent", ["auto", "ring", "lingunet", "blind"])
def test_trained_run_ignores_labels_and_agrees_with_ask(
    world_path, generated_path, small_config_path, write_records, tmp_path, agent, device
):
    run_path, heatmap_path = tmp_path / "run", tmp_path / "heatmap.png"
    records = read_json_lines(generated_path)
    corrupted_path = write_records("corrupted.jsonl", map(corrupt_labels, records))
    train_options = {
        "agent": agent,
        "config": small_config_path,
        "max_updates": 2,
        "dev": generated_path,
    }
    model_options = {"model": run_path, "device": device}

    streetlore.locate_train(
        world_path, generated_path, out=run_path, device=device, **train_options
    )
    streetlore.locate_run(world_path, generated_path, out=tmp_path / "a.jsonl", **model_options)
    streetlore.locate_run(world_path, corrupted_path, out=tmp_path / "b.jsonl", **model_options)
    point = read_json_lines(tmp_path / "a.jsonl")[0]
    sentence = records[0]["td_location_text"]
    result = streetlore.locate_ask(
        world_path, sentence, pano=point["pano"], out=heatmap_path, **model_options
    )

    settings = json.loads((run_path / "settings.json").read_text())["settings"]
    assert settings["agent"] == ("pointer" if agent == "auto" else agent)
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()
    heading_deg = streetlore.World(world_path)[point["pano"]].heading_deg
    expected_bearing_deg = (heading_deg + 360 * point["x"] - 180) % 360
    assert result["bearing_deg"] == pytest.approx(expected_bearing_deg, abs=0.01)
    red, _, blue = Image.open(heatmap_path).getpixel(
        (int(2048 * point["x"]), int(1024 * point["y"]))
    )
    assert red > blue + 30


@pytest.mark.slow
def test_run_records_config_file_and_automatic_choices(
    world_path, generated_path, small_config_path, write_records, tmp_path, caplog
):
    # Labels at one fixed position are not on landmarks, like many of people's.
    label = {"main_static_center": '{"x": 0.5, "y": 0.5}'}
    unlabelled_views = {"pre_static_center": None, "post_static_center": None}
    records = [record | label | unlabelled_views for record in read_json_lines(generated_path)]
    small_config_path.write_text(small_config_path.read_text() + "[lingunet]\nchannel_count = 5\n")
    examples_path, run_path = write_records("off_landmarks.jsonl", records), tmp_path / "run"

    with caplog.at_level(logging.INFO, logger="streetlore"):
        streetlore.locate_train(
            world_path, examples_path, out=run_path, config=small_config_path, max_updates=1
        )

    record = json.loads((run_path / "settings.json").read_text())
    expected = {"agent": "ring", "landmarks": "painted", "examples_refer_to_landmarks": False}
    assert record["settings"].items() >= expected.items()
    assert record["automatic"].keys() >= expected.keys()
    assert "features" not in record["automatic"]
    assert 'agent is "ring" automatically' in caplog.text
    assert record["settings"]["lingunet"]["channel_count"] == 5
    assert load_file(run_path / "model.safetensors")["convolutions.0.bias"].shape == (5,)


@pytest.mark.slow
def test_train_names_examples_in_missing_panoramas(world_path, incomplete_path, tmp_path):
    message = run_cli_error(
        "locate", "train", world_path, incomplete_path, "--out", tmp_path / "run"
    )

    assert "the world lacks: 1 (0 at q" in message


@pytest.mark.slow
def test_allow_missing_trains_without_missing_panorama_and_answers_centre(
    world_path, incomplete_path, tmp_path
):
    run_path = tmp_path / "run"
    command = ("locate", "run", world_path, incomplete_path)
    command += ("--model", run_path, "--out", tmp_path / "points.jsonl")

    streetlore.locate_train(
        world_path, incomplete_path, out=run_path, max_updates=1, allow_missing=True
    )

    assert "--allow-missing" in run_cli_error(*command)
    assert run_cli_json(*command, "--allow-missing")["at_centre"] == 1
