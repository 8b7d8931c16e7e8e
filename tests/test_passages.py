"""Passage splitting, and span encoding as tags."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.corpus.records import Aspect, Record, Span
from kabsa.features.examples import make_examples
from kabsa.features.passages import split_passages
from kabsa.features.tags import decode_tags, encode_tags, get_tag_units, repair_spans
from kabsa.inference.evidence import delete_span
from kabsa.parsing.words import split_words
from kabsa.training.metrics import score_extraction
from support.models import fetch_tokenizer
from support.tiny import make_record, make_tokenized_record

TEXTS = st.lists(st.sampled_from([*"ab .?!\n好😍", "tea ", "it's "]), min_size=1).map("".join)


def get_passage_texts(*records, split=True, all_sentences=True):
    return [passage.text for passage in split_passages(records, split, all_sentences)]


def test_a_review_is_split_into_sentences():
    review = make_tokenized_record(" Great food. Service? Terrible. We left early. Shame!")
    assert get_passage_texts(review) == [
        "Great food.",
        "Service? Terrible.",
        "We left early. Shame!",
    ]
    assert get_passage_texts(review, split=False) == [review.text.strip()]
    assert get_passage_texts(review, all_sentences=False) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Good tea. And the cake? Far too dry.", ["Good tea.", "And the cake? Far too dry."]),
        ("What about the sea view? There is none.", ["What about the sea view? There is none."]),
        ("Would I return? The tea says no.", ["Would I return?", "The tea says no."]),
        ("The tea! 😍😍 The cake. :(", ["The tea! 😍😍", "The cake. :("]),
    ],
)
def test_a_fragment_joins_its_sentence(text, expected):
    assert get_passage_texts(make_tokenized_record(text)) == expected


@pytest.mark.parametrize("text", ["好" * 9000, "!" + "\u0301" * 9000, "a b" + " " * 9000 + "c d"])
def test_a_text_without_ordinary_words_still_gets_short_passages(text):
    assert max(map(len, get_passage_texts(make_tokenized_record(text), split=False))) <= 1000


def test_a_passage_keeps_the_edges_between_its_words():
    record = make_record(
        "Hot tea. Cold soup.", (1, -1, 1, 4, 1, 4), [(1, ":a", 0), (4, ":b", 3)], soup="x"
    )
    (passage,) = split_passages([record], True, False)
    assert (passage.text, passage.offset, passage.heads) == ("Cold soup.", 9, (1, -1, 1))
    assert passage.amr == ((1, ":b", 0),)


def test_an_aspect_in_two_sentences_gets_both_and_stays_a_tagger_target():
    passages = split_passages([make_record("Hot tea. Good tea.", tea="positive")], True, True)
    actual = [(p.text, p.complete, [a.label for a in p.aspects]) for p in passages]
    assert actual == [
        ("Hot tea.", True, [None]),
        ("Hot tea. Good tea.", False, ["positive"]),
        ("Good tea.", True, [None]),
    ]


@given(TEXTS, st.booleans(), st.data())
def test_no_word_or_aspect_is_lost_or_moved(text, split, data):
    bounds = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    aspects = tuple(Aspect((Span(*p),), "x") for p in data.draw(st.lists(bounds, max_size=3)))
    passages = split_passages([replace(make_tokenized_record(text), aspects=aspects)], split, True)
    assert all(text[p.offset :].startswith(p.text) for p in passages)
    words = [word.shift(p.offset) for p in passages if p.complete for word in p.words]
    assert tuple(words) == split_words(text)
    actual_spans = [a.spans[0].shift(p.offset) for p in passages for a in p.aspects]
    assert sorted(actual_spans) == sorted(aspect.spans[0] for aspect in aspects)


@pytest.fixture(scope="module", params=["roberta", "bert", "modernbert"])
def tokenizer(request, tiny_encoders, tmp_path_factory):
    return fetch_tokenizer(tiny_encoders[request.param], tmp_path_factory.mktemp("tokenizer"))


@given(TEXTS, st.data())
def test_spans_round_trip_through_tags(tokenizer, text, data):
    _, units = get_tag_units(make_examples([make_tokenized_record(text)], tokenizer)[0])
    boundaries = sorted(data.draw(st.sets(st.integers(0, len(units)))))
    runs = [run for run in pairwise(boundaries) if data.draw(st.booleans())]
    spans = [Span(units[first].start, units[stop - 1].end) for first, stop in runs]
    record = replace(make_tokenized_record(text), aspects=tuple(Aspect((span,)) for span in spans))
    (example,) = make_examples([record], tokenizer)
    assert decode_tags(example, encode_tags(example)) == repair_spans(text, spans)


@pytest.mark.parametrize(
    ("tagged", "expected"),
    [
        ("The {check-}in took ages", ["check-in"]),
        ("The {check}-in desk", ["check-in"]),
        ("The check{-in desk}", ["check-in desk"]),
        ("The {check}{-}{in} and {wi}-{fi}", ["check-in", "wi-fi"]),
        ("The e-{reader}", ["e-reader"]),
        ("{Decor}-wise, a {pizza}-loving town", ["Decor", "pizza"]),
        ("{Service -} slow{.} {😍}", ["Service"]),
        ("Good {(screen,} {keys.}", ["screen", "keys"]),
        ('{C++}, {$5 menu}, {15" lid}, {size 15"}', ["C++", "$5 menu", '15" lid', 'size 15"']),
        ('{mode (beta)}, {"fresh" fish}', ["mode (beta)", '"fresh" fish']),
        ("Thanks, {@acme crew}", ["acme crew"]),
        ("{PROS}: {screen}", ["screen"]),
        ("The {bad} - {keys}", ["keys"]),
        ("{屏幕，}很亮", ["屏幕"]),
    ],
)
def test_a_decoded_span_is_repaired(tagged, expected):
    text, spans = "", []
    for index, part in enumerate(re.split("[{}]", tagged)):
        spans += [Span(len(text), len(text) + len(part))] * (index % 2)
        text += part
    assert [text[start:end] for start, end in repair_spans(text, spans)] == expected


@given(st.text('ain-( )".好+', max_size=20), st.data())
def test_repaired_spans_are_disjoint_and_contain_a_word(text, data):
    boundaries = sorted(data.draw(st.sets(st.integers(0, len(text)))))
    spans = repair_spans(text, [Span(*pair) for pair in pairwise(boundaries)])
    assert all(a.end <= b.start for a, b in pairwise(spans))
    assert all(any(map(str.isalnum, text[start:end])) for start, end in spans)


def test_a_chinese_aspect_can_be_extracted_inside_a_word(tokenizer):
    record = replace(make_tokenized_record("服务态度很好", "zh"), aspects=(Aspect((Span(0, 2),)),))
    (example,) = make_examples([record], tokenizer)
    assert record.get_word_texts()[0] == "服务态度"
    assert decode_tags(example, encode_tags(example)) == [(0, 2)]


def test_chinese_with_a_space_after_each_character_has_the_same_words():
    assert (
        make_tokenized_record("色 彩 非 常 鲜 艳", "zh").get_word_texts()
        == make_tokenized_record("色彩非常鲜艳", "zh").get_word_texts()
    )


def test_extraction_is_scored_by_exact_span():
    gold = {"battery life": "positive", "fan": "negative", "keys": None, "screen": "neutral"}
    predicted = {"battery": "positive", "fan": "negative", "keys": "positive", "screen": "positive"}
    scores = score_extraction(gold, predicted)
    assert (scores["precision"], scores["recall"], scores["f1"]) == (0.75, 0.75, 0.75)
    assert scores["end_to_end_f1"] == pytest.approx(1 / 3)  # a span without a sentiment is excluded


@given(TEXTS, st.data())
def test_deleting_a_word_preserves_the_aspect_term(text, data):
    words = split_words(f"x {text} y")
    aspect_span, deleted = data.draw(st.permutations(words))[:2]
    record = Record(f"x {text} y", (Aspect((aspect_span,)),))
    shortened = delete_span(record, deleted)
    assert shortened.get_term(shortened.aspects[0]) == record.get_term(record.aspects[0])
    assert len(shortened.text) <= len(record.text) - (deleted.end - deleted.start)
