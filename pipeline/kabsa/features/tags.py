"""Encode aspect spans as BIO tags, and decode them."""

from collections.abc import Sequence

import regex

from kabsa.corpus.layout import SECTION_LABEL
from kabsa.corpus.records import Span, find_overlapping
from kabsa.features.batch import NO_LABEL
from kabsa.features.examples import NO_WORD, Example

OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
_HAN = regex.compile(r"\p{Han}")
_HYPHEN = "[-‐‑]"
_WORD = r"[\p{L}\p{N}--\p{Han}]{1,40}"
_PARTICLE = r"(?:ins?|outs?|ups?|offs?|ons?|through|thru)\b"
_PREFIX = r"(?:e|re|pre|non|co|anti|mini|multi|semi|wi)"
# Each matches at a span boundary that splits a compound, and `rest` is the part outside the span.
# Other boundaries stay: the aspect of "Decor-wise" or "pizza-loving" is the first word.
_COMPOUND_END = regex.compile(
    rf"""(?<=\w{_HYPHEN})(?P<rest>{_WORD}) | (?<=\w)(?P<rest>{_HYPHEN}{_PARTICLE})
    | (?<=\b{_PREFIX})(?P<rest>{_HYPHEN}{_WORD})""",
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
_COMPOUND_START = regex.compile(
    rf"""(?<=(?P<rest>{_WORD})){_HYPHEN}\w | (?<=(?P<rest>{_WORD}{_HYPHEN})){_PARTICLE}
    | (?<=\b(?P<rest>{_PREFIX}{_HYPHEN}))\w""",
    regex.VERBOSE | regex.IGNORECASE | regex.V1,
)
# A leading @ is stripped, because the CSV formula guard would alter the aspect's cell.
_CORE = regex.compile(
    r"[$€£#]?[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}])?(?:[+#%]+|(?<=\d)\"|(?<=\p{L}\.\p{L})\.)?",
    regex.DOTALL,
)
_BRACKETS = (("(", ")"), ("[", "]"), ("“", "”"), ('"', '"'), ("（", "）"))


def get_tag_units(example: Example) -> tuple[list[int], list[Span]]:
    """Return the first token and the span of each tagged unit: a word, or a Chinese character."""
    text, tokens = example.record.text, []
    spans: list[Span] = []
    last_word, last_end = NO_WORD, 0
    for token, (start, end) in enumerate(example.token_spans):
        if (word := example.token_words[token]) == NO_WORD:
            continue
        if word != last_word:
            tokens.append(token)
            spans.append(example.record.words[word])
        elif start >= last_end and _HAN.search(text[last_end - 1] + text[start]):
            tokens.append(token)
            spans[-1:] = Span(spans[-1].start, last_end), Span(start, spans[-1].end)
        last_word, last_end = word, end
    return tokens, spans


def encode_tags(example: Example) -> list[int]:
    """Return a tag for each token: NO_LABEL for a token that starts no unit."""
    tokens, spans = get_tag_units(example)
    tags = dict.fromkeys(tokens, OUTSIDE)
    for span in (span for aspect in example.record.aspects for span in aspect.spans):
        units = find_overlapping(spans, span)
        tags |= {tokens[unit]: BEGIN if unit == units.start else INSIDE for unit in units}
    return [tags.get(token, NO_LABEL) for token in range(len(example.token_ids))]


def decode_tags(example: Example, tags: Sequence[int]) -> list[Span]:
    """Return the aspect spans for a tag per token. An INSIDE after an OUTSIDE begins a span."""
    spans: list[Span] = []
    previous_tag = OUTSIDE
    for token, span in zip(*get_tag_units(example), strict=True):
        if tags[token] == INSIDE and previous_tag != OUTSIDE:
            spans[-1] = Span(spans[-1].start, span.end)
        elif tags[token] != OUTSIDE:
            spans.append(span)
        previous_tag = tags[token]
    return repair_spans(example.record.text, spans)


def repair_spans(text: str, spans: Sequence[Span]) -> list[Span]:
    """Complete split compounds, strip outer punctuation, and drop spans without a word.

    A span in a leading label such as `Pros:` is dropped too.
    """
    compounds: list[Span] = []
    label_end = label.end() if (label := SECTION_LABEL.match(text)) else 0
    for start, end in spans:
        if end <= label_end or not any(map(str.isalnum, text[start:end])):
            continue
        if match := _COMPOUND_START.match(text, start):
            start = match.start("rest")
        if match := _COMPOUND_END.match(text, end):
            end = match.end("rest")
        while compounds and start < compounds[-1].end:
            previous = compounds.pop()
            start, end = min(start, previous.start), max(end, previous.end)
        compounds.append(Span(start, end))
    return [_strip_punctuation(text, span) for span in compounds]


def _strip_punctuation(text: str, span: Span) -> Span:
    """Strip `span` to its outer words, but keep a bracket whose partner is between them."""
    core = _CORE.search(text, *span)
    start, end = core.span() if core else span
    for opening, closing in _BRACKETS:
        term = text[start:end]
        if (term.count(opening) + term.count(closing) * (opening != closing)) % 2:
            if text.startswith(closing, end, span.end):
                end += 1
            elif text.endswith(opening, span.start, start):
                start -= 1
    return Span(start, end)
