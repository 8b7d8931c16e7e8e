"""Tables of reviews: a row for each aspect, or a row for each review."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from kabsa.corpus.annotation_cells import (
    find_annotation_column,
    parse_annotations,
    parse_class_label,
)
from kabsa.corpus.annotations import RecordBuilder, validate_text
from kabsa.corpus.aspect_columns import (
    ASPECT_COLUMNS,
    MAX_SAMPLED_ROWS,
    locate_row_aspect,
    read_aspect_table,
)
from kabsa.corpus.mentions import MENTION_COLUMNS
from kabsa.corpus.products import Products
from kabsa.corpus.records import Aspect, Record
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.tables.cells import describe_non_text, format_cell
from kabsa.tables.header import MissingColumnError, Row
from kabsa.tables.reader import format_location, read_table
from kabsa.tables.text import get_format_suffix
from kabsa.utils.errors import KabsaError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TASK_TEXT_COLUMN = "data.text"  # Label Studio's default
EXPORT_TEXT_COLUMNS = ("data", "raw_words", "sentence")  # old doccano, MEMD and others

log = logging.getLogger(__name__)


class ReviewTable(NamedTuple):
    columns: list[str]
    rows: Iterator[Row]
    annotation_column: str | None  # the column that has a list of annotations in each row


def open_review_table(path: Path, names: Mapping[str, str], encoding: str | None) -> ReviewTable:
    """Open a table with texts. A labelling tool's JSON export may have its own key for them."""
    try:
        return _open_table(path, names, encoding)
    except MissingColumnError as error:
        if error.column == "text" and get_format_suffix(path) in JSON_SUFFIXES:
            for column in _list_export_text_columns(path, names.get("text"), encoding):
                with suppress(MissingColumnError):
                    table = _open_table(path, {**names, "text": column}, encoding)
                    if table.annotation_column or column == TASK_TEXT_COLUMN:
                        return table
        raise


def read_labelled_table(
    path: Path,
    errors: RowErrorCollector,
    names: Mapping[str, str],
    encoding: str | None,
    products: Products,
) -> list[Record]:
    """Return a record for each distinct text, in the order of their first rows.

    If no row names an aspect, the labels are of whole reviews, and each row is a record.
    """
    table = open_review_table(path, names, encoding)
    if table.annotation_column:
        rows = _validate_product_keys(path, table.rows, products)
        return _read_annotation_rows(path, rows, table.annotation_column, errors, products)
    required = ("text", "label", *products.columns)
    rows = read_aspect_table(path, required, names, encoding, is_labelled=True).rows
    return _read_aspect_rows(path, _validate_product_keys(path, rows, products), errors, products)


def _open_table(path: Path, names: Mapping[str, str], encoding: str | None) -> ReviewTable:
    columns, rows = read_table(path, ["text"], ASPECT_COLUMNS, names, encoding)
    if "aspect" in columns:
        return ReviewTable(columns, rows, None)
    sample = list(islice(rows, MAX_SAMPLED_ROWS))
    annotation_column = find_annotation_column(columns, [row.values for row in sample])
    return ReviewTable(columns, chain(sample, rows), annotation_column)


def _list_export_text_columns(path: Path, name: str | None, encoding: str | None) -> list[str]:
    """Return the columns that may hold an export's texts. `name` is the user's name for them."""
    if name:
        return [f"data.{name}"]
    first_row = next(read_table(path, [], encoding=encoding).rows, Row(0, {})).values
    if not isinstance(task_data := first_row.get("data"), dict):
        return [column for column in EXPORT_TEXT_COLUMNS if column in first_row]
    keys = [key for key, value in task_data.items() if isinstance(value, str)]
    return [f"data.{keys[0]}" if len(keys) == 1 else TASK_TEXT_COLUMN]


def _validate_product_keys(path: Path, rows: Iterator[Row], products: Products) -> Iterator[Row]:
    """Yield `rows`, then report the keys that the product table lacks."""
    keys = []
    for row in rows:
        if products.key:
            keys.append(products.get_key(row.values))
        yield row
    products.check_join(set(keys), path)
    if unmatched_count := sum(key not in products.table for key in keys):
        log.warning("%s: the product table lacks the products of %d reviews", path, unmatched_count)


def _parse_text(values: Mapping[str, Any]) -> str:
    if reason := describe_non_text(values["text"]):
        raise KabsaError(reason)
    validate_text(text := format_cell(values["text"]))
    return text


def _read_aspect_rows(
    path: Path, rows: Iterator[Row], errors: RowErrorCollector, products: Products
) -> list[Record]:
    aspects_by_text: dict[str, list[Aspect]] = {}
    reviews: list[Record] = []
    for line, values in rows:
        with errors.collect_errors(format_location(path, line)):
            text = _parse_text(values)
            errors.register_text(text)
            aspects = aspects_by_text.setdefault(text, [])
            spans = tuple(locate_row_aspect(text, values))
            label = parse_class_label(values["label"])
            if not (spans or label.strip()) and any(name in values for name in MENTION_COLUMNS):
                continue  # a text without aspects
            aspect = Aspect(spans, errors.parse_label(label))
            if len(spans) > 1 and any(a.spans == spans and a != aspect for a in aspects):
                raise KabsaError(
                    f'"{text[slice(*spans[0])]}" is in the text {len(spans)} times, and an earlier '
                    "row has another label for it. Give start and end, or ordinal, in each row."
                )
            aspects.append(aspect)
            reviews.append(Record(text, (aspect,), products.get_attributes(values)))
    if any(review.aspects[0].spans for review in reviews):
        return [Record(text, tuple(aspects)) for text, aspects in aspects_by_text.items()]
    return reviews


def _read_annotation_rows(
    path: Path, rows: Iterator[Row], column: str, errors: RowErrorCollector, products: Products
) -> list[Record]:
    builder = RecordBuilder(errors)
    skipped_count = 0
    for line, values in rows:
        with errors.collect_errors(format_location(path, line)):
            text = _parse_text(values)
            if (annotations := parse_annotations(values, column)) is None:
                skipped_count += 1
            else:
                builder.add_text(text, annotations, products.get_attributes(values))
    if skipped_count:
        log.warning("%s: skipped %d tasks that have no annotation", path, skipped_count)
    records = builder.build_records()
    if any(aspect.spans for record in records for aspect in record.aspects):
        return records
    return [record for record in records if record.aspects]  # whole reviews need a label
