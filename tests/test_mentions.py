import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kabsa.corpus.mentions import locate_aspect
from kabsa.corpus.normalization import normalize_text
from kabsa.utils.errors import KabsaError

TEXT = "A steak and some tea."


@pytest.mark.parametrize(
    ("text", "aspect", "expected"),
    [
        (TEXT, "tea", [(17, 20)]),
        ("Lid loose, LID cracked", " lid ", [(0, 3), (11, 14)]),
        ("the room\u00a0\n key broke", "room key", [(4, 14)]),
        ("🙂🙂 ❤️pool", "pool", [(5, 9)]),
        ("Taste-wise fine", "taste", [(0, 5)]),
        ("the kid’s menu", "kid's menu", [(4, 14)]),
        ("a cafe\u0301 and a cafe", "café", [(2, 7)]),
        ("a cafe\u0301 and a cafe", "cafe", [(14, 18)]),
        ("İ STRASSE", "straße", [(2, 9)]),
        ("the C++ (beta) mode", "c++ (beta)", [(4, 14)]),
        ("ago go go", "go go", [(4, 9)]),
        ("房间隔音很差", "房间", [(0, 2)]),
        ("酒店的wifi很慢", "WiFi", [(3, 7)]),
        ("seat 12 or 120", 12, [(5, 7)]),
        ("<table>The table</table>", "table", [(11, 16)]),
        ("[url=/menu]Our menu[/url]", "menu", [(15, 19)]),
        ("Late.\\nService too", "service", [(7, 14)]),
        ("mac &amp; cheese", "mac & cheese", [(0, 16)]),
        ("mac &amp; cheese", "mac &amp; cheese", [(0, 16)]),
        ("the <b>room</b> key", "room key", [(7, 19)]),
        ("Pros:\nsea\nview", "sea view", [(6, 14)]),
        ("(Translated by Google) Cold pizza (Original) Kalte Pizza", "pizza", [(28, 33)]),
        ("☐ Good music ☑ Bad music", "music", [(19, 24)]),
    ],
)
def test_every_mention_is_located(text, aspect, expected):
    assert locate_aspect(text, aspect, None, None) == expected


@pytest.mark.parametrize("blank", [None, "", " ", math.nan])
def test_blank_cells_locate_no_span(blank):
    assert locate_aspect(TEXT, blank, blank, blank) == []


@pytest.mark.parametrize("aspect", ["tea", "TEA", None])
@pytest.mark.parametrize(("start", "end"), [(3, 6), (3.0, 6.0), ("3", " 6.0 "), ("３", "６")])
def test_offsets_select_the_span_even_inside_a_word(aspect, start, end):
    assert locate_aspect(TEXT, aspect, start, end) == [(3, 6)]


@pytest.mark.parametrize(
    ("aspect", "start", "end", "message"),
    [
        ("tea", 2, 5, 'the aspect "tea" is at 17:20, not at 2:5. Correct start and end'),
        ("tea", -4, -1, "is at 17:20"),
        ("tea.", 17, 99, "is at 17:21"),
        ("wine", 2, 6, "is not in the text"),
        ("wine", None, None, "is not in the text"),
        ("teak", None, None, "only part of a word"),
        ("tea", 17, None, "not two whole numbers"),
        ("tea", 17.5, 20, "not two whole numbers"),
        ("tea", math.inf, "x", "not two whole numbers"),
        (None, 7, 2, "no words at 7:2"),
        (None, 1, 2, "no words at 1:2"),
    ],
)
def test_an_invalid_span_is_rejected(aspect, start, end, message):
    with pytest.raises(KabsaError, match=message):
        locate_aspect(TEXT, aspect, start, end)


@pytest.mark.parametrize(
    ("text", "aspect", "start", "end"),
    [
        ("<table>Cold tea</table>", "table", None, None),
        ("<table>Cold tea</table>", "table", 1, 6),
        ("☐ Good music ☑ Bad plot", "music", None, None),
        ("Kalte Suppe (Translated by Google) Cold soup", None, 6, 11),
    ],
)
def test_an_aspect_in_deleted_text_is_rejected(text, aspect, start, end):
    with pytest.raises(KabsaError, match="in markup or in text that is not scored"):
        locate_aspect(text, aspect, start, end)


def test_offsets_may_cover_the_markup_of_their_aspect():
    assert locate_aspect("<b>mac &amp; cheese</b>", "mac & cheese", 0, 23) == [(0, 23)]


@given(st.text(), st.text(min_size=1).filter(lambda term: term == term.strip()), st.text())
def test_valid_offsets_are_returned(before, term, after):
    assume(normalize_text(before + term + after).origins is None)
    span = (len(before), len(before) + len(term))
    assert locate_aspect(before + term + after, term, *span) == [span]


@given(st.lists(st.sampled_from(["tea", "TEA", "steak", "teas", "İß", "🙂", "茶", "e\u0301"])))
def test_offsets_index_the_source_text(words):
    text, spans = "", []
    for word in [*words, "Tea"]:
        if word.lower() == "tea":
            spans.append((len(text), len(text) + 3))
        text += word + " \r\n"
    assert locate_aspect(text, "tea", None, None) == spans
