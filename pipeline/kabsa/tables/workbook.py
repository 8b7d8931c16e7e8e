"""Reading xlsx."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

from kabsa.tables.cells import UncomputedFormula, attach_number_format
from kabsa.tables.header import (
    MAX_HEADER_SEARCH_ROWS,
    ColumnSpec,
    RawRow,
    Row,
    Table,
    get_nonempty_cells,
    is_data,
    merge_subheader,
)
from kabsa.tables.text import CHUNK_SIZE, open_input, warn_once
from kabsa.utils.errors import KabsaError

MERGE_PATTERN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']\s*/?>""")
MAX_MERGE_TAG_LENGTH = 64


def read_workbook(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    sheets, samples = _sample_sheets(path)
    header_indices = {
        name: index
        for name, sample in samples.items()
        if (index := spec.find_header(sample)) is not None
    }
    if not header_indices:
        raise spec.make_header_error(str(path), max(samples.values(), key=len, default=[]))
    if len(header_indices) > 1:
        raise KabsaError(
            f"{path}: the sheets {', '.join(header_indices)} each contain such a table. "
            "Put all rows on one sheet, or hide the sheets that should not be read."
        )
    [(name, index)] = header_indices.items()
    _warn_of_skipped_sheets(path, name, samples)
    sample = samples[name][index:]
    margin = next(n for n in count() if any(get_nonempty_cells(row[n : n + 1]) for row in sample))
    names, subheader_count = merge_subheader(sample[0][margin:], [r[margin:] for r in sample[1:3]])
    columns = spec.resolve_columns(f"{path}, row {index + 1}", names)
    width = len(columns)

    def read_rows() -> Iterator[Row]:
        for line, cells in _read_data_rows(
            path, sheets[name], index + 1 + subheader_count, sample[0]
        ):
            if unnamed := get_nonempty_cells(cells[:margin] + cells[margin + width :]):
                raise KabsaError(
                    f'{path}, row {line}: "{unnamed[0][:40]}" is in a column without a name. '
                    "Name that column in the header, or clear it."
                )
            yield Row(line, dict(zip_longest(columns, cells[margin : margin + width])))

    return Table(columns, read_rows())


def read_workbook_rows(path: Path) -> Iterator[RawRow]:
    """Yield the non-empty rows of the first visible sheet that has any."""
    sheets, samples = _sample_sheets(path)
    for name in islice(samples, 1):
        _warn_of_skipped_sheets(path, name, samples)
        yield from _read_data_rows(path, sheets[name], 0, [])


def _sample_sheets(path: Path) -> tuple[dict[str, Any], dict[str, list[list[Any]]]]:
    """Return the visible sheets by name, and the first rows of those that are not empty."""
    workbook = _load_workbook(path, data_only=False)
    sheets = {sheet.title: sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
    samples = {
        name: list(islice(_read_values(path, sheet), MAX_HEADER_SEARCH_ROWS))
        for name, sheet in sheets.items()
    }
    return sheets, {n: rows for n, rows in samples.items() if any(map(get_nonempty_cells, rows))}


def _warn_of_skipped_sheets(path: Path, sheet_name: str, samples: dict[str, Any]) -> None:
    if skipped := ", ".join(f'"{name}"' for name in samples if name != sheet_name):
        warn_once(
            f'{path}: only the sheet "{sheet_name}" is read. Skipped, without the required '
            f"columns: {skipped}."
        )


def _read_data_rows(path: Path, sheet: Any, skip_count: int, header: list[Any]) -> Iterator[RawRow]:
    """Yield the rows after the first `skip_count`. A merged cell's value fills each of its rows."""
    merges = _read_vertical_merges(path, sheet)
    open_merges: dict[int, tuple[int, Any]] = {}  # from a column index to the last row and value
    for line, cells in islice(enumerate(_read_values(path, sheet), start=1), skip_count, None):
        for column, last_line in merges.get(line, ()):
            if column < len(cells):
                open_merges[column] = last_line, cells[column]
        if is_data(cells, header):
            for column, (last_line, value) in open_merges.items():
                if line <= last_line:
                    cells += [None] * (column + 1 - len(cells))
                    cells[column] = value
            yield line, cells


def _read_vertical_merges(path: Path, sheet: Any) -> dict[int, set[tuple[int, int]]]:
    """Map the first row of each merged range to its column index and its last row.

    The ranges follow the cells in the XML, and openpyxl's streaming mode does not expose them.
    """
    from openpyxl.utils import column_index_from_string

    merges = defaultdict(set)
    with _translate_errors(path), sheet._get_source() as source:
        overlap = b""
        while chunk := source.read(CHUNK_SIZE):
            for letters, first_line, last_line in MERGE_PATTERN.findall(overlap + chunk):
                column = column_index_from_string(letters.decode()) - 1
                merges[int(first_line)].add((column, int(last_line)))
            overlap = chunk[-MAX_MERGE_TAG_LENGTH:]
    return merges


def _load_workbook(path: Path, data_only: bool) -> Any:
    from openpyxl import load_workbook

    with open_input(path), _translate_errors(path), warnings.catch_warnings(action="ignore"):
        workbook = load_workbook(path, read_only=True, data_only=data_only, keep_links=False)
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some writers declare fewer rows than they write
    return workbook


def _read_values(path: Path, sheet: Any) -> Iterator[list[Any]]:
    from openpyxl.utils.escape import unescape

    result_rows = None  # formula results take a second pass, which most files do not need
    is_stale = False
    with _translate_errors(path):
        for index, cells in enumerate(sheet.rows):
            if result_rows is None and any(cell.data_type == "f" for cell in cells):
                result_sheet = _load_workbook(path, data_only=True)[sheet.title]
                result_rows = islice(result_sheet.rows, index, None)
                is_stale = _has_recalculation_flag(sheet.parent)
            values = []
            for cell, result in zip(
                cells, next(result_rows) if result_rows else cells, strict=True
            ):
                value = result.value
                if cell.data_type == "f" and (
                    (value is None and result.data_type != "str") or (is_stale and value == 0)
                ):
                    value = _classify_formula(getattr(cell.value, "text", cell.value))
                elif isinstance(value, str):
                    value = unescape(value)
                elif value is not None and cell.has_style and cell.number_format != "General":
                    value = attach_number_format(value, cell.number_format)
                values.append(value)
            yield values


def _has_recalculation_flag(workbook: Any) -> bool:
    """XlsxWriter saves 0 as each formula's result, and sets this flag.

    openpyxl's own `fullCalcOnLoad` is true where the file does not set it.
    """
    archive = workbook._archive
    names = (name for name in archive.namelist() if name.endswith("workbook.xml"))
    return any(b'fullCalcOnLoad="1"' in archive.read(name) for name in names)


def _classify_formula(source: Any) -> str:
    """Libraries save any text that starts with "=" as a formula, such as "=) nice"."""
    from openpyxl.formula.tokenizer import Token, Tokenizer, TokenizerError

    if not isinstance(source, str):
        return UncomputedFormula("=TABLE()")
    try:
        types = [token.type for token in Tokenizer(source).items if token.type != Token.WSPACE]
    except TokenizerError, IndexError:
        return source
    is_prose = (Token.OPERAND, Token.OPERAND) in pairwise(types) or types[:1] == [Token.OP_IN]
    return source if is_prose else UncomputedFormula(source)


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, zlib, the XML parser and openpyxl each have their types
        raise KabsaError(
            f"{path} is damaged, has a password, or is not an xlsx workbook ({error}). "
            "Open it in a spreadsheet and save it as .xlsx."
        ) from error
