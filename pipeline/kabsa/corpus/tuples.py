"""Triplets and quadruples, one text on each line: ASTE, ASQP, TASD and ACOS."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kabsa.corpus.annotations import (
    Annotation,
    RecordBuilder,
    locate_term,
    locate_tokens,
    parse_literal,
    split_tokens,
)
from kabsa.corpus.bio import decode_tags
from kabsa.corpus.labels import is_sentiment
from kabsa.corpus.mentions import locate_aspect
from kabsa.corpus.records import Record, Span, make_record_from_words
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.tables.text import read_lines
from kabsa.utils.errors import KabsaError

SEPARATOR = "####"
LABEL_CODES = {"0": "negative", "1": "neutral", "2": "positive"}  # defined by ACOS and en-Phone
# Some ASTE releases keep the separators of two empty fields: `text#### #### ####[...]`.
_TUPLE_LIST = re.compile(r"(?:####\s*){1,3}(?=\[\s*[\[({\]])")
_TAGGED_TOKENS = re.compile(r"####\s*(?=\S+=(?:O|(?:T+|[BIES])-\w+)(?:\s|$))")
_OFFSET_PAIR = re.compile(r"\s*(-?\d{1,9})\s*[,:]\s*(-?\d{1,9})\s*")
_ACOS_QUADRUPLE = re.compile(r"(-?\d{1,9}),(-?\d{1,9}) .+ (\S+) -?\d+,-?\d+")

type LineParser = Callable[[str], tuple[str, list[Annotation]]]


def is_tuple_format(lines: Sequence[str]) -> bool:
    return any(_TUPLE_LIST.search(line) or _TAGGED_TOKENS.search(line) for line in lines)


def is_acos_format(lines: Sequence[str]) -> bool:
    return any(_ACOS_QUADRUPLE.fullmatch(field) for line in lines for field in line.split("\t")[1:])


def read_tuples(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    return read_annotated_lines(path, errors, encoding, _parse_tuple_line)


def read_acos(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    return read_annotated_lines(path, errors, encoding, _parse_acos_line)


def read_annotated_lines(
    path: Path, errors: RowErrorCollector, encoding: str | None, parse_line: LineParser
) -> list[Record]:
    """Read a file in which each non-empty line has a text and its annotations."""
    builder = RecordBuilder(errors)
    for line_number, line in enumerate(read_lines(path, encoding), start=1):
        if line.strip():
            with errors.collect_errors(f"{path}, line {line_number}"):
                builder.add_text(*parse_line(line.rstrip("\r\n")))
    return builder.build_records()


def parse_tuple(text: str, tokens: list[Span], fields: Any) -> Annotation:
    """Parse a pair, triplet or quadruple. The layout follows from the types of its fields."""
    match fields:
        case [[int(), *_] as indices, *_, str() | int() as label] if isinstance(indices[-1], int):
            # ASTE lists every token index of the aspect, and DMASTE the first and the last.
            return Annotation(locate_tokens(tokens, indices[0], indices[-1] + 1), str(label))
        case [str(), str() as aspect, str() as opinion, str() | int() as code] if (
            aspect_offsets := _OFFSET_PAIR.fullmatch(aspect)
        ) and (opinion_offsets := _OFFSET_PAIR.fullmatch(opinion)):
            # en-Phone. Without opinion offsets, the aspect's field mostly holds the opinion.
            is_implicit = "-1" in (aspect_offsets[1], opinion_offsets[1])
            start, end = map(int, aspect_offsets.groups())
            if end == len(text) + 1:  # the text's last character was stripped after labelling
                end -= 1
            spans = () if is_implicit else locate_aspect(text, None, start, end)
            return _make_coded_annotation(tuple(spans), str(code))
        case [str() | None as term, *others] if 1 <= len(others) <= 3:
            # The sentiment is third in ASQP and TASD. Other releases put it last or second.
            candidates = [str(field) for field in (*others[1:], others[0])]
            label = next(filter(is_sentiment, candidates), candidates[0])
            return Annotation(locate_term(text, term or ""), label)
    raise KabsaError(
        f"{str(fields)[:80]} is not a triplet or a quadruple. Write ([1], [3], 'POS') or "
        "['soup', 'food quality', 'positive', 'hot']."
    )


def _parse_tuple_line(line: str) -> tuple[str, list[Annotation]]:
    separator = _TUPLE_LIST.search(line)
    if not separator and (separator := _TAGGED_TOKENS.search(line)):
        return _parse_tagged_tokens(line[separator.end() :].partition(SEPARATOR)[0])
    # DMASTE appends a domain, after a second separator.
    tuples = separator and parse_literal(line[separator.end() :].partition(SEPARATOR)[0])
    if not separator or not isinstance(tuples, list):
        raise KabsaError(
            f"the line is not a text, {SEPARATOR} and a list of tuples. Write it as in: "
            f"Hot soup{SEPARATOR}[([1], [0], 'POS')]"
        )
    text = line[: separator.start()]
    if tagged_tokens := _TAGGED_TOKENS.search(text):  # some releases have both notations
        text = text[: tagged_tokens.start()]
    tokens = split_tokens(text)
    return text, [parse_tuple(text, tokens, fields) for fields in tuples]


def _parse_tagged_tokens(source: str) -> tuple[str, list[Annotation]]:
    """Parse `Hot=O soup=T-POS`. Those tokens may differ from the sentence before them."""
    pairs = [token.rpartition("=") for token in source.split()]
    record = make_record_from_words([word for word, _, _ in pairs])
    return record.text, decode_tags(record.words, [tag for _, _, tag in pairs])


def _parse_acos_line(line: str) -> tuple[str, list[Annotation]]:
    text, *fields = line.split("\t")
    tokens = split_tokens(text)
    annotations = []
    for field in filter(None, map(str.strip, fields)):
        if not (match := _ACOS_QUADRUPLE.fullmatch(field)):
            raise KabsaError(
                f'"{field[:80]}" is not an ACOS quadruple. Write it as in: 1,2 FOOD#QUALITY 2 0,1'
            )
        spans = locate_tokens(tokens, int(match[1]), int(match[2]))
        annotations.append(_make_coded_annotation(spans, match[3]))
    return text, annotations


def _make_coded_annotation(spans: tuple[Span, ...], code: str) -> Annotation:
    return Annotation(spans, LABEL_CODES.get(code, code), code)
