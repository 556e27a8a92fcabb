"""Format 1 runs, against outputs that were recorded from the release that wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from geotag_helpers import write_labelled_dataset

import streetlore
from streetlore.tasks.geotag.config import RUN_SCHEMA, GeotagConfig
from streetlore.tasks.geotag.models.segmenter import build_network
from streetlore.tasks.geotag.predict import PAINTED_RUN_PATH
from streetlore.training.runs import Run

# Its run learnt from 24 crops. Each tensor was then replaced by a repeating pattern, to compress.
ARCHIVE_PATH = Path(__file__).parents[2] / "stored/geotag-1.zip"
STORED_FRAME_COUNT = 24


@pytest.fixture
def stored_run_path(tmp_path):
    shutil.unpack_archive(ARCHIVE_PATH, tmp_path)
    return tmp_path / "run"


def compute_cell_outputs(run_path):
    """Return three logits and the log range of one cell of a random image, from `run_path`."""
    network = Run.open(RUN_SCHEMA, run_path).load_network(build_network, torch.device("cpu"))
    pixels = np.random.default_rng(1).integers(256, size=(1, 64, 32, 3)).astype(np.uint8)
    with torch.no_grad():
        logits, log_ranges = network(torch.tensor(pixels), torch.linspace(10, -10, 64)[None])
    return [*logits[0, 20, 7, :3].tolist(), log_ranges[0, 20, 7].item()]


def test_shipped_weights_give_the_recorded_outputs():
    expected = [0.722923, -2.340186, -4.363949, 2.691123]
    assert compute_cell_outputs(PAINTED_RUN_PATH) == pytest.approx(expected, abs=1e-4)
    assert Run.open(RUN_SCHEMA, PAINTED_RUN_PATH).config.use_depth_head


def test_stored_run_gives_the_recorded_outputs(stored_run_path):
    expected = [0.022711, 0.10723, 0.209037, 2.777254]
    assert compute_cell_outputs(stored_run_path) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_stored_run_resumes_with_its_original_options_only(tmp_path, stored_run_path):
    data_path = write_labelled_dataset(tmp_path / "city", "cityscapes")
    options = {"out": stored_run_path, "width": 1028, "seed": 5, "max_updates": 4, "device": "cpu"}
    with pytest.raises(streetlore.InputError, match=r"false_positive_cost was 1\.0, not 2\.0"):
        streetlore.geotag_train(data_path, **options)

    result = streetlore.geotag_train(data_path, false_positive_cost=1, **options)

    assert result["frames"] == STORED_FRAME_COUNT + GeotagConfig().sampling.batch_size
    assert json.loads((stored_run_path / "settings.json").read_text())["schema_version"] == 2
