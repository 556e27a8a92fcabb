"""A network that detects landmarks in each column of a panorama's feature grid."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.panorama_encoder import PanoramaEncoder
from streetlore.landmarks.vocabulary import LandmarkType

ELEVATION_SCALE_DEG = 10.0  # Elevation that one unit of the head's output represents.
_PRIOR_RANGE_M = 12.0  # Range that the zero-initialised head predicts.
_PRIOR_PRESENCE_LOGIT = -4.0  # About 2%, because most cells hold no landmark.
_MAX_LOG_RANGE_RATIO = 3  # Bounds the exponential.
_SCALAR_OUTPUT_COUNT = 4  # Presence, column offset, log range and elevation; colours follow.


class ColumnDetections(NamedTuple):
    """The nearest landmark of each object class in each column.

    Attributes:
        presence_logits: (B, columns, classes) logit that there is one.
        column_offsets: (B, columns, classes) its offset right of the column's centre, in columns.
        range_m: (B, columns, classes) its distance from the camera.
        elevation_deg: (B, columns, classes) its angle above the horizon.
        colour_log_probabilities: (B, columns, classes, colours).
    """

    presence_logits: Tensor
    column_offsets: Tensor
    range_m: Tensor
    elevation_deg: Tensor
    colour_log_probabilities: Tensor


class LandmarkDetector(nn.Module):
    """Detects `landmark_types` in grids of `grid_shape`, in up to `max_column_count` columns.

    Attributes:
        object_classes: Sorted distinct classes of `landmark_types`.
        colours: Sorted distinct colours of `landmark_types`.
        class_indices: (types,) index of each landmark type's class in `object_classes`.
        colour_indices: (types,) index of each landmark type's colour in `colours`.
    """

    class_indices: Tensor
    colour_indices: Tensor

    def __init__(
        self,
        grid_shape: Sequence[int],
        max_column_count: int,
        landmark_types: Sequence[LandmarkType],
        config: DetectorConfig,
    ) -> None:
        super().__init__()
        object_classes, colours = zip(*landmark_types, strict=True)
        self.object_classes: list[str] = sorted(set(object_classes))
        self.colours: list[str] = sorted(set(colours))
        class_indices = [self.object_classes.index(name) for name in object_classes]
        colour_indices = [self.colours.index(name) for name in colours]
        self.register_buffer("class_indices", torch.tensor(class_indices), persistent=False)
        self.register_buffer("colour_indices", torch.tensor(colour_indices), persistent=False)
        self.encoder = PanoramaEncoder(
            grid_shape, max_column_count, config.embedding_size, config.encoder
        )
        output_count = len(self.object_classes) * (_SCALAR_OUTPUT_COUNT + len(self.colours))
        self.head = nn.Linear(config.embedding_size, output_count)
        nn.init.zeros_(self.head.weight)

    def forward(self, grids: Tensor) -> ColumnDetections:
        """Detect landmarks in (B, rows, columns, channels) `grids`."""
        outputs = self.head(self.encoder(grids)).float()
        outputs = outputs.unflatten(-1, (len(self.object_classes), -1))
        presence, offsets, log_range, elevation = outputs[..., :_SCALAR_OUTPUT_COUNT].unbind(-1)
        log_range_ratio = (log_range / 2).clamp(-_MAX_LOG_RANGE_RATIO, _MAX_LOG_RANGE_RATIO)
        return ColumnDetections(
            presence_logits=presence + _PRIOR_PRESENCE_LOGIT,
            column_offsets=offsets,
            range_m=_PRIOR_RANGE_M * log_range_ratio.exp(),
            elevation_deg=ELEVATION_SCALE_DEG * elevation,
            colour_log_probabilities=outputs[..., _SCALAR_OUTPUT_COUNT:].log_softmax(-1),
        )
