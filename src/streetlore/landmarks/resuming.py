"""Checking the `features` and `landmarks` settings when a `follow` or `locate` run resumes."""

from typing import Any

from streetlore.core.errors import InputError
from streetlore.training.runs import Run

# Each setting may change on resuming only if these metadata fields, which it determines, do not.
_METADATA_NAMES_BY_SETTING = {
    "features": ("feature_spec", "grid_shape"),
    "landmarks": ("vocabulary", "landmark_types"),
}


def require_same_inputs(saved_run: Run[Any, Any] | None, config: Any, metadata: Any) -> None:
    """Raise `InputError` that names the setting of `config` that made `metadata` differ.

    `Run.create_or_resume` would reject the same change to `saved_run`, but name only the metadata.
    """
    if saved_run is None or saved_run.config.agent != config.agent:
        return
    for setting, metadata_names in _METADATA_NAMES_BY_SETTING.items():
        saved_value, value = getattr(saved_run.config, setting), getattr(config, setting)
        is_recorded = setting in saved_run.config.model_fields_set  # Format 1 has no `landmarks`.
        has_effect = any(
            getattr(saved_run.metadata, name) != getattr(metadata, name) for name in metadata_names
        )
        if is_recorded and saved_value != value and has_effect:
            raise InputError(
                f"{saved_run.path}: this is a different run ({setting} was {saved_value!r}, not "
                f"{value!r}). Repeat its settings to resume it, or name a new directory."
            )
