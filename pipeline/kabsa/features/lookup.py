"""Look up the knowledge features of each word of a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from kabsa.config.settings import Language
from kabsa.corpus.records import Record
from kabsa.knowledge.matching import Matcher, get_word_forms
from kabsa.utils.files import read_json


class WordFeatures(NamedTuple):
    rows: Sequence[int] | None  # of the aligned table; None if they are the token ids
    polarity: Sequence[float]  # from the model's lexicon, overridden by the user's
    user_polarity: Sequence[float]  # from the user's lexicon only

    @classmethod
    def make_empty(cls, record: Record) -> Self:
        return cls(None, *[[0] * len(record.words)] * 2)


@dataclass(frozen=True)
class KnowledgeLookup:
    language: Language
    words: Matcher[int] | None  # None if the table has a row for each token id
    polarity: Matcher[float]
    user_polarity: Matcher[float]

    @classmethod
    def read(cls, path: Path, language: Language) -> Self:
        knowledge = read_json(path)
        rows = {word: row for row, word in enumerate(knowledge["words"] or (), start=1)}
        return cls(
            language, Matcher(rows) if rows else None, Matcher(knowledge["polarity"]), Matcher({})
        )

    def add_user_lexicon(self, lexicon: Mapping[str, float]) -> Self:
        return replace(self, user_polarity=Matcher(lexicon))

    def __call__(self, record: Record) -> WordFeatures:
        forms = get_word_forms(record, self.language)
        polarity = self.polarity.get_word_values(forms, 0.0)
        user_polarity = [0.0] * len(forms)
        for indices, value in self.user_polarity.iter_matches(forms):
            for index in indices:
                polarity[index] = user_polarity[index] = value
        return WordFeatures(
            self.words.get_word_values(forms, 0) if self.words else None, polarity, user_polarity
        )
