"""Text normalization, its offset map, and the passages that a model reads as a result."""

import csv
import html
import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kabsa.corpus.mentions import locate_aspect
from kabsa.corpus.normalization import normalize_record, normalize_text
from kabsa.corpus.records import Aspect, Record, Span, read_records, write_records
from kabsa.features.passages import split_passages
from kabsa.parsing.words import tokenize_record

FRAGMENTS = [
    *("tea", "Hot soup", "IS NOT HOT", "was", "好", "İ", "😍", " ", "  ", ".", ":", ",", "?"),
    *("\n", "\n\n", "\r\n", "\r", "- ", "+", "1. ", "a) ", " b) ", " • ", "Pros:", " Cons:"),
    *("&amp;", "&#39;", "&nGt;", "&lt;", "&gt;", "\\n", '\\"', "\\ud83d", "\\ude0d", "\u200b"),
    *("<b>", "</b>", "<br/>", "<li>", "<s>", "</s>", "<td>", "</td>", "</h1>", "<!--", "-->"),
    *("[b]", "[/b]", "[*]", "[strike]", "[/strike]", "[", "](/x)", "![", "**", "_", "~~", "`"),
    *("# ", "> ", "|", "---{ ", " }---", "~", "☐", "☑", "[ ]", "[x]", "●", "○", " Food: "),
    *("(Translated by Google)", "(Original)"),
]
MARKED_UP_TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def get_passage_texts(text):
    passages = split_passages([tokenize_record(Record(text))], split=True, all_sentences=True)
    return [passage.text for passage in passages]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It isn&#39;t &quot;new&quot;&nbsp;&amp; clean", 'It isn\'t "new" & clean'),
        ("&lt;b&gt;Fish&lt;/b&gt; &amp;amp; chips", "Fish & chips"),
        ('A <a href="x?a=1&amp;b=2">fine</a> <I>bed</I><img src="x"/>', "A fine bed"),
        ("<style>p {color: red}</style><!-- note -->Warm tea", "Warm tea"),
        ("The bed is <del>soft</del> [s]firm[/s] ~~fine~~ hard.", "The bed is hard."),
        ("[url=https://example.org]The map[/url] is [B]tiny[/B] [img]x[/img]", "The map is tiny"),
        ("[The map](https://example.org/a_(b)) is **_tiny_** ![x](/x.png)", "The map is tiny"),
        (r"Caf\u00e9 \"Uno\"\tis fine \ud83d\ude0d\ud83d", 'Café "Uno" is fine 😍'),
        ("Break\u00adfast isn`t warm", "Breakfast isn't warm"),
        ("Warm tea😍cold soup😡", "Warm tea 😍 cold soup 😡"),
        ("THE LIFT IS SLOW. I HATE IT!", "The lift is slow. I hate it!"),
        ("Nice, BUT THE FAN IS LOUD", "Nice, but the fan is loud"),
        ("(Translated by Google) Cold soup.\n\n(Original)\nKalte Suppe.", "Cold soup."),
        ("Sopa fría. (Translated by Google) Cold soup.", "Cold soup."),
        ("Cold soup. (Translated by Google)", "Cold soup."),
        ("(由 Google 翻译) 汤很冷\n\n(原文)\nCold soup", "汤很冷"),
        ("[[VIDEOID:0a1b]] Warm tea", "Warm tea"),
        ("<p><br></p>", ""),
        ("[ ] Good food [ ] Kind staff", ""),
        ("☐ Good food ☐ Kind staff", ""),
    ],
)
def test_markup_is_decoded(text, expected):
    assert normalize_text(text).text == expected


