"""The columns that locate a row's aspect: aspect, start, end and ordinal."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from kabsa.corpus.chinese import split_chinese_words
from kabsa.corpus.language import is_mostly_chinese
from kabsa.corpus.mentions import MENTION_COLUMNS, is_inside_word, locate_aspect
from kabsa.corpus.records import Span
from kabsa.tables.cells import format_cell, parse_integer
from kabsa.tables.reader import Table, read_table
from kabsa.utils.errors import KabsaError

OFFSET_COLUMNS = ("start", "end")
ASPECT_COLUMNS = (*MENTION_COLUMNS, "ordinal")
MAX_SAMPLED_ROWS = 200
MAX_CHINESE_TERM_WORDS = 3
CLAUSE_BOUNDARY_PATTERN = re.compile(r"[，。；！？]|[,.;!?](?: |$)")
UTF16_UNIT = "UTF-16 code units"
# Units that other programs count offsets in, each with its codec and its size in bytes.
OFFSET_UNITS = {UTF16_UNIT: ("utf-16-le", 2), "UTF-8 bytes": ("utf-8", 1)}

type OffsetKind = Literal["offsets", "other_numbers", "other_values"]

log = logging.getLogger(__name__)


def locate_row_aspect(text: str, row: Mapping[str, Any]) -> list[Span]:
    """Return the spans that a row selects with start and end, or with aspect and ordinal.

    A KabsaError lacks the row's location, which the caller adds.
    """
    term, start, end, ordinal = (format_cell(row.get(name)).strip() for name in ASPECT_COLUMNS)
    if term and ordinal and not (start or end):
        return [select_mention(text, term, ordinal)]
    if span := _parse_span(row):
        validate_offset_unit(text, span, term)
    return locate_aspect(text, term, start, end)


def validate_offset_unit(text: str, span: Span, term: str) -> None:
    """Raise KabsaError if `span` counts one of OFFSET_UNITS instead of code points."""
    if conversion := convert_offsets(text, span, term):
        unit, converted = conversion
        raise KabsaError(
            f"the offsets count {unit}, not code points: {span.start}:{span.end} is "
            f'"{text[slice(*span)]}", and "{text[slice(*converted)]}" is at {converted.start}:'
            f"{converted.end}. Convert the offsets to code points."
        )


def select_mention(text: str, term: str, ordinal: str) -> Span:
    """Return the mention of `term` at the zero-based index `ordinal`.

    SetFit counts exact substrings. Where that selects part of a word, mentions are counted.
    """
    mentions = locate_aspect(text, term, None, None)
    index = parse_integer(ordinal)
    if index is not None and index >= 0:
        starts = [match.start() for match in re.finditer(f"(?={re.escape(term)})", text)]
        if index < len(starts):
            span = Span(starts[index], starts[index] + len(term))
            if span in mentions:
                return span
        if index < len(mentions):
            return mentions[index]
    raise KabsaError(
        f'ordinal is "{ordinal}", but the mentions of "{term}" have the indices 0 to '
        f"{len(mentions) - 1}. Correct ordinal, or leave it empty."
    )


def convert_offsets(text: str, span: Span, term: str = "") -> tuple[str, Span] | None:
    """Return the unit and the code point offsets of a span that fits only in another unit.

    A span fits if it equals `term` or, without a term, if it consists of whole words.
    """

    def is_match(candidate: Span) -> bool:
        if term:
            return text[slice(*candidate)].strip().casefold() == term.casefold()
        return is_word_aligned(text, candidate)

    if text.isascii() or not 0 <= span.start < span.end or is_match(span):
        return None
    for unit, (codec, size) in OFFSET_UNITS.items():
        with suppress(UnicodeError):  # an offset inside a character
            encoded = text.encode(codec)
            converted = Span(*(len(encoded[: offset * size].decode(codec)) for offset in span))
            if span.end * size <= len(encoded) and is_match(converted):
                return unit, converted
    return None


def is_word_aligned(text: str, span: Span) -> bool:
    """Return whether `span` starts at the start of a word and ends at the end of one."""
    term = text[span.start : span.end]
    return (
        0 <= span.start < span.end <= len(text)
        and term == term.strip()
        and not any(is_inside_word(text, offset) for offset in span)
    )


def _is_plausible_term(text: str, span: Span) -> bool:
    """Return whether `span` selects whole words of one clause, also in Chinese."""
    term = text[slice(*span)]
    if not is_word_aligned(text, span) or CLAUSE_BOUNDARY_PATTERN.search(term):
        return False
    if not is_mostly_chinese(term):
        return True
    # A term can be the first part of one of the segmenter's words, as 服务 is of 服务态度.
    words = [w for w in split_chinese_words(text) if w.start < span.end and span.start < w.end]
    is_word_end = words[-1].end == span.end or span.end - words[-1].start > 1
    return words[0].start == span.start and is_word_end and len(words) <= MAX_CHINESE_TERM_WORDS


def classify_offsets(rows: Iterable[Mapping[str, Any]]) -> OffsetKind:
    """Return what most rows hold in start and end: users' files have dates and hours there too."""
    filled_rows = (
        row for row in rows if any(format_cell(row.get(name)).strip() for name in OFFSET_COLUMNS)
    )
    sample = list(islice(filled_rows, MAX_SAMPLED_ROWS))
    spans = [(row, span) for row in sample if (span := _parse_span(row))]
    if 2 * len(spans) < len(sample):
        return "other_values"
    match_count = 0
    for row, span in spans:
        text = format_cell(row.get("text"))
        # Offsets beside an aspect are validated against it, so they select no wrong span.
        match_count += bool(
            format_cell(row.get("aspect")).strip()
            or _is_plausible_term(text, span)
            or convert_offsets(text, span)
        )
    return "other_numbers" if spans and 2 * match_count <= len(spans) else "offsets"


def read_aspect_table(
    path: Path,
    required: Sequence[str],
    names: Mapping[str, str],
    encoding: str | None = None,
    is_labelled: bool = False,
) -> Table:
    """Open a table. Columns start and end that are not offsets become input_start and input_end.

    Mapping either column in `names` declares that they are offsets.
    """
    table = read_table(path, required, ASPECT_COLUMNS, names, encoding)
    offset_columns = [name for name in OFFSET_COLUMNS if name in table.columns]
    if not offset_columns or not names.keys().isdisjoint(OFFSET_COLUMNS):
        return table
    kind = classify_offsets(row.values for row in table.rows)
    if kind == "other_numbers":
        message = (
            f"{path}: the columns start and end select no whole words in most rows. If they are "
            "the aspects' offsets, pass --start-column start --end-column end."
        )
        if is_labelled:  # as whole reviews, the file would train another kind of model
            raise KabsaError(f"{message} If they are not, rename them.")
        _warn_once(f"{message} They are kept as input_start and input_end.")
    if kind != "offsets":
        names = {**names, **{f"input_{name}": name for name in offset_columns}}
    return read_table(path, required, ASPECT_COLUMNS, names, encoding)


@cache
def _warn_once(message: str) -> None:
    """Log `message` once, although a command opens its input several times."""
    log.warning(message)


def _parse_span(row: Mapping[str, Any]) -> Span | None:
    start, end = (parse_integer(format_cell(row.get(name))) for name in OFFSET_COLUMNS)
    return None if start is None or end is None else Span(start, end)
