"""Hugging Face models with an output for each pixel: segmenters and depth estimators."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from streetlore.core.arrays import FloatArray, Pixels
from streetlore.pretrained.hub import list_class_names, load_model, read_config

_MASK_QUERY_MODEL_TYPES = ("maskformer", "mask2former", "eomt")
_MIN_TOTAL_MASK_SCORE = 0.5  # Normalising must not inflate a pixel that no query's mask covers.


class _DenseModel:
    """A model and its image processor."""

    def __init__(self, source: str, auto_class_name: str, device: torch.device) -> None:
        self._device = device
        self._model, self._processor = load_model(source, auto_class_name, device)

    def _run_model(self, image: Pixels) -> Any:
        # Some processors crop or pad by default, but the output must cover exactly `image`.
        options = {
            name: False for name in ("do_center_crop", "do_pad") if hasattr(self._processor, name)
        }
        inputs = self._processor(image, return_tensors="pt", **options)["pixel_values"]
        return self._model(pixel_values=inputs.to(self._device))


def _resize_maps(maps: torch.Tensor, image: Pixels) -> FloatArray:
    """Resize (channels, rows, columns) `maps` to the height and width of `image`."""
    return functional.interpolate(maps[None], image.shape[:2], mode="bilinear")[0].cpu().numpy()


class PretrainedSegmenter(_DenseModel):
    """A segmenter that classifies pixels (SegFormer) or mask queries (Mask2Former).

    Attributes:
        class_names: The name of each class, by index.
    """

    def __init__(self, source: str, device: torch.device) -> None:
        has_mask_queries = read_config(source).get("model_type") in _MASK_QUERY_MODEL_TYPES
        segmentation_type = "Universal" if has_mask_queries else "Semantic"
        super().__init__(source, f"AutoModelFor{segmentation_type}Segmentation", device)
        self.class_names = list_class_names(self._model)

    @torch.inference_mode()
    def __call__(self, image: Pixels, class_groups: Sequence[list[int]]) -> FloatArray:
        """Return each pixel's probability of each of `class_groups`, as (groups, height, width)."""
        outputs = self._run_model(image)
        if hasattr(outputs, "masks_queries_logits"):
            # The last class is "no object".
            query_probabilities = outputs.class_queries_logits[0].softmax(dim=-1)[:, :-1]
            masks = outputs.masks_queries_logits[0].sigmoid()
            scores = torch.einsum("qc,qhw->chw", query_probabilities, masks)
            probabilities = scores / scores.sum(dim=0).clamp(min=_MIN_TOTAL_MASK_SCORE)
        else:
            probabilities = outputs.logits[0].softmax(dim=0)
        group_maps = [probabilities[class_indices].sum(dim=0) for class_indices in class_groups]
        return _resize_maps(torch.stack(group_maps), image)


class PretrainedDepthEstimator(_DenseModel):
    """A monocular depth model, whose output is either metres or relative inverse depth."""

    def __init__(self, source: str, device: torch.device) -> None:
        super().__init__(source, "AutoModelForDepthEstimation", device)

    @torch.inference_mode()
    def __call__(self, image: Pixels) -> FloatArray:
        """Return the (height, width) depth of `image`, in the model's own units."""
        return _resize_maps(self._run_model(image).predicted_depth, image).squeeze(0)
