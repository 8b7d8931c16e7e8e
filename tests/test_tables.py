import bz2
import csv
import gzip
import io
import json
import lzma
import math
import tracemalloc
import zipfile
from compression import zstd
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kabsa.tables import parquet_writer, structured, writer
from kabsa.tables.cells import describe_non_text
from kabsa.tables.guard import guard_formula, unguard_formula
from kabsa.tables.header import MissingColumnError
from kabsa.tables.reader import read_column_types, read_raw_rows, read_table
from kabsa.tables.writer import WRITERS, print_table, validate_output, write_table
from kabsa.utils.errors import KabsaError

CLEAN_CSV = 'id,text\n007,"Cosy, but\n""dim"""\n8,NA\n9,\n'
EXPECTED_ROWS = [
    {"id": "007", "text": 'Cosy, but\n"dim"'},
    {"id": "8", "text": "NA"},
    {"id": "9", "text": ""},
]
FORMULAS = ["=1+1", "+A1", "-so so", "@shop", "\t=A1", "#N/A"]


def read_values(path, required=("text",), **options):
    return [row.values for row in read_table(path, required, **options).rows]


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="a.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_file


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(*sheets):
        workbook = openpyxl.Workbook()
        for rows in sheets:
            sheet = workbook.create_sheet()
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write_workbook


def replace_delimiter(delimiter):
    return CLEAN_CSV.replace(",", delimiter).replace(f"Cosy{delimiter}", "Cosy,")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_CSV,
        *map(replace_delimiter, [";", "\t", "|", ", "]),
        "sep=^\n" + replace_delimiter("^"),
        "\ufeff" + CLEAN_CSV,
        CLEAN_CSV.replace("\n", "\r\n").replace("but\r", "but"),
        CLEAN_CSV.replace("\n", "\r").replace("but\r", "but\n"),
        "Hotel reviews, May\n\n" + CLEAN_CSV,
        'The "May export\n' + CLEAN_CSV,
        "Text\n" + CLEAN_CSV,
        "\n" + CLEAN_CSV.replace("NA\n", "NA\n\n,\n  \nid,text\n"),
        CLEAN_CSV.replace("id,text", " ID,Text "),
        CLEAN_CSV.replace("id,text", '"id\n","text\r\n"'),
        "\ufeff" + CLEAN_CSV.replace("NA\n", "NA\n\ufeffid,text\n"),
        'id,text,\n007,"Cosy, but\n""dim""",\n8,NA,\n9,,\n',
    ],
)
def test_csv_variants_yield_the_same_rows(write_file, content):
    assert read_values(write_file(content, "A.CSV"), optional=["id"]) == EXPECTED_ROWS


def test_row_has_its_first_line_number(write_file):
    assert [row.line for row in read_table(write_file("Title\n" + CLEAN_CSV), ["text"]).rows] == [
        3,
        5,
        6,
    ]


def test_header_cell_can_span_lines(write_file):
    table = read_table(write_file('text,"Why?\nBe brief, please"\nHot tea,a\n'), ["text"])
    assert list(table.rows) == [(3, {"text": "Hot tea", "Why?\nBe brief, please": "a"})]


@pytest.mark.parametrize(
    "header", ["V1,text\nResponseID,How was the tea?", "text,id\nOpen-Ended Response,Response"]
)
def test_survey_labels_without_system_columns_are_not_an_answer(write_file, header):
    assert read_texts(write_file(f"{header}\na,a\n")) == ["a"]


@pytest.mark.parametrize("cell", ["#NV", "#¡VALOR!", '{"label": "Hot tea"}', "[{'a': 1}]"])
def test_localized_error_or_serialized_object_is_not_text(cell):
    assert describe_non_text(cell) and not describe_non_text(f"{{Note: {cell}}}")


def test_decimal_comma_is_not_the_delimiter_of_a_headerless_file(write_file):
    rows = read_raw_rows(write_file("zesty;0,5\nsoggy;-0,25\n"))
    assert [cells for _, cells in rows] == [["zesty", "0,5"], ["soggy", "-0,25"]]


