import itertools
import json
import threading
import time
from types import SimpleNamespace

import pytest
import torch
from repeatability import assert_training_repeats, interrupt_before_update
from safetensors.torch import load_file
from toy_task import BATCH_SIZE, build_network, create_run, make_stage, train_run

import streetlore
from streetlore import TrainingError
from streetlore.training.loop import train_network
from streetlore.training.stage import LossOutput, LossSource


class FunctionSource(LossSource):
    """Applies `compute_loss` to `shard`, for a loss without data."""

    def __init__(self, shard, compute_loss):
        self._shard, self._compute_loss = shard, compute_loss

    def compute_loss(self):
        return LossOutput(self._compute_loss(self._shard), 1, {})


def train_function(run, compute_loss, **stage_options):
    return train_run(
        run, create_source=lambda shard: FunctionSource(shard, compute_loss), **stage_options
    )


def read_weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


def test_regression_converges_and_finished_run_is_not_trained_again(tmp_path):
    network, result = train_run(create_run(tmp_path, max_updates=300))
    assert network(torch.tensor([[0.0], [1.0]])).flatten().tolist() == pytest.approx(
        [-1, 2], abs=0.05
    )
    assert (result.update_count, result.frame_count) == (300, 300 * BATCH_SIZE)

    expected_files = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    (tmp_path / "model.safetensors").unlink()
    _, resumed_result = train_run(create_run(tmp_path, max_updates=50, learning_rate=0.5))
    assert resumed_result == result
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == expected_files


@pytest.mark.parametrize("shard_count", [1, 2, 3])
def test_updates_match_sequential_adamw_with_a_fixed_lag_whatever_the_timing(tmp_path, shard_count):
    def compute_loss(network):
        return ((network(torch.tensor([[1.0], [2.0]])) - 5) ** 2).mean()

    delays_s = itertools.cycle([0.004, 0, 0, 0.001, 0])

    def compute_delayed_loss(shard):
        time.sleep(next(delays_s))
        return compute_loss(shard.network)

    settings = {"loop.shard_count": shard_count, "loop.warmup_start": 1, "loop.decay_fraction": 1}
    run = create_run(tmp_path, max_updates=12, max_grad_norm=1e9, **settings)
    network, _ = train_function(run, compute_delayed_loss)

    expected_network, gradients = run.initialize_network(build_network), []
    parameters = list(expected_network.parameters())
    optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.99))
    for index in range(12):
        gradients.append(torch.autograd.grad(compute_loss(expected_network), parameters))
        for parameter, gradient in zip(
            parameters, gradients[max(index + 1 - shard_count, 0)], strict=True
        ):
            parameter.grad = gradient
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - index / 12)
        optimizer.step()
    torch.testing.assert_close(read_weights(network), read_weights(expected_network))


@pytest.mark.parametrize("shard_count", [1, 2, 3])
def test_interruption_at_any_update_changes_neither_weights_nor_selected_model(
    tmp_path, shard_count
):
    def train(run_path):
        run = create_run(run_path, max_updates=20, **{"loop.shard_count": shard_count})
        network = run.initialize_network(lambda run: build_network(run, dropout=0.3))
        stages = [
            make_stage(budget_fraction=0.3, select_frozen=lambda network: [network[0]]),
            # The score peaks before the end, so the model is not the last weights.
            make_stage(budget_fraction=0.7, evaluate=lambda network: -network[0].bias.abs().item()),
        ]
        train_network(run, network, stages)

    assert_training_repeats(train, tmp_path, *[1] * 20)

    first, second = (load_file(path) for path in tmp_path.glob("*/checkpoint.safetensors"))
    assert all(torch.equal(first[key], second[key]) for key in first.keys() - {"progress"})
    assert first["progress"][1:].tolist() == [20 * BATCH_SIZE, 20, 1]


def test_seeds_and_shards_get_different_batches(tmp_path):
    samples = []

    def record_samples(shard):
        samples.extend([shard.rng.random(), torch.rand((), generator=shard.generator).item()])
        return shard.network[0].bias.sum()

    for seed in (0, 1):
        train_function(create_run(tmp_path / str(seed), seed=seed, max_updates=4), record_samples)

    assert len(set(samples)) == 2 * 4 * 2


def test_shards_compute_at_once(tmp_path):
    barrier = threading.Barrier(2, timeout=30)

    def wait_for_other_shard(shard):
        barrier.wait()
        return shard.network[0].bias.sum()

    _, result = train_function(create_run(tmp_path, max_updates=6), wait_for_other_shard)

    assert result.update_count == 6


