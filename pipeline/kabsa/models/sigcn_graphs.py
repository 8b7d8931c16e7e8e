"""SI-GCN's graphs (section 4.2), from a text and the training split's counts."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from pydantic import BaseModel
from torch import Tensor

from kabsa.corpus.records import Record
from kabsa.features.columns import Columns
from kabsa.features.graph import EdgeWeights, Graph
from kabsa.parsing.words import split_sentences


@dataclass(frozen=True)
class SiGcnGraphs(Columns):
    INDICES = {"word_sentence": "specific_vertex_count"}  # noqa: RUF012

    specific: Graph | None  # G^cs: the words, then the sentences
    word_sentence: Tensor | None  # (words,) the vertex of each word's sentence
    inter: Graph | None  # G^k: the words, then their knowledge nodes

    @property
    def specific_vertex_count(self) -> int:
        return self.specific.vertex_count if self.specific else 0


class CorpusCounts(BaseModel, frozen=True):
    """Words are in lower case, and a pair is two of them in alphabetical order."""

    sentences: int
    in_sentences: dict[str, int]  # the number of sentences with the word
    dependencies: int
    in_dependencies: dict[str, int]  # the number of dependency endpoints that are the word
    pairs: dict[str, int]

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Self:
        sentences, pairs = [], []
        for record in records:
            words = get_lowercase_words(record)
            sentences += [
                sorted({words[w] for w in sentence}) for sentence in get_sentence_ranges(record)
            ]
            pairs += [(words[head], words[word]) for head, word in record.get_dependencies()]
        return cls(
            sentences=len(sentences),
            in_sentences=Counter(word for sentence in sentences for word in sentence),
            dependencies=len(pairs),
            in_dependencies=Counter(word for pair in pairs for word in pair),
            pairs=Counter(" ".join(sorted(pair)) for pair in pairs),
        )

    def compute_idf(self, word: str) -> float:
        """Smoothed, so that it is finite for an unseen word and positive for every word."""
        return math.log((1 + self.sentences) / (1 + self.in_sentences.get(word, 0))) + 1

    def compute_pmi(self, first: str, second: str, min_count: int) -> float:
        """Eq. 6, over both directions of every dependency. It is 0 below `min_count`."""
        pair_count = self.pairs.get(" ".join(sorted((first, second))), 0)
        if pair_count < min_count:
            return 0
        pair_count *= 2 if first == second else 1
        marginal_product = self.in_dependencies[first] * self.in_dependencies[second]
        return math.log(pair_count * 2 * self.dependencies / marginal_product)


def get_lowercase_words(record: Record) -> list[str]:
    return [word.lower() for word in record.get_word_texts()] or [""]


def get_sentence_ranges(record: Record) -> list[range]:
    return split_sentences(record.text, record.words) or [range(1)]


def compute_context_weights(
    words: Sequence[str], sentences: Sequence[range], counts: CorpusCounts
) -> EdgeWeights:
    """Eq. 3-4. The sentences' vertices follow the words', and their vectors are of TF-IDF."""
    weights: dict[tuple[int, int], float] = {}
    vectors = {}
    for vertex, sentence in enumerate(sentences, start=len(words)):
        frequencies = Counter(words[word] for word in sentence)
        vector = {
            word: n / len(sentence) * counts.compute_idf(word) for word, n in frequencies.items()
        }
        weights |= {(vertex, word): vector[words[word]] for word in sentence}
        norm = math.hypot(*vector.values())
        vectors[vertex] = {word: value / norm for word, value in vector.items()}
    for (first, a), (second, b) in combinations(vectors.items(), 2):
        if cosine := sum(value * b[word] for word, value in a.items() if word in b):
            weights[first, second] = cosine
    return weights


def compute_syntax_weights(record: Record, counts: CorpusCounts, smooth: bool) -> EdgeWeights:
    """Eq. 5. Smoothed, a dependency weighs at least 1, and a pair seen once counts as unseen.

    Otherwise every training sentence has all its edges, and a new one loses most of them.
    """
    words = get_lowercase_words(record)
    min_count, min_weight = (2, 1) if smooth else (1, 0)
    weights = {
        (head, word): max(counts.compute_pmi(words[head], words[word], min_count), min_weight)
        for head, word in record.get_dependencies()
    }
    return {pair: weight for pair, weight in weights.items() if weight}


def build_knowledge_graph(rows: Sequence[int], links: np.ndarray) -> Graph:
    """Eq. 9 as Figure 8 reads it: a word links to its knowledge nodes, and those to each other.

    `rows` are the words' rows of the aligned table. Words can have nodes in common.
    """
    vertices: dict[int, int] = {}
    weights: dict[tuple[int, int], float] = {}
    for word, linked in enumerate(links[list(rows)].tolist()):
        nodes = [vertices.setdefault(row, len(rows) + len(vertices)) for row in linked if row]
        weights |= dict.fromkeys(combinations([word, *nodes], 2), 1)
    return Graph.from_edges(len(rows), list(vertices), weights)
