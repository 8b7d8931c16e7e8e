"""Locating a table's header among its first rows, and naming its columns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from statistics import multimode
from typing import Any, NamedTuple

from kabsa.tables.cells import format_cell
from kabsa.utils.errors import KabsaError

MAX_HEADER_SEARCH_ROWS = 50
# A number, a date or a sentence, which are not column names.
VALUE_PATTERN = re.compile(r"[+-]?\d[\d.,:/ T-]*|\S+ .*[a-z]{3}[.!]+", re.DOTALL)
PREDICTION_COLUMNS = {"row", "status"}  # these mark the output of kabsa predict
QUALTRICS_COLUMNS = {"startdate", "enddate", "recordeddate", "responseid"}

type RawRow = tuple[int, list[Any]]  # the line number and the cells


class Row(NamedTuple):
    line: int  # where the row starts, from 1; in xlsx and Parquet, the row number
    values: dict[str, Any]


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[Row]  # lazy, so a bad row raises during iteration


class MissingColumnError(KabsaError):
    """`column` is the canonical name, so that a command can suggest the option that maps it."""

    column = ""


@dataclass(frozen=True)
class ColumnSpec:
    required: Sequence[str]
    optional: Sequence[str]
    names: Mapping[str, str]  # from a canonical name to the file's name

    @cached_property
    def canonical_names(self) -> dict[str, str]:
        """From the normalised name in the file to the canonical name."""
        unmapped = {n: n for n in (*self.required, *self.optional) if n not in self.names}
        return {
            normalize_column_name(source_name): name
            for name, source_name in {**unmapped, **self.names}.items()
        }

    def find_header(self, rows: Sequence[Sequence[Any]]) -> int | None:
        """Return the index of the header, which may be below a title."""
        table = [get_nonempty_cells(row) for row in rows]
        # Python's csv module on Windows often writes an empty line after every row.
        is_double_spaced = len(table) > 4 and not any(table[1::2])
        width_above = 0  # of the widest row since the last empty one
        for index, cells in enumerate(table):
            if cells and not self.get_missing_columns(cells):
                if not (match_count := self.count_matches(cells)):  # no column is required
                    is_header = len(cells) > 1 or _get_modal_width(table) == 1
                elif len(cells) == 1:  # a title can be a column name too
                    below = next(filter(None, table[index + 1 :]), [])
                    is_header = not width_above and not (below[1:] and self.count_matches(below))
                else:  # a single name can be a value, such as the channel "Text"
                    is_header = match_count > 1 or (
                        len(cells) > width_above and not self._is_data_row(rows, index)
                    )
                if is_header:
                    return index
            width_above = max(width_above, len(cells)) if cells or is_double_spaced else 0
        return None

    def _is_data_row(self, rows: Sequence[Sequence[Any]], index: int) -> bool:
        """Whether the one matching cell in `rows[index]` is a value under an earlier header."""
        table = [_strip_cells(row) for row in rows]
        cells = table[index]
        column = next(n for n, cell in enumerate(cells) if self.count_matches([cell]))
        has_value = any(map(VALUE_PATTERN.fullmatch, cells))
        recurs = any(
            row != cells and row[column : column + 1] == [cells[column]]
            for row in table[index + 1 :]
        )
        return any(
            has_value or recurs or (not row[0] and len(row) >= len(cells))  # an unnamed index
            for row in table[:index]
            if any(row[column : column + 1]) and len(get_nonempty_cells(row)) > 1
        )

    def count_matches(self, cells: Sequence[str]) -> int:
        return len(self.canonical_names.keys() & map(normalize_column_name, cells))

    def get_missing_columns(self, cells: Sequence[str]) -> list[str]:
        keys = set(map(normalize_column_name, cells))
        return [
            name
            for name in dict.fromkeys([*self.required, *self.names])
            if normalize_column_name(self.names.get(name, name)) not in keys
        ]

    def make_header_error(self, location: str, rows: Sequence[Sequence[Any]]) -> KabsaError:
        """Build the error for `rows` without a header, about the most header-like row."""
        candidates = [cells for cells in map(get_nonempty_cells, rows) if cells]
        if not candidates:
            return KabsaError(
                f"{location} is empty. It needs the columns {', '.join(self.required)}, and rows."
            )
        modal_width = _get_modal_width(candidates)
        index = next(
            index
            for index, row in enumerate(rows)
            if (cells := get_nonempty_cells(row))
            and (
                len(cells) >= modal_width
                or self.count_matches(cells)
                or (len(cells) > 1 and len(_strip_cells(row)) >= modal_width)
            )
        )
        cells = get_nonempty_cells(rows[index])
        if not self.get_missing_columns(cells):  # `find_header` rejected it for a row above
            cells = max(map(get_nonempty_cells, rows[:index]), key=len, default=[])
        if not cells or not (missing := self.get_missing_columns(cells)):
            return KabsaError(f"{location}: the header is ambiguous. Remove the rows above it.")
        has_title = not all(map(self.get_missing_columns, candidates))
        error = MissingColumnError(
            f'{location}: there is no column "{self.names.get(missing[0], missing[0])}" among '
            + ", ".join(f'"{cell[:40]}"' for cell in cells[:30])
            + ". Give a column that name in the header"
            + (", or remove the title above it." if has_title else ".")
        )
        error.column = missing[0]
        return error

    def resolve_columns(self, location: str, header: Sequence[Any]) -> list[str]:
        """Return the canonical name of each requested column, and the file's name of the others.

        Where names differ only in letter case, the exact spelling is the requested column if
        `names` gives it or kabsa wrote it. Otherwise they are ambiguous.
        """
        source_names = _strip_cells(header)
        is_prediction = PREDICTION_COLUMNS.issubset(source_names)
        columns = []
        for number, source_name in enumerate(source_names, start=1):
            name = self.canonical_names.get(normalize_column_name(source_name))
            exact_name = name and self.names.get(name, name if is_prediction else None)
            if not name or (exact_name != source_name and exact_name in source_names):
                name = f"input_{source_name}" if source_name in self.names else source_name
            columns.append(name or f"column {number}")
        for name, count in Counter(columns).items():
            if count > 1:
                raise KabsaError(
                    f'{location}: {count} columns are called "{name}". Rename all but one.'
                )
        return columns


def merge_subheader(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> tuple[list[str], int]:
    """Return the header, and how many of the `rows` below it continue it in a survey export."""
    names = _strip_cells(header)
    first_row, second_row = map(_strip_cells, [*rows, (), ()][:2])
    for row_count, cells in ((1, first_row), (2, second_row)):
        if cells and all(re.match(r"""\{["']ImportId["']:""", cell) for cell in cells):
            return names, row_count
    pairs = list(zip_longest(names, first_row, fillvalue=""))
    # Qualtrics' xlsx has no ImportId row. Its labels repeat the system columns' names, which
    # are V1, V2 and so on in the legacy format.
    if any(
        (key := label.lower().replace(" ", "")) in QUALTRICS_COLUMNS and name.lower() in (key, "v1")
        for name, label in pairs
    ):
        return names, 1
    # SurveyMonkey names a question once, and its options in the next row.
    has_labels = "Open-Ended Response" in first_row or (
        "Response" in first_row and not first_row[0]
    )
    if not has_labels and not {("Respondent ID", ""), ("Collector ID", "")} <= set(pairs):
        return names, 0
    question, merged_names = "", []
    for name, label in pairs:
        question = name or question
        merged_names.append(name or (label and f"{question} - {label}"))
    return merged_names, 1


def get_nonempty_cells(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := format_cell(cell).strip())]


def is_data(cells: Sequence[Any], header: Sequence[Any]) -> bool:
    """Whether `cells` is neither empty nor a repeat of the header, as in concatenated files."""
    is_nonempty = any(map(str.strip, map(format_cell, cells)))
    return is_nonempty and (cells != header or len(header) == 1)


def normalize_column_name(name: str) -> str:
    return " ".join(name.casefold().split())


def _strip_cells(cells: Sequence[Any]) -> list[str]:
    """Return the cells as text, without surrounding white space and trailing empty cells."""
    texts = [format_cell(cell).strip() for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _get_modal_width(table: Sequence[Sequence[str]]) -> int:
    return max(multimode(len(cells) for cells in table if cells))
