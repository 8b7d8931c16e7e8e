"""Split records into the passages that a model reads, in training and in prediction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from kabsa.corpus.records import NO_HEAD, Aspect, Edge, Record, Span, find_overlapping
from kabsa.parsing.words import is_within_window, split_sentences

# A question that only names a topic: "And the desserts?", "What about the battery life?"
_TOPIC_QUESTION = regex.compile(
    r"""(?:(?:and|but|so|now),?\ )?
    (?:(?:what\ about|how\ about|as\ for|how\ (?:is|are|was|were))\ )?
    (?:(?:the|my|our|their|its)\ )?
    (?:\ ?(?!(?:wh\w+|how|is|are|was|do|did|can|i|you|it|we)\b)[a-z-]++){1,3}\?+""",
    regex.VERBOSE | regex.IGNORECASE,
)


def split_passages(records: Iterable[Record], split: bool, all_sentences: bool) -> list[Record]:
    """Return a record for each sentence that has an aspect or, with `all_sentences`, for each one.

    Without `split`, a text that fits one window is one sentence. An aspect that spans several
    sentences, or has no span, gets an extra passage of all those sentences.
    """
    return [
        passage
        for row, record in enumerate(records)
        for passage in _iter_passages(replace(record, row=row), split, all_sentences)
    ]


def _iter_passages(record: Record, split: bool, all_sentences: bool) -> Iterator[Record]:
    if not record.words:
        yield from [record] * bool(record.aspects)
        return
    is_whole = not split and is_within_window(record.words, 0, len(record.words))
    sentences = [range(len(record.words))] if is_whole else _merge_fragments(record)
    bounds = [Span(record.words[s[0]].start, record.words[s[-1]].end) for s in sentences]
    # Keyed by the indices of a passage's first and last sentence.
    passage_aspects: dict[tuple[int, int], list[Aspect]] = defaultdict(list)
    passage_aspects.update({(index, index): [] for index in range(len(sentences)) if all_sentences})
    for aspect in record.aspects:
        extents = [_find_sentences(bounds, span) for span in aspect.spans] or [(0, len(bounds) - 1)]
        union = min(first for first, _ in extents), max(last for _, last in extents)
        passage_aspects[union].append(aspect)
        for span, extent in zip(aspect.spans, extents, strict=False):
            if all_sentences and extent != union:  # the tagger trains on single sentences
                passage_aspects[extent].append(Aspect((span,)))
    for (first, last), aspects in sorted(passage_aspects.items()):
        word_range = range(sentences[first].start, sentences[last].stop)
        passage = _slice_record(record, word_range, aspects)
        yield passage if first == last else replace(passage, complete=False)


def _merge_fragments(record: Record) -> list[range]:
    """Return the sentences, with each fragment merged into its neighbor.

    A topic question joins the next sentence, and a single word ("Terrible.")
    the previous one, or the next if there is none.
    """
    text, words = record.text, record.words
    sentences: list[range] = []
    joins_next = False
    for sentence in split_sentences(text, words):
        word_count = sum(text[words[index].start].isalnum() for index in sentence)
        start, end = words[sentence.start].start, words[sentence[-1]].end
        is_single_word = word_count < 2 and (text[start].isascii() or len(sentence) < 2)
        is_question = text[end - 1] == "?"
        fits = bool(sentences) and is_within_window(words, sentences[-1].start, sentence.stop)
        if fits and (joins_next or (is_single_word and not is_question)):
            sentences[-1], joins_next = range(sentences[-1].start, sentence.stop), False
        else:
            sentences.append(sentence)
            joins_next = is_single_word or bool(
                is_question and _TOPIC_QUESTION.fullmatch(text, start, end)
            )
    return sentences


def _find_sentences(bounds: list[Span], span: Span) -> tuple[int, int]:
    """Return the indices of the first and last sentence that `span` overlaps, or of the nearest."""
    indices = find_overlapping(bounds, span)
    first = min(indices.start, len(bounds) - 1)
    return first, max(first, indices.stop - 1)


def _slice_record(record: Record, word_range: range, aspects: list[Aspect]) -> Record:
    first, stop = word_range.start, word_range.stop
    words = record.words[first:stop]
    outer_spans = [words[0], words[-1], *(span for aspect in aspects for span in aspect.spans)]
    start, end = min(span.start for span in outer_spans), max(span.end for span in outer_spans)

    def shift_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(span.shift(-start) for span in spans)

    heads = record.heads and record.heads[first:stop]
    amr = record.amr and tuple(
        Edge(source - first, label, target - first)
        for source, label, target in record.amr
        if source in word_range and target in word_range
    )
    return replace(
        record,
        text=record.text[start:end],
        offset=start,
        origins=record.origins and record.origins[start:end],
        aspects=tuple(replace(aspect, spans=shift_spans(aspect.spans)) for aspect in aspects),
        words=shift_spans(words),
        heads=heads and tuple(head - first if head in word_range else NO_HEAD for head in heads),
        amr=amr,
    )
