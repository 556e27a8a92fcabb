"""A small feature pyramid network that predicts a class and a range for each cell of an image."""

import math
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from streetlore.tasks.geotag.config import GeotagRun, ModelConfig
from streetlore.tasks.geotag.data.records import CELL_SIZE_PX

# These bring the inputs to about zero mean and unit variance.
_PIXEL_STD = 48
_PIXEL_MEAN_IN_STDS = 2.6
_ELEVATION_STD_DEG = 15
_INPUT_CHANNEL_COUNT = 4  # Red, green, blue and the row's elevation.


class SegmenterNetwork(nn.Module):
    """A segmenter for `class_count` classes besides the background, with a depth head.

    It has no normalisation layers, so that a crop and a whole panorama give the same outputs.
    """

    def __init__(self, class_count: int, config: ModelConfig) -> None:
        super().__init__()
        channels, radius = config.channel_counts, config.context_radius
        levels = list(pairwise(channels))
        self._max_stride_px = 2 ** len(channels)
        self._log_prior_range = math.log(config.prior_range_m)
        self.stem = _build_conv(_INPUT_CHANNEL_COUNT, channels[0], stride=2)
        self.downsampling_convs = nn.ModuleList(
            _build_conv(fine, coarse, stride=2) for fine, coarse in levels
        )
        self.residual_convs = nn.ModuleList(_build_conv(coarse, coarse) for _, coarse in levels)
        # The class of a post is determined by its top, which is far from most of its cells.
        self.context_conv = nn.Conv2d(
            channels[-1], channels[-1], (2 * radius + 1, 1), padding=(radius, 0)
        )
        self.reduction_convs = nn.ModuleList(
            _build_conv(coarse, fine, kernel_size=1) for fine, coarse in levels[1:]
        )
        self.fusion_convs = nn.ModuleList(_build_conv(fine, fine) for fine, _ in levels[1:])
        # At stride 4, each position predicts 2 x 2 cells: the background, the classes and a range.
        self.head = nn.Conv2d(channels[1], (class_count + 2) * 4, 1)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(
        self, pixels: torch.Tensor, elevations_deg: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Segment a batch of images.

        Args:
            pixels: (B, H, W, 3) RGB values from 0 to 255.
            elevations_deg: (B, H) the elevation of each row.

        Returns:
            (B, H / 2, W / 2, 1 + classes) logits, the background's first, and (B, H / 2, W / 2) the
            logarithm of the range in metres.
        """
        batch_size, height, width, _ = pixels.shape
        elevations = (elevations_deg / _ELEVATION_STD_DEG)[:, :, None, None].expand(
            -1, -1, width, 1
        )
        features = torch.cat([pixels / _PIXEL_STD - _PIXEL_MEAN_IN_STDS, elevations], dim=-1)
        padding = (0, -width % self._max_stride_px, 0, -height % self._max_stride_px)
        features = self.stem(functional.pad(features.permute(0, 3, 1, 2), padding)).relu_()
        skip_features = []
        for downsample, residual in zip(self.downsampling_convs, self.residual_convs, strict=True):
            features = downsample(features).relu_()
            features = (features + residual(features)).relu_()
            skip_features.append(features)
        features = (features + self.context_conv(features)).relu_()
        for level in reversed(range(len(self.fusion_convs))):
            features = functional.interpolate(self.reduction_convs[level](features), scale_factor=2)
            features = self.fusion_convs[level](features + skip_features[level]).relu_()
        # A pixel shuffle from stride 4 to cells, with the channels last.
        outputs = self.head(features).permute(0, 2, 3, 1).unflatten(-1, (2, 2, -1)).transpose(2, 3)
        outputs = outputs.reshape(batch_size, 2 * features.shape[2], 2 * features.shape[3], -1)
        outputs = outputs.float()[:, : height // CELL_SIZE_PX, : width // CELL_SIZE_PX]
        return outputs[..., :-1], outputs[..., -1] + self._log_prior_range


def build_network(run: GeotagRun) -> SegmenterNetwork:
    """Return an untrained network with the classes and architecture of `run`."""
    return SegmenterNetwork(len(run.config.objects), run.config.model)


def _build_conv(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Conv2d:
    conv = nn.Conv2d(in_channels, out_channels, kernel_size, stride, kernel_size // 2)
    nn.init.kaiming_normal_(conv.weight, a=1.0)  # A gain of 1, as the residual sums add variance.
    return conv
