"""Reading CSV, TSV and plain text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from more_itertools import peekable

from kabsa.tables.guard import unguard_formula, unguard_rows
from kabsa.tables.header import (
    MAX_HEADER_SEARCH_ROWS,
    PREDICTION_COLUMNS,
    ColumnSpec,
    RawRow,
    Row,
    Table,
    get_nonempty_cells,
    is_data,
    merge_subheader,
)
from kabsa.tables.text import read_lines, resolve_encoding
from kabsa.utils.errors import KabsaError

DELIMITERS = ",\t;|"
NO_DELIMITER = "\ud800"  # never in decoded text
COLUMN_NAME_PATTERN = re.compile(r"[^\W\d][^\s,.!?]*(?:[ .][^\s,.!?]+){0,3}|[A-Z][^.!]*\?")

csv.field_size_limit(2**31 - 1)


def read_delimited(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    encoding = resolve_encoding(path, encoding)
    lines, delimiters = _read_first_lines(path, encoding)
    records = {delimiter: _split_records(lines, delimiter) for delimiter in delimiters}
    samples = {delimiter: list(records[delimiter].values()) for delimiter in delimiters}
    header_indices = {
        delimiter: index
        for delimiter, sample in samples.items()
        if (index := spec.find_header(sample)) is not None
    }
    if not header_indices:
        raise spec.make_header_error(str(path), max(samples.values(), key=_score_sample))
    delimiter, index = max(
        header_indices.items(), key=lambda item: (len(samples[item[0]][item[1]]), -item[1])
    )
    (start, stop), header = list(records[delimiter].items())[index]
    header_source = "".join(lines[start:stop])
    # Unless the header pads each delimiter, a leading space is part of a cell and of its offsets.
    is_padded = 0 < header_source.count(f"{delimiter} ") >= len(get_nonempty_cells(header)) - 1
    is_guarded = PREDICTION_COLUMNS.issubset(header)
    delimiter = delimiter if len(header) > 1 else NO_DELIMITER
    tsv_width = len(header) if delimiter == "\t" and not is_guarded else None

    def read_records() -> Iterator[RawRow]:
        return _parse_records(path, encoding, stop, delimiter, is_padded, tsv_width)

    first_rows = [cells for _, cells in islice(read_records(), 2)]
    names, subheader_count = merge_subheader(header, first_rows)
    if is_guarded:
        names = list(map(unguard_formula, names))
    columns = spec.resolve_columns(f"{path}, line {start + 1}", names)
    body = islice(read_records(), subheader_count, None)
    raw_rows = _select_data_rows(path, body, header, len(columns), delimiter)
    if is_guarded:
        raw_rows = unguard_rows(names, raw_rows)
    rows = (Row(line, dict(zip(columns, cells, strict=False))) for line, cells in raw_rows)
    return Table(columns, rows)


def read_plain_text(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    """Read a .txt file: a delimited table if it has a header, or else a text on each line."""
    encoding = resolve_encoding(path, encoding)
    if list(spec.required) != ["text"] or spec.names or _has_header(path, spec, encoding):
        return read_delimited(path, spec, encoding)
    lines = enumerate(read_lines(path, encoding), start=1)
    rows = (Row(number, {"text": line.rstrip("\r\n")}) for number, line in lines if line.strip())
    return Table(["text"], rows)


def read_delimited_rows(path: Path, encoding: str | None) -> Iterator[RawRow]:
    """Yield the non-empty rows of a file that may lack a header. Tabs take precedence."""
    encoding = resolve_encoding(path, encoding)
    lines, delimiters = _read_first_lines(path, encoding)
    skip_count = int(delimiters != DELIMITERS)
    lines = [line for line in lines if line.strip()]
    tab_counts = [line.count("\t") for line in lines if "\t" in line]
    if "\t" in delimiters and len(tab_counts) > len(lines) / 2:
        delimiter, tsv_width = "\t", Counter(tab_counts).most_common(1)[0][0] + 1
    else:
        # On a tie the comma is a decimal mark, as in "zesty;0,5".
        delimiter = max(reversed(delimiters), key=lambda d: _score_sample(_split_lines(lines, d)))
        tsv_width = None
    records = _parse_records(path, encoding, skip_count, delimiter, False, tsv_width)
    return (record for record in records if get_nonempty_cells(record[1]))


def _read_first_lines(path: Path, encoding: str) -> tuple[list[str], str]:
    """Return the lines that may hold the header, and the candidate delimiters."""
    lines = list(islice(read_lines(path, encoding), MAX_HEADER_SEARCH_ROWS))
    if lines and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0], re.IGNORECASE)):
        return ["", *lines[1:]], declared[1]
    return lines, DELIMITERS


def _split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(_split_records(lines, delimiter).values())


def _split_records(lines: list[str], delimiter: str) -> dict[tuple[int, int], list[str]]:
    """Map each record's start and stop index in `lines` to its cells.

    A quoted cell may span lines. A line with a stray quote is a record of its own.
    """
    make_reader = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    records, start = {}, 0
    while start < len(lines):
        reader = make_reader(lines[start:], strict=True)
        try:
            cells, stop = next(reader), start + reader.line_num
        except csv.Error:
            cells, stop = next(make_reader([lines[start]])), start + 1
        records[start, stop], start = cells, stop
    return records


def _score_sample(sample: list[list[str]]) -> tuple[int, int]:
    """The true delimiter splits the most lines into one number of cells."""
    width_counts = Counter(len(cells) for cells in sample if len(cells) > 1)
    return max(((count, width) for width, count in width_counts.items()), default=(0, 0))


def _has_header(path: Path, spec: ColumnSpec, encoding: str) -> bool:
    """Whether a .txt file is a table, even if it lacks the required columns."""
    lines, delimiters = _read_first_lines(path, encoding)
    lines = [line for line in lines if line.strip()]
    for delimiter in delimiters if lines else ():
        sample = _split_lines(lines, delimiter)
        index = spec.find_header(sample)
        row_count, width = _score_sample(sample)
        is_rectangular = row_count > max(1, len(lines) / 2)
        names = get_nonempty_cells(next((cells for cells in sample if len(cells) == width), []))
        has_names = len(names) > 1 and all(map(COLUMN_NAME_PATTERN.fullmatch, names))
        if delimiter == "\t":
            has_match = index is not None and (index == 0 or len(sample[index]) > 1)
            if has_match or (is_rectangular and (has_names or len(names) > 2)):
                return True
        # Prose has commas too: "Call, text, email" is not a header.
        elif index == 0 and is_rectangular and has_names and f"{delimiter} " not in lines[0]:
            return True
    return False


def _parse_records(
    path: Path,
    encoding: str,
    skip_count: int,
    delimiter: str,
    is_padded: bool,
    tsv_width: int | None,
) -> Iterator[RawRow]:
    """Yield the records after the first `skip_count` lines.

    `tsv_width` is the column count of a tab-separated file whose writer may not quote cells.
    """
    source = islice(read_lines(path, encoding), skip_count, None)
    lookahead = peekable(source)
    lines = lookahead if tsv_width else source
    reader = csv.reader(lines, strict=True, delimiter=delimiter, skipinitialspace=is_padded)
    while True:
        line_number = skip_count + reader.line_num + 1
        if tsv_width and _has_literal_quote(lookahead, tsv_width):
            skip_count += 1
            yield line_number, next(lookahead).rstrip("\r\n").split("\t")
            continue
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise KabsaError(
                f"{path}, line {line_number}: a quote opens a cell but does not close at the "
                "cell's end. Put double quotes around the whole cell, and write each \" inside it "
                'as "".'
            ) from error
        if cells is None:
            return
        yield line_number, cells


def _has_literal_quote(lines: peekable[str], width: int) -> bool:
    """Whether the next TSV line is a complete row whose quotes are ordinary characters."""
    line = lines.peek("")
    if '"' not in line or line.count("\t") != width - 1:
        return False
    try:
        # The second line closes a cell that is still open at the end of the first.
        reader = csv.reader([line, '"'], strict=True, delimiter="\t")
        cell_count = len(next(reader))
    except csv.Error:
        return True
    if reader.line_num == 1:
        return cell_count != width
    # A cell with line breaks continues on a line that is not itself a complete row.
    next_line = next(filter(str.strip, lines[1:MAX_HEADER_SEARCH_ROWS]), None)
    return next_line is None or next_line.count("\t") == width - 1


def _select_data_rows(
    path: Path, records: Iterator[RawRow], header: list[str], width: int, delimiter: str
) -> Iterator[RawRow]:
    header_with_bom = [f"\ufeff{header[0]}", *header[1:]]  # in concatenated files
    for line, cells in records:
        if cells == header_with_bom:
            continue
        # In a single column, "" distinguishes an empty text from an empty line.
        if is_data(cells, header) or (cells == [""] and width == 1):
            if len(cells) != width and (
                not width <= len(cells) <= len(header) or get_nonempty_cells(cells[width:])
            ):
                raise KabsaError(
                    f"{path}, line {line}: the header has {width} columns, but this row has "
                    f"{len(cells)}. Give it a cell for each, and put double quotes around a "
                    f"cell that contains {delimiter!r} or a line break."
                )
            yield line, cells
