"""Select and truncate the example quotes."""

import re
from typing import NamedTuple

from more_itertools import unique_everseen

CONTEXT_LENGTH = 110  # characters on each side of the aspect
_PARTIAL_WORD = re.compile(r"\S{0,20}\s+")


class Quote(NamedTuple):
    before: str
    aspect: str
    after: str


class ScoredQuote(NamedTuple):
    confidence: float
    quote: Quote
    row: str


def truncate_text(text: str, max_length: int = 80) -> str:
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def extract_quote(text: str, aspect: str, start: int | None) -> Quote:
    """Return `aspect` with its context, or a prefix of `text` if `aspect` cannot be located."""
    if start is None or start < 0 or not text.startswith(aspect, start):
        start = text.find(aspect) if text.count(aspect) == 1 else None
    if not aspect or start is None:
        return Quote("", "", _truncate_at_space(text, 2 * CONTEXT_LENGTH))
    end = start + len(aspect)
    before = text[max(start - CONTEXT_LENGTH - 1, 0) : start]
    after = text[end : end + CONTEXT_LENGTH + 1]
    return Quote(
        _truncate_at_space(before[::-1], CONTEXT_LENGTH)[::-1],
        truncate_text(aspect),
        _truncate_at_space(after, CONTEXT_LENGTH),
    )


def _truncate_at_space(text: str, max_length: int) -> str:
    """Truncate at a nearby space, or at `max_length` if there is none, as in Chinese."""
    if len(text) <= max_length:
        return text
    partial_word = _PARTIAL_WORD.match(text[max_length::-1])
    return text[: max_length + 1 - partial_word.end() if partial_word else max_length] + "…"


class TopQuotes:
    """The `capacity` distinct quotes with the highest confidence. Ties keep insertion order."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.entries: list[ScoredQuote] = []

    def can_accept(self, confidence: float) -> bool:
        return len(self.entries) < self.capacity or confidence > self.entries[-1].confidence

    def add_quote(self, confidence: float, quote: Quote, row: str) -> None:
        entries = [*self.entries, ScoredQuote(confidence, quote, row)]
        entries.sort(key=lambda entry: -entry.confidence)
        self.entries = list(unique_everseen(entries, key=lambda e: e.quote))[: self.capacity]
