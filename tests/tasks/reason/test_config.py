import pytest

import streetlore
from streetlore.tasks.reason.config import ReasonConfig, get_preset


def test_hold_out_interval_of_1_is_rejected():
    with pytest.raises(streetlore.InputError, match="hold_out_interval is 1"):
        ReasonConfig.from_options(hold_out_interval=1)


def test_agent_without_a_preset_gets_the_baseline_preset():
    assert get_preset("new-baseline")["batch_size"] == 128
    assert get_preset("reasoner") == {}
