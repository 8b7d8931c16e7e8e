"""Labelled tables, SemEval XML, the $T$ format, and labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.aspect_columns import convert_offsets
from kabsa.corpus.formats import read_labelled, read_reviews
from kabsa.corpus.records import Aspect, Record, Span
from kabsa.tables.writer import WRITERS, write_table
from kabsa.utils.errors import KabsaError

COLUMNS = ["text", "aspect", "start", "end", "label"]


@pytest.fixture
def read_content(tmp_path):
    def read_content(name, content, **options):
        (tmp_path / name).write_bytes(content.encode(options.get("encoding", "utf-8")))
        return read_labelled(tmp_path / name, ReaderOptions(**options))

    return read_content


@pytest.fixture(params=["table", "xml", "marked", "inline", "doccano"])
def read_labels(request, read_content):
    """Return a function that writes labels to a file of each format, and reads them back."""
    term = '<aspectTerm term="Tea" from="0" to="3" polarity="{1}"/>'
    name, file_template, example_template = {
        "table": ("a.csv", "text,aspect,label\n{}", "Tea {0},tea,{1}\n"),
        "xml": ("a.xml", "<a>{}</a>", f"<sentence><text>Tea {{0}}</text>{term}</sentence>"),
        "marked": ("a.raw", "{}", "$T$ {0}\nTea\n{1}\n"),
        "inline": ("a.txt", "{}", "[B-ASP]Tea[E-ASP] {0} $LABEL$ {1}\n"),
        "doccano": ("a.jsonl", "{}", '{{"text": "Tea {0}", "label": [[0, 3, "{1}"]]}}\n'),
    }[request.param]

    def read_labels(*raw_labels):
        examples = "".join(example_template.format(*pair) for pair in enumerate(raw_labels))
        records = read_content(name, file_template.format(examples))
        return [aspect.label for record in records for aspect in record.aspects]

    return read_labels


@pytest.mark.parametrize("suffix", WRITERS)
def test_rows_with_one_text_make_one_record(tmp_path, suffix):
    rows = [
        ("Soft bed, noisy fan.", "bed", 5, 8, 1.0),
        ("We stayed twice.", None, None, None, None),
        ("Soft bed, noisy fan.", "FAN", None, None, -1.0),
        ("A lift is a lift.", "lift", None, None, 0.0),
        ("Never again.", None, None, None, -1.0),
    ]
    path = tmp_path / f"train{suffix}"
    write_table(path, COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in rows))
    assert read_labelled(path) == [
        Record(rows[0][0], (Aspect(((5, 8),), "positive"), Aspect(((16, 19),), "negative"))),
        Record("We stayed twice."),
        Record("A lift is a lift.", (Aspect(((2, 6), (12, 16)), "neutral"),)),
        Record("Never again.", (Aspect((), "negative"),)),
    ]


def test_mapped_column_names_are_read(tmp_path):
    (path := tmp_path / "a.csv").write_text("Review,Stars\nFine,4\n")
    records = read_labelled(path, ReaderOptions(columns={"text": "review", "label": "stars"}))
    assert records == [Record("Fine", (Aspect((), "4"),))]


def test_all_bad_rows_are_named_at_once(read_content):
    rows = "Hot tea,tea,,,positve\nHot tea,tea,0,3,pos\nHot tea,tea,,,\n,,,,neg\nHot tea,,,,neg\n"
    with pytest.raises(KabsaError) as error:
        read_content("a.csv", ",".join(COLUMNS) + "\n" + rows)
    for part in ("2: the label", "3: the aspect", "4: the label is missing", "5: the text"):
        assert f"a.csv, line {part}" in str(error.value)
    assert "line 6" not in str(error.value)


def test_two_labels_for_a_repeated_aspect_need_offsets(read_content):
    with pytest.raises(KabsaError, match=r"line 3: .* Give start and end"):
        read_content(
            "a.csv", "text,aspect,label\ngood tea bad tea,tea,pos\ngood tea bad tea,tea,neg\n"
        )


def test_spellings_of_a_label_agree(read_labels):
    assert read_labels("Positive", " POS ", "positive.", "ｐｏｓ", "conflict") == [
        "positive"
    ] * 4 + [None]
    assert read_labels("−1", "0.0", "+1", "1") == ["negative", "neutral", "positive", "positive"]


@pytest.mark.parametrize(
    "raw_labels",
    [
        ["0", "1", "2"],
        ["1", "2", "3", "4", "5"],
        ["happy", "angry"],
        ["very positive", "positive", "positive+", "non-negative", "natural"],
        ["positivo", "negativo", "neutral"],
    ],
)
def test_other_label_sets_are_unchanged(read_labels, raw_labels):
    assert read_labels(*raw_labels) == raw_labels


@pytest.mark.parametrize("bad_label", ["positve", "Negitive", "nuetral", "positiv", "", "NaN"])
def test_a_bad_label_is_refused_with_its_location(read_labels, bad_label):
    with pytest.raises(
        KabsaError, match=r"a\.(csv, line 3|xml, sentence 2|raw, line [46]|(txt|jsonl), line 2): "
    ):
        read_labels("positive", bad_label)


def test_a_target_whose_opinions_disagree_has_no_label(read_content):
    opinions = [("tea", 4, "positive"), ("tea", 4, "negative"), ("NULL", 9, "neutral")]
    body = "".join(
        f'<Opinion target="{t}" from="{n}" to="{n + 3}" polarity="{p}"/>' for t, n, p in opinions
    )
    [record] = read_content(
        "a.xml", f'<a xmlns="x"><sentence><text>Hot tea</text>{body}</sentence></a>'
    )
    assert record.aspects == (Aspect(((4, 7),)), Aspect(((4, 7),)), Aspect((), "neutral"))


def test_placeholders_of_one_example_are_one_aspect(read_content):
    [record] = read_content("a.txt", "\ufeff$T$ , more $T$\r\ngreen tea\r\n-1\r\n\r\n")
    assert record == Record("green tea , more green tea", (Aspect(((0, 9), (17, 26)), "negative"),))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<a><sentence></a>", "not well-formed"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities"),
        ("a.xml", '<?xml version="1.0" encoding="GBK"?><a/>', "UTF-8"),
        ("a.xml", '<a><sentence id="s7"/></a>', "sentence s7: there is no <text>"),
        (
            "a.xml",
            '<a><sentence><text>Hot tea</text><aspectTerm term="tea" from="0" to="3"/></sentence>'
            "</a>",
            '"tea" is not at 0:3',
        ),
        ("a.raw", "Hot $T$\ntea\n1\nCold tea\ntea\n1\n", "line 4: an example takes three lines"),
        ("a.csv", "text,label\nHot tea,\n", "the label is missing"),
        ("a.csv", 'text,label\nHot tea,"[""pos"", ""neg""]"\n', "line 2: .* is a list"),
        ("a.jsonl", '{"text": {"en": "Hot tea"}, "label": "pos"}', "line 1: the text is an object"),
        ("a.xml", "<feed><entry>Hot tea</entry></feed>", "has no <sentence> element"),
        (
            "a.xml",
            "<a><Review><sentence><text>Hot tea</text></sentence><Opinions>"
            '<Opinion category="DRINKS" polarity="positive"/></Opinions></Review></a>',
            "labels only categories of whole reviews",
        ),
        (
            "a.xml",
            '<a><sentence><text>Hot tea</text><aspectCategory polarity="positive"/></sentence></a>',
            "labels only categories .<aspectCategory>",
        ),
        (
            "a.xml",
            '<a><sentence><text>😍 Hot tea</text><aspectTerm term="tea" from="7" to="10"/>'
            "</sentence></a>",
            "count UTF-16 code units",
        ),
        ("a.doc", "", "unknown format"),
    ],
)
def test_a_bad_file_is_refused(read_content, name, content, message):
    with pytest.raises(KabsaError, match=message):
        read_content(name, content)


@pytest.mark.parametrize("suffix", [*WRITERS, ".xml", ".raw"])
def test_a_missing_file_is_refused(tmp_path, suffix):
    with pytest.raises(KabsaError, match="Cannot read"):
        read_labelled(tmp_path / f"a{suffix}")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,aspect,label\n好茶,茶,pos\n"),
        ("a.raw", "好$T$\n茶\npos\n"),
        ("a.txt", "好[B-ASP]茶[E-ASP] $LABEL$ pos\n"),
        (
            "a.xml",
            '<?xml version="1.0" encoding="GBK"?><a><sentence><text>好茶</text>'
            '<aspectTerm term="茶" from="1" to="2" polarity="pos"/></sentence></a>',
        ),
    ],
)
def test_the_encoding_option_applies_to_every_reader(read_content, tmp_path, name, content):
    records = read_content(name, content, encoding="gbk")
    assert records == [Record("好茶", (Aspect(((1, 2),), "positive"),))]
    assert next(read_reviews(tmp_path / name, {}, "gbk").rows).values["text"] == "好茶"


def test_a_list_of_one_class_is_that_class(read_content):
    records = read_content("a.jsonl", '{"text": "Hot tea", "label": ["POS"]}')
    assert records == [Record("Hot tea", (Aspect((), "positive"),))]


@pytest.mark.parametrize(
    ("text", "ordinal", "expected_start"),
    [
        ("a bar, a bar", "0", 2),
        ("a bar, a bar", "1.0", 9),
        ("barman at a bar, a bar", "1", 12),  # SetFit counts substrings
        ("barman at a bar", "0", 12),
        ("Bar or bar", "0", 7),  # and only those in the same letter case
        ("Bar or bar", "1", 7),
    ],
)
def test_ordinal_selects_one_mention(read_content, text, ordinal, expected_start):
    content = f'text,span,label,ordinal\n"{text}",bar,pos,{ordinal}\n'
    [record] = read_content("a.csv", content, columns={"aspect": "span"})
    assert record.aspects == (Aspect(((expected_start, expected_start + 3),), "positive"),)


@pytest.mark.parametrize("ordinal", ["2", "-1", "first"])
def test_an_invalid_ordinal_is_refused(read_content, ordinal):
    with pytest.raises(KabsaError, match=r"line 2: ordinal is .* the indices 0 to 1"):
        read_content("a.csv", f"text,aspect,label,ordinal\nbar or bar,bar,pos,{ordinal}\n")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("😍😍 Hot tea is good,,9,12", 'UTF-16 code units.* "tea" is at 7:10'),
        ("😍 Hot tea,tea,7,10", 'UTF-16 code units.* "tea" is at 6:9'),
        ("Très bon café ici,café,10,15", 'UTF-8 bytes.* "café" is at 9:13'),
    ],
)
def test_offsets_in_another_unit_are_named(read_content, row, message):
    with pytest.raises(KabsaError, match=f"line 2: the offsets count {message}"):
        read_content("a.csv", f"text,aspect,start,end,label\n{row},pos\n")


@given(st.text("ab é好😍"), st.text("ab é好😍"))
def test_utf16_offsets_convert_to_code_points(prefix, suffix):
    text = f"😍{prefix}tea{suffix}"
    start = text.index("tea")
    utf16_start = len(text[:start].encode("utf-16-le")) // 2
    conversion = convert_offsets(text, Span(utf16_start, utf16_start + 3), "tea")
    assert conversion == ("UTF-16 code units", (start, start + 3))
    assert convert_offsets(text, Span(start, start + 3), "tea") is None


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Start,End", "2024-05-01,2024-05-03"), ("start,end", "9:30,11:00"), ("Start,Room", "9,12")],
)
def test_start_and_end_that_are_not_offsets_are_user_data(read_content, tmp_path, header, cells):
    records = read_content("a.csv", f"{header},text,label\n{cells},The tea was hot,pos\n")
    assert records == [Record("The tea was hot", (Aspect((), "positive"),))]
    [row] = read_reviews(tmp_path / "a.csv").rows
    assert row.values["input_start"] == cells.split(",")[0] and "start" not in row.values


def test_numbers_that_select_no_words_are_offsets_only_if_declared(read_content, tmp_path, caplog):
    content = "Start,End,text,label\n9,13,The tea was hot,pos\n1,6,The tea was cold,neg\n"
    with pytest.raises(KabsaError, match="--start-column start --end-column end"):
        read_content("a.csv", content)
    assert read_reviews(tmp_path / "a.csv").columns == ["input_start", "input_end", "text", "label"]
    assert "--start-column" in caplog.text
    first, _ = read_content("a.csv", content, columns={"start": "start", "end": "end"})
    assert first.aspects[0].spans == ((9, 13),)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("9,17", "8,12", "input_start"), ("1,3", "12,14", "input_start"), ("0,2", "3,5", "start")],
)
def test_hours_beside_chinese_texts_are_not_offsets(tmp_path, first, second, expected):
    path = tmp_path / "a.csv"
    rows = f"{first},服务态度非常好，但是上菜的速度太慢。\n{second},这里的房间很干净，早餐很丰富\n"
    path.write_text(f"Start,End,text\n{rows}", encoding="utf-8")
    assert read_reviews(path).columns[0] == expected


def test_an_offset_inside_a_word_is_kept_among_whole_words(read_content):
    rows = "Hot tea,4,7,pos\nCold tea,5,8,neg\nBig teapot,4,7,pos\n"
    records = read_content("a.csv", f"text,start,end,label\n{rows}")
    assert [record.get_term(record.aspects[0]) for record in records] == ["tea"] * 3
