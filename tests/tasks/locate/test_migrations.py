"""Runs in format 1, whose weights are short repeating patterns so that they compress."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import streetlore
from streetlore.tasks.locate.data import read_examples
from streetlore.tasks.locate.predict.resolver import DescriptionResolver

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"
ARCHIVED_AGENTS = ("pointer", "ring", "lingunet", "published", "blind")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A run of each network, its inputs, and log-probabilities that the format 1 code gave."""
    directory = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(STORED_DIRECTORY / "locate-1.zip", directory)
    shutil.copytree(STORED_DIRECTORY / "painted-2", directory / "painted-2")
    return directory


def get_feature_source(directory, agent):
    return str(directory / "npy") if agent == "published" else "pixels"


@pytest.mark.slow
@pytest.mark.parametrize("agent", ARCHIVED_AGENTS)
def test_format_1_run_gives_recorded_distribution(directory, agent):
    expected_octiles = json.loads((directory / "expected.json").read_text())[agent]
    example = read_examples(directory / "examples.jsonl")[0]
    resolver = DescriptionResolver(
        str(directory / agent), get_feature_source(directory, agent), torch.device("cpu")
    )

    distribution, _ = resolver.resolve_description(
        streetlore.World(directory / "painted-2"), example.pano_id, example.text
    )

    ranked = distribution.log_probabilities[0].sort(descending=True).values
    assert ranked[:: len(ranked) // 8].tolist() == pytest.approx(
        expected_octiles, rel=1e-4, abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["pointer", "ring", "published"])
def test_format_1_run_resumes(directory, tmp_path, agent):
    run_path = shutil.copytree(directory / agent, tmp_path / "run")
    stored_update_count = 0
    if (checkpoint_path := run_path / "checkpoint.safetensors").exists():
        stored_update_count = int(load_file(checkpoint_path)["progress"][2])

    result = streetlore.locate_train(
        directory / "painted-2",
        directory / "examples.jsonl",
        out=run_path,
        agent=agent,
        features=get_feature_source(directory, agent),
        max_updates=stored_update_count + 2,
        learning_rate=1e-4,
    )

    assert result["update_count"] == stored_update_count + 2
    assert json.loads((run_path / "settings.json").read_text())["schema_version"] == 2
