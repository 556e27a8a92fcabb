"""The settings of `geotag train`, and what its runs store."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field, field_validator

from streetlore.core.validation import FrozenModel
from streetlore.tasks.geotag.data.class_names import parse_class_names
from streetlore.tasks.geotag.migrations import MIGRATIONS
from streetlore.training.config import (
    AUTOMATIC,
    RESUMABLE,
    Fraction,
    LearningRate,
    Minutes,
    TrainConfig,
)
from streetlore.training.runs import Run
from streetlore.training.schema import RunSchema

# A panorama's band must divide evenly into the network's cells.
_WIDTH_MULTIPLE_PX = 8
_ChannelCount = Annotated[int, Field(ge=1, le=1024)]


class ModelConfig(FrozenModel):
    """The architecture of the segmenter."""

    channel_counts: tuple[_ChannelCount, ...] = Field(
        default=(16, 32, 64, 96, 128),
        min_length=3,
        max_length=7,
        description="The channels of the feature maps at strides 2, 4, 8 and so on.",
    )
    context_radius: int = Field(
        default=4,
        ge=0,
        le=32,
        description="The rows above and below that the coarsest map's vertical convolution reads.",
    )
    prior_range_m: float = Field(
        default=15.0, gt=0, le=1000, description="The range that an untrained depth head predicts."
    )


class SamplingConfig(FrozenModel):
    """How crops are drawn from the labelled images. A cell is 2 x 2 pixels."""

    batch_size: Annotated[int, RESUMABLE] = Field(
        default=8, ge=1, le=1024, description="The crops in one update; 32 on a GPU."
    )
    crop_height_cells: int = Field(
        default=128,
        ge=8,
        le=2048,
        description="A crop's height, in cells of 2 pixels; enough for a post and what it carries.",
    )
    crop_width_cells: int = Field(
        default=48, ge=8, le=2048, description="A crop's width, in cells."
    )
    pool_size: int = Field(
        default=40, ge=1, le=10_000, description="The decoded images from which crops are drawn."
    )
    reuse_factor: float = Field(
        default=1.5,
        ge=0.01,
        le=1000,
        description="How often each decoded pixel is learnt from, on average, as decoding is slow.",
    )
    object_probability: Fraction = Field(
        default=0.7, description="The probability that a crop is centred near an object."
    )
    object_jitter: Fraction = Field(
        default=0.3, description="The greatest offset of that object, as a fraction of the crop."
    )


class AugmentationConfig(FrozenModel):
    """Random variations of a crop, which imitate the differences between cameras."""

    mirror: bool = Field(default=True, description="Mirror half of the crops left to right.")
    elevation_std_deg: float = Field(
        default=0.3, ge=0, le=45, description="The deviation of the error in a crop's elevation."
    )
    log_exposure_std: float = Field(
        default=0.1, ge=0, le=2, description="The deviation of the log gain of all three colours."
    )
    log_white_balance_std: float = Field(
        default=0.03, ge=0, le=2, description="The deviation of the log gain of each colour."
    )
    brightness_std: float = Field(
        default=5.0, ge=0, le=255, description="The deviation of a crop's offset, in grey levels."
    )
    noise_std: float = Field(
        default=2.0, ge=0, le=255, description="The typical sensor noise, in grey levels."
    )


class LossConfig(FrozenModel):
    """The weights within the loss, besides `false_positive_cost`."""

    object_weight: float = Field(
        default=3.0,
        gt=0,
        le=1000,
        description="The weight of an object's cell against the background's, as posts are thin.",
    )
    range_weight: float = Field(
        default=0.1, ge=0, le=100, description="The weight of the depth head's loss."
    )
    max_weighted_range_m: float = Field(
        default=30.0,
        gt=0,
        le=1000,
        description="A cell's range error is weighted by its range, up to this many metres.",
    )


class GeotagConfig(TrainConfig):
    """The settings of the segmenter's training."""

    OPTION_PATHS: ClassVar[Mapping[str, str]] = {"width": "width_px"}

    minutes: Minutes = Field(default=15.0, description="Minutes of learning, over the whole run.")
    learning_rate: LearningRate = Field(
        default=0.002, description="AdamW's peak learning rate; 0.003 on a GPU."
    )
    objects: Annotated[tuple[str, ...], AUTOMATIC] = Field(
        default=("traffic light", "traffic sign", "pole"),
        description="The classes to learn. Automatic: seven classes of street furniture if all "
        "the data is painted, and otherwise traffic light, traffic sign and pole.",
    )
    width_px: Annotated[int, AUTOMATIC] = Field(
        default=4096,
        ge=256,
        le=16384,
        description="The width at which panoramas will be searched, rounded down to a multiple of "
        "8. Automatic: 2048 if all the data is painted, and otherwise 4096.",
    )
    use_depth_head: Annotated[bool, AUTOMATIC] = Field(
        default=False,
        description="Whether detections get the depth head's ranges. Automatic: only if all the "
        "data is painted, because photos have no range labels.",
    )
    false_positive_cost: float = Field(
        default=2.0,
        ge=0,
        le=100,
        description="The extra weight of a cell that is wrongly classified as an object.",
    )
    vistas_fov_deg: float = Field(
        default=65.0,
        ge=10,
        le=150,
        description="The assumed horizontal field of view of Mapillary Vistas' unrecorded cameras.",
    )
    model: ModelConfig = Field(default_factory=ModelConfig, description="The architecture.")
    sampling: SamplingConfig = Field(
        default_factory=SamplingConfig, description="How crops are drawn."
    )
    augmentation: AugmentationConfig = Field(
        default_factory=AugmentationConfig, description="How crops are varied."
    )
    loss: LossConfig = Field(default_factory=LossConfig, description="The weights in the loss.")

    def get_gpu_preset(self) -> Mapping[str, object]:
        """Return a larger batch, and a learning rate to match."""
        return {"sampling.batch_size": 32, "learning_rate": 0.003}

    @field_validator("objects", mode="before")
    @classmethod
    def _canonicalize_objects(cls, objects: object) -> object:
        if isinstance(objects, str | list | tuple) and all(
            isinstance(name, str) for name in objects
        ):
            return parse_class_names(objects)
        return objects  # Any other type is reported by pydantic.

    @field_validator("width_px")
    @classmethod
    def _round_width(cls, width_px: int) -> int:
        return width_px // _WIDTH_MULTIPLE_PX * _WIDTH_MULTIPLE_PX


class GeotagMetadata(FrozenModel):
    """The photo data sets of a run. Its painted worlds are recorded as worlds.

    Attributes:
        dataset_names: The name of each data set's directory.
        image_counts: The number of images in each, which the earliest runs did not record.
        dataset_digests: A hash of the files of each, which earlier runs did not record. It may
            change, so that a run can resume once a damaged file has been replaced.
    """

    dataset_names: tuple[str, ...]
    image_counts: tuple[int, ...] | None = None
    dataset_digests: Annotated[tuple[str, ...] | None, RESUMABLE] = None


RUN_SCHEMA = RunSchema(
    task="geotag",
    config_type=GeotagConfig,
    metadata_type=GeotagMetadata,
    migrations=MIGRATIONS,
    data_fields=("dataset_digests",),
)
GeotagRun = Run[GeotagConfig, GeotagMetadata]
