"""The road segmenter: a U-Net on three stages of ResNet-18, with a dilated bottleneck."""

import torch
from torch import Tensor, nn
from torch.nn import functional as nnf

from streetlore.core.devices import autocast_convolutions

INPUT_MULTIPLE_PX = 16  # The encoder's stride, of which both input sides must be multiples.
OUTPUT_STRIDE_PX = 2  # Input pixels for each output cell, along each axis.
_OUTPUT_COUNT = 3  # The road logit, and the cosine and the sine of twice the road's angle.
_MIN_WORKING_PIXEL_M = 0.65  # Finer images are coarsened to this pixel size,
_MAX_WORKING_PIXEL_M = 1.0  # and coarser ones are interpolated to this one.
_EXTRA_BAND_COUNT = 5  # WorldView's bands other than red, green and blue.
_EXTRA_BAND_DIVISOR = 10  # Keeps their contribution small beside the pretrained stem's.
_BAND_MEANS = (0.485, 0.456, 0.406, *[0.45] * _EXTRA_BAND_COUNT)  # ImageNet's, then their mean.
_BAND_STDS = (0.229, 0.224, 0.225, *[0.225] * _EXTRA_BAND_COUNT)  # Likewise.
_BATCH_NORM_EPSILON = 1e-5  # ResNet-18's.
_INITIAL_ROAD_LOGIT = -2.5  # A probability of 0.08, near the fraction of cells on a road.


