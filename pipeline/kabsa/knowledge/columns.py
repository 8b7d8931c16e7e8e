"""Open a table whose header has other column names, or is absent."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

from more_itertools import padded, peekable, rstrip

from kabsa.tables.cells import format_cell
from kabsa.tables.header import (
    MissingColumnError,
    RawRow,
    Row,
    Table,
    get_nonempty_cells,
    normalize_column_name,
)
from kabsa.tables.reader import format_location, read_raw_rows, read_table
from kabsa.utils.errors import KabsaError

_SPACED_ENTRY = re.compile(r"(.*\S) ([+-]?\d+(?:\.\d+)?)")

type HeaderResolver = Callable[[Sequence[Any]], list[str] | None]


def open_table(
    path: Path,
    required: Sequence[str],
    resolve_header: HeaderResolver,
    infer_columns: HeaderResolver,
) -> tuple[Table, bool]:
    """Return the table with canonical column names, and whether its header already had them.

    Both callbacks receive the first row and return column names or None: `resolve_header` if the
    row is a header with other names, and `infer_columns` if it is data.
    """
    try:
        return read_table(path, required), True
    except MissingColumnError as error:
        raw_rows = peekable(dropwhile(_is_preamble, read_raw_rows(path)))
        if not raw_rows:  # no delimiter, as in a lexicon with a space before each number
            raw_rows = peekable(map(_split_spaced_entry, read_raw_rows(path)))
        first_cells = list(rstrip(raw_rows.peek((0, []))[1], lambda cell: cell in (None, "")))
        if columns := resolve_header(first_cells):
            next(raw_rows)
        elif not (columns := infer_columns(first_cells)):
            raise KabsaError(
                f"{error} A file without a header needs the columns in this order: "
                f"{', '.join(required)}."
            ) from error
    width = len(first_cells)

    def iter_rows() -> Iterator[Row]:
        for line, cells in raw_rows:
            if get_nonempty_cells(cells[width:]):
                raise KabsaError(
                    f"{format_location(path, line)}: this row has {len(cells)} cells, but the "
                    f"first has {width}. Quote any cell that contains the delimiter."
                )
            yield Row(line, dict(zip(columns, padded(cells, ""), strict=False)))

    return Table(columns, iter_rows()), False


def _split_spaced_entry(row: RawRow) -> RawRow:
    line, cells = row
    match = _SPACED_ENTRY.fullmatch(format_cell(cells[0]).strip())
    return line, list(match.groups()) if match else cells


def _is_preamble(row: RawRow) -> bool:
    """Whether `row`, at the top of a file, is a title or a comment."""
    cells = get_nonempty_cells(row[1])
    return len(cells) < 2 or cells[0].startswith("# ")


def resolve_aliases(cells: Sequence[Any], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a name for each header cell: a key of `aliases`, or a positional name."""
    names = [normalize_column_name(format_cell(cell).replace("_", " ")) for cell in cells]
    columns = [f"column {number}" for number in range(1, len(names) + 1)]
    for column, candidates in aliases.items():
        if alias := next((alias for alias in candidates if alias in names), None):
            index = names.index(alias)
            columns[index], names[index] = column, ""
    return columns


def parse_number(cell: Any) -> float | None:
    """Polarities are small, so a comma is a decimal separator. Return None unless finite."""
    text = unicodedata.normalize("NFKC", format_cell(cell))
    try:
        number = float(re.sub("[−–]", "-", text).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
