"""Hyperparameters of the landmark networks, nested in the configs of `follow` and `locate`."""

from typing import Annotated, TypeVar

from pydantic import Field

from streetlore.core.validation import FrozenModel
from streetlore.training.config import RESUMABLE, LearningRate, TrainConfig

_Config = TypeVar("_Config", bound=TrainConfig)


class PanoramaEncoderConfig(FrozenModel):
    """Layer sizes of a `PanoramaEncoder`."""

    projection_size: int = Field(
        default=32, ge=1, le=1024, description="Channels to which input features are projected."
    )
    channel_increment: int = Field(
        default=16, ge=0, le=256, description="Channels added by each strided convolution."
    )
    max_row_count: int = Field(
        default=5, ge=1, le=128, description="Rows are halved until at most this many remain."
    )


class DetectorConfig(FrozenModel):
    """Sizes, augmentation, loss weights and optimiser settings of a `LandmarkDetector`."""

    encoder: PanoramaEncoderConfig = Field(
        default_factory=PanoramaEncoderConfig, description="Layer sizes of the panorama encoder."
    )
    embedding_size: int = Field(
        default=160, ge=1, le=4096, description="Size of each column's embedding."
    )
    batch_size: Annotated[int, RESUMABLE] = Field(
        default=16, ge=1, le=4096, description="Panoramas per update; 64 on a GPU."
    )
    learning_rate: LearningRate = Field(
        default=3e-3,
        description="Peak learning rate; 0.0045 on a GPU, or the run's if that is provided.",
    )
    weight_decay: float = Field(default=0.05, ge=0, le=1, description="AdamW's weight decay.")
    mirror_probability: float = Field(
        default=0.5, ge=0, le=1, description="Probability of mirroring a batch of raw pixels."
    )
    gain_noise_std: float = Field(
        default=0.06, ge=0, le=1, description="Standard deviation of each panorama's random gain."
    )
    positive_weight: float = Field(
        default=3.0, gt=0, le=1000, description="Presence loss weight of a cell with a landmark."
    )
    position_loss_weight: float = Field(
        default=0.3, ge=0, le=1000, description="Weight of the offset, range and elevation errors."
    )
    log_range_weight: float = Field(
        default=4.0, ge=0, le=1000, description="Weight of log range within the position loss."
    )
    colour_loss_weight: float = Field(
        default=0.7, ge=0, le=1000, description="Weight of the colour cross-entropy."
    )
    loss_divisor: float = Field(
        default=10.0, gt=0, le=1e6, description="Divides each panorama's summed losses."
    )


def get_detector_gpu_preset(config: TrainConfig) -> dict[str, object]:
    """Return the entries for the `detector` table in the GPU preset of `config`."""
    if config.is_provided("learning_rate"):  # The detector inherits it.
        return {"detector.batch_size": 64}
    return {"detector.batch_size": 64, "detector.learning_rate": 4.5e-3}


def inherit_detector_learning_rate(config: _Config) -> _Config:
    """Return `config` with a provided `learning_rate` as the default of its `detector` table."""
    if not config.is_provided("learning_rate"):
        return config
    return config.apply_preset({"detector.learning_rate": config.learning_rate})
