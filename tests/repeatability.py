"""The contract that every task's training passes: it repeats, also after an interruption."""

# ruff: noqa: SLF001  # The checks wrap the loop's single update.

import json
import signal
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import torch

from streetlore.training.loop import _StageTrainer


@contextmanager
def interrupt_before_update(update_number):
    """Expect the block to be ended by Ctrl-C, which arrives before its `update_number`th update."""
    run_update, update_count = _StageTrainer._run_update, 0

    def run_counted_update(trainer, *, is_interrupted):
        nonlocal update_count
        update_count += 1
        if update_count == update_number:
            signal.raise_signal(signal.SIGINT)
        return run_update(trainer, is_interrupted=is_interrupted or update_count == update_number)

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            patch.object(_StageTrainer, "_run_update", run_counted_update),
            pytest.raises(KeyboardInterrupt),
        ):
            yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def assert_training_repeats(train, directory, *segment_update_counts):
    """Check that `train(run_path)` gives the same model with and without interruptions.

    The second run is interrupted after each of `segment_update_counts` further updates. Return
    the path of the first.
    """
    first_path, second_path = directory / "uninterrupted", directory / "interrupted"
    global_states = []
    run_stage = _StageTrainer.run_stage

    def run_observed_stage(trainer):
        state = torch.get_rng_state()
        run_stage(trainer)
        global_states.append(torch.equal(state, torch.get_rng_state()))

    with patch.object(_StageTrainer, "run_stage", run_observed_stage):
        train(first_path)
    assert set(global_states) == {True}, "training drew from PyTorch's global generator"
    for update_count in segment_update_counts:
        with interrupt_before_update(update_count):
            train(second_path)
    train(second_path)

    first, second = (
        (path / "model.safetensors").read_bytes() for path in (first_path, second_path)
    )
    is_identical = first == second  # Outside the assertion, which would print a diff of megabytes.
    assert is_identical
    record = json.loads((second_path / "settings.json").read_text())
    assert record["update_count"] == record["settings"]["max_updates"]
    return first_path
