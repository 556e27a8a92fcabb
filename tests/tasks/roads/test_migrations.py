import json
from contextlib import nullcontext

import numpy as np
import pytest
import torch

import streetlore
from streetlore.tasks.roads.config import RUN_SCHEMA
from streetlore.tasks.roads.data.provenance import format_directory_key
from streetlore.tasks.roads.models import segmenter
from streetlore.tasks.roads.models.tracer import build_network
from streetlore.tasks.roads.predict.loading import SHIPPED_RUN_PATH, get_trained_keys
from streetlore.training.runs import MODEL_FILENAME, Run

# Outputs of the shipped weights in float32, recorded from the networks of schema version 1.
SEGMENTER_OUTPUTS = [-7.96119, -8.13620, 0.18295, 0.14441, 0.55377, 0.46781]
CURSOR_LOGITS = [-6.55050, -6.43746, -9.58897, -1.16147]
# The progress of the stored run.
STORED_UPDATE_COUNT = 15
STORED_FRAME_COUNT = 5376


def test_shipped_weights_give_the_outputs_of_version_1(monkeypatch):
    monkeypatch.setattr(segmenter, "autocast_convolutions", lambda _: nullcontext())
    rng = np.random.default_rng(0)
    pixels = torch.from_numpy(rng.integers(256, size=(1, 32, 32, 8), dtype=np.uint8))
    views = torch.from_numpy(rng.integers(256, size=(1, 32, 32, 3), dtype=np.uint8))

    tracer = Run.open(RUN_SCHEMA, SHIPPED_RUN_PATH).load_network(build_network, torch.device("cpu"))

    outputs = tracer.segmenter(pixels, torch.ones(1, 32, 32, dtype=torch.bool))
    logits, _ = tracer.cursor(views)
    assert outputs[0, :, 8, 7:9].flatten().tolist() == pytest.approx(SEGMENTER_OUTPUTS, abs=1e-3)
    assert logits[0, ::64].tolist() == pytest.approx(CURSOR_LOGITS, abs=1e-3)


@pytest.mark.slow
def test_version_1_run_resumes_from_its_checkpoint(extract_version_1):
    run_path, labels_path = extract_version_1("run"), extract_version_1("data") / "roads/t.geojson"
    before, _ = Run.open(RUN_SCHEMA, run_path).read_tensors(MODEL_FILENAME)

    report = streetlore.roads_train(
        labels_path, out=run_path, binary=True, max_updates=STORED_UPDATE_COUNT + 1, device="cpu"
    )

    after, _ = Run.open(RUN_SCHEMA, run_path).read_tensors(MODEL_FILENAME)
    assert report["frames"] == STORED_FRAME_COUNT + 128 * 16  # One more rollout.
    assert all(after[key].equal(before[key]) for key in before if key.startswith("segmenter."))
    assert json.loads((run_path / "settings.json").read_text())["schema_version"] == 2


def test_run_without_trained_keys_is_identified_by_its_directories(extract_version_1):
    settings_path = extract_version_1("run") / "settings.json"
    record = json.loads(settings_path.read_text())
    del record["settings"]["trained_keys"], record["settings"]["data_digest"]
    record["settings"]["hold_out"] = 4
    settings_path.write_text(json.dumps(record))

    run = Run.open(RUN_SCHEMA, settings_path.parent)

    assert get_trained_keys(run) == {format_directory_key("data/roads", 4)}
