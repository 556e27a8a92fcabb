from types import SimpleNamespace

import pytest

from streetlore.tasks.courier.config import CourierConfig
from streetlore.tasks.courier.models.navigator import Navigator
from streetlore.tasks.courier.train.stages import build_stages, select_algorithm
from streetlore.training.algorithm_config import ImitationConfig, ImpalaConfig, PPOConfig

PRETRAINED_IN_PATHWAY = {"goal_embedding", "action_head"}
RECURRENT_IN_PATHWAY = {"lstm", "bottleneck", "heading_head", "agent_cell_head", "goal_cell_head"}


def qualify_names(names, city_indices):
    return {f"pathways.{index}.{name}" for name in names for index in city_indices}


def list_trained_modules(method, city_indices, *, is_transfer):
    """Return the names of the modules that each stage trains, in a network with two pathways."""
    config = CourierConfig.from_options(method=method, agent="multicitynav")
    network = Navigator(config, landmark_counts=[4, 4])
    cities = [SimpleNamespace(index=index) for index in city_indices]
    names_by_stage = []
    for stage in build_stages(config, cities, is_transfer=is_transfer):
        stage.set_requires_grad(network)
        keys = [
            key.split(".") for key, weight in network.named_parameters() if weight.requires_grad
        ]
        names_by_stage.append({".".join(key[: 3 if key[0] == "pathways" else 1]) for key in keys})
    return names_by_stage


def test_guided_stages_partition_network():
    assert list_trained_modules("guided", [0, 1], is_transfer=False) == [
        {"encoder", *qualify_names(PRETRAINED_IN_PATHWAY, [0, 1])},
        {"policy_lstm", "output_head", *qualify_names(RECURRENT_IN_PATHWAY, [0, 1])},
    ]


def test_guided_transfer_stages_partition_new_pathway():
    assert list_trained_modules("guided", [1], is_transfer=True) == [
        qualify_names(PRETRAINED_IN_PATHWAY, [1]),
        qualify_names(RECURRENT_IN_PATHWAY, [1]),
    ]


def test_transfer_from_reward_trains_whole_new_pathway():
    assert list_trained_modules("ppo", [1], is_transfer=True) == [
        qualify_names({"goal_embedding", *RECURRENT_IN_PATHWAY}, [1])
    ]


@pytest.mark.parametrize(
    ("method", "expected_type"),
    [("guided", ImitationConfig), ("impala", ImpalaConfig), ("ppo", PPOConfig)],
)
def test_method_selects_algorithm(method, expected_type):
    assert type(select_algorithm(CourierConfig.from_options(method=method))) is expected_type
