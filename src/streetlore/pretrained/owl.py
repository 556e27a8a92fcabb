"""OWL-ViT (Minderer et al. 2022), an open-vocabulary detector that takes text queries."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.core.errors import InputError
from streetlore.pretrained.hub import guard_model_loading, load_model, normalize_pixels
from streetlore.pretrained.quantization import quantize_linear_layers, supports_int8


class OwlDetector:
    """The OWL-ViT or OWLv2 model `source`, a Hugging Face id or a directory, on `device`."""

    def __init__(self, source: str, device: torch.device) -> None:
        self._device = device
        self._model, self._processor = load_model(
            source, "AutoModelForZeroShotObjectDetection", device
        )
        with guard_model_loading(source) as transformers:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                source, trust_remote_code=False
            )
        # Without its files the tokenizer loads empty, and every phrase gets the same embedding.
        if set(self._tokenizer.get_vocab()) <= set(self._tokenizer.all_special_tokens):
            raise InputError(
                f"{source}: the tokenizer's vocabulary is missing. Add vocab.json and merges.txt."
            )
        self._backbone = getattr(self._model, self._model.config.model_type)

    def quantize_weights(self) -> None:
        """Convert the image encoder to int8 in place, if the device supports that."""
        if supports_int8(self._device):
            quantize_linear_layers(self._backbone.vision_model.encoder)

    @torch.inference_mode()
    def embed_queries(self, phrases: Sequence[str]) -> torch.Tensor:
        """Return the (Q, channels) embeddings of `phrases`, each truncated to about 12 words."""
        tokens = self._tokenizer(
            list(phrases),
            padding=True,
            truncation=True,
            max_length=self._model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        pooled_output = self._backbone.text_model(**tokens.to(self._device))[1]
        return torch.as_tensor(self._backbone.text_projection(pooled_output))

    @torch.inference_mode()
    def __call__(self, image: Pixels, queries: torch.Tensor) -> tuple[FloatArray, FloatArray]:
        """Detect `queries`, from `embed_queries`, in `image`, which is stretched to a square.

        Returns:
            (N, 4) left, top, right and bottom in fractions of the image, and (N, Q) scores.
        """
        side_px = self._model.config.vision_config.image_size
        interpolation = cv2.INTER_AREA if image.shape[1] > side_px else cv2.INTER_CUBIC
        square: Array = cv2.resize(image, (side_px, side_px), interpolation=interpolation)
        mean, std = self._processor.image_mean, self._processor.image_std
        inputs = normalize_pixels(square, mean, std, self._device)
        feature_grid = self._model.image_embedder(pixel_values=inputs)[0]
        patch_features = feature_grid.flatten(1, 2)
        logits = self._model.class_predictor(patch_features, queries[None])[0][0]
        boxes = self._model.box_predictor(patch_features, feature_grid)[0].cpu().numpy()
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        return np.hstack([centres - sizes / 2, centres + sizes / 2]), logits.sigmoid().cpu().numpy()
