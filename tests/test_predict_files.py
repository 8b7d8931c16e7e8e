"""kabsa predict, with untrained models."""

import csv
import io
import json
import os
import sys
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from filelock import FileLock
from openpyxl import Workbook, load_workbook

import kabsa
from kabsa.cli import main
from kabsa.config.prediction import PredictJob
from kabsa.inference import files, resources
from kabsa.inference.scorer import Scorer
from kabsa.utils.errors import KabsaError
from support.model_directory import save_test_model

REVIEWS = "text,aspect\n" + "".join(f"The tea of day {n} was fine.,tea\n" for n in range(55))
FOREIGN_REVIEWS = "text\nEl servicio fue muy malo.\nЕда ужасная.\n"
PRODUCTS = {
    "attributes": ["shop", "price"],
    "key": "sku",
    "product_key": "sku",
    "table": {"A1": {"shop": "a", "price": "3|30"}},
}


@pytest.fixture(scope="module")
def model(tiny_encoders, tmp_path_factory):
    directory = tmp_path_factory.mktemp("files") / "model"
    return save_test_model(tiny_encoders["roberta"], directory, extract=True, reads_lexicon=True)


@pytest.fixture(autouse=True)
def _use_small_chunks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kabsa.inference.rows.CHUNK_ROWS", 10)


@pytest.fixture
def scored_chunks(monkeypatch):
    """The sizes of the scored chunks. `hooks[n]` is called once, before chunk n is scored."""

    class ChunkSizes(list):
        def __init__(self):
            self.hooks = {}

    sizes, score_rows = ChunkSizes(), Scorer.score_rows

    def record_chunk(self, rows):
        sizes.hooks.pop(len(sizes), lambda: None)()
        sizes.append(len(rows))
        return score_rows(self, rows)

    monkeypatch.setattr(Scorer, "score_rows", record_chunk)
    return sizes


def run_predict(*arguments, exit_code=0, command="predict"):
    result = CliRunner().invoke(main, [command, *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def write_file(name, content):
    Path(name).write_text(content, encoding="utf-8")
    return Path(name)


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.removeprefix("\ufeff"))))


def predict_rows(model, name, content, *arguments):
    return parse_csv(run_predict(model, write_file(name, content), *arguments).stdout)


def raise_interrupt():
    raise KeyboardInterrupt


def test_csv_is_printed_and_the_input_is_never_overwritten(model):
    path = write_file("in.csv", "Review\nThe soup was cold\n")
    arguments = (model, path, "--text-column", "Review", "--aspect", "soup")
    assert "The soup was cold,0,soup,4,8," in run_predict(*arguments).stdout
    assert "would be overwritten" in run_predict(*arguments, "-o", path, exit_code=1).stderr
    assert path.read_text() == "Review\nThe soup was cold\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Soft $T$ here.\nbed\n1\n"),
        (
            "a.xml",
            "<r><sentence><text>Soft bed here.</text>"
            '<aspectTerm term="bed" from="5" to="8"/></sentence></r>',
        ),
        ("lines.txt", "Soft bed here.\nPaid $T$ 40.\n"),
    ],
)
def test_every_format_can_be_predicted(name, content, model):
    row = predict_rows(model, name, content, "--aspect", "bed")[0]
    assert (row["text"], row["start"], row["status"]) == ("Soft bed here.", "5", "ok")


def test_the_run_ends_with_counts_by_cause(model):
    path = write_file("in.csv", "text,aspect\nTea and tea.,tea\n,a\nHi.,cake\nHi.,pie\n#N/A,a\n")
    assert run_predict(model, path).stderr == (
        'Texts by status: 2 (the aspect "..." is not in the text), 1 (ok), 1 (empty text), '
        "1 (the text is the spreadsheet error #N/A).\n"
    )


