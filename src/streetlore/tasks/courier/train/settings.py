"""Completing and checking the config of a new run or of a transfer, without loading PyTorch."""

from streetlore.core.errors import InputError, require_range
from streetlore.formats.files import PathLike
from streetlore.tasks.courier.config import MAX_CITY_COUNT, METHOD_PRESETS, CourierConfig
from streetlore.training.config import RESUMABLE, iterate_settings

_MAX_ROLLOUT_FRAME_COUNT = 65_536  # A rollout's activations are held in memory.
# A transfer trains only one pathway, and does not inherit these from its source run.
_TRANSFER_DEFAULTS = {"agent": "multicitynav", "minutes": 2.0, "seed": 0}
# Changing these tables or fields would alter the network, or its scores in its earlier cities.
_FIXED_IN_TRANSFER = (
    "method",
    "agent",
    "goal_code",
    "goal_radius_m",
    "held_out_fraction",
    "held_out_cell_m",
    "model",
)
_GUIDED_ONLY = (
    "pretraining",
    "dagger",
    "model.action_head_size",
    "model.action_head_scale",
    "model.min_prior_log_prob",
    "model.residual_logit_scale",
)
# The tables or fields that each method does not read.
_UNUSED_BY_METHOD = {
    "guided": ("actor_critic",),
    "impala": (
        *_GUIDED_ONLY,
        "actor_critic.clip_range",
        "actor_critic.epoch_count",
        "actor_critic.minibatch_count",
    ),
    "ppo": _GUIDED_ONLY,
}


def resolve_train_config(config: CourierConfig, world_count: int) -> CourierConfig:
    """Return `config` with its method's defaults, and an agent that suits `world_count` worlds."""
    require_range("the number of worlds", world_count, 1, MAX_CITY_COUNT)
    config = config.apply_preset(METHOD_PRESETS[config.method])
    if world_count == 1:
        config = config.resolve_auto("agent", "citynav", "there is one world")
    else:
        config = config.resolve_auto("agent", "multicitynav", f"there are {world_count} worlds")
    if world_count > 1 and config.agent != "multicitynav":
        raise InputError(
            f"{config.agent} learns one city, got {world_count} worlds. Use --agent multicitynav."
        )
    if not config.held_out_fraction and config.held_out_cell_m != CourierConfig().held_out_cell_m:
        raise InputError("--held-out-cell has no effect without --held-out. Leave it out.")
    _validate_config(config, world_count)
    return config


def resolve_transfer_config(
    source_config: CourierConfig, config_path: PathLike | None, **options: object
) -> CourierConfig:
    """Return the config for a transfer from a run with `source_config`.

    Settings that are fixed for the life of a run are inherited. Those that may change on resuming,
    such as the learning rate, start from their defaults. `config_path` and `options` are applied
    last, as in `TrainConfig.apply_options`.
    """
    inherited_values = {
        path: value
        for path, value, fields in iterate_settings(source_config)
        if not any(RESUMABLE in field.metadata for field in fields)
    }
    base_values = {**METHOD_PRESETS[source_config.method], **inherited_values, **_TRANSFER_DEFAULTS}
    config = CourierConfig().replace_values(base_values).apply_options(config_path, **options)
    for path, value, _ in iterate_settings(config):
        if _is_within(path, _FIXED_IN_TRANSFER) and value != base_values[path]:
            raise InputError(
                f"{config_path}: {path} is {value!r}, but must stay {base_values[path]!r} in a "
                "transfer. Remove it from the file."
            )
    _validate_config(config, world_count=1)
    return config


def _validate_config(config: CourierConfig, world_count: int) -> None:
    """Reject settings of `config` without effect, and too large a rollout over `world_count`."""
    for path, _, _ in iterate_settings(config):
        if config.is_provided(path) and _is_within(path, _UNUSED_BY_METHOD[config.method]):
            name = config.get_option_name(path) or path
            raise InputError(
                f"{name} has no effect with --method {config.method}. "
                "Leave it out, or choose another method."
            )
    if config.agent == "goalnav" and config.is_provided("model.bottleneck_size"):
        raise InputError("model.bottleneck_size has no effect with --agent goalnav. Leave it out.")
    for path in ("curriculum.start_distance_m", "curriculum.end_distance_m"):
        if config.is_provided(path) and not config.curriculum.frame_count:
            raise InputError(f"{path} has no effect without --curriculum-frames. Leave it out.")
    rollout = config.rollout
    frame_count = rollout.env_count * rollout.unroll_steps * world_count
    if frame_count > _MAX_ROLLOUT_FRAME_COUNT:
        raise InputError(
            f"--envs {rollout.env_count:,} times --unroll {rollout.unroll_steps:,}, over all "
            f"cities, is {frame_count:,} frames a rollout, but must be at most "
            f"{_MAX_ROLLOUT_FRAME_COUNT:,}, because a rollout is held in memory. Lower one of them."
        )


def _is_within(path: str, parent_paths: tuple[str, ...]) -> bool:
    """Return whether the dotted `path` is one of `parent_paths`, or a field of one of them."""
    return any(f"{path}.".startswith(f"{parent_path}.") for parent_path in parent_paths)