def test_one_column_has_no_delimiter(write_file):
    texts = [
        row["text"] for row in read_values(write_file('text\nHot, sweet; good\n\n""\n" a "\n'))
    ]
    assert texts == ["Hot, sweet; good", "", " a "]


def test_header_is_detected_without_required_columns(write_file):
    assert read_values(write_file("Teas\nname;price\nAssam;3|30\n"), []) == [
        {"name": "Assam", "price": "3|30"}
    ]


def test_txt_is_lines_only_for_texts(write_file):
    assert read_values(write_file('a,"b\r\n\n c\n', "a.txt")) == [{"text": 'a,"b'}, {"text": " c"}]
    lexicon = write_file("word\tpolarity\nzesty\t1\n", "a.txt")
    assert read_values(lexicon, ["word", "polarity"]) == [{"word": "zesty", "polarity": "1"}]


def test_names_maps_columns(write_file):
    path = write_file("Shop,Guest  Comment,text\nA,Fine,x\n")
    table = read_table(path, ["text"], names={"text": "guest comment"})
    assert table.columns == ["Shop", "text", "input_text"]
    with pytest.raises(MissingColumnError, match='no column "Topic" among "Shop"') as error:
        read_table(path, ["text"], ["aspect"], {"aspect": "Topic"})
    assert error.value.column == "aspect"