@pytest.mark.parametrize(
    "text",
    [
        "  The chef’s soup\u00a0was  NOT good... ",
        "It has USB HDMI VGA ports.",
        "R&D; fish&chips, price <5 and taste >3, a<b and c>d <sigh>",
        "The waiter[s] was rude [sic].",
        "f**k this 5* hotel, a 2* at best * * WOW * * snake_case_name",
        r"Saved to C:\new\table, yes\no",
        "好吃~~喜欢~~",
        "- a single dash",
        "I hated a) the soup and b) the bread",
        "Pros and cons: none",
        "✅ quiet ❌ dirty",
        "Rating ■■■□□",
        "I got the ⚪ one and the fan is quiet, but the ⚫ one is loud",
        "Great sound □ but the app is slow ❌ sadly",
        "The keyboard of my Surface Pro: awful",
        "[ ] 很好",
        "Warm tea.\n\nCold soup.\r\nStale bread.",
    ],
)
def test_plain_text_is_unchanged(text):
    assert normalize_text(text) == (text, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Good tea\r\n\r\nBad soup\\nNice bread", ["Good tea", "Bad soup", "Nice bread"]),
        ("Good tea_x000D_\nBad soup", ["Good tea", "Bad soup"]),
        ("<ul><li>Warm tea</li><li>Cold soup</li></ul>", ["Warm tea", "Cold soup"]),
        ("[list][*]Warm tea[*]Cold soup[/list]", ["Warm tea", "Cold soup"]),
        ("[h2]Music[/h2]Far too loud.", ["Music: Far too loud."]),
        ("## Music\n\nFar too loud.", ["Music: Far too loud."]),
        ("**Music**\n\nFar too loud.", ["Music: Far too loud."]),
        ("<tr><th>Bed</th><td>Soft</td></tr><tr><td>Tea</td><td>Cold", ["Bed: Soft", "Tea: Cold"]),
        ("| Bed | Soft |\n|---|---|\n| Tea | Cold |", ["Bed: Soft", "Tea: Cold"]),
        # Checkboxes
        ("---{ Art }---\n☐ Fine\n☑ Ugly\n---{ Plot }---\n☐ Fine\n☐ Dull", ["Art: Ugly"]),
        ("~ Art ~\n🔲 Fine\n✅ Ugly\n\n~ Plot ~\n☑️ Fine\n🔲 Dull", ["Art: Ugly", "Plot: Fine"]),
        ("Bed: ☑ Soft ☐ Hard Room service: ☐ Fast ☒ Slow", ["Bed: Soft", "Room service: Slow"]),
        ("Art\n☐ Fine\n☑ Ugly\n\nPlot\n☐ Fine\n☐ Dull", ["Art: Ugly"]),
        ("☑ Slow service ☐ Good food. The tea was cold.", ["Slow service", "The tea was cold."]),
        ("Bed: Soft ☐ Hard ☑", ["Bed: Hard"]),
        ("- [ ] warm tea\n- [x] cold tea", ["cold tea"]),
        ("Bed\n( ) Soft\n(x) Hard", ["Bed: Hard"]),
        ("● Pros\n○ bed\n○ view", ["Pros: bed, view"]),
        # Line breaks inside a sentence
        ("I did not\r\nlike the bed.", ["I did not like the bed."]),
        ("The tap in our room\nleaked all night.", ["The tap in our room leaked all night."]),
        ("We loved the\nCaesar salad.", ["We loved the Caesar salad."]),
        ("The fan of my new\nThinkPad is loud.", ["The fan of my new ThinkPad is loud."]),
        ("the tea was\ncold\nthe staff were rude", ["the tea was cold", "the staff were rude"]),
        # Headings and lists
        (
            "Bed:\nToo hard.\n\nSea view:\nJust superb.",
            ["Bed: Too hard.", "Sea view: Just superb."],
        ),
        ("Room size\nTiny and cramped.", ["Room size: Tiny and cramped."]),
        ("1. Gym\nOld and dirty.\n2. Spa\nNew.", ["Gym: Old and dirty.", "Spa: New."]),
        ("Great pizza\nRude staff", ["Great pizza", "Rude staff"]),
        (
            "Liked:\n- bed.\n- view\nHated:\n1. lift\n2. gym",
            ["Liked: bed, view", "Hated: lift, gym"],
        ),
        ("Pros\nbed\nview\nCons\nlift", ["Pros: bed, view", "Cons: lift"]),
        ("Pros:\n* bed\n* view\nThe lift is slow.", ["Pros: bed, view", "The lift is slow."]),
        (
            "What I loved\n- bed\nWhat I didn't like\n- lift",
            ["What I loved: bed", "What I didn't like: lift"],
        ),
        ("Good\n- bed\nBad\n- lift", ["Good: bed", "Bad: lift"]),
        ("1. Gym\nOld and dirty\n2. Spa\nNew", ["Gym: Old and dirty", "Spa: New"]),
        ("👍 Pros\nbed\nCons:-\nlift", ["👍 Pros: bed", "Cons:- lift"]),
        ("Pros: bed\nsea view\nCons: lift", ["Pros: bed, sea view", "Cons: lift"]),
        ("Rooms in Bldg. A are dirty.", ["Rooms in Bldg. A are dirty."]),
        ("Pros: bed, view; Cons: lift", ["Pros: bed, view", "Cons: lift"]),
        ("1) warm tea 2) cold soup", ["warm tea", "cold soup"]),
        ("• Warm tea • Cold soup", ["Warm tea", "Cold soup"]),
        ("+ sea view\n- room size", ["+ sea view", "- room size"]),
    ],
)
def test_an_opinion_is_in_the_passage_of_its_aspect(text, expected):
    assert get_passage_texts(text) == expected


