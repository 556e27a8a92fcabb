import pytest

import streetlore
from streetlore.tasks.courier.config import CourierConfig
from streetlore.tasks.courier.train.settings import resolve_train_config, resolve_transfer_config


def resolve_options(world_count=1, **options):
    return resolve_train_config(CourierConfig.from_options(**options), world_count)


@pytest.mark.parametrize(
    ("method", "expected"), [("impala", (32, 0.5, 0.01, 1.0)), ("ppo", (64, 0, 0.03, 0.9))]
)
def test_method_defaults_match_manual(method, expected):
    config = resolve_options(method=method)

    algorithm = config.actor_critic
    actual = config.rollout.env_count, config.model.dropout, algorithm.entropy_cost
    assert (*actual, algorithm.trace_decay) == expected
    assert (algorithm.discount, config.rollout.unroll_steps) == (0.95, 16)


@pytest.mark.parametrize(("world_count", "expected"), [(1, "citynav"), (2, "multicitynav")])
def test_agent_is_chosen_by_world_count_and_reason_is_recorded(world_count, expected):
    config = resolve_options(world_count)

    assert config.agent == expected
    assert "world" in config.automatic_reasons["agent"]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"discount": 0.9}, "--discount has no effect with --method guided"),
        ({"held_out_cell": 50}, "--held-out-cell has no effect"),
        ({"method": "impala", "actor_critic.epoch_count": 3}, "epoch_count has no effect"),
        ({"method": "ppo", "pretraining.batch_size": 3}, "batch_size has no effect"),
        ({"method": "ppo", "model.action_head_size": 8}, "action_head_size has no effect"),
        ({"agent": "goalnav", "model.bottleneck_size": 8}, "bottleneck_size has no effect"),
        ({"curriculum.end_distance_m": 900}, "end_distance_m has no effect"),
    ],
)
def test_setting_without_effect_is_rejected(options, expected_message):
    with pytest.raises(streetlore.InputError, match=expected_message):
        resolve_options(**options)


def test_transfer_inherits_fixed_settings_and_resets_resumable_ones():
    source_config = resolve_options(
        method="impala", goal_radius=30, dropout=0.1, seed=5, minutes=60, envs=4, learning_rate=0.1
    )

    config = resolve_transfer_config(source_config, None)

    assert (config.method, config.goal_radius_m, config.model.dropout) == ("impala", 30, 0.1)
    assert (config.agent, config.seed, config.minutes) == ("multicitynav", 0, 2)
    assert (config.rollout.env_count, config.learning_rate) == (32, 0.001)


@pytest.mark.parametrize("line", ["model.lstm_size = 8", "goal_radius = 5", 'method = "ppo"'])
def test_transfer_rejects_change_to_network_or_rules(tmp_path, line):
    config_path = tmp_path / "transfer.toml"
    config_path.write_text(line)

    with pytest.raises(streetlore.InputError, match=r"must stay .* in a transfer"):
        resolve_transfer_config(resolve_options(), config_path)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"model.min_landmark_count": 600}, "at most max_landmark_count"),
        ({"curriculum.start_distance_m": 4000}, "at most end_distance_m"),
    ],
)
def test_lower_bound_above_upper_bound_is_rejected(options, expected_message):
    with pytest.raises(streetlore.InputError, match=expected_message):
        resolve_options(**options)


def test_repeated_world_is_rejected_by_path(town, tmp_path):
    with pytest.raises(streetlore.InputError, match="same fingerprint") as error:
        streetlore.courier_train(town.path, town.path, out=tmp_path / "run")

    assert str(town.path) in str(error.value)
