"""DETR (Carion et al. 2020), a detector of the 80 COCO classes."""

import re
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from streetlore.core.arrays import FloatArray, Pixels
from streetlore.core.errors import InputError
from streetlore.pretrained.hub import (
    WEIGHTS_FILENAME,
    fetch_file,
    guard_model_loading,
    list_class_names,
    normalize_pixels,
    read_config,
)
from streetlore.pretrained.model_ids import DETR_MODEL_ID
from streetlore.pretrained.quantization import (
    Int8ResNetStages,
    quantize_linear_layers,
    supports_int8,
)
from streetlore.views.jpeg import decode_image

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_BATCH_NORM_EPSILON = 1e-5  # As in transformers' `DetrFrozenBatchNorm2d`.
# The published weights use timm's backbone keys. These patterns map them to transformers' keys.
_KEY_REPLACEMENTS = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    r"(\d)\.downsample\.0\.": r"\1.shortcut.convolution.",
    r"(\d)\.downsample\.1\.": r"\1.shortcut.normalization.",
    **{rf"(\d)\.conv{layer + 1}\.": rf"\1.layer.{layer}.convolution." for layer in range(3)},
    **{rf"(\d)\.bn{layer + 1}\.": rf"\1.layer.{layer}.normalization." for layer in range(3)},
    **{
        rf"model\.layer{stage + 1}\.": f"model.encoder.stages.{stage}.layers." for stage in range(4)
    },
}


class DetrDetector:
    """The DETR `source`, a Hugging Face id or a directory, on `device`.

    Attributes:
        class_names: The name of each class, by index.
    """

    def __init__(self, source: str, device: torch.device) -> None:
        self._device = device
        self._model = _load_detr(source).to(device, memory_format=torch.channels_last)
        self.class_names = list_class_names(self._model)

    @torch.inference_mode()
    def __call__(self, image: Pixels) -> tuple[FloatArray, FloatArray]:
        """Detect objects in the (height, width, 3) RGB `image`.

        Returns:
            (100, 4) left, top, right and bottom in fractions of the image, and (100, classes)
            probabilities.
        """
        inputs = normalize_pixels(image, _IMAGENET_MEAN, _IMAGENET_STD, self._device)
        outputs = self._model(pixel_values=inputs)
        boxes = outputs.pred_boxes[0].cpu().numpy()
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        # The last class is "no object".
        probabilities = outputs.logits[0].softmax(dim=-1)[:, :-1].cpu().numpy()
        return np.hstack([centres - sizes / 2, centres + sizes / 2]), probabilities

    @torch.inference_mode()
    def quantize_weights(self) -> None:
        """Convert the backbone and the encoder to int8 in place, if the device supports that."""
        if not supports_int8(self._device):
            return
        # Calibrating on a fixed photo makes each result independent of the order of the inputs.
        # It is read directly, because `skimage.data.astronaut` imports half a second of readers.
        photo = decode_image(files("skimage").joinpath("data/astronaut.png").read_bytes())
        inputs = normalize_pixels(photo[::2, ::2], _IMAGENET_MEAN, _IMAGENET_STD, self._device)
        for layer in self._model.model.encoder.layers:
            quantize_linear_layers(layer.mlp)
        resnet = self._model.model.backbone.model
        int8_stages = Int8ResNetStages(resnet.encoder.stages, resnet.embedder(inputs))
        # The backbone selects its output by the stage's index, so the count must stay the same.
        resnet.encoder.stages = nn.ModuleList(
            [*(nn.Identity() for _ in resnet.encoder.stages[1:]), int8_stages]
        )


def _load_detr(source: str) -> Any:
    """Load `source` on transformers' own ResNet-50, which does not need timm."""
    published_config = read_config(source)
    with guard_model_loading(source) as transformers:
        published_weights = load_file(fetch_file(source, WEIGHTS_FILENAME))
    weights = {_convert_key(key): tensor for key, tensor in published_weights.items()}
    backbone_config = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(
        **published_config | {"backbone": None, "backbone_config": backbone_config}
    )
    with guard_model_loading(source):
        model, loading_info = transformers.DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=weights, output_loading_info=True
        )
    if missing_keys := loading_info["missing_keys"]:  # Random weights would detect nothing.
        raise InputError(
            f"{source}: expected the weights of a DETR on ResNet-50, but {min(missing_keys)} is "
            f"missing. Use {DETR_MODEL_ID}."
        )
    for block in model.modules():
        if hasattr(block, "convolution") and hasattr(block, "normalization"):
            _fold_batch_norm(block)
    return model.eval()


def _convert_key(key: str) -> str:
    for pattern, replacement in _KEY_REPLACEMENTS.items():
        key = re.sub(pattern, replacement, key)
    return key


@torch.no_grad()
def _fold_batch_norm(block: Any) -> None:
    """Fold the frozen batch norm of `block` into its convolution, saving two passes over memory."""
    batch_norm, convolution = block.normalization, block.convolution
    scale = batch_norm.weight * (batch_norm.running_var + _BATCH_NORM_EPSILON).rsqrt()
    convolution.weight = nn.Parameter(convolution.weight * scale[:, None, None, None])
    convolution.bias = nn.Parameter(batch_norm.bias - batch_norm.running_mean * scale)
    block.normalization = nn.Identity()
    if isinstance(getattr(block, "activation", None), nn.ReLU):
        block.activation = nn.ReLU(inplace=True)
