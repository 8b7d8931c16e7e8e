"""The entry point for reading users' tables: reviews, products, lexicons and triples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kabsa.tables.delimited import read_delimited, read_delimited_rows, read_plain_text
from kabsa.tables.header import ColumnSpec, RawRow, Table
from kabsa.tables.structured import open_parquet, read_json_document, read_json_lines, read_parquet
from kabsa.tables.text import get_format_suffix, resolve_encoding
from kabsa.tables.workbook import read_workbook, read_workbook_rows
from kabsa.utils.errors import KabsaError

FORMATS: dict[str, Callable[[Path, ColumnSpec, str | None], Table]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": read_workbook,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_document,
    ".parquet": read_parquet,
    ".txt": read_plain_text,
}


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    names: Mapping[str, str] = {},
    encoding: str | None = None,
) -> Table:
    """Open a table. `names` maps a canonical column name to the file's.

    Without `encoding`, the encoding of a text file is detected.
    """
    reader = FORMATS.get(get_format_suffix(path))
    if reader is None:
        raise KabsaError(f"{path}: unknown format. Use a file ending in {', '.join(FORMATS)}.")
    encoding = resolve_encoding(path, encoding) if encoding else None
    return reader(path, ColumnSpec(required, optional, names), encoding)


def read_raw_rows(path: Path, encoding: str | None = None) -> Iterator[RawRow]:
    """Yield the non-empty rows of a table that may lack a header, whatever their widths.

    JSON and Parquet always name their columns, so they yield none.
    """
    suffix = get_format_suffix(path)
    if suffix in (".csv", ".tsv", ".txt"):
        return read_delimited_rows(path, encoding)
    return read_workbook_rows(path) if suffix == ".xlsx" else iter(())


def read_column_types(path: Path, columns: Sequence[str]) -> dict[str, Any]:
    """Return the Arrow types of a Parquet table's `columns`, for `write_table`."""
    if get_format_suffix(path) != ".parquet":
        return {}
    with open_parquet(path) as file:
        return dict(zip(columns, file.schema_arrow.types, strict=False))


def format_location(path: Path, line: int) -> str:
    """Return the prefix of a message about one row."""
    return f"{path}, {'row' if path.suffix.lower() in ('.xlsx', '.parquet') else 'line'} {line}"
