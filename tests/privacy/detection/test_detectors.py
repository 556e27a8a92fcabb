import json

import pytest
from helpers import run_cli_error, snapshot_directory

from streetlore.pretrained.hub import fetch_file, read_config
from streetlore.pretrained.model_ids import DETR_MODEL_ID, OWL_VIT_MODEL_ID

pytestmark = pytest.mark.slow  # Importing transformers takes seconds.


@pytest.fixture
def model_directory(tmp_path):
    (tmp_path / "model").mkdir()
    return tmp_path / "model"


def test_error_names_a_missing_model_directory(noise_world_path, tmp_path):
    message = run_cli_error("world", "blur", noise_world_path, "--model", tmp_path / "missing")
    assert f"{tmp_path / 'missing'}: the model directory does not exist" in message


@pytest.mark.parametrize(
    ("labels", "expected_word"), [(["cat", "car"], "people"), (["person", "cat"], "plates")]
)
def test_model_without_a_required_label_is_rejected(
    noise_world_path, model_directory, labels, expected_word
):
    config = {"model_type": "detr", "id2label": dict(enumerate(labels))}
    (model_directory / "config.json").write_text(json.dumps(config))
    files_before = snapshot_directory(noise_world_path)

    message = run_cli_error("world", "blur", noise_world_path, "--model", model_directory)

    assert expected_word in message
    assert snapshot_directory(noise_world_path) == files_before


@pytest.mark.usefixtures("data_directory")  # The test downloads both default models.
def test_wrong_or_incomplete_identifier_model_blurs_nothing(noise_world_path, model_directory):
    files_before = snapshot_directory(noise_world_path)
    command = ("world", "blur", noise_world_path, "--face-plate-model")

    assert "no label for faces and plates" in run_cli_error(*command, DETR_MODEL_ID)

    (model_directory / "config.json").write_text(json.dumps(read_config(OWL_VIT_MODEL_ID)))
    message = run_cli_error(*command, model_directory)  # It has no weights.
    assert f"{model_directory}: the model cannot be loaded" in message
    assert "--face-plate-model takes" in message

    for filename in ("model.safetensors", "preprocessor_config.json"):
        (model_directory / filename).symlink_to(fetch_file(OWL_VIT_MODEL_ID, filename))
    assert "vocabulary is missing" in run_cli_error(*command, model_directory)
    assert snapshot_directory(noise_world_path) == files_before