def test_json_keys_are_collected_from_all_lines(write_file):
    path = write_file('{"Text": "a"}\n\n{"n": [1], "Text": null}\n', "a.jsonl")
    assert read_values(path) == [{"text": "a", "n": None}, {"text": None, "n": [1]}]


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".csv", "", "is empty"),
        (".csv", "id;comment\n1;a\n", 'no column "text" among "id", "comment"'),
        (".csv", "kind,comment\ntext,a\n", 'among "kind", "comment"'),
        (".csv", "body,via\r\r\nok,Text\r\r\nbad,Web\r\r\n", 'among "body", "via"'),
        (".csv", "body,via\n\nThe tea was cold.,Text\nbad,Web\n", 'among "body", "via"'),
        (".txt", "id\tWhat did you think of it?\n1\tFine.\n", 'no column "text" among "id"'),
        (".csv", "May\ntext\na\n", "remove the title"),
        (".csv", "text,Text\na,b\n", 'line 1: 2 columns are called "text"'),
        (".csv", "text,id\na,1\nb, c,\n", "line 3: the header has 2 columns, but this row has 3"),
        (".csv", "id,text\n1\n", "line 2: the header has 2 columns, but this row has 1"),
        (".csv", 'id,text\n1,"a\n2,b\n', "line 2: a quote"),
        (".csv", 'id,text\n1,"a\n2,"b"\n', "line 2: a quote"),
        (".csv", "text\nthé\n".encode() + b"caf\xe9\n", "line 3: this is not UTF-8"),
        (".csv", b"PK\3\4\x14\0\0\0\x08\0\xff\x81" * 9, "line 1: this is not"),
        (".csv.gz", CLEAN_CSV, "damaged"),
        (".csv.gz", gzip.compress(CLEAN_CSV.encode())[:-9], "damaged"),
        (".csv.xz", CLEAN_CSV, "damaged"),
        (".csv.zst", CLEAN_CSV, "damaged"),
        (".txt", "id\tReview\n1\tFine.\n", 'no column "text" among "id", "Review"'),
        (".txt", "May\nid\tWhy?\tday\n1\ta\t2\n2\tb\t3\n", 'no column "text" among "id"'),
        (".json", '[\n{"text": "a"},\n{"text": a}]', "line 3: bad JSON"),
        (".json", '[{"text": "a"}, {"text": "b"}', "bad JSON"),
        (".json", '{"a": [{"text": "a"}], "b": [{"text": "b"}]}', "the arrays a, b"),
        (".json", '[{"review": "Hot tea", "spans": [{"text": "tea"}]}]', 'among "review"'),
        (".json", "[" * 100_000, "bad JSON"),
        (".jsonl", '{"content": {"label": "a"}}', 'among "content", "content.label"'),
        (".jsonl", '{"text": "a"}\n{"text": \n', "line 2: bad JSON"),
        (".jsonl", '["a"]', "not an object"),
        (".jsonl", '{"text": "a", "text": "b"}', "twice"),
        (".jsonl", r'{"text": "\ud83d"}', "half of a character"),
        (".xlsx", CLEAN_CSV, "damaged"),
        (".parquet", CLEAN_CSV, "damaged"),
        (".xls", "", "unknown format"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_file_is_refused(write_file, suffix, content, message):
    with pytest.raises(KabsaError, match=rf"a\{suffix}.*{message}"):
        read_values(write_file(content, f"a{suffix}"))


def test_xlsx_skips_title_and_margin(write_workbook):
    rows = [["May"], [], [None, "TEXT", "n"], [None, "=) nice"], [], [None, None, 2]]
    table = read_table(write_workbook([["Notes"]], rows), ["text"])
    assert list(table.rows) == [(4, {"text": "=) nice", "n": None}), (6, {"text": None, "n": 2})]


def test_xlsx_formula_yields_its_saved_result(write_workbook):
    path = write_workbook([["text", "n"], ["a", 1], ["b", "=1+1"]])
    replace_in_archive(path, b"</f>", b"</f><v>2</v>")
    assert [row["n"] for row in read_values(path)] == [1, 2]


def test_no_part_of_a_workbook_is_dropped_silently(write_workbook):
    with pytest.raises(KabsaError, match="the sheets Sheet1, Sheet2"):
        read_values(write_workbook([["text"], ["a"]], [["text"], ["b"]]))
    with pytest.raises(KabsaError, match='row 2: "b" is in a column without a name'):
        read_values(write_workbook([["text"], ["a", "b"]]))


@pytest.mark.parametrize("suffix", WRITERS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text() | st.text("'=-1 \t\r\n\",;_x0D"), max_size=8))
@example([*FORMULAS, "'=1", "'-1", "-1", "a\rb\0\v", "_x000D_", "_x0041\v", " 茶\u2028 ", "007"])
def test_predictions_round_trip(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.mktemp("round_trip") / f"a{suffix}"
    rows = [{"text": text, "row": n, "status": "ok"} for n, text in enumerate(texts or ["a"])]
    write_table(path, ["text", "row", "status"], rows)
    assert [row["text"] or "" for row in read_values(path)] == [row["text"] for row in rows]


def test_csv_is_safe_to_open_in_a_spreadsheet(tmp_path, capsys):
    rows = [{"=a": cell} for cell in ["=1+1", "@shop", "-so so", -0.5, "-3", "茶"]]
    write_table(tmp_path / "a.csv", ["=a"], rows)
    print_table(["=a"], rows)
    expected = "'=a\n'=1+1\n'@shop\n'-so so\n-0.5\n-3\n茶\n"
    assert (tmp_path / "a.csv").read_bytes() == expected.encode("utf-8-sig")
    assert capsys.readouterr().out == expected


def test_apostrophe_in_user_file_is_preserved(write_file):
    assert read_values(write_file("text\n'=)\n")) == [{"text": "'=)"}]


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    cells = [*FORMULAS, 10**17 + 1, datetime(2024, 5, 1, tzinfo=UTC), [1], -0.5, date(2024, 5, 1)]
    write_table(tmp_path / "a.xlsx", ["a"], ({"a": cell} for cell in cells))
    actual = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"][1:]
    assert "".join(cell.data_type for cell in actual) == "s" * 9 + "nd"
    assert [cell.value for cell in actual[:7]] == [*FORMULAS, "100000000000000001"]


@pytest.mark.parametrize("text", ["a" * 32_768, "a" + "🙂" * 20_000])
def test_xlsx_truncates_long_text_with_a_note(tmp_path, text):
    write_table(tmp_path / "a.xlsx", ["text"], [{"text": text}, {"text": "next"}])
    truncated, other = (
        row.values["text"] for row in read_table(tmp_path / "a.xlsx", ["text"]).rows
    )
    prefix, note = truncated.split(" [cut")
    assert text.startswith(prefix) and f"{len(text):,} characters" in note and other == "next"
    assert 32_760 < len(truncated.encode("utf-16-le")) / 2 <= 32_767


def test_more_rows_than_xlsx_holds_are_refused(write_file, monkeypatch):
    monkeypatch.setattr(writer, "MAX_XLSX_ROWS", 3)
    path = write_file("old", "a.xlsx")
    with pytest.raises(KabsaError, match=r"Write \.csv"):
        write_table(path, ["text"], [{"text": "a"}] * 3)
    assert [entry.read_text() for entry in path.parent.iterdir()] == ["old"]


def test_json_lines_are_valid_json(tmp_path):
    write_table(tmp_path / "a.jsonl", ["a", "b", "c"], [{"a": math.nan, "b": date(2024, 5, 1)}])
    line = (tmp_path / "a.jsonl").read_text()
    assert json.loads(line) == {"a": None, "b": "2024-05-01", "c": None}


@pytest.mark.parametrize(
    ("cells", "expected_type", "expected_last"),
    [
        ([None, None, 3], "int64", 3),
        ([None, math.nan, "a"], "string", "a"),
        ([1, 2, 0.5], "double", 0.5),
        ([1, 2, "a"], "string", "a"),
        ([0.5, 0.5, 2**60], "string", str(2**60)),
        ([1, 2, 2**70], "string", str(2**70)),
        ([0.5, 0.5, True], "string", "True"),
        ([[], None, [1]], "list<element: int64>", [1]),
        ([{}, {}, {}], "string", "{}"),
        ([None, None, None], "int64", None),
    ],
)
def test_parquet_type_widens_across_batches(
    tmp_path, monkeypatch, cells, expected_type, expected_last
):
    monkeypatch.setattr(parquet_writer, "BATCH_SIZE", 2)
    write_table(tmp_path / "a.parquet", ["start"], ({"start": cell} for cell in cells))
    [column] = pq.ParquetFile(tmp_path / "a.parquet").read().columns
    assert (str(column.type), column[-1].as_py()) == (expected_type, expected_last)


def test_an_unknown_output_format_consumes_no_row(tmp_path):
    rows = iter(EXPECTED_ROWS)
    with pytest.raises(KabsaError, match="unknown format"):
        write_table(tmp_path / "a.doc", ["text"], rows)
    assert list(rows) == EXPECTED_ROWS


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_rows_are_streamed(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    tracemalloc.start()
    try:
        write_table(path, ["text"], ({"text": f"{n} " * 500} for n in range(2000)))
        assert sum(1 for _ in read_table(path, ["text"]).rows) == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


def read_texts(path, **options):
    return [values["text"] for values in read_values(path, **options)]


def replace_in_archive(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))


@pytest.mark.parametrize("ascii_row_count", [0, 10_000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café was fine", "cp1252"),
        ("It’s “fine” for €5", "cp1252"),
        ("A naïve à la carte menu for £5", "cp1252"),
        ("à la carte", "cp1252"),
        ("Еда ужасная", "cp1251"),
        ("Jedzenie było zimne a obsługa nieuprzejma.", "cp1250"),
        ("الطعام سيء جدا", "cp1256"),
        ("服务态度差", "gbk"),
        ("螢幕很清晰，電池不行。", "big5"),
        *(("café 茶🙂", name) for name in ("utf-8", "utf-16", "utf-16-be")),
        ("<meta charset=cp1252> é \x1b$B +AGE- ~{", "utf-8"),
    ],
)
def test_encoding_is_detected(write_file, text, encoding, ascii_row_count):
    content = "id,text\r\n" + "1,Plain text in ASCII\r\n" * ascii_row_count + f"2,{text}\r\n"
    assert read_texts(write_file(content.encode(encoding)))[-1] == text


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0"), min_size=1))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_text(f"A review.\nAnother.\nA{text}", encoding="utf-8")
    assert read_texts(path)[-1] == f"A{text}"


def test_encoding_parameter_overrides_detection(write_file, caplog):
    path = write_file("text\nСуп\n".encode("cp1251"))
    assert read_texts(path, encoding="Windows-1251") == ["Суп"] and not caplog.text
    with pytest.raises(KabsaError, match="line 2: this is not UTF-8"):
        read_texts(path, encoding="utf-8")
    with pytest.raises(KabsaError, match="line 1: this is not UTF-16"):
        read_texts(path, encoding="utf-16")
    for name in ("klingon", "base64"):
        with pytest.raises(KabsaError, match=f'unknown encoding "{name}"'):
            read_texts(path, encoding=name)


def test_detected_code_page_is_reported_once(write_file, caplog):
    path = write_file("text\nThe café\n".encode("cp1252"))
    assert read_texts(path) == read_texts(path) == ["The café"]
    assert caplog.text.count("read as cp1252") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("title", ["", "Reviews of May\n\n"])
def test_txt_with_a_header_is_a_table(write_file, title, encoding):
    path = write_file((title + replace_delimiter("\t")).encode(encoding), "a.txt")
    assert read_values(path) == EXPECTED_ROWS


@pytest.mark.parametrize(
    "lines", [["Call, text, email", "Hot, fast, good"], ["Fine.\tReally", "Cold soup."], ["a\0"]]
)
def test_txt_prose_is_not_a_table(write_file, lines):
    assert read_texts(write_file("\n".join(lines), "a.txt")) == lines


@pytest.mark.parametrize("template", ["{0}\t{1}", "{1}\t{0}", "{0}\t{1}\t{0}2"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Best ever.', "Loud fan.", 'It has 15"', "Nice."],
        ['"Great" food, they said.'],
        ["Fine.", '"Never closed'],
        ['"One', '"Two', 'Say ""three""'],
    ],
)
def test_stray_tsv_quote_is_a_character(write_file, template, texts):
    lines = [template.format("id", "text"), *(template.format(*row) for row in enumerate(texts))]
    rows = list(read_table(write_file("\n".join(lines), "a.tsv"), ["text"]).rows)
    assert [(row.line, row.values["text"]) for row in rows] == list(enumerate(texts, start=2))


@pytest.mark.parametrize("columns", [["id", "text"], ["text", "id"], ["id", "text", "n"]])
def test_quoted_tsv_cells_are_unquoted(tmp_path, columns):
    texts = ["Pros:\n\nfast\nCons: loud", '"Great" food', "a\tb", '15"\n"x"', "end\n", "last\nrow"]
    with (tmp_path / "a.tsv").open("w", newline="") as file:
        tsv_writer = csv.DictWriter(file, columns, restval="1", delimiter="\t")
        tsv_writer.writeheader()
        tsv_writer.writerows({"text": text} for text in texts)
    assert read_texts(tmp_path / "a.tsv") == texts


@pytest.mark.parametrize(
    "content",
    [
        ",Review,Channel\n0,Great.,Text\n1,Slow.,Web\n",
        ",Review,Channel\na,Great.,Text\nb,Slow.,Web\n",
        "Review,Channel,\nGreat.,Text,5\nSlow.,Web,2\n",
        "Review,Channel\n\nGreat.,Text\nSlow.,Text\n",
    ],
)
def test_data_row_with_the_word_text_is_not_the_header(write_file, content):
    with pytest.raises(MissingColumnError, match='among "Review", "Channel"'):
        read_values(write_file(content))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "header_rows",
    [
        [["ResponseId", "Q1"], ["Response ID", "Why?"], ['{"ImportId":"_id"}', '{"ImportId":"Q"}']],
        [["Q0", "Q1"], ["Who?", "Why?"], ['{"ImportId":"QID0"}', '{"ImportId":"QID1"}']],
        [["StartDate", "Q1"], ["Start Date", "Why?"]],
        [["Respondent ID", "Q1"], ["", "Open-Ended Response"]],
        [["ResponseId", "Q1"]],
    ],
)
def test_survey_subheaders_are_not_rows(write_file, write_workbook, suffix, header_rows):
    rows = [*header_rows, ["R_1", "Response"], ["R_2", "Rude."]]
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    path = write_file(content.getvalue()) if suffix == ".csv" else write_workbook(rows)
    assert read_texts(path, names={"text": "Q1"}) == ["Response", "Rude."]


