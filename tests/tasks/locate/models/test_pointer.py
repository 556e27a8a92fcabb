import numpy as np
import pytest
import torch

from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.text_inputs import TextInputEncoder
from streetlore.landmarks.vocabulary import LandmarkType
from streetlore.tasks.locate.config import PointerConfig
from streetlore.tasks.locate.models.pointer import PointerNetwork
from streetlore.training.tokenizer import build_vocabulary
from streetlore.training.vocabulary_config import VocabularyConfig

LANDMARK_TYPES = [LandmarkType("bench", ""), LandmarkType("door", "")]
# Each sentence, and the index of its target among four benches with a door in the middle.
TARGET_INDICES = {
    "the first bench left of the door": 1,
    "the second bench left of the door": 0,
    "the first bench right of the door": 3,
    "the second bench right of the door": 4,
}


def build_pointer(vocabulary_size, grid_shape):
    torch.manual_seed(0)
    return PointerNetwork(
        PointerConfig(), DetectorConfig(), vocabulary_size, grid_shape, LANDMARK_TYPES
    )


def sample_detections(rng, batch_size):
    """Return (batch_size, 5, 6) a row of five landmarks at a random bearing, the third a door."""
    x = (rng.uniform(0.03, 0.09, (batch_size, 5)).cumsum(axis=1) + rng.random((batch_size, 1))) % 1
    range_m = rng.uniform(6, 18, x.shape)
    is_door = np.arange(5) == 2
    fields = np.broadcast_arrays(x, 0.5, range_m, 1, ~is_door, is_door)
    return torch.tensor(np.stack(fields, axis=-1), dtype=torch.float32)


@pytest.mark.slow
def test_pointer_learns_ordinal_and_side_from_detections():
    rng = np.random.default_rng(0)
    sentences = list(TARGET_INDICES) * 8
    target_indices = [TARGET_INDICES[sentence] for sentence in sentences]
    vocabulary = build_vocabulary(sentences, VocabularyConfig())
    network = build_pointer(len(vocabulary), grid_shape=(4, 96, 3))
    texts = TextInputEncoder(vocabulary, LANDMARK_TYPES).encode_texts(
        sentences, torch.device("cpu")
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)

    for _ in range(120):
        detections = sample_detections(rng, len(sentences))
        targets = detections[torch.arange(len(sentences)), target_indices, :2]
        distribution = network(detections, texts)
        optimiser.zero_grad()
        network.compute_loss(distribution, targets).backward()
        optimiser.step()

    assert (distribution.find_mode() == targets).all(dim=1).float().mean() > 0.9


def test_pointer_is_equivariant_to_rotation_across_seam():
    network = build_pointer(vocabulary_size=4, grid_shape=(4, 96, 128)).eval()
    torch.nn.init.normal_(network.detector.head.weight, std=0.05)  # It starts at zero.
    grids = torch.randn(1, 4, 96, 128)
    texts = {"token_ids": torch.tensor([[3, 2]]), "mentioned_types": torch.tensor([[0, -1]])}

    original, rotated = (
        network(network.embed_grids(grids.roll(shift, dims=2)), texts)
        .log_probabilities.sort()
        .values
        for shift in (0, 40)
    )

    assert torch.allclose(original, rotated, atol=1e-5)
