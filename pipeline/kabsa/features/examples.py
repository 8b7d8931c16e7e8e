"""Records with their subword tokens, and their Parquet cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from kabsa.corpus.records import RECORD, SPANS, Aspect, Record, Span, find_overlapping, read_records
from kabsa.features.glove import get_word_ids
from kabsa.features.passages import split_passages
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.utils.parquet import read_rows, write_rows

NO_WORD = -1


@dataclass(frozen=True, slots=True)
class Example:
    record: Record  # graphs are over words; a token inherits the edges of its word
    token_ids: tuple[int, ...]  # with the start and end tokens
    token_spans: tuple[Span, ...]
    token_words: tuple[int, ...]  # the word index of each token, or NO_WORD
    aspect_tokens: tuple[tuple[int, ...], ...]  # for each aspect, the token indices that it pools
    aspect_ids: tuple[tuple[int, ...], ...]  # each aspect tokenized alone

    def broadcast_to_tokens[Value](
        self, word_values: Sequence[Value], default: Value
    ) -> list[Value]:
        return [default if word == NO_WORD else word_values[word] for word in self.token_words]


_INT_LIST = pa.list_(pa.int32())
SCHEMA = pa.schema(
    [
        ("record", RECORD),
        ("token_ids", _INT_LIST),
        ("token_spans", SPANS),
        ("token_words", _INT_LIST),
        ("aspect_tokens", pa.list_(_INT_LIST)),
        ("aspect_ids", pa.list_(_INT_LIST)),
    ]
)


def make_examples(records: Sequence[Record], tokenizer: Tokenizer) -> list[Example]:
    if isinstance(tokenizer.model, WordLevel):
        return [_make_word_level_example(record, tokenizer) for record in records]
    terms = [record.get_term(aspect) for record in records for aspect in record.aspects]
    term_encodings = iter(tokenizer.encode_batch_fast(terms))
    encodings = tokenizer.encode_batch([record.text for record in records])
    return [
        _make_example(
            record,
            encoding.ids,
            encoding.offsets,
            [next(term_encodings).ids for _ in record.aspects],
        )
        for record, encoding in zip(records, encodings, strict=True)
    ]


def _make_word_level_example(record: Record, tokenizer: Tokenizer) -> Example:
    """With static vectors, a token is a word."""
    ids = get_word_ids(tokenizer, record.get_word_texts())
    aspect_ids = [
        get_word_ids(tokenizer, record.get_term(aspect).split()) for aspect in record.aspects
    ]
    return _make_example(record, ids, [(0, 0), *record.words, (0, 0)], aspect_ids)


def _make_example(
    record: Record, ids: list[int], offsets: list[tuple[int, int]], aspect_ids: list[list[int]]
) -> Example:
    spans = tuple(map(Span._make, offsets))
    return Example(
        record,
        tuple(ids),
        spans,
        tuple(_find_token_word(span, record.words) for span in spans),
        tuple(get_aspect_tokens(aspect, spans) for aspect in record.aspects),
        tuple(map(tuple, aspect_ids)),
    )


def get_aspect_tokens(aspect: Aspect, token_spans: Sequence[Span]) -> tuple[int, ...]:
    """Return the indices of the tokens that overlap an aspect, or of all tokens if none does."""
    text_spans = token_spans[1:-1]
    indices = {token + 1 for span in aspect.spans for token in find_overlapping(text_spans, span)}
    return tuple(sorted(indices) or range(len(token_spans)))


def _find_token_word(token: Span, words: Sequence[Span]) -> int:
    def measure_overlap(word: int) -> int:
        return min(token.end, words[word].end) - max(token.start, words[word].start)

    indices = find_overlapping(words, token) if token.start < token.end else range(0)
    return indices[0] if len(indices) == 1 else max(indices, key=measure_overlap, default=NO_WORD)


def cache_examples(
    parsed: Path, tokenizer: Path, examples: Path, split: bool, extract: bool
) -> None:
    passages = split_passages(read_records(parsed), split, all_sentences=extract)
    write_rows(examples, make_examples(passages, load_tokenizer(tokenizer)), Example, SCHEMA)


def read_examples(path: Path) -> list[Example]:
    return read_rows(path, Example)
