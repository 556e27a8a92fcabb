"""Reading a TOML file of settings."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from streetlore.core.errors import InputError

_MAX_FILE_BYTES = 2**16  # Every setting of a task, with a comment on each, takes about 10 kB.


def read_toml_settings(path: Path) -> dict[str, object]:
    """Return the values in the file at `path` by dotted key, in lower case and with underscores.

    Raises:
        InputError: If the file is missing, too large, not UTF-8 TOML, or repeats a key.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file. Name a TOML file of settings.")
    if (size_bytes := path.stat().st_size) > _MAX_FILE_BYTES:
        raise InputError(
            f"{path}: the file has {size_bytes:,} bytes, over the limit of {_MAX_FILE_BYTES:,}. "
            "Name a TOML file of settings."
        )
    try:
        entries = list(_flatten_table(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not valid TOML in UTF-8 ({error}). Write one setting a line, such as "
            'seed = 1 or device = "cpu".'
        ) from None
    settings: dict[str, object] = {}
    for key, value in entries:
        if key in settings:
            raise InputError(f"{path}: {key} is set twice, in different spellings. Keep one.")
        settings[key] = value
    return settings


def _flatten_table(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        dotted_key = prefix + key.lower().replace("-", "_")
        if isinstance(value, dict):
            yield from _flatten_table(value, f"{dotted_key}.")
        else:
            yield dotted_key, value
