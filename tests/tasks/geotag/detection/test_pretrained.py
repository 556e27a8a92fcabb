"""The adapters of Hugging Face models. The weights are random, so only the interface is tested."""

import pytest
import torch
import transformers
from geotag_helpers import detect_red_regions, make_post_world, read_csv_rows
from helpers import run_cli_error, run_cli_json

import streetlore

pytestmark = pytest.mark.slow

LABELS = {0: "wall", 1: "streetlight, street lamp"}
INPUT_SIZE = {"height": 64, "width": 64}


def build_segformer():
    """Return a model that labels every pixel as a street lamp, and its processor."""
    config = transformers.SegformerConfig(
        hidden_sizes=[8, 8, 10, 8], depths=[1] * 4, decoder_hidden_size=8, id2label=LABELS
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    model.decode_head.classifier.bias.data = torch.tensor([-9.0, 9.0])
    return model, transformers.SegformerImageProcessorPil(size=INPUT_SIZE)


def build_mask2former():
    """Return a model that labels every mask as a street lamp, and its processor."""
    backbone_config = transformers.ResNetConfig(
        embedding_size=8,
        hidden_sizes=[32] * 4,
        depths=[1] * 4,
        out_features=[f"stage{stage}" for stage in (1, 2, 3, 4)],
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone_config,
        feature_size=32,
        mask_feature_size=32,
        hidden_dim=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_feedforward_dim=8,
        dim_feedforward=8,
        num_queries=20,
        id2label=LABELS,
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config)
    model.class_predictor.bias.data = torch.tensor([-9.0, 9.0, -9.0])
    return model, transformers.Mask2FormerImageProcessorPil(size=INPUT_SIZE)


def build_depth_anything():
    """Return a metric depth model and its processor."""
    backbone_config = transformers.Dinov2Config(
        hidden_size=8,
        num_hidden_layers=4,
        num_attention_heads=1,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone_config,
        reassemble_hidden_size=8,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        depth_estimation_type="metric",
        max_depth=80,
        initializer_range=0.15,
    )
    processor = transformers.DPTImageProcessorPil(size={"height": 70, "width": 70})
    return transformers.DepthAnythingForDepthEstimation(config), processor


def save_model(directory, build_model):
    """Save the model and processor from `build_model` in `directory`, and return `directory`."""
    torch.manual_seed(0)
    for component in build_model():
        component.save_pretrained(directory)
    return directory


@pytest.mark.parametrize("build_model", [build_segformer, build_mask2former])
def test_segmenter_detects_by_synonym_and_takedown_deletes_its_cached_detections(
    tmp_path, build_model
):
    world_path = make_post_world(tmp_path, is_perspective=True)
    model_path = save_model(tmp_path / "model", build_model)
    streetlore.world_remove(world_path, pano="0")
    command = ("geotag", "run", world_path, "--out", tmp_path / "out.csv", "--model", model_path)

    assert run_cli_json(*command, "--objects", "lamp post")["sightings"] >= 2
    assert "has no class 'bench'" in run_cli_error(*command, "--objects", "bench")

    streetlore.world_remove(world_path, pano="1")
    assert len(list(world_path.glob("cache/*/*"))) == 1


def test_depth_model_supplies_ranges_and_an_invalid_directory_is_rejected(tmp_path):
    world_path = make_post_world(tmp_path, is_perspective=True)
    model_path = save_model(tmp_path / "model", build_depth_anything)
    options = {
        "objects": "sign",
        "model": detect_red_regions,
        "out": tmp_path / "objects.csv",
        "sightings": tmp_path / "sightings.csv",
        "max_range": 200,
    }

    streetlore.geotag_run(world_path, depth=str(model_path), **options)

    assert any(row["depth"] for row in read_csv_rows(tmp_path / "sightings.csv"))
    with pytest.raises(streetlore.InputError, match="cannot be loaded"):
        streetlore.geotag_run(world_path, depth=str(tmp_path), **options)
