"""The stages of each training method, and the modules that each stage trains."""

from collections.abc import Sequence

from torch import nn

from streetlore.tasks.courier.config import CourierConfig
from streetlore.tasks.courier.models.navigator import Navigator
from streetlore.tasks.courier.train.city import TrainingCity
from streetlore.tasks.courier.train.pretraining import PretrainingSource
from streetlore.training.algorithm_config import AlgorithmConfig, ImpalaConfig
from streetlore.training.algorithms import RolloutSource
from streetlore.training.stage import Shard, Stage


def build_stages(
    config: CourierConfig, cities: Sequence[TrainingCity], *, is_transfer: bool
) -> list[Stage[Navigator]]:
    """Return the stages of `config.method` for `cities`.

    If `is_transfer`, only the pathways of `cities` are trained, and all other weights are frozen.
    """

    def select_all_modules(network: Navigator) -> list[nn.Module]:
        return [network.get_pathway(city.index) for city in cities] if is_transfer else [network]

    def select_pretrained_modules(network: Navigator) -> list[nn.Module]:
        modules: list[nn.Module | None] = [] if is_transfer else [network.encoder]
        for city in cities:
            pathway = network.get_pathway(city.index)
            modules += [pathway.goal_embedding, pathway.action_head]
        return [module for module in modules if module is not None]

    def create_rollout_source(shard: Shard[Navigator]) -> RolloutSource:
        specs = [city.make_rollout_spec(shard, len(cities)) for city in cities]
        return RolloutSource(shard, specs, select_algorithm(config), config.rollout.unroll_steps)

    if config.method != "guided":
        return [
            Stage(
                name=config.method,
                create_source=create_rollout_source,
                batch_setting="rollout.env_count",
                learning_rate=config.learning_rate,
                select_trainable=select_all_modules,
                progress_metric="reward",
            )
        ]
    return [
        Stage(
            name="pretraining",
            create_source=lambda shard: PretrainingSource(shard, cities, config),
            batch_setting="pretraining.batch_size",
            learning_rate=config.pretraining.learning_rate_factor * config.learning_rate,
            budget_fraction=config.pretraining.budget_fraction,
            select_trainable=select_pretrained_modules,
            progress_metric="action_accuracy",
        ),
        Stage(
            name="dagger",
            create_source=create_rollout_source,
            batch_setting="rollout.env_count",
            learning_rate=config.learning_rate,
            budget_fraction=1 - config.pretraining.budget_fraction,
            select_trainable=select_all_modules,
            select_frozen=select_pretrained_modules,
            progress_metric="action_accuracy",
        ),
    ]


def select_algorithm(config: CourierConfig) -> AlgorithmConfig:
    """Return the hyperparameters with which `config.method` learns from rollouts."""
    if config.method == "guided":
        return config.dagger
    if config.method == "ppo":
        return config.actor_critic
    return ImpalaConfig(**config.actor_critic.model_dump(include=set(ImpalaConfig.model_fields)))
