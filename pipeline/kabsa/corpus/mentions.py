"""Locate a row's aspect in its text."""

import unicodedata
from functools import lru_cache
from typing import Any

import regex

from kabsa.corpus.normalization import normalize_text
from kabsa.corpus.records import Span, make_text_key
from kabsa.tables.cells import format_cell, parse_integer
from kabsa.utils.errors import KabsaError

MENTION_COLUMNS = ("aspect", "start", "end")  # the arguments of `locate_aspect`
MAX_LISTED_MENTIONS = 5
_APOSTROPHE = "['’‘]"
# A letter or digit of a script that separates words with spaces.
_SPACED_LETTER = (
    r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}"
    r"\p{Myanmar}]]"
)
_INSIDE_WORD = regex.compile(
    rf"(?<={_SPACED_LETTER}\p{{M}}*)(?:{_SPACED_LETTER}|\p{{M}})", regex.V1
)
_UNSCORED_TEXT = (
    "in markup or in text that is not scored (struck through, unchecked or untranslated). "
    "Name an aspect of the remaining text."
)


def locate_aspect(text: str, aspect: Any, start: Any, end: Any) -> list[Span]:
    """Return the span `start:end` or, without offsets, every mention of `aspect`.

    Spans index `text` as passed, but only its normalized form is searched. An error's message has
    no file location: the caller adds it.
    """
    term, start, end = (format_cell(value).strip() for value in (aspect, start, end))
    if not (start or end):
        return _find_mentions(text, term) if term else []
    start_index, end_index = parse_integer(start), parse_integer(end)
    fix = "Correct start and end, or leave them empty."
    if start_index is None or end_index is None:
        raise KabsaError(f'start and end are "{start}" and "{end}", not two whole numbers. {fix}')
    span, offsets = Span(start_index, end_index), f"{start_index}:{end_index}"
    source_term = text[slice(*span)].strip() if 0 <= span.start < span.end <= len(text) else ""
    normalized = normalize_text(text)
    scored_term = source_term and normalized.text[slice(*normalized.map_from_source(span))].strip()
    if term and not (_is_term_match(source_term, term) or _is_term_match(scored_term, term)):
        mentions = _find_mentions(text, term)[:MAX_LISTED_MENTIONS]
        locations = " and ".join(f"{mention.start}:{mention.end}" for mention in mentions)
        raise KabsaError(f'the aspect "{term}" is at {locations}, not at {offsets}. {fix}')
    if not source_term:
        raise KabsaError(
            f"there are no words at {offsets} in this text of {len(text)} characters. {fix}"
        )
    if any(map(str.isalnum, source_term)) and not any(map(str.isalnum, scored_term)):
        raise KabsaError(f'the aspect "{source_term}" at {offsets} is {_UNSCORED_TEXT}')
    return [span]


def is_inside_word(text: str, offset: int) -> bool:
    """Return whether `offset` splits a word of a script that separates words with spaces."""
    return bool(_INSIDE_WORD.match(text, offset))


def _is_term_match(text: str, term: str) -> bool:
    return text == term or any(pattern.fullmatch(text) for pattern in _compile_patterns(term))


def _find_mentions(text: str, term: str) -> list[Span]:
    normalized = normalize_text(text)
    matches = _find_matches(normalized.text, term)
    source_matches = [] if matches else _find_matches(text, term)
    # A line break inside a mention may have become a list separator.
    matches += (
        span
        for span in map(normalized.map_from_source, source_matches)
        if make_text_key(normalized.text[slice(*span)]) == make_text_key(term) != ""
    )
    spans: list[Span] = []
    for span in matches:
        is_whole_word = not any(is_inside_word(normalized.text, index) for index in span)
        if is_whole_word and (not spans or spans[-1].end <= span.start):
            spans.append(span)
    if spans:
        return [normalized.map_to_source(span) for span in spans]
    if matches:
        raise KabsaError(
            f'the aspect "{term}" is only part of a word in the text. '
            "Write the whole word, or give start and end."
        )
    if source_matches:
        raise KabsaError(f'the aspect "{term}" is only {_UNSCORED_TEXT}')
    raise KabsaError(f'the aspect "{term}" is not in the text. Write it as the text does.')


def _find_matches(text: str, term: str) -> list[Span]:
    return sorted(
        Span(*match.span())
        for pattern in _compile_patterns(term)
        for match in pattern.finditer(text, overlapped=True)
    )


@lru_cache(maxsize=1024)
def _compile_patterns(term: str) -> list[regex.Pattern[str]]:
    """Return a pattern for each encoding of the accents, with and without the term's markup."""
    spellings = {term, normalize_text(term).text.strip() or term}
    forms = spellings | {unicodedata.normalize(f, s) for f in ("NFC", "NFD") for s in spellings}
    sources = (r"\s+".join(map(regex.escape, form.split())) for form in forms)
    return [
        regex.compile(regex.sub(_APOSTROPHE, _APOSTROPHE, source), regex.IGNORECASE | regex.V1)
        for source in sources
    ]
