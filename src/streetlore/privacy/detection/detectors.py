"""The two pretrained detectors of blurring, and checks that a model has the required classes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock

import numpy as np
import torch

from streetlore.core.arrays import FloatArray, Pixels
from streetlore.core.errors import InputError
from streetlore.pretrained.detr import DetrDetector
from streetlore.pretrained.hub import WEIGHTS_FILENAME, fetch_file, read_config
from streetlore.pretrained.model_ids import DETR_MODEL_ID, OWL_VIT_MODEL_ID
from streetlore.pretrained.owl import OwlDetector

# Maps an image to (N, 4) boxes in fractions of it, and (N,) scores for each object class.
Detector = Callable[[Pixels], tuple[FloatArray, dict[str, FloatArray]]]

# A van's score is split among these labels, so they are summed. "train" is not among them: DETR
# assigns it to low buildings, and a tram has no plate.
_BYSTANDER_LABELS = {
    "person": ("person", "pedestrian", "rider"),
    "vehicle": ("car", "van", "truck", "bus", "motorcycle", "vehicle"),
    "bicycle": ("bicycle",),
}
_REQUIRED_CLASS_DESCRIPTIONS = {"person": "people", "vehicle": "vehicles, which carry the plates"}
_CLASSES_BY_PROMPT = {
    "a human face": "head",
    "a human head": "head",
    "vehicle registration plate": "plate",
}
_LOADING_LOCK = Lock()  # The transformers library patches PyTorch's globals while it loads a model.


@contextmanager
def _name_option_in_errors(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} {option} takes a model's name or its directory.") from None


def _match_labels(labels: Iterable[object]) -> dict[str, list[int]]:
    """Return the indices in `labels` of each bystander class."""
    lower_labels = [str(label).lower() for label in labels]
    return {
        object_class: [index for index, label in enumerate(lower_labels) if label in class_labels]
        for object_class, class_labels in _BYSTANDER_LABELS.items()
    }


def fetch_bystander_model(source: str) -> None:
    """Download the model `source`; raise `InputError` unless it detects people and vehicles."""
    with _name_option_in_errors("--model"):
        config = read_config(source)
        label_indices = _match_labels(config.get("id2label", {}).values())
        for object_class, description in _REQUIRED_CLASS_DESCRIPTIONS.items():
            if config.get("model_type") != "detr" or not label_indices[object_class]:
                raise InputError(
                    f"{source}: this is not a DETR with a label for {description}. "
                    f"Use {DETR_MODEL_ID}."
                )
        fetch_file(source, WEIGHTS_FILENAME)


def fetch_identifier_model(source: str) -> None:
    """Download the model `source`; raise `InputError` unless it can detect heads and plates."""
    with _name_option_in_errors("--face-plate-model"):
        model_type = read_config(source).get("model_type")
        if model_type not in ("owlvit", "owlv2"):
            raise InputError(
                f"{source}: expected an OWL-ViT or OWLv2, got model_type {model_type!r}, which has "
                f"no label for faces and plates. Use {OWL_VIT_MODEL_ID}."
            )
        fetch_file(source, WEIGHTS_FILENAME)


def load_bystander_detector(source: str, device: torch.device) -> Detector:
    """Load the DETR `source` on `device`, as a detector of people, vehicles and bicycles."""
    with _LOADING_LOCK, _name_option_in_errors("--model"):
        model = DetrDetector(source, device)
    model.quantize_weights()
    label_indices = _match_labels(model.class_names)

    def detect_objects(image: Pixels) -> tuple[FloatArray, dict[str, FloatArray]]:
        boxes, scores = model(image)
        return boxes, {
            object_class: scores[:, indices].sum(axis=1)
            for object_class, indices in label_indices.items()
        }

    return detect_objects


def load_identifier_detector(source: str, device: torch.device) -> Detector:
    """Load the OWL-ViT or OWLv2 `source` on `device`, as a detector of heads and plates."""
    with _LOADING_LOCK, _name_option_in_errors("--face-plate-model"):
        model = OwlDetector(source, device)
    model.quantize_weights()
    queries = model.embed_queries(list(_CLASSES_BY_PROMPT))
    query_classes = np.array(list(_CLASSES_BY_PROMPT.values()))

    def detect_objects(image: Pixels) -> tuple[FloatArray, dict[str, FloatArray]]:
        boxes, scores = model(image, queries)
        return boxes, {
            object_class: scores[:, query_classes == object_class].max(axis=1)
            for object_class in ("head", "plate")
        }

    return detect_objects
