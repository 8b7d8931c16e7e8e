"""Annotations as the labelled formats state them, and their conversion to records."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from kabsa.corpus.labels import is_sentiment
from kabsa.corpus.mentions import is_inside_word, locate_aspect
from kabsa.corpus.records import Aspect, Attribute, Record, Span
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.utils.errors import KabsaError

IMPLICIT_TERMS = {"", "NULL", "T_NUL"}  # T_NUL is a truncated marker in OATS
# Tag names that state a span's role and no sentiment.
ASPECT_ROLES = {"asp", "aspect", "aspect term", "term", "target"}
OPINION_ROLES = {"op", "opi", "opn", "opinion", "opinion term"}
_TOKEN = re.compile(r"\S+")


class Annotation(NamedTuple):
    """One opinion about one aspect."""

    spans: tuple[Span, ...]  # empty for an implicit aspect
    label: str | None  # as in the file. None if another copy of the text has the label
    label_code: str = ""  # the number in the file, where the format defines its name


class RecordBuilder:
    """Merges annotations into one record for each text, with one aspect for each span."""

    def __init__(self, errors: RowErrorCollector) -> None:
        self._errors = errors
        self._labels: dict[
            tuple[str, tuple[Attribute, ...]], dict[tuple[Span, ...], set[str | None]]
        ] = {}

    def add_text(
        self, text: str, annotations: Iterable[Annotation], attributes: tuple[Attribute, ...] = ()
    ) -> None:
        validate_text(text)
        self._errors.register_text(text)
        labels_by_spans = self._labels.setdefault((text, attributes), defaultdict(set))
        for spans, label, label_code in annotations:
            labels = labels_by_spans[spans]
            if label is not None:
                is_declared = label_code and self._errors.is_declared(label_code)
                labels.add(self._errors.parse_label(label_code if is_declared else label))

    def build_records(self) -> list[Record]:
        """Return the records. An aspect whose opinions disagree has no label."""
        return [
            Record(
                text,
                tuple(
                    Aspect(spans, next(iter(labels)) if len(labels) == 1 else None)
                    for spans, labels in labels_by_spans.items()
                ),
                attributes,
            )
            for (text, attributes), labels_by_spans in self._labels.items()
        ]


def validate_text(text: str) -> None:
    if not text.strip():
        raise KabsaError("the text is empty. Fill it in, or remove the row.")


def parse_tag_name(name: str) -> str | None:
    """Return the label in a span's tag name, or None if the tag marks an opinion.

    It is POS for POS, ASP-POS and FOOD#POS, and the empty string for ASP.
    """
    role, *rest = re.split("[-_:]", name, maxsplit=1)
    for candidate, label in ((name, ""), (role, "".join(rest))):
        if (key := re.sub("[_-]", " ", candidate.strip().casefold())) in OPINION_ROLES:
            return None
        if key in ASPECT_ROLES:
            return label
    return suffix if is_sentiment(suffix := name.rpartition("#")[2]) else name


def parse_literal(source: str) -> Any:
    """Return the value of a JSON or Python literal, or None if `source` is neither."""
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),  # invalid escape sequences
        ):
            return parse(source.strip())
    return None


def split_tokens(text: str) -> list[Span]:
    """Return the spans of the whitespace-separated tokens of `text`."""
    return [Span(*match.span()) for match in _TOKEN.finditer(text)]


def locate_tokens(tokens: list[Span], start: int, end: int) -> tuple[Span, ...]:
    """Return the span of tokens[start:end]. The index -1 marks an implicit aspect."""
    if start == -1:
        return ()
    if not 0 <= start < end <= len(tokens):
        raise KabsaError(
            f"the aspect has the token indices {start} to {end - 1}, but the text has "
            f"{len(tokens)} tokens, counted from 0. Correct the indices."
        )
    return (Span(tokens[start].start, tokens[end - 1].end),)


def locate_term(text: str, term: str) -> tuple[Span, ...]:
    """Return the mentions of `term` in a text that may have been tokenised after labelling."""
    if term.strip() in IMPLICIT_TERMS:
        return ()
    try:
        return tuple(locate_aspect(text, term, None, None))
    except KabsaError:
        characters = map(re.escape, "".join(term.split()))
        matches = re.finditer(r"\s*".join(characters), text, re.IGNORECASE)
        spans = [Span(*match.span()) for match in matches]
        # A lost space or a truncated term puts one edge inside a word; "tea" in "steak" has both.
        for max_inner_edges in (0, 1):
            if mentions := [
                span
                for span in spans
                if sum(is_inside_word(text, offset) for offset in span) <= max_inner_edges
            ]:
                return tuple(mentions)
        raise
