"""The detector's targets and stages, on grids in which one landmark's position is known."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.detector import ColumnDetections, LandmarkDetector
from streetlore.landmarks.detector_dataset import DetectorData, DetectorDataset
from streetlore.landmarks.detector_losses import compute_detector_loss
from streetlore.landmarks.training import prepend_detector_stage
from streetlore.landmarks.vocabulary import LandmarkType
from streetlore.training.stage import Stage

COLUMN_COUNT = 12
GRID_SHAPE = (1, COLUMN_COUNT, 48)  # Each cell is 4 x 4 RGB pixels.
LANDMARK_TYPES = [LandmarkType("tree", "green")]
LANDMARK_BEARING_DEG = 135.0
PANORAMA_HEADINGS_DEG = (30.0, 210.0)
LANDMARK_COLUMNS = (9, 3)  # Their centres are 105 degrees right and 75 left of those headings.
LANDMARK_RANGE_M = 8.0
LANDMARK_ELEVATION_DEG = 5.0


class OracleDetector(LandmarkDetector):
    """Reports the landmark in the centre of whichever column of a grid is not zero."""

    def forward(self, grids):
        intensities = grids[:, 0, :, :1]
        zeros = torch.zeros_like(intensities)
        return ColumnDetections(
            presence_logits=torch.where(intensities > 0, 30.0, -30.0),
            column_offsets=zeros,
            range_m=zeros + LANDMARK_RANGE_M,
            elevation_deg=zeros + LANDMARK_ELEVATION_DEG,
            colour_log_probabilities=zeros[..., None],
        )


@pytest.fixture
def data():
    features = np.zeros((2, *GRID_SHAPE), np.float16)
    features[[0, 1], :, LANDMARK_COLUMNS] = 1
    grids = SimpleNamespace(
        has_raw_pixels=True,
        headings_deg=np.array(PANORAMA_HEADINGS_DEG),
        load_host_batch=lambda nodes: features[nodes],
    )
    nearby = SimpleNamespace(
        type_indices=np.array([0]),
        bearing_deg=np.array([LANDMARK_BEARING_DEG]),
        range_m=np.array([LANDMARK_RANGE_M]),
        elevation_deg=np.array([LANDMARK_ELEVATION_DEG]),
        is_visible=np.array([True]),
    )
    landmarks = SimpleNamespace(landmark_types=LANDMARK_TYPES, get_nearby=lambda _: nearby)
    return DetectorData(grids, landmarks, [0, 1])


def test_targets_follow_the_random_rotation_and_mirroring_of_the_grid(data):
    config = DetectorConfig(batch_size=3)
    detector = OracleDetector(GRID_SHAPE, COLUMN_COUNT, LANDMARK_TYPES, config)
    dataset, rng = DetectorDataset(data, detector, config), np.random.default_rng(0)

    batches = [batch for _ in range(30) for batch in dataset.sample_batches(rng, 0)]
    outputs = [compute_detector_loss(detector, config, batch) for batch in batches]

    assert {batch.is_mirrored for batch in batches} == {False, True}
    assert max(output.metrics["presence_loss"] for output in outputs) < 1e-6
    # The only error is in the adjacent column, whose target offset is one column.
    expected_loss = config.position_loss_weight / config.loss_divisor
    assert [output.loss.item() for output in outputs] == pytest.approx([expected_loss] * 30)


def test_detector_trains_alone_and_is_then_frozen(data):
    config = DetectorConfig()
    detector = LandmarkDetector(GRID_SHAPE, COLUMN_COUNT, LANDMARK_TYPES, config)
    network = nn.ModuleList([detector, nn.Linear(1, 1)])
    task_stage = Stage(name="task", create_source=None, learning_rate=0.1, batch_setting="size")

    stages = prepend_detector_stage(
        task_stage, data, config, get_detector=lambda network: network[0], budget_fraction=0.25
    )

    assert [stage.budget_fraction for stage in stages] == [0.25, 0.75]
    assert [stage.batch_setting for stage in stages] == ["detector.batch_size", "size"]
    for stage, trained_module in zip(stages, network, strict=True):
        stage.set_requires_grad(network)
        trainable = {parameter for parameter in network.parameters() if parameter.requires_grad}
        assert trainable == set(trained_module.parameters())
