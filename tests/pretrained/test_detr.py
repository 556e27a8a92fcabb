import numpy as np
import pytest
import torch
from PIL import Image

from streetlore.pretrained.detr import DetrDetector
from streetlore.pretrained.model_ids import DETR_MODEL_ID


def detect_person(detector, pixels):
    """Return the box and the score of the most probable person in `pixels`."""
    boxes, probabilities = detector(pixels)
    scores = probabilities[:, detector.class_names.index("person")]
    return boxes[scores.argmax()], scores.max()


@pytest.mark.slow
def test_int8_detection_matches_float32(data_directory):
    path = data_directory / "photos/pedestrian/flat_urban_with_face_and_sign_small.jpg"
    pixels = np.asarray(Image.open(path))
    detector = DetrDetector(DETR_MODEL_ID, torch.device("cpu"))
    expected_box, _ = detect_person(detector, pixels)

    detector.quantize_weights()
    actual_box, actual_score = detect_person(detector, pixels)

    assert actual_box == pytest.approx(expected_box, abs=0.01)
    assert actual_score > 0.98
