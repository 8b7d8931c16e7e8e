"""The record type that readers, parsers and features exchange."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from kabsa.utils.parquet import read_rows, write_rows

Split = Literal["train", "dev", "test"]
NO_HEAD = -1


class Span(NamedTuple):
    """A range of code points, end exclusive."""

    start: int
    end: int

    def shift(self, offset: int) -> Span:
        return Span(self.start + offset, self.end + offset)


class Edge(NamedTuple):
    """A labelled relation between two words, by their indices."""

    source: int
    label: str
    target: int


class Attribute(NamedTuple):
    """A property of the reviewed product, such as its category or price."""

    name: str
    value: str


@dataclass(frozen=True, slots=True)
class Aspect:
    spans: tuple[Span, ...]  # one for each mention; none means the whole text
    label: str | None = None  # None: a span without a sentiment, such as SemEval's `conflict`
    source_spans: tuple[Span, ...] | None = None  # `spans` before normalization changed the text


@dataclass(frozen=True, slots=True)
class Record:
    text: str
    aspects: tuple[Aspect, ...] = ()  # a label for a whole review is an aspect without spans
    attributes: tuple[Attribute, ...] = ()
    split: Split = "train"
    words: tuple[Span, ...] = ()
    heads: tuple[int, ...] | None = None  # each word's head or NO_HEAD; None if not parsed
    amr: tuple[Edge, ...] | None = None
    complete: bool = True  # every aspect in the text is marked
    source: str = ""  # its data set, where several are pooled
    row: int = 0  # for a passage: the index of its record, and its start in that record's text
    offset: int = 0
    origins: tuple[Span, ...] | None = None  # each character's source span, if `text` was changed

    def get_source_span(self, span: Span) -> Span:
        """Map a span of `text` to the source text, before normalization and passage splitting."""
        if self.origins is None:
            return span.shift(self.offset)
        return merge_origins(self.origins, span)

    def get_source_spans(self, aspect: Aspect) -> tuple[Span, ...]:
        """Return an aspect's spans in the source text: for an input aspect, exactly as passed."""
        return aspect.source_spans or tuple(map(self.get_source_span, aspect.spans))

    def get_word_texts(self) -> list[str]:
        return [self.text[start:end].replace(" ", "") for start, end in self.words]

    def get_dependencies(self) -> list[tuple[int, int]]:
        """Return the (head, dependent) pairs."""
        return [(head, word) for word, head in enumerate(self.heads or ()) if head != NO_HEAD]

    def get_term(self, aspect: Aspect) -> str:
        """Return the text of an aspect's first mention, or the empty string if it has none."""
        return self.text[slice(*aspect.spans[0])] if aspect.spans else ""


SPANS = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32())]))
_ASPECT = pa.struct([("spans", SPANS), ("label", pa.string()), ("source_spans", SPANS)])
RECORD = pa.struct(
    [
        ("text", pa.string()),
        ("aspects", pa.list_(_ASPECT)),
        ("attributes", pa.list_(pa.struct([("name", pa.string()), ("value", pa.string())]))),
        ("split", pa.string()),
        ("words", SPANS),
        ("heads", pa.list_(pa.int32())),
        (
            "amr",
            pa.list_(
                pa.struct([("source", pa.int32()), ("label", pa.string()), ("target", pa.int32())])
            ),
        ),
        ("complete", pa.bool_()),
        ("source", pa.string()),
        ("row", pa.int32()),
        ("offset", pa.int32()),
        ("origins", SPANS),
    ]
)


def write_records(path: Path, records: Sequence[Record]) -> None:
    write_rows(path, records, Record, pa.schema(RECORD))


def read_records(path: Path) -> list[Record]:
    return read_rows(path, Record)


def make_record_from_words(words: Sequence[str]) -> Record:
    """Return a record for a pretokenized sentence."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    spans = (Span(start, start + len(word)) for word, start in zip(words, starts, strict=False))
    return Record(" ".join(words), words=tuple(spans))


def find_overlapping(spans: Sequence[Span], target: Span) -> range:
    """Return the indices of the sorted `spans` that overlap `target`."""
    first = bisect_right(spans, target.start, key=lambda span: span.end)
    return range(first, bisect_left(spans, target.end, key=lambda span: span.start))


def merge_origins(origins: Sequence[Span], span: Span) -> Span:
    """Return the source span of the characters in `span`, from each character's source span."""
    if span.start < span.end:
        return Span(origins[span.start].start, origins[span.end - 1].end)
    # An empty span stays empty, unless it is between characters that have the same source.
    end = origins[span.start - 1].end if span.start else 0
    return Span(min(origins[span.start].start, end) if span.start < len(origins) else end, end)


def make_text_key(text: str) -> str:
    """Return a key that ignores whitespace, case and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))
