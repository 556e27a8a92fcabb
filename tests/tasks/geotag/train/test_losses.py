"""The segmenter's losses."""

import math

import numpy as np
import pytest
import torch
from geotag_helpers import write_labelled_dataset

from streetlore.tasks.geotag.config import GeotagConfig
from streetlore.tasks.geotag.data.labelled_images import open_dataset
from streetlore.tasks.geotag.data.records import IGNORE_LABEL
from streetlore.tasks.geotag.models.segmenter import SegmenterNetwork
from streetlore.tasks.geotag.train.losses import (
    SegmentationSource,
    compute_class_loss,
    compute_range_loss,
)
from streetlore.training.stage import Shard


@pytest.mark.parametrize(
    ("logits", "label", "expected_weight"),
    [
        pytest.param([0.0, 2.0], 0, 1 + 3, id="false positive"),
        pytest.param([2.0, 0.0], 1, 5, id="false negative"),
    ],
)
def test_false_positive_cost_applies_only_to_false_positives(logits, label, expected_weight):
    actual = compute_class_loss(
        torch.tensor([logits]), torch.tensor([label]), object_weight=5, false_positive_cost=3
    )
    cross_entropy = math.log(1 + math.exp(2))
    assert actual.item() == pytest.approx(expected_weight * cross_entropy)


def test_range_loss_weights_labelled_object_cells_by_their_capped_range():
    labels = torch.tensor([1, 2, 0, IGNORE_LABEL, 1])
    ranges_m = torch.tensor([10.0, 50.0, 10.0, 10.0, math.nan])
    log_ranges = torch.tensor([math.log(10) + 0.1, math.log(50) - 0.5, 9.0, 9.0, 9.0])

    actual = compute_range_loss(log_ranges, ranges_m, labels, max_weight_m=30)

    assert actual.item() == pytest.approx((10 * 0.1 + 30 * 0.5) / (10 + 30), rel=1e-5)


@pytest.mark.slow
def test_descending_the_losses_segments_a_labelled_photo(tmp_path):
    config = GeotagConfig().replace_values(
        {
            "model.channel_counts": (8, 8, 8),
            "sampling.crop_height_cells": 48,
            "sampling.batch_size": 2,
        }
    )
    dataset = open_dataset(write_labelled_dataset(tmp_path, "cityscapes"), config.vistas_fov_deg)
    loaders = dataset.make_loaders(["traffic light"], 1024)
    torch.manual_seed(0)
    network = SegmenterNetwork(1, config.model)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    shard = Shard.from_rng(network, torch.device("cpu"), np.random.default_rng(0))
    source = SegmentationSource(shard, loaders, config)

    for _ in range(60):
        output = source.compute_loss()
        assert output.frame_count == 2
        optimizer.zero_grad()
        output.loss.backward()
        optimizer.step()

    image = loaders[0]()
    logits, _ = network(
        torch.tensor(image.pixels[None]), torch.tensor(image.elevations_deg[None]).float()
    )
    is_predicted, is_expected = logits[0].argmax(dim=-1).numpy() == 1, image.labels == 1
    assert (is_predicted & is_expected).sum() / (is_predicted | is_expected).sum() > 0.7
