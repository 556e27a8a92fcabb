import pytest

from streetlore.training.config import LoopConfig
from streetlore.training.optimizer import compute_rate_factor


@pytest.mark.parametrize(
    ("progress", "expected_factor"), [(0, 0.2), (0.05, 0.7), (0.3, 1), (0.75, 0.5), (1, 0)]
)
def test_rate_factor_rises_holds_and_decays_linearly(progress, expected_factor):
    config = LoopConfig(warmup_start=0.2, warmup_fraction=0.1, decay_fraction=0.5)
    assert compute_rate_factor(progress, config) == pytest.approx(expected_factor)