def test_a_whole_review_keeps_its_layout_and_loses_deleted_text():
    review = Record("Sopa fría (Translated by Google) COLD SOUP\n- *very* bad", (Aspect(()),))
    assert normalize_record(review).text == "COLD SOUP\n- *very* bad"


@settings(max_examples=400)
@example("tea\n\x1c", False)
@example("Tea○<li>[x]", False)
@given(MARKED_UP_TEXTS | st.text(), st.booleans())
def test_origins_are_ordered_and_point_at_their_characters(text, is_whole_review):
    normalized, origins = normalize_text(text, is_whole_review)
    normalized.encode()  # no lone surrogate, which the tokenizer refuses
    if origins is None:
        assert normalized == text
        return
    assert len(origins) == len(normalized)
    assert all(0 <= start <= end <= len(text) for start, end in origins)
    assert all(a.start <= b.start and a.end <= b.end for a, b in pairwise(origins))
    for character, (start, end) in zip(normalized, origins, strict=True):
        if character.isalnum():
            assert character in html.unescape(text[start:end]) + text[start:end].lower()


@settings(max_examples=150)
@given(MARKED_UP_TEXTS)
def test_a_word_maps_to_the_source_and_back(text):
    normalized = normalize_text(text)
    for passage in split_passages([tokenize_record(Record(text))], True, True):
        for word in passage.words:
            span = word.shift(passage.offset)
            assert passage.get_source_span(word) == normalized.map_to_source(span)
            if normalized.text[slice(*span)].isalpha():
                assert normalized.map_from_source(normalized.map_to_source(span)) == span


@settings(max_examples=150)
@given(MARKED_UP_TEXTS.filter(bool), st.data())
def test_an_input_aspect_reports_its_exact_source_span(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    span = Span(start, data.draw(st.integers(start + 1, len(text))))
    record = tokenize_record(Record(text, (Aspect((span,)),)))
    assert tokenize_record(record) == record
    (passage,) = split_passages([record], True, False)
    (aspect,) = passage.aspects
    assert passage.get_source_spans(aspect) == (span,)
    assert 0 <= aspect.spans[0].start <= aspect.spans[0].end <= len(passage.text)


def test_the_offset_map_survives_parquet(tmp_path):
    records = [tokenize_record(Record("<b>mac &amp; cheese</b>", (Aspect((Span(3, 19),), "x"),)))]
    write_records(tmp_path / "records.parquet", records)
    assert read_records(tmp_path / "records.parquet") == records
    assert records[0].get_term(records[0].aspects[0]) == "mac & cheese"


@pytest.fixture
def cases_directory():
    if not os.environ.get("KABSA_CASES"):
        pytest.skip("needs the case files: set KABSA_CASES")
    return Path(os.environ["KABSA_CASES"])


def test_case_aspects_are_located_on_word_boundaries(cases_directory):
    for line in (cases_directory / "forms.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        passages = split_passages([tokenize_record(Record(case["text"]))], True, True)
        words = [passage.get_source_span(word) for passage in passages for word in passage.words]
        starts, ends = zip(*words, strict=True)
        for aspect in case["aspects"]:
            span = (aspect["start"], aspect["end"])
            assert span in locate_aspect(case["text"], aspect["aspect"], None, None)
            assert span[0] in starts and span[1] in ends


def test_case_abbreviations_end_no_sentence(cases_directory):
    with (cases_directory / "files/abbreviations.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            assert get_passage_texts(row["text"]) == [row["text"]]
