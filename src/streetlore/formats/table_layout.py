"""Locating a text table's header, columns and data rows among titles and comments."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import count, dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from streetlore.core.errors import InputError
from streetlore.formats.table_rows import (
    SAMPLE_ROW_COUNT,
    SEPARATORS,
    Cells,
    Row,
    is_comment,
    is_number,
)

# A leading `#`, except in a spreadsheet's error values (`#N/A`, `#DIV/0!`), which are bad data.
_HASH_PREFIX = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")


@dataclass(frozen=True, slots=True)
class Column:
    """The specification of one column to read.

    Attributes:
        name: Its key in the result, and its header in the form that `normalize_header` returns.
        aliases: Other headers with the same meaning, in the same form.
        limits: The inclusive minimum and maximum of a numeric column; None for text.
        is_thousands_ambiguous: Whether `8,000` could mean eight thousand, and is thus rejected.
        is_free_text: For the last column only: it may be absent, or contain the separator.
        is_optional: It may be absent, and may have empty cells.
        is_nullable: It may have empty cells, which give NaN or an empty string.
    """

    name: str
    aliases: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    is_thousands_ambiguous: bool = False
    is_free_text: bool = False
    is_optional: bool = False
    is_nullable: bool = False

    @property
    def is_required(self) -> bool:
        """Whether a table must have this column."""
        return not (self.is_free_text or self.is_optional)


class TableLayout(NamedTuple):
    """Where the requested columns and the data are in a table.

    Attributes:
        cell_indices: Each requested column's index in a row, or -1 if it is absent.
        data_rows: The rows other than titles, comments and the header.
        header_width: The number of cells in the header, or 0 if there is no header.
    """

    cell_indices: list[int]
    data_rows: list[Row]
    header_width: int


def normalize_header(header: str) -> str:
    """Return `header` in lower case, with only its ASCII letters and digits.

    >>> normalize_header("Heading (deg)")
    'headingdeg'
    """
    return re.sub(r"[^a-z0-9]", "", header.lower())


def describe_required_columns(columns: Sequence[Column]) -> str:
    """Return a sentence for error messages that lists the required `columns`."""
    return f"Each row needs: {', '.join(column.name for column in columns if column.is_required)}."


def find_layout(
    path: Path, rows: list[Row], columns: Sequence[Column], known_ids: Container[str]
) -> TableLayout:
    """Locate `columns` in `rows`, classifying each `#` row as header, data or comment.

    Args:
        path: The table's file, for error messages.
        rows: All non-empty rows of the file.
        columns: The requested columns.
        known_ids: The ids that may occur in the first column, some of which may begin with `#`.
    """
    hash_rows = [row for row in rows if _HASH_PREFIX.match(row[1][0])]
    if not hash_rows:
        return _locate_columns(path, rows, columns)
    plain_rows = [row for row in rows if not _HASH_PREFIX.match(row[1][0])]
    header = next(
        (row for row in plain_rows[:SAMPLE_ROW_COUNT] if _is_header(row[1], columns)), None
    ) or _find_comment_header(rows, columns)
    cell_indices = _match_header(header[1], columns) if header else list(range(len(columns)))
    first_data_line = header[0] + 1 if header else 0
    hash_data_rows = [
        (line_number, cells)
        for line_number, cells in hash_rows
        if line_number >= first_data_line and _is_data_row(cells, cell_indices, columns, known_ids)
    ]
    retained_rows = sorted({*plain_rows, *hash_data_rows, *filter(None, [header])})
    return _locate_columns(path, retained_rows, columns)


def _find_comment_header(rows: list[Row], columns: Sequence[Column]) -> Row | None:
    """Return the last comment above the data that names `columns`, as `numpy.savetxt` writes."""
    has_numeric_column = any(column.limits for column in columns)

    def is_preamble(cells: Cells) -> bool:
        if has_numeric_column:
            return is_comment(cells) or not any(map(is_number, cells))
        return bool(_HASH_PREFIX.match(cells[0]))

    preamble = list(takewhile(lambda row: is_preamble(row[1]), rows))
    data_width = len(rows[min(len(preamble), len(rows) - 1)][1])
    for line_number, cells in reversed(preamble):
        # NumPy does not apply the rows' separator to the header. Prose that mentions the columns
        # is recognised by a word count that differs from `data_width`.
        words = tuple(re.findall(rf"[^#{SEPARATORS}]+", " ".join(cells)))
        for names in (words, cells):
            is_delimited = names is cells and len(cells) > 1 and cells[0] != "#"
            if (len(names) == data_width or is_delimited) and _is_header(names, columns):
                return line_number, names
    return None


def _is_data_row(
    cells: Cells, cell_indices: list[int], columns: Sequence[Column], known_ids: Container[str]
) -> bool:
    """Return whether the leading `#` of `cells` belongs to an id, and so starts no comment."""
    if cells[0] in known_ids or cells[0][1:] in known_ids:
        return cells[0] in known_ids
    indexed_columns = list(zip(cell_indices, columns, strict=True))
    numeric_indices = [
        index
        for index, column in indexed_columns
        if column.limits and (column.is_required or index == 0)
    ]
    last_required_index = max(index for index, column in indexed_columns if column.is_required)
    id_pattern = r"#[^\s#]" if numeric_indices else r"#[^\s#]+$"
    return (
        bool(re.match(id_pattern, cells[0]))
        and last_required_index < len(cells)
        and all(is_number(cells[index]) for index in numeric_indices)
    )


def _match_header(cells: Cells, columns: Sequence[Column]) -> list[int]:
    """Return the index in `cells` of the header of each of `columns`, or -1."""
    headers = [normalize_header(cell) for cell in cells]
    return [
        next(
            (headers.index(name) for name in (column.name, *column.aliases) if name in headers), -1
        )
        for column in columns
    ]


def _list_missing_columns(cell_indices: list[int], columns: Sequence[Column]) -> list[str]:
    return [
        column.name
        for index, column in zip(cell_indices, columns, strict=True)
        if index < 0 and column.is_required
    ]


def _is_header(cells: Cells, columns: Sequence[Column]) -> bool:
    return not _list_missing_columns(_match_header(cells, columns), columns)


def _locate_columns(path: Path, rows: list[Row], columns: Sequence[Column]) -> TableLayout:
    """Return the layout of `rows`, which contain no comments but may start with titles."""
    is_text_only = all(column.limits is None for column in columns)
    for row_index, (line_number, cells) in enumerate(rows):
        cell_indices = _match_header(cells, columns)
        missing_names = _list_missing_columns(cell_indices, columns)
        if not missing_names:
            return TableLayout(cell_indices, rows[row_index + 1 :], len(cells))
        if is_text_only:  # A title is indistinguishable from data, but a header may still follow.
            if row_index < SAMPLE_ROW_COUNT:
                continue
            break
        has_number = any(map(is_number, cells))
        # A row as wide as the table is not a title, even if its numbers are malformed.
        is_full_width = len(cells) in (len(rows[-1][1]), len(columns))
        if is_full_width and not has_number and max(cell_indices) >= 0:
            raise InputError(
                f"{path}, line {line_number}: the header has no column named "
                f"{missing_names[0]}. {describe_required_columns(columns)}"
            )
        if sum(map(bool, cells)) > 1 and (has_number or is_full_width):
            data_rows = rows[row_index:]
            return TableLayout(_assign_positional_indices(data_rows, columns), data_rows, 0)
    if len(columns) == 1:
        _require_single_column(path, rows, columns[0])
    if rows and not is_text_only:
        raise InputError(
            f"{path}: no row has the expected numbers. {describe_required_columns(columns)}"
        )
    if sum(column.is_required for column in columns) > 1:  # Leading one-cell rows are titles.
        rows = list(dropwhile(lambda row: len(row[1]) == 1, rows)) or rows
    return TableLayout(list(range(len(columns))), rows, 0)


def _require_single_column(path: Path, rows: list[Row], column: Column) -> None:
    for line_number, cells in rows:
        if len(cells) > 1:
            raise InputError(
                f"{path}, line {line_number}: expected one value, got several values. Put one on "
                f"each line, or give their column the header {column.name}."
            )


def _assign_positional_indices(rows: list[Row], columns: Sequence[Column]) -> list[int]:
    """Return the cell indices of `columns` in `rows` that have no header.

    Columns of the file that are empty in every row are skipped, except for optional `columns`.
    """
    max_width = max(len(cells) for _, cells in rows)
    nonempty_indices = (
        index
        for index in count()
        if index >= max_width or any(index < len(cells) and cells[index] for _, cells in rows)
    )
    indices = list(islice(nonempty_indices, sum(not column.is_optional for column in columns)))
    optional_indices = islice(count(indices[-1] + 1), len(columns) - len(indices))
    return [*indices, *(index if index < max_width else -1 for index in optional_indices)]