class _ScaledConv(nn.Module):
    """A convolution with a constant gain on each output, in place of batch normalisation."""

    gain: Tensor

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int,
        stride: int = 1,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        weight = torch.empty(out_channels, in_channels, kernel_size, kernel_size)
        self.weight = nn.Parameter(nn.init.kaiming_normal_(weight))
        self.bias = nn.Parameter(torch.zeros(out_channels))
        self.register_buffer("gain", torch.ones(out_channels, 1, 1, 1))
        self.stride = stride
        self.padding = dilation * (kernel_size // 2)
        self.dilation = dilation

    def forward(self, features: Tensor) -> Tensor:
        weight = self.weight * self.gain
        return nnf.conv2d(features, weight, self.bias, self.stride, self.padding, self.dilation)

    @torch.no_grad()
    def scale_gain(self, factor: float) -> None:
        """Multiply the gain by `factor` and divide the weights by it, preserving the output."""
        self.gain.mul_(factor)
        self.weight.div_(factor)

    @torch.no_grad()
    def load_pretrained(self, layer: nn.Module) -> None:
        """Copy `layer`, a convolution from transformers, folding in its batch normalisation."""
        state = layer.state_dict()
        variance = state["normalization.running_var"] + _BATCH_NORM_EPSILON
        gain = state["normalization.weight"] * variance.rsqrt()
        self.weight.copy_(state["convolution.weight"])
        self.gain.copy_(gain[:, None, None, None])
        self.bias.copy_(state["normalization.bias"] - gain * state["normalization.running_mean"])


class _ResidualBlock(nn.Module):
    """ResNet's basic block, whose residual branch starts at zero."""

    def __init__(
        self, in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.conv1 = _ScaledConv(in_channels, out_channels, 3, stride, dilation)
        self.conv2 = _ScaledConv(out_channels, out_channels, 3, dilation=dilation)
        self.shortcut = _ScaledConv(in_channels, out_channels, 1, stride) if stride > 1 else None
        nn.init.zeros_(self.conv2.weight)

    def forward(self, features: Tensor) -> Tensor:
        identity = features if self.shortcut is None else self.shortcut(features)
        return torch.relu_(self.conv2(torch.relu_(self.conv1(features))).add_(identity))


class RoadSegmenter(nn.Module):
    """Predicts the centre lines of roads and their direction.

    Under Adam, layers that are not pretrained learn `new_layer_gain` times faster than the others.
    """

    band_means: Tensor
    band_stds: Tensor

    def __init__(self, new_layer_gain: float) -> None:
        super().__init__()
        self.register_buffer("band_means", torch.tensor(_BAND_MEANS), persistent=False)
        self.register_buffer("band_stds", torch.tensor(_BAND_STDS), persistent=False)
        self.stem = _ScaledConv(3, 64, 7, stride=2)
        self.extra_band_stem = _ScaledConv(_EXTRA_BAND_COUNT, 64, 7, stride=2)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _ResidualBlock(in_channels, out_channels, stride=out_channels // in_channels),
                _ResidualBlock(out_channels, out_channels),
            )
            for in_channels, out_channels in ((64, 64), (64, 128), (128, 256))
        )
        self.bottleneck = nn.Sequential(
            _ScaledConv(256, 128, 1), _ResidualBlock(128, 128), _ResidualBlock(128, 128, dilation=2)
        )
        self.up_projections = nn.ModuleList([_ScaledConv(128, 80, 1), _ScaledConv(80, 40, 1)])
        self.skip_projections = nn.ModuleList([_ScaledConv(128, 80, 1), _ScaledConv(64, 40, 1)])
        self.decoder = nn.ModuleList([_ResidualBlock(80, 80), _ResidualBlock(40, 40)])
        self.head = _ScaledConv(40, _OUTPUT_COUNT * 4, 3)  # Each position gives 2x2 output cells.
        for module in self.modules():
            if isinstance(module, _ScaledConv):
                module.scale_gain(new_layer_gain)
        nn.init.zeros_(self.extra_band_stem.weight)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias[:4], _INITIAL_ROAD_LOGIT)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def load_pretrained(self, resnet: nn.Module) -> None:
        """Copy the stem and the first three stages of `resnet`, transformers' ResNet-18."""
        self.stem.load_pretrained(resnet.get_submodule("embedder.embedder"))
        for name, block in self.encoder.named_modules():
            if isinstance(block, _ResidualBlock):
                stage_index, block_index = name.split(".")
                source = resnet.get_submodule(f"encoder.stages.{stage_index}.layers.{block_index}")
                block.conv1.load_pretrained(source.get_submodule("layer.0"))
                block.conv2.load_pretrained(source.get_submodule("layer.1"))
                if block.shortcut:
                    block.shortcut.load_pretrained(source.get_submodule("shortcut"))

    def forward(self, pixels: Tensor, valid_mask: Tensor) -> Tensor:
        """Return (B, 3, H/2, W/2): the road logit, and the cosine and sine of twice its angle.

        Args:
            pixels: (B, H, W, 3 or 8) values from 0 to 255.
            valid_mask: (B, H, W) where there is data.
        """
        band_count = pixels.shape[-1]
        means, stds = self.band_means[:band_count], self.band_stds[:band_count]
        bands = ((pixels / 255 - means) / stds * valid_mask[..., None]).permute(0, 3, 1, 2)
        with autocast_convolutions(bands.device):
            return self._run_unet(bands).float()

    def _run_unet(self, bands: Tensor) -> Tensor:
        features = self.stem(bands[:, :3])
        if bands.shape[1] > 3:
            features = features + self.extra_band_stem(bands[:, 3:]) / _EXTRA_BAND_DIVISOR
        features = nnf.max_pool2d(features, kernel_size=3, stride=2, padding=1).relu_()
        stage_outputs = []
        for stage in self.encoder:
            features = stage(features)
            stage_outputs.append(features)
        features = self.bottleneck(features)
        skips = reversed(stage_outputs[:-1])
        for up_projection, skip_projection, block, skip in zip(
            self.up_projections, self.skip_projections, self.decoder, skips, strict=True
        ):
            upsampled = nnf.interpolate(up_projection(features), scale_factor=2, mode="bilinear")
            features = block(torch.relu_(upsampled + skip_projection(skip)))
        return nnf.pixel_shuffle(self.head(features), 2)


def compute_working_pixel_m(resolution_m: float) -> float:
    """Return the pixel size at which the segmenter reads an image with pixels of `resolution_m`."""
    return min(max(resolution_m, _MIN_WORKING_PIXEL_M), _MAX_WORKING_PIXEL_M)