def test_surveymonkey_options_name_their_columns(write_file):
    path = write_file("Respondent ID,text,Meal,\n,Open-Ended Response,Lunch,Dinner\n1,Good.,,x\n")
    assert read_values(path) == [
        {"Respondent ID": "1", "text": "Good.", "Meal": "", "Meal - Dinner": "x"}
    ]


def test_prediction_columns_take_precedence_over_other_letter_case(write_file):
    path = write_file("Status,text,row,status\nopen,a,0,ok\n")
    assert read_values(path, ["status"]) == [
        {"Status": "open", "text": "a", "row": "0", "status": "ok"}
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (':-"\t1.5\t[1, 2]\n\n"x\t2\t[3, 4]\n', [[':-"', "1.5", "[1, 2]"], ['"x', "2", "[3, 4]"]]),
        ("good;0,5\nbad;-1\nodd\n", [["good", "0,5"], ["bad", "-1"], ["odd"]]),
        ("sep=^\na^1\n", [["a", "1"]]),
        ("", []),
    ],
)
def test_raw_rows_need_no_header(write_file, content, expected):
    assert [cells for _, cells in read_raw_rows(write_file(content))] == expected


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("a.json", bytes),
        ("a.JSON.gz", gzip.compress),
        ("a.json.bz2", bz2.compress),
        ("a.json.xz", lzma.compress),
        ("a.json.zst", zstd.compress),
    ],
)
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EXPECTED_ROWS),
        json.dumps(EXPECTED_ROWS, indent=2),
        "\n".join(map(json.dumps, EXPECTED_ROWS)),
        json.dumps({"feed": {"links": [{"url": ""}], "entry": EXPECTED_ROWS}}),
    ],
)
def test_json_layouts_yield_the_same_rows(write_file, name, compress, content):
    assert read_values(write_file(compress(content.encode()), name)) == EXPECTED_ROWS


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text() | st.floats(allow_nan=False) | st.lists(st.booleans()), min_size=1),
    st.integers(1, 30),
    st.sampled_from([None, 1]),
)
def test_json_array_is_parsed_across_chunks(tmp_path_factory, values, chunk_size, indent):
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_text(json.dumps([{"text": value} for value in values], indent=indent))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(structured, "CHUNK_SIZE", chunk_size)
        assert read_texts(path) == values