def test_minutes_drive_the_same_schedule_and_evaluations(tmp_path, monkeypatch):
    clock = SimpleNamespace(time_s=0.0)
    monkeypatch.setattr(
        "streetlore.training.loop.time", SimpleNamespace(monotonic=lambda: clock.time_s)
    )

    def compute_loss(shard):
        clock.time_s += 3
        return (shard.network(torch.ones(1, 1)) ** 2).sum()

    def evaluate_slowly(_network):
        evaluation_times_s.append(clock.time_s)
        clock.time_s += 1000
        return 0

    weights = []
    for name, value in {"minutes": 1, "max_updates": 20}.items():
        clock.time_s, evaluation_times_s = 0, []
        run = create_run(
            tmp_path / name, **{"max_updates": None, name: value, "loop.shard_count": 1}
        )
        network, result = train_function(run, compute_loss, evaluate=evaluate_slowly)
        weights.append(read_weights(network))
        assert (result.update_count, result.elapsed_s) == (20, 60)
        assert evaluation_times_s == [24, 1045, 2060]  # At 40%, 75% and the end.
    assert torch.equal(*weights)


def test_larger_budget_resumes_with_frame_count_and_optimizer_state(tmp_path):
    train_run(create_run(tmp_path, max_updates=5))
    _, result = train_run(create_run(tmp_path, max_updates=9))

    assert result.frame_count == 9 * BATCH_SIZE
    assert load_file(tmp_path / "checkpoint.safetensors")["adam/0/step"].item() == 9
    record = json.loads((tmp_path / "settings.json").read_text())
    assert (record["update_count"], record["version"]) == (9, streetlore.__version__)
    assert (record["device"], record["rank_count"]) == ("cpu", 1)


def test_resuming_with_other_shards_warns_and_keeps_progress(tmp_path, caplog):
    with interrupt_before_update(3):
        train_run(create_run(tmp_path, max_updates=9))

    _, result = train_run(create_run(tmp_path, max_updates=9, **{"loop.shard_count": 3}))

    assert "will differ from an uninterrupted run" in caplog.text
    assert load_file(tmp_path / "checkpoint.safetensors")["adam/0/step"].item() == 9
    assert result.frame_count == 9 * BATCH_SIZE


@pytest.mark.parametrize(
    "selection",
    [
        {"select_trainable": lambda network: [network[1]]},
        {"select_frozen": lambda network: [network[0]]},
    ],
)
def test_only_selected_modules_are_updated(tmp_path, selection):
    run = create_run(tmp_path, weight_decay=0.1)
    initial_network = run.initialize_network(build_network)

    network, _ = train_run(run, **selection)

    assert torch.equal(network[0].weight, initial_network[0].weight)
    assert not torch.equal(network[1].weight, initial_network[1].weight)


def test_model_file_keeps_the_weights_with_the_highest_dev_score(tmp_path):
    best_network, _ = train_run(create_run(tmp_path, max_updates=5), evaluate=lambda _: 0.9)

    run = create_run(tmp_path, max_updates=10)
    latest_network, result = train_run(run, evaluate=lambda _: 0.2)

    assert result.best_score == 0.9
    assert not torch.equal(latest_network[0].weight, best_network[0].weight)
    loaded_network = run.load_network(build_network, torch.device("cpu"))
    assert torch.equal(loaded_network[0].weight, best_network[0].weight)


def raise_error(error):
    raise error


@pytest.mark.parametrize(
    ("corrupt_loss", "expected_message"),
    [
        (lambda loss: loss * torch.inf, "stopped being finite"),
        (
            lambda _: raise_error(torch.OutOfMemoryError("CUDA out of memory.")),
            "out of memory. Lower batch_size in a --config file, which is 16",
        ),
        (lambda _: torch.empty(2**60, dtype=torch.uint8), "out of memory. Lower batch_size"),
    ],
)
def test_failed_update_raises_and_preserves_the_checkpoint(
    tmp_path, corrupt_loss, expected_message
):
    def compute_loss(shard):
        loss = shard.network[0].bias.sum()
        return corrupt_loss(loss) if shard.update_count > 2 else loss

    train_run(create_run(tmp_path))
    expected_content = (tmp_path / "checkpoint.safetensors").read_bytes()
    with pytest.raises(TrainingError, match=expected_message):
        train_function(create_run(tmp_path, max_updates=10**6), compute_loss)

    assert (tmp_path / "checkpoint.safetensors").read_bytes() == expected_content
    assert not torch.are_deterministic_algorithms_enabled()
    assert train_run(create_run(tmp_path, max_updates=12, batch_size=8))[1].update_count == 12
