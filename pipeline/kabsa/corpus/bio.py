"""BIO tags in CoNLL layout: one token on each line, and an empty line after each sentence."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from kabsa.corpus.annotations import Annotation, RecordBuilder, parse_tag_name
from kabsa.corpus.labels import is_sentiment
from kabsa.corpus.records import Record, Span, make_record_from_words
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.tables.text import read_lines
from kabsa.utils.errors import KabsaError

MIN_TAGGED_FRACTION = 0.8
LAYOUT_SAMPLE_LINES = 2_000
# PyABSA repeats a sentence for each aspect, with one of these as the other tokens' polarity.
POLARITY_PLACEHOLDERS = {"-100", "-999", "-1", "O", "_", "-"}
HEADER_NAMES = {"token", "tokens", "word", "words", "text", "form"}
_LAST_DELIMITER = re.compile(r".+([,;])[^,;]+")
_NONSTANDARD_TAG = re.compile(r"[bies][-_]\w+|\w+[-_][BIES]")
_TAG = re.compile(r"O|(?P<prefix>[BIESLU]|T+)(?:[-_](?P<name>.+))?")  # BIO, BIOES, BILOU or OT


class ColumnLayout(NamedTuple):
    token_index: int
    tag_index: int
    placeholders: set[str]  # the values that follow the tag O
    has_sentence_ids: bool = False  # in the first column, instead of empty lines


def is_bio_format(lines: Sequence[str]) -> bool:
    return _detect_layout(lines) is not None


def read_bio(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    layout = _detect_layout(list(islice(read_lines(path, encoding), LAYOUT_SAMPLE_LINES)))
    layout = layout or ColumnLayout(0, 1, set())
    builder = RecordBuilder(errors)
    for sentence in _iter_sentences(path, encoding, layout):
        bad_line = next((n for n, fields in sentence if not _has_tag(fields, layout)), None)
        with errors.collect_errors(f"{path}, line {bad_line or sentence[0][0]}"):
            if bad_line:
                raise KabsaError(
                    f"column {layout.tag_index + 1} has no BIO tag. Write a token and its tag, "
                    "such as O, B-POS or I-POS."
                )
            builder.add_text(*_parse_sentence([fields for _, fields in sentence], layout))
    return builder.build_records()


def decode_tags(
    tokens: Sequence[Span], tags: Sequence[str], polarities: Sequence[str | None] = ()
) -> list[Annotation]:
    """Return the aspects that `tags` mark. `polarities` labels those whose tag has no sentiment."""
    annotations: list[Annotation] = []
    open_name = None  # the name in the previous tag, if its span can continue
    for index, (token, tag) in enumerate(zip(tokens, tags, strict=True)):
        if not (match := _TAG.fullmatch(tag)):
            raise KabsaError(f'"{tag[:40]}" is not a tag. Write O, B-POS, I-POS or the like.')
        prefix, name = match["prefix"], match["name"] or ""
        label: str | None = parse_tag_name(name)
        if not prefix or label is None:
            open_name = None
            continue
        # T has no start tag: ASTE-Data-V1 distinguishes adjacent aspects as T and TT.
        span_name = tag if prefix.startswith("T") else name
        if prefix not in "BSU" and open_name is not None and span_name in (open_name, ""):
            previous = annotations[-1]
            annotations[-1] = previous._replace(spans=(Span(previous.spans[0].start, token.end),))
        else:
            polarity = polarities[index] if polarities else ""
            if not label or (not is_sentiment(label) and is_sentiment(polarity or "")):
                label = polarity
            annotations.append(Annotation((token,), label))
            open_name = span_name
        if prefix in "ESLU":
            open_name = None
    return annotations


def _split_fields(line: str) -> list[str]:
    """Split at tabs or spaces, or else at the comma or semicolon that a spreadsheet writes."""
    fields = line.rstrip().split("\t") if "\t" in line else line.split()
    if len(fields) == 1 and (match := _LAST_DELIMITER.fullmatch(fields[0])):
        cells = next(csv.reader(fields, delimiter=match[1]))
        return cells if cells[0] else fields[0].rsplit(match[1], 1)  # an unquoted comma token
    return [_unquote(field.strip()) for field in fields]


def _unquote(field: str) -> str:
    is_quoted = len(field) > 2 and field[0] == field[-1] == '"'
    return field[1:-1].replace('""', '"') if is_quoted else field


def _is_metadata(line: str) -> bool:
    """Return whether `line` is a document marker or a comment. A `#` with a tag is a token."""
    if line.startswith("#"):
        return not any(map(_TAG.fullmatch, _split_fields(line)[1:4]))
    return line.startswith("-DOCSTART-")


def _has_tag(fields: Sequence[str], layout: ColumnLayout) -> bool:
    return len(fields) > layout.tag_index and bool(_TAG.fullmatch(fields[layout.tag_index]))


def _detect_layout(lines: Sequence[str]) -> ColumnLayout | None:
    """Return the columns of the tokens and the tags, or None if no column consists of tags."""
    rows = [_split_fields(line) for line in lines if line.strip() and not _is_metadata(line)]
    # The first row may be a header.
    min_tag_count = max(MIN_TAGGED_FRACTION * (len(rows) - 1), 2)
    tag_counts, sentiment_counts, other_counts = (Counter[int]() for _ in range(3))
    outside_columns = set()
    for fields in rows:
        if any(" " in field for field in fields):
            continue  # a table of reviews may have a column of single letters
        for index, field in enumerate(fields[1:], start=1):
            if match := _TAG.fullmatch(field):
                tag_counts[index] += 1
                sentiment_counts[index] += is_sentiment(parse_tag_name(match["name"] or "") or "")
                if field == "O":
                    outside_columns.add(index)
            elif _NONSTANDARD_TAG.fullmatch(field) or is_sentiment(field):
                other_counts[index] += 1  # it identifies the format, and the reader reports it
    candidates = [
        index
        for index, count in (tag_counts + other_counts).items()
        if count >= min_tag_count and (index in outside_columns or sentiment_counts[index])
    ]
    if not candidates:
        return None
    # CoNLL files have other tags, such as chunks, before those of interest.
    tag_index = max(candidates, key=lambda i: (sentiment_counts[i] > 0, i not in other_counts, i))
    is_numbered = tag_index > 1 and all(fields[0].isdecimal() for fields in rows[1:])
    repeat_count = sum(first[0] == second[0] for first, second in pairwise(rows))
    has_sentence_ids = tag_index > 1 and 3 * repeat_count >= len(rows)
    outside_values = {fields[tag_index + 1] for fields in rows if fields[tag_index:-1][:1] == ["O"]}
    placeholders = outside_values & POLARITY_PLACEHOLDERS
    return ColumnLayout(
        int(is_numbered or has_sentence_ids), tag_index, placeholders, has_sentence_ids
    )


def _iter_sentences(
    path: Path, encoding: str | None, layout: ColumnLayout
) -> Iterator[list[tuple[int, list[str]]]]:
    """Yield the line numbers and fields of each sentence."""
    sentence: list[tuple[int, list[str]]] = []
    for line_number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip() and not _is_metadata(line):
            fields = _split_fields(line)
            is_header = line_number == 1 and not HEADER_NAMES.isdisjoint(map(str.lower, fields))
            if layout.has_sentence_ids and sentence and sentence[-1][1][0] != fields[0]:
                yield sentence
                sentence = []
            if _has_tag(fields, layout) or not is_header:
                sentence.append((line_number, fields))
        elif sentence and not line.strip():
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _parse_sentence(rows: list[list[str]], layout: ColumnLayout) -> tuple[str, list[Annotation]]:
    record = make_record_from_words([fields[layout.token_index] for fields in rows])
    polarities = ["".join(fields[layout.tag_index + 1 : layout.tag_index + 2]) for fields in rows]
    return record.text, decode_tags(
        record.words,
        [fields[layout.tag_index] for fields in rows],
        [None if polarity in layout.placeholders else polarity for polarity in polarities],
    )
