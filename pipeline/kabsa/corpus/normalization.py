"""The text that a model reads, with a map back to the offsets of the source text.

Training, prediction and aspect lookup all normalize through this module.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from kabsa.corpus import layout, markup
from kabsa.corpus.markup import Edit
from kabsa.corpus.records import Record, Span, find_overlapping, merge_origins


class Rule(NamedTuple):
    trigger: re.Pattern[str]  # the rule is skipped without a match, so plain text costs a few scans
    find_edits: Callable[[str], Iterable[Edit]]
    applies_to_reviews: bool


def _make_rule(
    trigger: str, find_edits: Callable[[str], Iterable[Edit]], reviews: bool = False
) -> Rule:
    return Rule(re.compile(trigger), find_edits, reviews)


# Rules run in order. A whole review is not split into passages, so it only needs the rules that
# decide which words it has.
_MARKUP_RULES = (
    _make_rule(r"\\|_x000", markup.find_escapes, reviews=True),
    _make_rule(r"&", markup.find_entities, reviews=True),  # before tags: exports often escape them
    _make_rule("[\u00ad\u200b\u2060\ufeff]", markup.find_invisible_characters),
    _make_rule(r"[<\[]", markup.find_hidden_elements, reviews=True),
    _make_rule(r"/[tT][dDhH]", markup.find_cell_boundaries),
    _make_rule(r"<", markup.find_html_tags, reviews=True),
    _make_rule(r"\]\(", markup.find_markdown_links),
    _make_rule(r"\[", markup.find_bbcode_tags, reviews=True),
    _make_rule(r"[-=~─━═][-=~─━═\r\n]", markup.find_banners),
    _make_rule(r"[*_~`]", markup.find_markdown_spans),
    _make_rule(r"[*_~]", markup.find_markdown_spans),  # nested emphasis
    _make_rule(r"\n|##", markup.find_markdown_lines),
    _make_rule(r"\\", markup.find_markdown_escapes),
    _make_rule(r"oogle|OOGLE", markup.find_untranslated_text, reviews=True),
    _make_rule(r"[☐□◻⬜🔲🔳❏○◯⚪\[]|\( \)", markup.find_checkboxes, reviews=True),
    _make_rule(r"☐\n", markup.find_deleted_options, reviews=True),
)
_LAYOUT_RULES = (
    _make_rule(r"[`´]", layout.find_accent_apostrophes),
    _make_rule(r":", layout.find_inline_sections),
    _make_rule(r"[•▪►]", layout.find_inline_bullets),
    _make_rule(r"[2b][.)] ", layout.find_inline_enumerators),
    _make_rule("[\r\n\u2028\u2029]", layout.find_line_joins),
    _make_rule(r"[A-Z][A-Z]", layout.find_uppercase_runs),
    _make_rule("[\u231a-\u2b55\U0001f000-\U0001faff]", layout.find_emoji_boundaries),
)


class NormalizedText(NamedTuple):
    text: str
    # For each character of `text`, its span in the source text; empty for an inserted character.
    # None if `text` is the source text.
    origins: tuple[Span, ...] | None = None

    def map_to_source(self, span: Span) -> Span:
        """Return the span of the source text that produced a span of `text`."""
        return span if self.origins is None else merge_origins(self.origins, span)

    def map_from_source(self, span: Span) -> Span:
        """Return the span of `text` that a source span produced. It is empty for deleted text."""
        if self.origins is None:
            return span
        indices = find_overlapping(self.origins, span)
        return Span(indices.start, max(indices.start, indices.stop))


@lru_cache(maxsize=8)  # a row's text is normalized once for its language and all its aspects
def normalize_text(text: str, is_whole_review: bool = False) -> NormalizedText:
    """Decode markup, delete text that is not the author's opinion, and rewrite the layout.

    The result's text may be empty.
    """
    normalized = _apply_rules(NormalizedText(text), _MARKUP_RULES, is_whole_review)
    if normalized.origins is not None:
        normalized = _apply_edits(normalized, layout.find_extra_spaces(normalized.text))
    return _apply_rules(normalized, _LAYOUT_RULES, is_whole_review)


def normalize_record(record: Record) -> Record:
    """Return the record with normalized text, and its aspects' spans mapped into that text."""
    if record.origins is not None:
        return record
    is_whole_review = bool(record.aspects) and not any(aspect.spans for aspect in record.aspects)
    normalized = normalize_text(record.text, is_whole_review)
    if normalized.origins is None:
        return record
    aspects = tuple(
        replace(
            aspect,
            spans=tuple(map(normalized.map_from_source, aspect.spans)),
            source_spans=aspect.spans,
        )
        for aspect in record.aspects
    )
    return replace(record, text=normalized.text, origins=normalized.origins, aspects=aspects)


def _apply_rules(
    normalized: NormalizedText, rules: Iterable[Rule], is_whole_review: bool
) -> NormalizedText:
    for trigger, find_edits, applies_to_reviews in rules:
        if (applies_to_reviews or not is_whole_review) and trigger.search(normalized.text):
            normalized = _apply_edits(normalized, find_edits(normalized.text))
    return normalized


def _apply_edits(normalized: NormalizedText, edits: Iterable[Edit]) -> NormalizedText:
    text, origins = normalized
    if not (edits := list(edits)):
        return normalized
    if origins is None:
        origins = tuple(Span(index, index + 1) for index in range(len(text)))
    pieces: list[str] = []
    new_origins: list[Span] = []
    position = 0
    for start, end, replacement in edits:
        pieces += text[position:start], replacement
        new_origins += origins[position:start]
        new_origins += [merge_origins(origins, Span(start, end))] * len(replacement)
        position = end
    return NormalizedText("".join(pieces) + text[position:], (*new_origins, *origins[position:]))
