"""Adapters that give pretrained models the `Detector` interface."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from streetlore.core.arrays import FloatArray
from streetlore.landmarks.object_classes import is_label_of_class
from streetlore.pretrained.dense import PretrainedSegmenter
from streetlore.pretrained.detr import DetrDetector
from streetlore.pretrained.hub import read_config
from streetlore.pretrained.owl import OwlDetector
from streetlore.pretrained.tiles import Tile, Tiling
from streetlore.tasks.geotag.detection.interfaces import Detection, Detector
from streetlore.tasks.geotag.detection.masks import extract_detections

_MIN_DETR_PROBABILITY = 0.6  # Summed over the labels of a class.
# OWL-ViT's scores are not probabilities, so its threshold is low, and a box must also score higher
# for the requested class than for each of these.
_MIN_OWL_SCORE = 0.13
_NEGATIVE_PROMPTS = (
    "a tree",
    "a building",
    "a window",
    "a car",
    "a person",
    "a wall",
    "a fence",
    "the sky",
)


def load_pretrained_detector(
    source: str, class_names: Sequence[str], device: torch.device
) -> Detector:
    """Load the Hugging Face model or directory `source` on `device`, to detect `class_names`."""
    model_type = read_config(source).get("model_type")
    if model_type in ("owlvit", "owlv2"):
        return _OwlAdapter(source, device, class_names)
    if model_type == "detr":
        return _DetrAdapter(source, device)
    return _SegmenterAdapter(source, device)


def find_label_indices(labels: Sequence[str], class_name: str) -> list[int]:
    """Return the indices of those of a model's `labels` that denote `class_name`."""
    return [index for index, label in enumerate(labels) if is_label_of_class(label, class_name)]


class _DetrAdapter:
    """A DETR model from `source`, which detects the classes in `labels`."""

    tilings = (Tiling(count=4, overlap_deg=12),)

    def __init__(self, source: str, device: torch.device) -> None:
        self._model = DetrDetector(source, device)
        self.labels = self._model.class_names

    def __call__(self, tile: Tile, class_names: Sequence[str]) -> Iterator[Detection]:
        boxes, probabilities = self._model(tile.pixels)
        for class_name in class_names:
            scores = probabilities[:, find_label_indices(self.labels, class_name)].sum(axis=1)
            yield from _convert_boxes(tile, class_name, boxes, scores, _MIN_DETR_PROBABILITY)


class _OwlAdapter:
    """An OWL-ViT model from `source`, prompted with `class_names`."""

    # Its patches are 32 pixels wide, so distant objects need a finer tiling near the horizon.
    tilings = (
        Tiling(panorama_px=3072, count=6, overlap_deg=22, top_deg=56, bottom_deg=-26),
        Tiling(panorama_px=6144, count=12, overlap_deg=12, top_deg=32, bottom_deg=-10),
    )

    def __init__(self, source: str, device: torch.device, class_names: Sequence[str]) -> None:
        self._model = OwlDetector(source, device)
        prompts = [f"a {class_name}" for class_name in class_names]
        prompts += [prompt for prompt in _NEGATIVE_PROMPTS if prompt.split()[1] not in class_names]
        self._queries = self._model.embed_queries(prompts)

    def __call__(self, tile: Tile, class_names: Sequence[str]) -> Iterator[Detection]:
        boxes, scores = self._model(tile.pixels, self._queries)
        for index, class_name in enumerate(class_names):
            class_scores = scores[:, index] * (scores.argmax(axis=1) == index)
            yield from _convert_boxes(tile, class_name, boxes, class_scores, _MIN_OWL_SCORE)


class _SegmenterAdapter:
    """A semantic segmenter from `source`, which detects the classes in `labels`."""

    tilings = (Tiling(count=6),)  # Nearly square, as most image processors resize to a square.

    def __init__(self, source: str, device: torch.device) -> None:
        self._model = PretrainedSegmenter(source, device)
        self.labels = self._model.class_names

    def __call__(self, tile: Tile, class_names: Sequence[str]) -> Iterator[Detection]:
        label_groups = [find_label_indices(self.labels, class_name) for class_name in class_names]
        probability_maps = self._model(tile.pixels, label_groups)
        for class_name, probabilities in zip(class_names, probability_maps, strict=True):
            yield from extract_detections(tile, class_name, probabilities)


def _convert_boxes(
    tile: Tile, class_name: str, boxes: FloatArray, scores: FloatArray, min_score: float
) -> Iterator[Detection]:
    """Yield those of (K, 4) `boxes` whose `scores` exceed `min_score`, in the pixels of `tile`.

    A box is (left, top, right, bottom), in fractions of the width and the height of `tile`.
    """
    height_px, width_px, _ = tile.pixels.shape
    scale_px, is_selected = np.array([width_px, height_px] * 2), scores > min_score
    for box, score in zip(boxes[is_selected], scores[is_selected].tolist(), strict=True):
        yield Detection(class_name, score, *(box.clip(0, 1) * scale_px).tolist())