def test_no_scored_row_is_an_error_that_keeps_an_existing_output(model):
    path = write_file("in.csv", FOREIGN_REVIEWS)
    assert "no row was scored" in run_predict(model, path, exit_code=1).stderr
    message = run_predict(model, path, "-o", "out.csv", exit_code=1).stderr
    assert "2 (the text is not English" in message
    assert all("not English" in row["status"] for row in parse_csv(Path("out.csv").read_text()))
    output_path = write_file("out.csv", "earlier predictions")
    assert "No output was written" in run_predict(model, path, "-o", "out.csv", exit_code=1).stderr
    assert output_path.read_text() == "earlier predictions"
    assert sorted(Path().iterdir()) == [path, output_path]


def test_a_file_without_rows_is_an_error(model):
    assert "has no rows" in run_predict(model, write_file("in.csv", "text\n"), exit_code=1).stderr


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_interrupted_run_resumes_and_writes_the_same_bytes(suffix, model, scored_chunks):
    path, output_path = write_file("in.csv", REVIEWS), Path(f"out{suffix}")

    def count_scored_rows(interrupt_at=None, **options):
        scored_chunks.clear()
        job = PredictJob(model=model, file=path, **options)
        if interrupt_at is None:
            files.predict_file(job, output_path)
        else:
            scored_chunks.hooks[interrupt_at] = raise_interrupt
            with pytest.raises(KeyboardInterrupt):
                files.predict_file(job, output_path)
        return sum(scored_chunks)

    assert count_scored_rows() == 55
    expected = output_path.read_bytes()
    output_path.unlink()
    assert count_scored_rows(3) == 30 and not output_path.exists()
    with Path(f".{output_path}.journal").open("ab") as journal:
        journal.write(b'["0f", [[["ok", ')  # killed in the middle of a line
    assert count_scored_rows() == 25
    assert output_path.read_bytes() == expected
    assert sorted(Path().iterdir()) == [path, output_path]
    count_scored_rows(3)
    assert count_scored_rows(aspects=["tea"]) == 55
    count_scored_rows(3)
    write_file("in.csv", REVIEWS.replace("day 15", "May 15"))
    assert count_scored_rows() == 45


