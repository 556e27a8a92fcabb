"""Appending routes that people write to a corpus in Touchdown's format."""

from collections.abc import Callable
from pathlib import Path

from streetlore.formats.files import acquire_lock, write_bytes
from streetlore.formats.records import Record, encode_records, get_record_id, read_records


def append_record(corpus_path: Path, build_record: Callable[[int], Record]) -> int:
    """Append the result of `build_record` to `corpus_path`. Processes may do so concurrently.

    Returns:
        The route id that was passed to `build_record`: one more than the corpus's highest.
    """
    with acquire_lock(corpus_path.with_name(f".{corpus_path.name}.lock"), corpus_path, wait=True):
        numbered_records = read_records(corpus_path) if corpus_path.exists() else []
        records = [record for _, record in numbered_records]
        integer_ids = [value for value in map(get_record_id, records) if isinstance(value, int)]
        route_id = max(integer_ids, default=-1) + 1
        # This is not recorded as an `OutputFile`, so that no command replaces people's directions.
        write_bytes(corpus_path, encode_records([*records, build_record(route_id)]))
    return route_id
