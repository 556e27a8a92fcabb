"""Reading and writing JSON Lines, and reporting the invalid records of a file."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from streetlore.core.errors import InputError
from streetlore.formats.tables import read_text

Record = dict[str, Any]

_RECORD_SEPARATOR = re.compile(r"[\s,\[\]]*")  # Brackets and commas admit one JSON array too.
_MAX_LISTED_NAME_COUNT = 5  # In one error message.
_MAX_NAME_CHARACTERS = 80  # Likewise; a name comes from the file and may be of any length.


def read_records(path: Path) -> list[tuple[int, Record]]:
    """Read the JSON objects in `path`, which may also be indented or be in one array.

    Returns:
        Each object's first line number, and the object.
    """
    text = read_text(path)
    decoder = json.JSONDecoder()
    records = []
    line_number = 1
    start_offset = end_offset = 0
    while (separator := _RECORD_SEPARATOR.match(text, end_offset)) and separator.end() < len(text):
        line_number += text.count("\n", start_offset, separator.end())
        start_offset = separator.end()
        try:
            record, end_offset = decoder.raw_decode(text, start_offset)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, line {line_number}: this is not a whole JSON object. "
                "Put one on each line."
            )
        records.append((line_number, record))
    return records


def get_record_id(record: Record) -> int | str | None:
    """Return the `route_id` (Touchdown) or `id` (map2seq) of `record`; None if it is invalid."""
    record_id = record.get("route_id", record.get("id"))
    if isinstance(record_id, float) and record_id.is_integer():  # pandas saves integers as floats.
        return int(record_id)
    return record_id if isinstance(record_id, int | str) else None


def encode_records(records: Iterable[Record]) -> bytes:
    """Return `records` as JSON Lines."""
    return "".join(json.dumps(record) + "\n" for record in records).encode()


class ValidationErrors:
    """Collects the errors in the records of `path`, so that one message reports them all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._names_by_description: dict[str, list[str]] = {}

    def add(self, description: str, name: object) -> None:
        """Count the record `name` under `description`, a plural such as "routes with no text"."""
        names = self._names_by_description.setdefault(description, [])
        names.append(str(name)[:_MAX_NAME_CHARACTERS])

    def raise_if_invalid(self, remedy: str) -> None:
        """Raise an `InputError` that ends with the sentence `remedy`, if any error was added."""
        if self._names_by_description:
            summaries = (
                f"{description}: {len(names):,} ({format_name_list(names)})"
                for description, names in self._names_by_description.items()
            )
            raise InputError(f"{self._path}: {'; '.join(summaries)}. {remedy}")


def format_name_list(names: Sequence[str]) -> str:
    """Join the first of `names` for an error message.

    >>> format_name_list(list("abcdef"))
    'a, b, c, d, e, ...'
    """
    listing = ", ".join(names[:_MAX_LISTED_NAME_COUNT])
    return f"{listing}, ..." if len(names) > _MAX_LISTED_NAME_COUNT else listing
