"""The contents and the errors of a user's files, for `kabsa check`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ftfy

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.checks import count_records, find_overlaps
from kabsa.corpus.formats import read_labelled, read_reviews, select_reader
from kabsa.corpus.labelled_table import open_review_table
from kabsa.corpus.records import make_text_key
from kabsa.corpus.row_errors import BadRowsError, NoLabelsError, RowErrorCollector
from kabsa.inference.rows import read_request
from kabsa.tables.header import normalize_column_name
from kabsa.tables.reader import format_location
from kabsa.utils.progress import show_progress

MAX_OVERLAP_EXAMPLES = 3
MAX_EXCERPT_LENGTH = 80


class FileCheck(NamedTuple):
    counts: dict[str, Any]
    errors: list[str]
    mojibake: list[str]  # one message for each row
    texts: list[str]


def check_file(path: Path, options: ReaderOptions) -> FileCheck:
    """Check a file as training data if it has labels, or else as reviews to predict."""
    expects_labels = bool(options.labels) or "label" in options.columns
    if not (expects_labels or _may_have_labels(path, options)):
        return _check_reviews(path, options, {})
    collector = RowErrorCollector(options.labels)
    try:
        records, errors = read_labelled(path, options, errors=collector), []
    except BadRowsError as error:
        records, errors = error.records, error.messages
    except NoLabelsError:
        if expects_labels:
            raise
        return _check_reviews(path, options, dict(collector.text_locations))
    mojibake = find_mojibake(collector.text_locations)
    return FileCheck(count_records(records), errors, mojibake, [record.text for record in records])


def _may_have_labels(path: Path, options: ReaderOptions) -> bool:
    if select_reader(path, options.encoding):
        return True
    table = open_review_table(path, options.columns, options.encoding)
    return bool(table.annotation_column) or "label" in map(normalize_column_name, table.columns)


def _check_reviews(path: Path, options: ReaderOptions, locations: Mapping[str, str]) -> FileCheck:
    """`locations` has those of texts whose row number is not a line, as in XML."""
    errors, text_locations, counts = [], [], Counter[str]()
    rows = read_reviews(path, options.columns, options.encoding).rows
    for line, values in show_progress(rows, "Checking", "rows"):
        request = read_request(values, language=None)
        location = locations.get(request.text) or format_location(path, line)
        counts.update(rows=1, rows_that_name_an_aspect=bool(request.spans))
        if request.status == "empty text":
            counts["empty_texts"] += 1
        elif request.status != "ok":
            errors.append(f"{location}: {request.status}")
        else:
            text_locations.append((request.text, location))
    texts = [text for text, _ in dict.fromkeys(text_locations)]
    summary = {
        **counts,
        "duplicate_texts": len(texts) - len(set(map(make_text_key, texts))),
        "labels": "none, so it can be predicted but not trained on (see --label-column)",
    }
    return FileCheck(summary, errors, find_mojibake(text_locations), texts)


def find_mojibake(text_locations: Iterable[tuple[str, str]]) -> list[str]:
    """Return a message for each text that was once decoded with the wrong encoding."""
    messages = []
    for text, location in dict.fromkeys(text_locations):
        if not text.isascii() and (repaired_text := ftfy.fix_encoding(text)) != text:
            word_pairs = zip(text.split(" "), repaired_text.split(" "), strict=False)
            actual, expected = next(
                ((a, b) for a, b in word_pairs if a != b), (text, repaired_text)
            )
            messages.append(
                f'{location}: "{actual[:MAX_EXCERPT_LENGTH]}" is probably '
                f'"{expected[:MAX_EXCERPT_LENGTH]}"'
            )
    return messages


def format_file_check(path: Path, check: FileCheck) -> Iterator[str]:
    yield str(path)
    for name, value in check.counts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{label} {count:,}" for label, count in value.items())
        yield f"  {name.replace('_', ' ')}: {f'{value:,}' if isinstance(value, int) else value}"
    if check.mojibake:
        yield (
            f"  rows with mojibake: {len(check.mojibake):,} (text that was decoded with the wrong "
            "encoding before this file was saved; export it again as UTF-8)"
        )
        yield from (f"    {message}" for message in check.mojibake)
    yield f"  bad rows: {len(check.errors):,}"
    yield from (f"    {message}" for message in check.errors)


def format_overlaps(checks: Sequence[tuple[Path, FileCheck]]) -> Iterator[str]:
    overlaps = find_overlaps({str(path): check.texts for path, check in checks})
    for (first, second), texts in overlaps.items():
        yield f"Texts in both {first} and {second}: {len(texts):,}"
        yield from (f"  {text[:MAX_EXCERPT_LENGTH]!r}" for text in texts[:MAX_OVERLAP_EXAMPLES])
