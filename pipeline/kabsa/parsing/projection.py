"""Project a parse from another tool's tokens onto kabsa's words, by character offsets.

The two tokenizations need only agree on their letters and digits.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kabsa.corpus.records import NO_HEAD, Edge, Span, find_overlapping, make_text_key

_BRACKET = re.compile(r"-[LR][RSC]B-", re.IGNORECASE)


class ImportedParse(NamedTuple):
    """A sentence as another tool parsed it."""

    amr_tokens: Sequence[str]
    edges: Sequence[Edge]
    tree_tokens: Sequence[str] = ()
    heads: Sequence[int] = ()

    def get_word_edges(self, words: Sequence[str]) -> tuple[Edge, ...]:
        return project_edges(self.edges, match_words(self.amr_tokens, words))

    def get_word_heads(self, words: Sequence[str]) -> tuple[int, ...]:
        return project_heads(self.heads, match_words(self.tree_tokens, words), len(words))


def make_join_key(tokens: Iterable[str]) -> str:
    """Return the key on which a tokenized sentence is joined to its source text."""
    return "".join(make_text_key(_BRACKET.sub("", token)) for token in tokens)


def match_words(tokens: Sequence[str], words: Sequence[str]) -> list[list[int]]:
    """Return the word indices that each token covers. Both sides must have the same join key."""
    word_spans = _compute_key_spans(words)
    punctuation = defaultdict(list)  # it has no width in the key, so it is matched in order
    for index, span in enumerate(word_spans):
        if span.start == span.end:
            punctuation[span.start].append(index)
    matches = []
    for span in _compute_key_spans(tokens):
        if span.start == span.end:
            matches.append([candidates.pop(0)] if (candidates := punctuation[span.start]) else [])
        else:
            matches.append(list(find_overlapping(word_spans, span)))
    return matches


def project_heads(
    heads: Sequence[int], matches: list[list[int]], word_count: int
) -> tuple[int, ...]:
    """Return each word's head.

    A token is represented by its last word. A word that covers several tokens takes the head of
    the one nearest the root.
    """
    word_heads: dict[int, int] = {}
    for token in sorted(range(len(heads)), key=lambda token: len(_get_ancestors(token, heads))):
        ancestor_words = (
            matches[ancestor][-1] for ancestor in _get_ancestors(token, heads) if matches[ancestor]
        )
        head = next(ancestor_words, NO_HEAD)
        for word in reversed(matches[token]):
            word_heads.setdefault(word, head)
            head = matches[token][-1]
    return tuple(word_heads.get(word, NO_HEAD) for word in range(word_count))


def project_edges(edges: Iterable[Edge], matches: list[list[int]]) -> tuple[Edge, ...]:
    """Invert `-of` edges, drop self-loops, and keep the first label of each pair of words."""
    labels: dict[tuple[int, int], str] = {}
    for source, label, target in edges:
        if label.endswith("-of"):
            source, label, target = target, label.removesuffix("-of"), source
        for pair in ((a, b) for a in matches[source] for b in matches[target] if a != b):
            labels.setdefault(pair, label)
    return tuple(Edge(source, label, target) for (source, target), label in sorted(labels.items()))


def _compute_key_spans(tokens: Sequence[str]) -> list[Span]:
    spans, start = [], 0
    for token in tokens:
        spans.append(Span(start, start := start + len(make_join_key([token]))))
    return spans


def _get_ancestors(token: int, heads: Sequence[int]) -> list[int]:
    path = [token]
    while heads[path[-1]] != NO_HEAD and heads[path[-1]] not in path:
        path.append(heads[path[-1]])
    return path[1:]
