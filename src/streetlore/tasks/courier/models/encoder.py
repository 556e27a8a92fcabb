"""StreetLearn's convolutional encoder of 84x84 views."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_FEATURE_MAP_SIZE = 9  # The side that the two convolutions leave of 84 pixels.
_PIXEL_MEAN = 118  # With `_PIXEL_SCALE`, this roughly standardises 8-bit street images.
_PIXEL_SCALE = 1 / 64
_INT8_OFFSET = 128
_CPU_CHUNK_SIZE = 128  # Larger batches fall out of a CPU's cache and run slower.


class ViewEncoder(nn.Module):
    """Two convolutions and a dense layer (Mirowski et al. 2018), plus layer normalisation."""

    def __init__(self, feature_size: int) -> None:
        super().__init__()
        self.feature_size = feature_size
        self.conv1 = nn.Conv2d(3, 16, kernel_size=8, stride=4)
        self.conv2 = nn.Conv2d(16, 32, kernel_size=4, stride=2)
        self.dense = nn.Linear(_FEATURE_MAP_SIZE**2 * self.conv2.out_channels, feature_size)
        for layer in (self.conv1, self.conv2, self.dense):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    @property
    def is_frozen(self) -> bool:
        """Whether the weights are excluded from training."""
        return not self.dense.weight.requires_grad

    def forward(self, views: Tensor) -> Tensor:
        """Return (B, feature_size) features of (B, 84, 84, 3) uint8 `views`."""
        # The first layer has no padding, so standardising its weights equals standardising the
        # pixels, and saves two passes over them.
        weight = self.conv1.weight * _PIXEL_SCALE
        assert self.conv1.bias is not None  # noqa: S101 - Narrows the type.
        bias = self.conv1.bias + (_INT8_OFFSET - _PIXEL_MEAN) * weight.sum(dim=(1, 2, 3))
        chunks = [views] if views.is_cuda else views.split(_CPU_CHUNK_SIZE)
        feature_maps = torch.cat([self._convolve_views(chunk, weight, bias) for chunk in chunks])
        return functional.layer_norm(self.dense(feature_maps), (self.feature_size,)).relu()

    def _convolve_views(self, views: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        """Return the flat feature maps of `views`, with `weight` and `bias` as the first layer."""
        centred_views = (views ^ _INT8_OFFSET).view(torch.int8)  # A subtraction that cannot wrap.
        # Channels stay last in memory throughout, which is the fast layout.
        pixels = centred_views.to(torch.float32, memory_format=torch.contiguous_format)
        hidden = functional.conv2d(pixels.permute(0, 3, 1, 2), weight, bias, self.conv1.stride)
        feature_maps: Tensor = self.conv2(hidden.relu_()).relu_()
        return feature_maps.permute(0, 2, 3, 1).flatten(1)