def test_json_array_is_streamed(write_file):
    path = write_file(json.dumps([{"text": f"{n} " * 500} for n in range(2000)]), "a.json")
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_table(path, ["text"]).rows) == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_dotted_name_reads_a_nested_value(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    rows = [{"a.b": 1}, {"content": {"Label": "Slow.", "tags": ["x"]}}]
    write_table(path, ["a.b", "content"], rows)
    assert read_texts(path, names={"text": "content.label"}) == [None, "Slow."]
    assert read_texts(path, names={"text": "content.tags.0"}) == [None, "x"]
    assert read_texts(path, names={"text": "a.b"}) == [1, None]
    assert "COLUMN.Label" in describe_non_text(read_texts(path, names={"text": "content"})[1])
    assert "list" in describe_non_text(read_texts(path, names={"text": "content.tags"})[1])


def test_xlsx_merged_cell_fills_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    rows = [["Title"], ["text", "product"], ["a", "A"], ["b"], [], ["c"], ["d", "B"], ["e"]]
    for row in rows:
        workbook.active.append(row)
    for cell_range in ("A1:B1", "B3:B5", "A4:A5", "B7:B8"):
        workbook.active.merge_cells(cell_range)
    workbook.save(tmp_path / "a.xlsx")
    actual = [tuple(values.values()) for values in read_values(tmp_path / "a.xlsx")]
    assert actual == [("a", "A"), ("b", "A"), ("c", None), ("d", "B"), ("e", "B")]


def test_xlsx_skipped_sheet_is_named(write_workbook, caplog):
    assert read_texts(write_workbook([["text"], ["a"]], [["Review"], ["b"]])) == ["a"]
    assert caplog.messages[0].endswith('columns: "Sheet2".')


def test_xlsx_formulas_and_errors_are_not_text(write_workbook):
    formulas, texts = ['=A1&" x"', "=TRIM(B2)", "=Data!B2"], ["=) nice", "=> so good", "#1 soup"]
    path = write_workbook([[cell] for cell in ["text", *formulas, "#N/A", *texts]])
    assert read_texts(path) == [*formulas, "#N/A", *texts]
    is_non_text = [bool(describe_non_text(text)) for text in read_texts(path)]
    assert is_non_text == [True] * 4 + [False] * 3


def test_xlsx_placeholder_result_is_uncomputed(write_workbook):
    path = write_workbook([["text"], ["=B2"]])
    replace_in_archive(path, b"</f>", b"</f><v>0</v>")
    assert "formula" in describe_non_text(read_texts(path)[0])
    replace_in_archive(path, b'fullCalcOnLoad="1"', b"")
    assert read_texts(path) == [0]


def test_xlsx_number_formats_are_preserved(tmp_path):
    expected = [
        (2134, "00000"),
        (0.15, "0%"),
        (3, "General"),
        (datetime(2024, 3, 31), "dd/mm/yyyy"),
        (time(9, 30), "h:mm AM/PM"),
        (timedelta(hours=30), "[h]:mm"),
    ]
    workbook = openpyxl.Workbook()
    workbook.active.append(["text"])
    for row_number, (value, number_format) in enumerate(expected, start=2):
        workbook.active.cell(row_number, 1, value).number_format = number_format
    workbook.save(tmp_path / "a.xlsx")
    rows = read_values(tmp_path / "a.xlsx")
    write_table(tmp_path / "b.xlsx", ["text"], rows)
    cells = openpyxl.load_workbook(tmp_path / "b.xlsx").active["A"][1:]
    assert [(cell.value, cell.number_format) for cell in cells] == expected
    write_table(tmp_path / "b.parquet", ["text"], rows[:3])
    assert read_texts(tmp_path / "b.parquet") == [2134, 0.15, 3]


def test_parquet_column_types_are_preserved(tmp_path):
    arrays = [
        pa.array(["a", None], pa.large_string()),
        pa.array(["a", "b"]).dictionary_encode(),
        pa.array([1, None], pa.int8()),
        pa.array([2**63 + 5, 0], pa.uint64()),
        pa.array([0.1, math.inf], pa.float32()),
        pa.array([123456789, 1], pa.timestamp("ns")),
        pa.array([5, 1], pa.timestamp("ms", "Europe/Paris")),
        pa.array([5, 1], pa.duration("ns")),
        pa.array([Decimal("1.50"), None], pa.decimal128(10, 2)),
        pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int64())),
        pa.array([{"a": [1]}, None], pa.struct([("a", pa.list_(pa.int16()))])),
        pa.array([b"0123456789abcdef", None], pa.uuid()),
        pa.array([None, None], pa.int64()),
    ]
    source, target = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(pa.table({f"c{n}": array for n, array in enumerate(arrays)}), source)
    columns = read_table(source, []).columns
    write_table(target, columns, read_values(source, []), read_column_types(source, columns))
    assert pq.ParquetFile(target).read().equals(pq.ParquetFile(source).read())


