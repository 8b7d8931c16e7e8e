"""Writing tables for users, one row at a time."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from more_itertools import spy

from kabsa.tables.cells import Formatted, format_cell, is_missing
from kabsa.tables.guard import guard_formula, guard_rows
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import make_write_error, validate_writable, write_atomically

type CellRows = Iterable[Sequence[Any]]
type ColumnTypes = Mapping[str, Any]
type Writer = Callable[[Path, Sequence[str], CellRows, ColumnTypes], None]

MAX_XLSX_ROWS, MAX_XLSX_COLUMNS = 1_048_576, 16_384
MAX_XLSX_CHARACTERS, MAX_XLSX_DIGITS = 32_767, 15
# Characters that XML cannot hold are written as _x000B_, so text of that form is escaped too.
XLSX_ESCAPE_PATTERN = re.compile("[\0-\b\v-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
LINE_SEPARATOR_PATTERN = re.compile("[\x85\u2028\u2029]")  # some readers end a line at these
JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=format_cell)


def write_table(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    column_types: Mapping[str, Any] = {},
) -> None:
    """Write the format that the extension names. A key that a row lacks is an empty cell.

    `column_types` has Arrow types for Parquet output, as from `read_column_types`.
    """
    writer = select_writer(path)
    cell_rows = _iter_cells(columns, rows)
    if writer is _write_workbook:
        cell_rows = _enforce_xlsx_limits(path, len(columns), cell_rows)
    try:
        with write_atomically(path) as partial_path:
            writer(partial_path, columns, cell_rows, column_types)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise make_write_error(path, error) from error


def select_writer(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise KabsaError(f"{path}: unknown format. Use a name ending in {', '.join(WRITERS)}.")
    if path.is_dir():
        raise KabsaError(f"{path} is a directory. Give the name of a file.")
    return WRITERS[path.suffix.lower()]


def validate_output(path: Path, row_count: int = 0) -> None:
    """Refuse, before any slow work, a `path` that cannot be written or cannot hold `row_count`."""
    if select_writer(path) is _write_workbook:
        _validate_xlsx_size(path, row_count)
    validate_writable(path)


def print_table(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the locale's encoding may lack characters
    _write_csv_rows(sys.stdout, columns, _iter_cells(columns, rows), ",")


def _iter_cells(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[list[Any]]:
    for row in rows:
        values: Iterable[Any] = map(row.get, columns)
        yield [value.tolist() if type(value).__module__ == "numpy" else value for value in values]


def _write_csv_rows(file: TextIO, columns: Sequence[str], rows: CellRows, delimiter: str) -> None:
    # csv quotes a carriage return only if its line terminator has one, so that is replaced after.
    sink = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + "\n"))
    writer = csv.writer(sink, delimiter=delimiter)
    writer.writerow(map(guard_formula, columns))
    writer.writerows(guard_rows(columns, (list(map(format_cell, row)) for row in rows)))


def _write_delimited(
    path: Path, columns: Sequence[str], rows: CellRows, _: ColumnTypes, delimiter: str
) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
        _write_csv_rows(file, columns, rows, delimiter)


def _write_json_lines(path: Path, columns: Sequence[str], rows: CellRows, _: ColumnTypes) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            values = {c: None if is_missing(v) else v for c, v in zip(columns, row, strict=True)}
            try:
                line = JSON_ENCODER.encode(values)
            except ValueError:
                line = JSON_ENCODER.encode(_replace_non_finite(values))
            file.write(LINE_SEPARATOR_PATTERN.sub(lambda m: f"\\u{ord(m[0]):04x}", line) + "\n")


def _replace_non_finite(value: Any) -> Any:
    """JSON has no literal for NaN or infinity: they become null and "Infinity" at any depth."""
    match value:
        case dict():
            return {key: _replace_non_finite(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_replace_non_finite, value))
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else json.dumps(value)
    return value


def _validate_xlsx_size(path: Path, row_count: int, column_count: int = 0) -> None:
    if row_count >= MAX_XLSX_ROWS or column_count > MAX_XLSX_COLUMNS:
        raise KabsaError(
            f"{path}: an xlsx sheet holds only {MAX_XLSX_ROWS - 1:,} rows below its header, and "
            f"{MAX_XLSX_COLUMNS:,} columns. Write .csv, .jsonl or .parquet instead."
        )


def _enforce_xlsx_limits(
    path: Path, column_count: int, rows: Iterable[list[Any]]
) -> Iterator[list[Any]]:
    _validate_xlsx_size(path, 0, column_count)
    for row_count, row in enumerate(rows, start=1):
        _validate_xlsx_size(path, row_count)
        yield row


def _write_workbook(path: Path, columns: Sequence[str], rows: CellRows, _: ColumnTypes) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def make_cell(value: Any) -> Any:
        if is_missing(value):
            return None
        if isinstance(value, Formatted):
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = value.number_format
            return cell
        if _is_xlsx_native(value):
            return value
        cell = WriteOnlyCell(sheet, _escape_xlsx_text(format_cell(value)))
        cell.data_type = "s"  # neither a formula nor an error such as #N/A
        return cell

    first_rows, rows = spy(rows, 50)
    workbook = Workbook(write_only=True)
    with closing(workbook.create_sheet("kabsa")) as sheet:
        sheet.freeze_panes = "A2"
        for number, values in enumerate(zip(*first_rows, strict=True), start=1):
            if any(isinstance(value, Formatted | date) for value in values):
                # A date or a formatted number that is wider than its column shows as ####.
                sheet.column_dimensions[get_column_letter(number)].width = 20
        for row in chain([columns], rows):
            sheet.append(list(map(make_cell, row)))
    workbook.save(path)


def _escape_xlsx_text(text: str) -> str:
    """A text that is too long for a cell is truncated with a note, so that other rows survive."""
    escaped = XLSX_ESCAPE_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    if len(units := escaped.encode("utf-16-le")) <= 2 * MAX_XLSX_CHARACTERS:
        return escaped
    note = f" [cut to fit an xlsx cell: the whole text has {len(text):,} characters]"
    prefix = units[: 2 * (MAX_XLSX_CHARACTERS - len(note))]
    return prefix.decode("utf-16-le", errors="ignore") + note


def _is_xlsx_native(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return sum(map(str.isdigit, str(value))) <= MAX_XLSX_DIGITS
    if isinstance(value, date | time | timedelta):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return False


def _write_parquet(
    path: Path, columns: Sequence[str], rows: CellRows, column_types: ColumnTypes
) -> None:
    from kabsa.tables.parquet_writer import write_parquet  # pyarrow is slow to import

    write_parquet(path, columns, rows, column_types)


WRITERS: dict[str, Writer] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_workbook,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