@pytest.mark.parametrize(
    "change",
    [
        lambda path: os.truncate(path, len(REVIEWS) // 2),
        lambda path: path.write_text(REVIEWS.replace("fine", "foul")),
        Path.unlink,
    ],
)
def test_an_input_that_changes_during_the_run_is_an_error(change, model, scored_chunks):
    path, output_path = write_file("in.csv", REVIEWS), write_file("out.csv", "earlier predictions")
    scored_chunks.hooks[2] = lambda: change(path)
    message = run_predict(model, path, "-o", output_path, exit_code=1).stderr
    assert "in.csv changed during the run" in message
    assert output_path.read_text() == "earlier predictions"
    scored_chunks.clear()
    run_predict(model, write_file("in.csv", REVIEWS), "-o", output_path)
    assert sum(scored_chunks) <= 35


def test_a_locked_output_is_refused(model):
    with FileLock(".out.csv.lock"):
        result = run_predict(model, "--text", "Hot tea.", "-o", "out.csv", exit_code=1)
    assert "Another kabsa is writing out.csv" in result.stderr


def test_an_unwritable_output_is_one_line_before_scoring(model, scored_chunks):
    directory = Path("locked")
    if os.geteuid():
        directory.mkdir(0o555)
    else:  # root can write to a read-only directory, but not below a file
        directory.touch()
    message = run_predict(model, "--text", "Hot tea.", "-o", "locked/out.csv", exit_code=1).stderr
    assert message.count("\n") == 1 and "locked/out.csv" in message and not scored_chunks


def test_the_xlsx_row_limit_is_checked_before_scoring(model, scored_chunks, monkeypatch):
    monkeypatch.setattr("kabsa.tables.writer.MAX_XLSX_ROWS", 50)
    result = run_predict(model, write_file("in.csv", REVIEWS), "-o", "out.xlsx", exit_code=1)
    assert "out.xlsx" in result.stderr and not scored_chunks


def test_the_manifest_and_the_lexicon_are_read_once(model, monkeypatch):
    calls = []
    monkeypatch.setattr("kabsa.models.storage.read_manifest", None)
    for module, name in ((files, "read_manifest"), (resources, "read_lexicon")):
        read = getattr(module, name)
        monkeypatch.setattr(module, name, lambda path, read=read: calls.append(path) or read(path))
    lexicon = write_file("words.csv", "word,polarity\nzorpy,1\n")
    run_predict(model, "--text", "Zorpy tea.", "--lexicon", lexicon, "-o", "out.csv")
    assert calls == [model, lexicon]


@pytest.mark.parametrize("prefix", ["", "@acme "])
def test_a_long_text_is_written_once(prefix, model):
    text = prefix + "The tea was good. " * 400
    path = write_file("in.jsonl", json.dumps({"id": 7, "html": f"<p>{text}</p>", "text": text}))
    run_predict(model, path, "--aspect", "tea", "-o", "out.csv")
    rows = parse_csv(Path("out.csv").read_text())
    assert Path("out.csv").stat().st_size < 3 * path.stat().st_size
    assert [(row["id"], bool(row["text"])) for row in rows] == [("7", True)] + [("7", False)] * 399
    assert {rows[0]["text"][int(row["start"]) : int(row["end"])] for row in rows} == {"tea"}


def test_an_ordinary_review_is_in_each_of_its_rows(model):
    text = "The tea was good, and we stayed on the terrace for most of the afternoon. " * 60
    rows = parse_csv(run_predict(model, "--text", text, "--aspect", "tea").stdout)
    assert [row["text"] for row in rows] == [text] * 60


def test_each_text_column_is_scored(model):
    content = "id,Cons,Pros,text_column\n1,Cold tea,Warm bed,x\n2,,Good tea,y\n"
    columns = ("--text-column", "Cons", "--text-column", "Pros")
    rows = predict_rows(model, "in.csv", content, *columns, "--aspect", "tea", "--aspect", "bed")
    assert list(rows[0])[:5] == ["id", "input_text_column", "text_column", "text", "row"]
    assert [(r["row"], r["text_column"], r["text"], r["aspect"], r["status"]) for r in rows] == [
        ("0", "Cons", "Cold tea", "tea", "ok"),
        ("0", "Pros", "Warm bed", "bed", "ok"),
        ("1", "Cons", "", "", "empty text"),
        ("1", "Pros", "Good tea", "tea", "ok"),
    ]
    message = run_predict(model, "in.csv", *columns[:3], "Pro", exit_code=1).stderr
    assert 'no column "Pro"' in message


@pytest.mark.parametrize(
    ("command", "option"), [("predict", "--aspect-column"), ("evaluate", "--text-column")]
)
def test_a_repeated_option_for_one_column_is_refused(command, option, model):
    arguments = (model, write_file("in.csv", REVIEWS), option, "a", option, "b")
    assert "but got a, b" in run_predict(*arguments, command=command, exit_code=2).stderr


@pytest.mark.parametrize("values", ["2024-03-01,2024-03-04", "12,14"])
def test_start_and_end_that_are_not_offsets_are_carried(values, model):
    content = f"Start,End,text\n{values},The soup was great.\n"
    (row,) = predict_rows(model, "in.csv", content, "--aspect", "soup")
    assert [*row.values()][:2] == values.split(",") and row["aspect"] == "soup"


def test_ordinal_selects_the_mention(model):
    content = "text,span,ordinal\nOld menu and new menu.,menu,1\n"
    (row,) = predict_rows(model, "in.csv", content, "--aspect-column", "span")
    assert row["start"] == "17"


def test_offsets_fit_a_guarded_text(model):
    (row,) = predict_rows(model, "in.csv", "text,change\n@acme bad wifi,-5%\n", "--aspect", "wifi")
    assert (row["text"][int(row["start"]) : int(row["end"])], row["change"]) == ("wifi", "-5%")


def test_a_nested_object_is_not_scored_as_json(model):
    content = '{"body": {"label": "Hot tea."}}\n{"body": "Cold tea."}\n'
    first, second = predict_rows(
        model, "in.jsonl", content, "--text-column", "body", "--aspect=tea"
    )
    assert "object" in first["status"] and second["status"] == "ok"
    row = predict_rows(model, "in.jsonl", content, "--text-column", "body.label", "--aspect=tea")[0]
    assert (row["text"], row["status"]) == ("Hot tea.", "ok")


def test_the_encoding_option_overrides_detection(model):
    Path("in.csv").write_bytes("text\nThe café was good.\n".encode("cp850"))
    assert "The café was" in run_predict(model, "in.csv", "--encoding", "cp850").stdout
    assert "not a text encoding" in run_predict(model, "in.csv", "--encoding=x", exit_code=2).stderr


def test_xlsx_formats_are_kept_and_formulas_and_errors_get_a_status(model):
    workbook = Workbook()
    for row in (["text", "zip"], ["Hot tea.", 2134], ["=A2&A2", 1], ["#N/A", 2]):
        workbook.active.append(row)
    workbook.active["B2"].number_format = "00000"
    workbook.save("in.xlsx")
    run_predict(model, "in.xlsx", "--aspect", "tea", "-o", "out.xlsx")
    _, scored, formula, error = load_workbook("out.xlsx").active.rows
    assert (scored[1].value, scored[1].number_format, scored[-1].value) == (2134, "00000", "ok")
    assert "formula" in formula[-1].value and "#N/A" in error[-1].value


def test_parquet_types_are_kept(model):
    columns = {
        "text": pa.array(["Hot tea."]),
        "status": pa.array([3], pa.int8()),
        "time": pa.array([datetime(2024, 1, 2)], pa.timestamp("ms")),
        "missing": pa.array([None], pa.float32()),
    }
    pq.write_table(pa.table(columns), "in.parquet")
    run_predict(model, "in.parquet", "-o", "out.parquet")
    assert pq.read_schema("out.parquet").types[:4] == [array.type for array in columns.values()]


def test_product_keys_must_match(tiny_encoders, tmp_path):
    fields = {"whole_reviews": True, "products": PRODUCTS}
    model = save_test_model(tiny_encoders["roberta"], tmp_path / "model", "citsa", **fields)
    path = write_file("in.csv", "text,SKU\nGood tea.,B2\n")
    assert 'have "B2", and the table has "A1"' in run_predict(model, path, exit_code=1).stderr
    run_predict(model, path, "--products", write_file("new.csv", "sku,shop,price\nB2,b,4\n"))
    run_predict(model, write_file("in.csv", "text,sku,shop,price\nGood tea.,B2,b,4\n"))
    result = run_predict(model, write_file("in.csv", "text,sku\nGood tea.,B2\nBad tea.,A1\n"))
    assert "1 of 2 texts" in result.stderr and "2 (ok)" in result.stderr
    result = run_predict(model, write_file("in.csv", "text\nGood tea.\n"), exit_code=1)
    assert 'no column "sku"' in result.stderr


def test_a_custom_model_needs_its_class(tiny_encoders, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_file("my_plain.py", "from kabsa.models.plain import Plain\nclass Mine(Plain): pass\n")
    fields = {"model": "mine", "model_class": "my_plain:Mine"}
    model = save_test_model(tiny_encoders["roberta"], tmp_path / "model", "plain", **fields)
    path = write_file("in.csv", "text,aspect,label\nGood tea.,tea,positive\n")
    for command in ("predict", "evaluate"):
        message = run_predict(model, path, command=command, exit_code=1).stderr
        assert "--model-class my_plain:Mine" in message
    with pytest.raises(KabsaError, match="is missing"):
        kabsa.load(model)
    assert "my_plain" not in sys.modules
    run_predict(model, path, "--model-class", "my_plain:Mine", "-o", "out.csv")
    run_predict(model, path, "--model-class", "my_plain:Mine", command="evaluate")
    assert type(kabsa.load(model, model_class="my_plain:Mine").model).__name__ == "Mine"
