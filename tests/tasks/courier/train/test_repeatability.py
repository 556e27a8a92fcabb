"""Training repeats bit for bit, and with its games on the device it never waits for the host."""

from functools import partial

import pytest
from graph_replay import imitate_cuda_graphs
from repeatability import assert_training_repeats
from synchronisations import record_synchronisations

import streetlore

pytestmark = pytest.mark.slow

METHODS = ["guided", "impala", "ppo"]
MAX_UPDATES = 14


@pytest.fixture
def train_agent(town, village, tmp_path):
    """Trains a small agent in two cities. Its goals time out, and its curriculum advances."""

    def run_training(run_path, method, *, keep_on_device, shard_count=1, device="cpu"):
        config_path = tmp_path / "settings.toml"
        config_path.write_text(
            f"loop.shard_count = {shard_count}\n"
            f"rollout.keep_on_device = {str(keep_on_device).lower()}\n"
            + "pretraining = {batch_size = 4, budget_fraction = 0.5}\n"
            * (method == "guided")
            + "[curriculum]\nmin_timeout_steps = 4\ntimeout_steps_per_m = 0\nframe_count = 200\n"
            "start_distance_m = 40\nend_distance_m = 200\n"
            "[model]\nlstm_size = 8\nfeature_size = 8\ndropout = 0.2\n"
        )
        options = {"envs": 4, "unroll": 5, "goal_radius": 30, "max_updates": MAX_UPDATES}
        streetlore.courier_train(
            town.path,
            village.path,
            out=run_path,
            config=config_path,
            method=method,
            device=device,
            **options,
        )

    return run_training


@pytest.mark.parametrize("method", METHODS)
def test_training_on_host_environments_repeats(train_agent, tmp_path, method):
    train = partial(train_agent, method=method, keep_on_device=False, shard_count=2)
    assert_training_repeats(train, tmp_path, 4, 7)


@pytest.mark.gpu
@pytest.mark.parametrize("keep_on_device", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_training_on_cuda_repeats(train_agent, tmp_path, method, keep_on_device):
    train = partial(train_agent, method=method, keep_on_device=keep_on_device, device="cuda")
    assert_training_repeats(train, tmp_path, 4, 7)


@pytest.mark.parametrize("method", METHODS)
def test_updates_on_device_never_synchronise_and_equal_their_replayed_graphs(
    train_agent, tmp_path, method
):
    train = partial(train_agent, method=method, keep_on_device=True)
    with record_synchronisations() as lines_by_update:
        train(tmp_path / "eager")
    with imitate_cuda_graphs() as capture_mock:
        replayed_path = assert_training_repeats(train, tmp_path, 9)

    assert lines_by_update == [[]] * MAX_UPDATES
    assert capture_mock.called
    models = {
        (path / "model.safetensors").read_bytes() for path in (tmp_path / "eager", replayed_path)
    }
    assert len(models) == 1


def test_host_environments_synchronise_at_every_step(train_agent, tmp_path):
    with record_synchronisations() as lines_by_update:
        train_agent(tmp_path / "run", "impala", keep_on_device=False)

    assert min(map(len, lines_by_update)) >= 5
