"""The settings that every task's training shares, and how a task's config is assembled.

A value comes from the first of these that has one: a command's option, the `--config` file, an
automatic choice or preset of the task, and the field's default.
"""

# ruff: noqa: SLF001  # A config sets the private attributes of its own copies.

import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, Field, PrivateAttr, ValidationError
from pydantic.fields import FieldInfo

from streetlore.core.errors import MAX_SEED, InputError, format_suggestion
from streetlore.core.validation import FrozenModel, describe_error, get_error_path
from streetlore.formats.files import PathLike
from streetlore.formats.toml import read_toml_settings

logger = logging.getLogger(__name__)

# In `Annotated[...]`, it marks a field, or a whole nested model, that may change on resuming.
RESUMABLE = "resumable"
# Likewise, it marks a field whose default is only a placeholder, which `resolve_auto` replaces.
AUTOMATIC = "automatic"
Fraction = Annotated[float, Field(ge=0, le=1)]
Minutes = Annotated[float | None, Field(ge=0.001), RESUMABLE]
LearningRate = Annotated[float, Field(ge=1e-9, le=1), RESUMABLE]
_AUTO = "auto"
_DecayRate = Annotated[float, Field(ge=0, lt=1)]


class LoopConfig(FrozenModel):
    """The shards, the optimiser and its schedule, which are the same in every stage."""

    adam_betas: tuple[_DecayRate, _DecayRate] = Field(
        default=(0.9, 0.99), description="Decay rates of AdamW's first and second moments."
    )
    warmup_start: Fraction = Field(
        default=0.05, description="The fraction of the peak learning rate at a stage's start."
    )
    warmup_fraction: Fraction = Field(
        default=0.03, gt=0, description="The fraction of a stage over which the rate rises."
    )
    decay_fraction: Fraction = Field(
        default=0.6, gt=0, description="The last fraction of a stage, over which it falls to 0."
    )
    evaluation_fractions: tuple[Fraction, ...] = Field(
        default=(0.4, 0.75),
        description="The fractions of a stage at which the dev set is scored, besides its end.",
    )
    shard_count: int = Field(
        default=2,
        ge=1,
        le=64,
        description="Shards that compute gradients at once and supply them in turn; 1 by default "
        "on a GPU. Each one more makes a gradient an update older.",
    )
    use_cuda_graphs: bool = Field(
        default=True, description="On a GPU, replay updates of fixed shapes as CUDA graphs."
    )
    thread_count: Annotated[int, AUTOMATIC] = Field(
        default=1,
        ge=1,
        le=1024,
        description="Threads for each shard's operations; automatically its part of the cores.",
    )


