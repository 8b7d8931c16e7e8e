"""Word and sentence splitting with exact offsets, from the text alone.

English follows the conventions of UD English EWT: clitics and hyphens are separate words.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import regex
from more_itertools import constrained_batches

from kabsa.config.settings import Language
from kabsa.corpus.chinese import split_chinese_words
from kabsa.corpus.normalization import normalize_record
from kabsa.corpus.records import Record, Span
from kabsa.parsing.boundaries import TERMINATOR, is_sentence_boundary, is_trailing_word

MAX_WINDOW_WORDS = 120  # a longer sentence is split into windows
MAX_WINDOW_LENGTH = 1000  # characters, for a text that has few spaces
MAX_WORD_LENGTH = 250
# These keep their period, as in the treebank. Other abbreviations are handled by `boundaries`.
_ABBREVIATIONS = "mr|mrs|ms|dr|prof|st|ave|blvd|vs|etc|approx|inc|ltd|co|jr|sr|oz|lbs?|ft"
_CLITIC = r"(?:n['’]t|['’](?:s|m|d|re|ve|ll))(?!\w)"
_LETTER = r"[\p{L}\p{N}\p{M}_]"
_WORD = regex.compile(
    rf"""
      (?:https?://|www\.)[^\s<>"]{{0,200}}[\w/]
    | [\w.+-]{{1,64}}@\w[\w.-]{{0,100}}\w
    | -[LR][RSC]B-                                  # brackets, as treebank tools write them
    | (?:[a-z]\.){{2,8}}(?!\w) | (?:{_ABBREVIATIONS})\.(?!\.)
    | {_CLITIC}
    | can(?=not\b) | gon(?=na\b) | wan(?=na\b)
    | (?:do|does|did|is|was|are|were|ca|could|would|should|has|have|had)(?=nt\b)
    | \d{{1,20}}(?:[.,:/]\d{{1,20}}){{1,8}}
    | [:;]-?[()DP](?!\w)
    | [@\#]?(?:(?!{_CLITIC})(?:{_LETTER}|(?<={_LETTER})['’](?={_LETTER}))){{1,100}}
    | [.!?]{{1,20}} | ([-*=_+$'`~])\1{{0,19}}
    | (?![\s\p{{Cc}}\p{{Cf}}])\X
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


def tokenize_record(record: Record, language: Language = "en") -> Record:
    """Normalize a record's text and split it into words, unless it has words already."""
    if record.words:
        return record
    record = normalize_record(record)
    return replace(record, words=split_words(record.text, language))


def split_words(text: str, language: Language = "en") -> tuple[Span, ...]:
    spans = (
        split_chinese_words(text)
        if language == "zh"
        else (match.span() for match in _WORD.finditer(text))
    )
    return tuple(
        Span(start, min(start + MAX_WORD_LENGTH, end))
        for word_start, end in spans
        for start in range(word_start, end, MAX_WORD_LENGTH)
    )


def split_sentences(
    text: str, words: Sequence[Span], max_words: int = MAX_WINDOW_WORDS
) -> list[range]:
    """Return consecutive ranges of word indices, with long sentences split into windows."""
    starts = [0]
    terminator = None  # the index of a terminator that only trailing words have followed
    for index, (start, end) in enumerate(words):
        word = text[start:end]
        gap = text[words[index - 1].end : start] if index else ""
        if "\n" in gap:
            starts.append(index)
        elif terminator is not None:
            if is_trailing_word(word, gap):
                continue
            if is_sentence_boundary(text, words, starts[-1], terminator, index):
                starts.append(index)
        terminator = index if TERMINATOR.fullmatch(word) else None
    lengths = [end - start for start, end in pairwise([0, *(word.end for word in words)])]
    return [
        range(batch[0], batch[-1] + 1)
        for start, stop in pairwise([*starts, len(words)])
        for window in _split_evenly(range(start, stop), max_words)
        for batch in constrained_batches(
            window, MAX_WINDOW_LENGTH, get_len=lengths.__getitem__, strict=False
        )
    ]


def is_within_window(words: Sequence[Span], start: int, stop: int) -> bool:
    """Whether `words[start:stop]` is within the size limits of one window."""
    length = words[stop - 1].end - words[start].start
    return stop - start <= MAX_WINDOW_WORDS and length <= MAX_WINDOW_LENGTH


def _split_evenly(sentence: range, max_words: int) -> list[range]:
    window_count = -(-len(sentence) // max_words)
    return [
        sentence[
            len(sentence) * index // window_count : len(sentence) * (index + 1) // window_count
        ]
        for index in range(window_count)
    ]
