"""A convolutional encoder for feature grids whose columns wrap around the panorama's seam."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetlore.landmarks.config import PanoramaEncoderConfig


class CircularConvolution(nn.Conv2d):
    """A convolution with circular padding of the columns, followed by a ReLU.

    The kernel size along each axis is 3 where `stride` is 1, and 4 where it is 2.
    """

    def __init__(self, in_channels: int, out_channels: int, stride: tuple[int, int]) -> None:
        # An even kernel under a stride of 2 keeps each output cell centred on its input cells.
        kernel_size = (2 + stride[0], 2 + stride[1])
        super().__init__(in_channels, out_channels, kernel_size, stride, padding=(1, 0))
        nn.init.kaiming_normal_(self.weight, nonlinearity="relu")
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, feature_maps: Tensor) -> Tensor:
        """Convolve (B, channels, rows, columns) `feature_maps`."""
        column_count = feature_maps.shape[-1]
        columns = torch.arange(-1, column_count + 1, device=feature_maps.device) % column_count
        # Selecting in the channels-last order of the memory copies whole columns of channels.
        padded = feature_maps.movedim(1, -1).index_select(2, columns).movedim(-1, 1)
        return super().forward(padded).relu_()


class PanoramaEncoder(nn.Module):
    """Downsamples a feature grid, and computes an embedding for each remaining column.

    Args:
        grid_shape: Rows, columns and channels of the input.
        max_column_count: Columns are halved until at most this many remain.
        embedding_size: Size of each column's embedding.
        config: Sizes of the hidden layers.

    Attributes:
        column_count: Number of output columns.
    """

    def __init__(
        self,
        grid_shape: Sequence[int],
        max_column_count: int,
        embedding_size: int,
        config: PanoramaEncoderConfig,
    ) -> None:
        super().__init__()
        row_count, column_count, input_channel_count = grid_shape
        channel_count = config.projection_size
        self.input_projection = nn.Linear(input_channel_count, channel_count)
        self.convolutions = nn.Sequential()
        while row_count > config.max_row_count or column_count > max_column_count:
            row_stride = 2 if row_count > config.max_row_count else 1
            column_stride = 2 if column_count > max_column_count else 1
            next_channel_count = channel_count + config.channel_increment
            self.convolutions.append(
                CircularConvolution(channel_count, next_channel_count, (row_stride, column_stride))
            )
            row_count //= row_stride
            column_count //= column_stride
            channel_count = next_channel_count
        self.column_count = column_count
        self.column_norm = nn.LayerNorm(row_count * channel_count)
        self.column_projection = nn.Linear(row_count * channel_count, embedding_size)
        self.neighbour_mixer = nn.Linear(3 * embedding_size, embedding_size)

    def forward(self, grids: Tensor) -> Tensor:
        """Return (B, column_count, embedding_size) for (B, rows, columns, channels) `grids`."""
        projected = functional.gelu(self.input_projection(grids))
        feature_maps = self.convolutions(projected.permute(0, 3, 1, 2))
        columns = feature_maps.permute(0, 3, 2, 1).flatten(2)
        embeddings: Tensor = self.column_projection(self.column_norm(columns)).relu()
        neighbourhoods = torch.cat(
            [embeddings.roll(1, dims=1), embeddings, embeddings.roll(-1, dims=1)], dim=-1
        )
        return torch.relu(embeddings + self.neighbour_mixer(neighbourhoods))


def compute_column_angles_rad(column_count: int, device: torch.device) -> Tensor:
    """Return the centres of `column_count` columns, clockwise from the panorama's heading."""
    return (torch.arange(column_count, device=device) + 0.5) * (math.tau / column_count) - math.pi
