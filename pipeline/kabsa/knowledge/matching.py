"""Match a knowledge source's words and phrases in a text."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import simplemma

from kabsa.config.settings import Language
from kabsa.corpus.records import Record
from kabsa.knowledge.triples import join_words, word

# Variation selectors, skin tones, and a joined gender sign (Unicode Technical Standard 51).
_EMOJI_MODIFIERS = re.compile("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]|\u200d[♀♂]")


class WordForm(NamedTuple):
    surface: str  # normalized by `word`, so empty for a hyphen
    lemma: str  # for an emoji, its base character
    follows_separator: bool


def get_word_forms(record: Record, language: Language) -> list[WordForm]:
    pairs = [_get_surface_and_lemma(text, language) for text in record.get_word_texts()]
    follows_space = [True, *(left.end < right.start for left, right in pairwise(record.words))]
    return [
        WordForm(surface, lemma, follows_space[index] or not pairs[index - 1][0])
        for index, (surface, lemma) in enumerate(pairs)
    ]


@lru_cache(maxsize=2**16)
def _get_surface_and_lemma(text: str, language: Language) -> tuple[str, str]:
    surface = word(text)
    if language == "en" and surface.isalpha():
        return surface, word(simplemma.lemmatize(surface, lang="en"))
    return surface, strip_emoji_modifiers(surface)


def strip_emoji_modifiers(text: str) -> str:
    """Reduce each emoji to its base character. A text of only modifiers is unchanged."""
    return _EMOJI_MODIFIERS.sub("", text) or text


class Matcher[Value]:
    """Greedy left-to-right longest match. At equal length, a surface form precedes its lemma."""

    def __init__(self, entries: Mapping[str, Value]) -> None:
        self.entries = entries
        self._sorted_keys = sorted(entries)

    def iter_matches(self, forms: Sequence[WordForm]) -> Iterator[tuple[range, Value]]:
        """Yield the word indices and the value of each match."""
        start = 0
        while start < len(forms):
            if match := self._find_longest_match(forms, start):
                stop, key = match
                yield range(start, stop), self.entries[key]
                start = stop
            else:
                start += 1

    def get_word_values(self, forms: Sequence[WordForm], default: Value) -> list[Value]:
        values = [default] * len(forms)
        for indices, value in self.iter_matches(forms):
            values[indices.start : indices.stop] = [value] * len(indices)
        return values

    def _find_longest_match(self, forms: Sequence[WordForm], start: int) -> tuple[int, str] | None:
        match, prefixes = None, [""]
        for index in range(start, len(forms)):
            form = forms[index]
            if form.surface:
                spellings = dict.fromkeys((form.surface, form.lemma))
                phrases = (
                    join_words(prefix, spelling, form.follows_separator)
                    for prefix in prefixes
                    for spelling in spellings
                )
                prefixes = [phrase for phrase in phrases if self._is_key_prefix(phrase)]
                if key := next((prefix for prefix in prefixes if prefix in self.entries), None):
                    match = index + 1, key
            if not any(prefixes):
                break
        return match

    def _is_key_prefix(self, phrase: str) -> bool:
        index = bisect_left(self._sorted_keys, phrase)
        return index < len(self._sorted_keys) and self._sorted_keys[index].startswith(phrase)
