import pytest
import torch

from streetlore.training.noise import Dropout, bind_generator


def test_dropout_zeroes_its_fraction_and_preserves_the_mean_only_in_training():
    dropout, inputs = Dropout(0.25), torch.ones(40_000)
    bind_generator(dropout, torch.Generator().manual_seed(0))

    outputs = dropout(inputs)

    assert (outputs == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert outputs.unique().tolist() == pytest.approx([0, 4 / 3])
    assert torch.equal(dropout.eval()(inputs), inputs)
