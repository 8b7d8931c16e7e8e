"""The entry points for reading texts, with or without labels, in any format."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.annotation_cells import parse_annotations
from kabsa.corpus.annotations import Annotation
from kabsa.corpus.aspect_columns import OFFSET_COLUMNS, read_aspect_table
from kabsa.corpus.bio import is_bio_format, read_bio
from kabsa.corpus.labelled_table import ReviewTable, open_review_table, read_labelled_table
from kabsa.corpus.labels import get_numeric_label_names
from kabsa.corpus.marked import (
    is_inline_format,
    is_placeholder_format,
    read_inline,
    read_placeholders,
)
from kabsa.corpus.mentions import MENTION_COLUMNS
from kabsa.corpus.products import Products
from kabsa.corpus.records import Aspect, Record
from kabsa.corpus.row_errors import NoLabelsError, RowErrorCollector
from kabsa.corpus.semeval import read_xml
from kabsa.corpus.tuples import is_acos_format, is_tuple_format, read_acos, read_tuples
from kabsa.tables.cells import format_cell
from kabsa.tables.header import Row, normalize_column_name
from kabsa.tables.reader import FORMATS, Table, format_location
from kabsa.tables.text import get_format_suffix, read_lines
from kabsa.utils.errors import KabsaError

MAX_TRAINING_TEXT_LENGTH = 30_000  # characters. Training keeps a whole text's activations in memory
DETECTION_LINE_COUNT = 100
MIN_ANNOTATED_FRACTION = 0.1  # of those lines. Most of Hu and Liu's have no feature
DEFAULT_OPTIONS = ReaderOptions()
MENTION_ROW_COLUMNS = (*MENTION_COLUMNS, "label")

type Reader = Callable[[Path, RowErrorCollector, str | None], list[Record]]
type Detector = Callable[[Sequence[str]], bool]

READERS_BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys((".xml", ".gold"), read_xml),
    **dict.fromkeys((".raw", ".seg", ".apc"), read_placeholders),
    **dict.fromkeys((".conll", ".bio", ".iob", ".iob2", ".atepc"), read_bio),
    ".inference": read_inline,
}
TSV_DETECTORS: dict[Detector, Reader] = {is_acos_format: read_acos, is_bio_format: read_bio}
# The formats that a file's first non-empty lines identify, in order of precedence.
DETECTORS_BY_SUFFIX: dict[str, dict[Detector, Reader]] = {
    ".txt": {
        is_placeholder_format: read_placeholders,
        is_tuple_format: read_tuples,
        is_inline_format: read_inline,
        **TSV_DETECTORS,
    },
    ".tsv": TSV_DETECTORS,
    ".csv": {is_bio_format: read_bio},
}
_SENTIMENT = "(?i:pos|neg|neu|positive|negative|neutral)"
# Labelled formats without a reader. As plain reviews, their labels would be scored as text.
UNSUPPORTED_LINE_FORMATS = {
    "Hu and Liu's feature[+2]##text": re.compile(r"[^#]{1,500}\[[+-][1-3]\][^#]{0,20}##"),
    "fastText's __label__": re.compile(r"__label__\S+\s"),
    "word/B-TAG": re.compile(r"(?:\S+[/=|\\](?:O|[BIEST](?:-\w+)?)(?:\s+|$)){3}"),
    "text####label": re.compile(rf".{{1,2000}}?[^#\s]####.{{0,200}}\b{_SENTIMENT}\W*$"),
}
# In every line of a file without a header, this is a label and not part of the text.
_TRAILING_LABEL = re.compile(rf"[^\t]+\t(?:-?\d|{_SENTIMENT}|\[.*\])")


def select_reader(path: Path, encoding: str | None = None) -> Reader | None:
    """Return the reader for the file at `path`, or None if it is a table."""
    suffix = get_format_suffix(path)
    if suffix in READERS_BY_SUFFIX:
        return READERS_BY_SUFFIX[suffix]
    if suffix not in FORMATS:
        suffixes = ", ".join([*FORMATS, *READERS_BY_SUFFIX])
        raise KabsaError(f"{path}: unknown format. Use a file ending in {suffixes}.")
    if suffix not in DETECTORS_BY_SUFFIX:
        return None
    stripped_lines = map(str.strip, read_lines(path, encoding))
    lines = list(islice(filter(None, stripped_lines), DETECTION_LINE_COUNT))
    for is_format, reader in DETECTORS_BY_SUFFIX[suffix].items():
        if is_format(lines):
            return reader
    if suffix == ".txt":
        _reject_unsupported_format(path, lines)
    elif _is_frequent(is_inline_format([line]) or is_tuple_format([line]) for line in lines):
        raise KabsaError(
            f"{path} is labelled data with annotations inside its texts. Save them as a .txt "
            "file, with one text on each line and no header."
        )
    return None


def _is_frequent(line_matches: Iterable[object]) -> bool:
    """A review may resemble an annotation by chance, as in the Markdown `#### [ ]`."""
    return fmean([bool(match) for match in line_matches] or [0]) >= MIN_ANNOTATED_FRACTION


def _reject_unsupported_format(path: Path, lines: Sequence[str]) -> None:
    for name, pattern in UNSUPPORTED_LINE_FORMATS.items():
        if _is_frequent(map(pattern.match, lines)):
            raise KabsaError(
                f"{path} is labelled data in {name} format, which is unsupported. Convert it to "
                "a table with the columns text, aspect and label."
            )
    if lines and all(map(_TRAILING_LABEL.fullmatch, lines)):
        raise KabsaError(
            f"{path} is labelled data without a header: each line has a text, a tab and a label. "
            "Add a first line with the column names text and label, separated by a tab."
        )


def read_labelled(
    path: Path,
    reading: ReaderOptions = DEFAULT_OPTIONS,
    products: Products | None = None,
    errors: RowErrorCollector | None = None,
) -> list[Record]:
    """Return the records for training or evaluation. BadRowsError reports all bad rows."""
    errors = errors or RowErrorCollector(reading.labels)
    if reader := select_reader(path, reading.encoding):
        records = reader(path, errors, reading.encoding)
    else:
        products = products or Products.from_options(reading)
        records = read_labelled_table(path, errors, reading.columns, reading.encoding, products)
    errors.raise_errors(path, records)
    for record in records:
        if len(record.text) > MAX_TRAINING_TEXT_LENGTH:
            raise KabsaError(
                f'{path}: the text that starts "{record.text[:40]}" has {len(record.text):,} '
                f"characters, and training takes at most {MAX_TRAINING_TEXT_LENGTH:,}. Split it."
            )
    labels = {aspect.label for record in records for aspect in record.aspects if aspect.label}
    if not labels:
        raise NoLabelsError(
            f"{path} has no labelled aspect. docs/labelled-data.md describes the formats."
        )
    if reading.partial:
        records = [replace(record, complete=False) for record in records]
    return records if reading.labels else rename_labels(records, get_numeric_label_names(labels))


def rename_labels(records: list[Record], new_names: Mapping[str, str]) -> list[Record]:
    def rename_label(aspect: Aspect) -> Aspect:
        return replace(aspect, label=aspect.label and new_names.get(aspect.label, aspect.label))

    if not new_names:
        return records
    return [replace(record, aspects=tuple(map(rename_label, record.aspects))) for record in records]


def read_reviews(path: Path, names: Mapping[str, str] = {}, encoding: str | None = None) -> Table:
    """Return the rows to predict. A labelled format has a row for each mention, with its label."""
    if reader := select_reader(path, encoding):
        errors = RowErrorCollector(require_labels=False)
        records = reader(path, errors, encoding)
        errors.raise_errors(path, records)
        rows = (
            Row(number, {"text": record.text, **mention})
            for number, record in enumerate(records, start=1)
            for mention in _list_mentions(record.text, record.aspects)
        )
        return Table(["text", *MENTION_ROW_COLUMNS], rows)
    table = open_review_table(path, names, encoding)
    if table.annotation_column:
        return _expand_annotations(path, table, table.annotation_column)
    if any(name in table.columns for name in OFFSET_COLUMNS):
        return read_aspect_table(path, ["text"], names, encoding)
    return Table(table.columns, table.rows)


def _list_mentions(text: str, aspects: Iterable[Aspect | Annotation]) -> list[dict[str, Any]]:
    """Return the cells of a row for each mention, or of one empty row if there is none."""
    mentions = [
        {"aspect": text[start:end], "start": start, "end": end, "label": aspect.label or None}
        for aspect in aspects
        for start, end in aspect.spans
    ]
    return mentions or [dict.fromkeys(MENTION_ROW_COLUMNS)]


def _expand_annotations(path: Path, table: ReviewTable, annotation_column: str) -> Table:
    """Return a row for each annotated mention. The other columns are carried through."""
    # read_column_types matches a Parquet file's columns by index, so none of those is dropped.
    dropped_column = None if get_format_suffix(path) == ".parquet" else annotation_column
    output_names = {
        name: f"input_{name}" if normalize_column_name(name) in MENTION_ROW_COLUMNS else name
        for name in table.columns
        if name != dropped_column
    }

    def iter_rows() -> Iterator[Row]:
        for line, values in table.rows:
            try:
                annotations = parse_annotations(values, annotation_column) or []
            except KabsaError as error:
                raise KabsaError(f"{format_location(path, line)}: {error}") from error
            carried_values = {new_name: values[name] for name, new_name in output_names.items()}
            for mention in _list_mentions(format_cell(values["text"]), dict.fromkeys(annotations)):
                yield Row(line, carried_values | mention)

    return Table([*output_names.values(), *MENTION_ROW_COLUMNS], iter_rows())
