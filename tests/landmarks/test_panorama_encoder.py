import pytest
import torch

from streetlore.landmarks.config import PanoramaEncoderConfig
from streetlore.landmarks.panorama_encoder import PanoramaEncoder, compute_column_angles_rad


def test_encoder_is_equivariant_to_rotation_across_the_seam():
    torch.manual_seed(0)
    encoder = PanoramaEncoder((12, 32, 3), 8, 16, PanoramaEncoderConfig())
    grids = torch.rand(2, 12, 32, 3)

    embeddings = encoder(grids)
    rotated_embeddings = encoder(grids.roll(12, dims=2))  # Four input columns per output column.

    assert embeddings.shape == (2, 8, 16)
    assert torch.allclose(rotated_embeddings, embeddings.roll(3, dims=1), atol=1e-5)


def test_column_angles_are_centres_clockwise_from_the_heading():
    angles_deg = compute_column_angles_rad(4, torch.device("cpu")).rad2deg()

    assert angles_deg.tolist() == pytest.approx([-135, -45, 45, 135], abs=1e-4)