def test_json_lines_have_no_bare_infinity(tmp_path):
    write_table(tmp_path / "a.jsonl", ["a", "b"], [{"a": -math.inf, "b": {"c": [math.nan]}}])
    assert (tmp_path / "a.jsonl").read_text() == '{"a": "-Infinity", "b": {"c": [null]}}\n'


@pytest.mark.parametrize(
    "text",
    [
        "-1,234.50",
        "-5%",
        "-$3.00",
        "-3,5 €",
        "-1e-5",
        "-2 kg",
        "-",
        "--",
        "-05:00",
        "a=1",
        "+44 20 7946 0958",
        "+1-202-555-0100",
        "+1 (202) 555-0100 x12",
    ],
)
def test_harmless_value_is_not_guarded(text):
    assert guard_formula(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "=1",
        "-2+3",
        "-1+cmd|' /C calc'!A0",
        "+SUM(1)",
        "@SUM(1)",
        "-A1",
        "-R$3",
        "\r=1",
        "- Great",
        "+1234567+A1",
        "-5%&A1",
        "-1\n=2",
        "'-5%",
    ],
)
def test_formula_is_guarded(text):
    assert guard_formula(text) == f"'{text}"
    assert unguard_formula(f"'{text}") == text


SPAN_COLUMNS = ["text", "row", "aspect", "start", "end", "status"]