class TrainConfig(FrozenModel):
    """The base of each task's config. Every field has a default and a description.

    Attributes:
        OPTION_PATHS: The dotted path of the field that each of the command's options sets, where
            the two names differ. A `--config` file may use either name.
    """

    OPTION_PATHS: ClassVar[Mapping[str, str]] = {}

    minutes: Minutes = Field(default=10.0, description="Minutes of learning, over the whole run.")
    max_updates: Annotated[int | None, RESUMABLE] = Field(
        default=None,
        ge=1,
        le=10**12,
        description="Optimiser steps over the whole run, in place of minutes. The same seed then "
        "gives the same weights.",
    )
    seed: int = Field(
        default=0, ge=0, le=MAX_SEED, description="Seeds the initial weights and the data's order."
    )
    device: Annotated[str, RESUMABLE] = Field(
        default=_AUTO, description="One of auto, cpu, cuda, cuda:N and mps."
    )
    learning_rate: LearningRate = Field(default=1e-3, description="AdamW's peak learning rate.")
    weight_decay: float = Field(default=0.0, ge=0, le=10, description="AdamW's weight decay.")
    max_grad_norm: float = Field(
        default=1.0, gt=0, description="A gradient with a larger norm is scaled down to this."
    )
    loop: Annotated[LoopConfig, RESUMABLE] = Field(
        default_factory=LoopConfig, description="The shards, the optimiser and its schedule."
    )

    # The name under which the user provided each dotted path, for error messages.
    _provided_names: dict[str, str] = PrivateAttr(default_factory=dict)
    _automatic_reasons: dict[str, str] = PrivateAttr(default_factory=dict)

    @classmethod
    def from_options(cls, config_path: PathLike | None = None, **options: object) -> Self:
        """Return the defaults with `config_path` and `options` applied; see `apply_options`."""
        return cls().apply_options(config_path, **options)

    def apply_options(self, config_path: PathLike | None = None, **options: object) -> Self:
        """Return a copy with the TOML file at `config_path` applied, and then `options`.

        An option of None was not provided. A value of "auto" leaves the choice to the task.

        Raises:
            InputError: If a setting is unknown, repeated or invalid.
        """
        if not isinstance(config_path, str | os.PathLike | None):
            raise InputError(f"config is {config_path!r:.80}, but must be the path of a TOML file.")
        current_values = {path: value for path, value, _ in iterate_settings(self)}
        provided: dict[str, tuple[str, object]] = {}
        for key, value in read_toml_settings(Path(config_path)).items() if config_path else ():
            path = self.OPTION_PATHS.get(key, key)
            if path not in current_values:
                suggestion = format_suggestion(key, [*current_values, *self.OPTION_PATHS])
                raise InputError(
                    f"{config_path}: {key} is not a setting of this task.{suggestion} "
                    "Inputs and --out go on the command line; docs/settings.md lists the settings."
                )
            if path in provided:
                raise InputError(f"{provided[path][0]} and {key} are the same setting. Keep one.")
            # pydantic would read true as the number 1.
            if isinstance(value, bool) and not isinstance(current_values[path], bool):
                raise InputError(f"{config_path}: {key} is {json.dumps(value)}, but is not a flag.")
            provided[path] = f"{config_path}: {key}", value
        for key, value in options.items():
            if value is not None:
                provided[self.OPTION_PATHS.get(key, key)] = key.replace("_", "-"), value
        provided = {path: entry for path, entry in provided.items() if entry[1] != _AUTO}
        if {"minutes", "max_updates"} <= provided.keys():
            raise InputError(
                f"{provided['max_updates'][0]} and {provided['minutes'][0]} cannot be combined, "
                "because each sets the length of training. Keep max-updates for a run that "
                "repeats exactly, or minutes for one that ends on time."
            )
        config = self.model_copy()
        config._provided_names = {path: name for path, (name, _) in provided.items()}
        return config.replace_values({path: value for path, (_, value) in provided.items()})

    @property
    def automatic_reasons(self) -> Mapping[str, str]:
        """Why each automatically chosen setting has its value, by dotted path."""
        return self._automatic_reasons

    def get_gpu_preset(self) -> Mapping[str, object]:
        """Return the defaults that differ on a CUDA device, by dotted path. All are resumable."""
        return {}

    @classmethod
    def get_option_name(cls, path: str) -> str | None:
        """Return the option, such as "--envs", that `OPTION_PATHS` has for the dotted `path`."""
        names = (name for name, option_path in cls.OPTION_PATHS.items() if option_path == path)
        return next((f"--{name.replace('_', '-')}" for name in names), None)

    def is_provided(self, path: str) -> bool:
        """Return whether the user set the field at the dotted `path`, by an option or the file."""
        return path in self._provided_names

    def replace_values(self, values: Mapping[str, object]) -> Self:
        """Return a validated copy with `values`, which are keyed by dotted path."""
        fields = self.model_dump()
        for path, value in values.items():
            *table_names, name = path.split(".")
            table = fields
            for table_name in table_names:
                table = table[table_name]
            table[name] = value
        if fields["max_updates"] is not None:
            fields["minutes"] = None  # So that the run does not record a default that it ignores.
        try:
            config = self.model_validate(fields)
        except ValidationError as errors:
            error = errors.errors()[0]
            path = get_error_path(error)
            raise InputError(describe_error(error, self._provided_names.get(path, path))) from None
        config._provided_names = self._provided_names
        config._automatic_reasons = dict(self._automatic_reasons)
        return config

    def apply_preset(self, values: Mapping[str, object]) -> Self:
        """Return a copy with those of `values`, by dotted path, that the user did not provide."""
        return self.replace_values(
            {path: value for path, value in values.items() if not self.is_provided(path)}
        )

    def resolve_auto(self, path: str, value: object, reason: str) -> Self:
        """Return a copy with `value` at the dotted `path`, unless the user provided one.

        The choice is logged with `reason`, a clause such as "the routes name streets", and the
        run records both.
        """
        if self.is_provided(path):
            return self
        config = self.replace_values({path: value})
        config._automatic_reasons[path] = reason
        logger.info("%s is %s automatically, because %s.", path, json.dumps(value), reason)
        return config


def iterate_settings(model: BaseModel) -> Iterator[tuple[str, Any, tuple[FieldInfo, ...]]]:
    """Yield each setting in `model`: its dotted path, its value and the fields along that path."""
    for name, field in type(model).model_fields.items():
        if isinstance(value := getattr(model, name), BaseModel):
            for path, nested_value, nested_fields in iterate_settings(value):
                yield f"{name}.{path}", nested_value, (field, *nested_fields)
        else:
            yield name, value, (field,)
