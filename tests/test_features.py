from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.corpus.records import Aspect, Attribute, Record, Span, read_records, write_records
from kabsa.features.examples import NO_WORD, SCHEMA, cache_examples, make_examples, read_examples
from kabsa.features.glove import read_glove
from kabsa.features.passages import split_passages
from kabsa.parsing.words import split_words, tokenize_record
from kabsa.training.evaluation import Evaluation
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError
from support.models import build_test_model, fetch_tokenizer
from support.tiny import RECORDS, make_tokenized_record


@pytest.fixture(scope="module", params=["roberta", "bert", "modernbert"])
def tokenizer(request, tiny_encoders, tmp_path_factory):
    return fetch_tokenizer(tiny_encoders[request.param], tmp_path_factory.mktemp("tokenizer"))


@given(st.text(min_size=1, max_size=40), st.data())
def test_an_aspect_pools_exactly_the_tokens_it_overlaps(tokenizer, text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    record = Record(text, (Aspect((Span(start, end),)),), words=split_words(text))
    (example,) = make_examples([record], tokenizer)
    spans = example.token_spans
    overlapping = {token for token, (a, b) in enumerate(spans) if max(a, start) < min(b, end)}
    pooled = set(example.aspect_tokens[0])
    assert pooled and pooled >= overlapping
    if overlapping:
        assert all(spans[token].start == spans[token].end for token in pooled - overlapping)
    for (a, b), word in zip(spans, example.token_words, strict=True):
        indices = [i for i, w in enumerate(record.words) if max(a, w.start) < min(b, w.end)]
        assert word in (indices or [NO_WORD])


def test_special_tokens_in_a_review_stay_text(tokenizer):
    (example,) = make_examples([Record("a </s> [SEP] b")], tokenizer)
    assert example.token_ids.count(example.token_ids[-1]) == 1


def test_markup_changes_offsets_but_not_the_scores(tiny_encoders, tmp_path):
    model = build_test_model(tiny_encoders["roberta"], tmp_path, "plain", extract=True).model
    records = [
        Record("Hot tea. The food isn't great.", (Aspect((Span(13, 17),), "negative"),)),
        Record(
            "Hot tea.<br>The <b>food</b> isn&#39;t great.", (Aspect((Span(16, 27),), "negative"),)
        ),
    ]
    passages = split_passages(map(tokenize_record, records), True, True)
    examples = make_examples(passages, fetch_tokenizer(tiny_encoders["roberta"], tmp_path))
    plain, marked_up = Evaluation(model, records, examples, Runtime.select("cpu", "fp32")).rows
    assert (marked_up["start"], marked_up["end"]) == (16, 27)
    assert marked_up["confidence"] == pytest.approx(plain["confidence"])


def test_records_and_examples_round_trip_through_parquet(tiny_encoders, tmp_path):
    records = [*RECORDS, replace(Record(""), attributes=(Attribute("shop", "7"),), split="dev")]
    tokenizer = fetch_tokenizer(tiny_encoders["roberta"], tmp_path)
    write_records(tmp_path / "records.parquet", records)
    assert read_records(tmp_path / "records.parquet") == records
    cache_examples(
        tmp_path / "records.parquet",
        tmp_path / "tokenizer.json",
        tmp_path / "examples.parquet",
        True,
        True,
    )
    assert pq.read_schema(tmp_path / "examples.parquet") == SCHEMA
    assert read_examples(tmp_path / "examples.parquet") == make_examples(
        split_passages(records, True, True), tokenizer
    )


@pytest.mark.parametrize("header", ["", "3 2\r\n"])
def test_static_vectors_are_looked_up_per_word(header, tmp_path):
    (tmp_path / "v.txt").write_text(header + "tea 1 2 \r\nat home 0 0\r\n\r\nn't 3 4e0\r\n")
    tokenizer, vectors = read_glove(tmp_path / "v.txt")
    (example,) = make_examples([make_tokenized_record("TEA isn’t")], tokenizer)
    assert vectors[list(example.token_ids[1:-1])].tolist() == [[1, 2], [0, 0], [3, 4]]
    (tmp_path / "v.txt").write_text("tea 1 2\npie 1\n")
    with pytest.raises(KabsaError, match="line 2: this is not a word and 2 numbers"):
        read_glove(tmp_path / "v.txt")
