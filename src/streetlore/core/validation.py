"""The base class of configs and stored records, and messages for their validation errors."""

import re

from pydantic import BaseModel, ConfigDict
from pydantic_core import ErrorDetails

from streetlore.core.errors import format_suggestion


class FrozenModel(BaseModel):
    """An immutable record that rejects unknown fields, NaN and infinity."""

    # `defer_build` keeps the import of a model that a command never uses cheap.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def get_error_path(error: ErrorDetails) -> str:
    """Return the dotted path of the field that `error` is about, without list indices."""
    return ".".join(part for part in error["loc"] if isinstance(part, str))


def describe_error(error: ErrorDetails, name: str) -> str:
    """Return a sentence that states `error` for the field that the user knows as `name`."""
    context, value = error.get("ctx", {}), error["input"]
    if error["type"] == "value_error":  # A validator's own message, which is a whole sentence.
        message = str(context["error"])
        return message if message.startswith(name) else f"{name}: {message}"
    if error["type"] == "missing":
        return f"{name} is missing."
    if error["type"] == "extra_forbidden":
        return f"{name} is not a known field."
    requirement = re.sub(r"^\w+ should ", "must ", error["msg"])
    if error["type"] == "model_type":
        requirement = "must be a table of settings"
    choices = re.findall(r"'([^']*)'", context.get("expected", ""))
    return f"{name} is {value!r:.80}, but {requirement}.{format_suggestion(str(value), choices)}"
