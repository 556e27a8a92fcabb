"""int8 inference on x86 processors, through the oneDNN operators that PyTorch ships.

Weights are scaled for each output channel. ResNet activations stay uint8 from layer to layer, with
scales that are calibrated once. Transformer activations are scaled for each token as they arrive,
because a few tokens have values a hundred times those of the others.
"""

from typing import Any

import torch
from torch import nn

# Without VNNI, x86 adds two uint8 x int8 products in 16 bits. Inputs that are centred on 128
# would saturate that sum with 8-bit weights; inputs after a ReLU are near 0 and do not.
_MAX_CONVOLUTION_WEIGHT = 127
_MAX_LINEAR_WEIGHT = 63
_MAX_INT8 = 127
_MAX_UINT8 = 255
_SIGNED_ZERO_POINT = 128  # The uint8 value that represents 0 in a signed activation.
_MIN_MAGNITUDE = 1e-12  # Avoids dividing an all-zero channel or token by zero.
_MIN_CALIBRATION_MAGNITUDE = 1e-6  # Likewise for a whole layer.
_CALIBRATION_HEADROOM = 1.5  # Other images give larger activations than the calibration image.


def supports_int8(device: torch.device) -> bool:
    """Return whether oneDNN has fast int8 kernels for `device`."""
    has_avx2 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and has_avx2 and torch.backends.mkldnn.is_available()


def _quantize_weight(weight: torch.Tensor, max_value: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Return `weight` as int8 within +-`max_value`, and the scale of each output channel."""
    rows = weight.detach().flatten(1)
    scales = (
        torch.maximum(rows.amax(dim=1), -rows.amin(dim=1)).clamp(min=_MIN_MAGNITUDE) / max_value
    )
    return (rows / scales[:, None]).round_().to(torch.int8).view(weight.shape), scales


class Int8Linear(nn.Module):
    """A copy of `linear` that multiplies in int8, with float32 inputs and outputs."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, self._scales = _quantize_weight(linear.weight, _MAX_LINEAR_WEIGHT)
        self._weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self._bias = linear.bias.detach()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """Map (..., in_features) `tokens` to (..., out_features)."""
        magnitudes = torch.maximum(tokens.amax(-1, keepdim=True), -tokens.amin(-1, keepdim=True))
        token_scales = magnitudes.clamp_(min=_MIN_MAGNITUDE) / _MAX_INT8
        quantized = (tokens / token_scales).add_(_SIGNED_ZERO_POINT + 0.5).to(torch.uint8)
        products: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            *(quantized, 1.0, _SIGNED_ZERO_POINT),
            *(self._weight, self._scales, self._zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return torch.addcmul(self._bias, products, token_scales, out=products)


def quantize_linear_layers(module: nn.Module) -> None:
    """Replace every `nn.Linear` below `module` with an `Int8Linear`."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantize_linear_layers(child)


def _calibrate_scale(activations: torch.Tensor, max_value: int = _MAX_UINT8) -> float:
    """Return the scale at which `activations`, with headroom, quantise to at most `max_value`."""
    magnitude = max(float(activations.abs().max()), _MIN_CALIBRATION_MAGNITUDE)
    return magnitude * _CALIBRATION_HEADROOM / max_value


class _Int8Convolution:
    """A convolution from uint8 with `input_scale` to uint8 with `output_scale`."""

    def __init__(self, convolution: Any, input_scale: float, output_scale: float) -> None:
        weight, scales = _quantize_weight(convolution.weight, _MAX_CONVOLUTION_WEIGHT)
        geometry = (convolution.stride, convolution.padding, convolution.dilation, 1)
        packed = torch.ops.onednn.qconv_prepack(weight, scales, input_scale, 0, *geometry, None)
        zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self._input_arguments = (input_scale, 0, packed, scales, zero_points)
        self._output_arguments = (convolution.bias.detach(), *geometry, output_scale)
        self.output_scale = output_scale

    def convolve_features(self, features: torch.Tensor, *, has_relu: bool = True) -> Any:
        """Convolve uint8 `features`. Unless `has_relu`, the output is signed and centred on 128."""
        zero_point, activation = (0, "relu") if has_relu else (_SIGNED_ZERO_POINT, "none")
        return torch.ops.onednn.qconv_pointwise(
            *(features, *self._input_arguments, *self._output_arguments),
            *(zero_point, None, activation, [], ""),
        )

    def convolve_with_residual(
        self, features: torch.Tensor, residual: torch.Tensor, scale: float, zero_point: int
    ) -> Any:
        """Return ReLU(output + `residual`), overwriting `residual`, which has `scale`."""
        return torch.ops.onednn.qconv2d_pointwise.binary(
            *(features, *self._input_arguments, residual, *self._output_arguments, 0, None),
            *(scale, zero_point, "sum", 1.0, "relu", [], ""),
        )


class _Int8Bottleneck:
    """A residual `block` in int8. `features` is its float32 input on the calibration image."""

    def __init__(self, block: Any, features: torch.Tensor, input_scale: float) -> None:
        self._input_scale = input_scale
        self._shortcut = None
        residual = block.shortcut(features)
        if not isinstance(block.shortcut, nn.Identity):
            scale = _calibrate_scale(residual, _MAX_INT8)
            self._shortcut = _Int8Convolution(block.shortcut.convolution, input_scale, scale)
        self._layers = []
        self.output_scale = input_scale
        for layer in block.layer:
            features = layer(features)
            if layer is block.layer[-1]:
                features = (features + residual).relu()
            scale = _calibrate_scale(features)
            self._layers.append(_Int8Convolution(layer.convolution, self.output_scale, scale))
            self.output_scale = scale
        self.calibration_output = features

    def __call__(self, features: torch.Tensor) -> Any:
        residual = (features, self._input_scale, 0)
        if self._shortcut:
            projected = self._shortcut.convolve_features(features, has_relu=False)
            residual = (projected, self._shortcut.output_scale, _SIGNED_ZERO_POINT)
        for layer in self._layers[:-1]:
            features = layer.convolve_features(features)
        return self._layers[-1].convolve_with_residual(features, *residual)


class Int8ResNetStages(nn.Module):
    """The stages of a transformers ResNet whose batch norms are folded, as one int8 stage.

    Args:
        stages: The float32 stages.
        calibration_features: Their input on a real image, which sets the activations' scales.
    """

    def __init__(self, stages: Any, calibration_features: torch.Tensor) -> None:
        super().__init__()
        features = calibration_features
        self._input_scale = scale = _calibrate_scale(features)
        self._blocks = []
        for stage in stages:
            for block in stage.layers:
                int8_block = _Int8Bottleneck(block, features, scale)
                self._blocks.append(int8_block)
                features, scale = int8_block.calibration_output, int8_block.output_scale

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Map the stem's float32 `features` to those of the last stage."""
        features = (features / self._input_scale).add_(0.5).clamp_(max=_MAX_UINT8).to(torch.uint8)
        for block in self._blocks:
            features = block(features)
        return features.float().mul_(self._blocks[-1].output_scale)