def make_prediction(text, start, end):
    return dict(zip(SPAN_COLUMNS, [text, 0, text[start:end], start, end, "ok"], strict=True))


def read_spans(path):
    return [(v["text"], v["aspect"], int(v["start"]), int(v["end"])) for v in read_values(path)]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("@acme bad wifi", 10, 14),
        ("@acme bad wifi", 0, 5),
        ("+size is tight", 0, 5),
        ("- thanks @acme", 9, 14),
        ("thanks @acme", 7, 12),
    ],
)
def test_csv_offsets_index_the_text_as_written(tmp_path, text, start, end):
    write_table(tmp_path / "a.csv", SPAN_COLUMNS, [make_prediction(text, start, end)])
    [row] = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert row["text"][int(row["start"]) : int(row["end"])] == row["aspect"]
    assert read_spans(tmp_path / "a.csv") == [(text, text[start:end], start, end)]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text("'=-@a1 ", min_size=1, max_size=6), st.data())
def test_csv_offsets_round_trip(tmp_path_factory, text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    path = tmp_path_factory.getbasetemp() / "offsets.csv"
    prediction = make_prediction(text, start, end)
    write_table(path, SPAN_COLUMNS, [prediction, prediction | {"text": None}])
    span = text[start:end], start, end
    assert read_spans(path) == [(text, *span), ("", *span)]


def test_csv_of_version_0_1_keeps_its_offsets(write_file):
    header = "text,row,aspect,start,end,status,change\n"
    path = write_file(header + "'@a bad wifi,0,wifi,7,11,ok,'-5%\n'@a bad wifi,0,'@a,0,2,ok,\n")
    assert read_spans(path) == [("@a bad wifi", "wifi", 7, 11), ("@a bad wifi", "@a", 0, 2)]
    assert read_values(path)[0]["change"] == "-5%"


def test_xlsx_row_limit_is_validated_in_advance(tmp_path):
    validate_output(tmp_path / "a.xlsx", 1_048_575)
    validate_output(tmp_path / "new" / "a.csv", 1_048_576)
    with pytest.raises(KabsaError, match="1,048,575 rows"):
        validate_output(tmp_path / "a.xlsx", 1_048_576)
    assert not list(tmp_path.iterdir())
