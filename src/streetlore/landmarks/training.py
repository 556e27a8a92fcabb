"""The two-stage schedule of `follow` and `locate`: train the detector, then freeze it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.detector import LandmarkDetector
from streetlore.landmarks.detector_dataset import DetectorData, DetectorDataset
from streetlore.landmarks.detector_losses import compute_detector_loss
from streetlore.training.stage import LossSource, Net, Shard, Stage
from streetlore.training.supervised import SupervisedSource


def prepend_detector_stage(
    task_stage: Stage[Net],
    data: DetectorData,
    config: DetectorConfig,
    *,
    get_detector: Callable[[Net], LandmarkDetector],
    budget_fraction: float,
) -> list[Stage[Net]]:
    """Return a stage that trains only the detector, then `task_stage` with the detector frozen.

    Args:
        task_stage: Trains the rest of the network with the remaining budget.
        data: The detector's training panoramas.
        config: The detector's hyperparameters, which are the `detector` table of the run's config.
        get_detector: Returns the detector of a copy of the network.
        budget_fraction: Fraction of the run's updates or minutes that the detector's stage takes.
    """

    def create_source(shard: Shard[Net]) -> LossSource:
        detector = get_detector(shard.network)
        dataset = DetectorDataset(data, detector, config)
        return SupervisedSource(shard, dataset, partial(compute_detector_loss, detector, config))

    detector_stage: Stage[Net] = Stage(
        name="detection",
        create_source=create_source,
        batch_setting="detector.batch_size",
        learning_rate=config.learning_rate,
        budget_fraction=budget_fraction,
        select_trainable=lambda network: [get_detector(network)],
        weight_decay=config.weight_decay,
    )
    return [
        detector_stage,
        replace(
            task_stage,
            budget_fraction=1 - budget_fraction,
            select_frozen=lambda network: [get_detector(network)],
        ),
    ]
