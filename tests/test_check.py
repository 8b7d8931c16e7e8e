"""kabsa check."""

import json

import pytest

from kabsa.corpus.checks import check_splits
from kabsa.corpus.records import Aspect, Record, write_records


def test_check_counts_and_names_every_bad_row(kabsa, tmp_path):
    (tmp_path / "train.csv").write_text(
        "text,aspect,start,end,label\n"
        "Soup was cold.,Soup,,,NEG\nSoup was cold.,Soup,,,negative\nFine tea.,tea,0,4,Positive\n"
        "Nice bar.,bar,,,positve\nOdd wine.,wine,,,conflict\nNo label.,label,,,\nWe left.,,,,\n"
    )
    (tmp_path / "test.raw").write_text("$T$ was cold .\nsoup\n-1\n")
    output = kabsa("check", "train.csv", "test.raw", fails=True)
    for expected in (
        "negative 2",
        "aspects without sentiment: 1",
        "duplicate examples: 1",
        "bad rows: 3",
        'line 4: the aspect "tea" is at 5:8, not at 0:4',
        'line 5: the label "positve" looks like a misspelling',
        "line 7: the label is missing",
        "Texts in both train.csv and test.raw: 1",
    ):
        assert expected in output
    assert "bad rows: 0" in kabsa("check", "test.raw", "test.raw")


def test_check_takes_unlabelled_reviews_and_other_column_names(kabsa, tmp_path):
    (tmp_path / "a.csv").write_text("id;Review Text;Stars\n1;Good.;5\n2;;1\n3;good;4\n")
    assert "--text-column" in kabsa("check", "a.csv", fails=True)
    output = kabsa("check", "a.csv", "--text-column", "review text")
    assert all(line in output for line in ("rows: 3", "empty texts: 1", "duplicate texts: 1"))
    options = [
        "--text-column",
        "review text",
        "--label-column",
        "stars",
        "--labels",
        "5=good,1=bad",
    ]
    assert 'line 4: the label "4" is not one of the' in kabsa(
        "check", "a.csv", *options, fails=True
    )


@pytest.mark.parametrize("label_cell", ["", ",pos"])
def test_check_names_rows_with_mojibake(kabsa, tmp_path, label_cell):
    texts = ["Un café très bon", "The purÃ©e was thin", "It isnâ€™t hot", "好吃 😍"]
    header = "text,label" if label_cell else "text"
    (tmp_path / "a.csv").write_text("\n".join([header, *(text + label_cell for text in texts)]))
    output = kabsa("check", "a.csv")
    assert "rows with mojibake: 2" in output
    assert 'line 3: "purÃ©e" is probably "purée"' in output
    assert 'line 4: "isnâ€™t" is probably' in output


@pytest.mark.parametrize(
    ("name", "content", "aspect_count"),
    [
        (
            "a.xml",
            '<a><sentence><text>Hot tea</text><Opinion target="tea" from="4" to="7"/>'
            "</sentence></a>",
            1,
        ),
        ("a.xml", "<a><sentence><text>Hot tea</text></sentence></a>", 0),
        ("a.txt", "Hot O\ntea B-ASP\n", 1),
        ("a.txt", "Hot [B-ASP]tea[E-ASP]\n", 1),
        ("a.txt", 'Hot tea, "quite" good\n', 0),
        ("a.csv", "text,aspect,label\nHot tea,tea,\n", 1),
        ("a.json", '[{"data": {"text": "Hot tea"}, "annotations": []}]', 0),
    ],
)
def test_a_file_without_sentiments_is_checked_as_reviews(
    kabsa, tmp_path, name, content, aspect_count
):
    (tmp_path / name).write_text(content)
    output = kabsa("check", name)
    assert "can be predicted but not trained on" in output and "bad rows: 0" in output
    assert f"rows that name an aspect: {aspect_count}" in output
    kabsa("check", name, "--labels", "good,bad", fails=True)


def test_overlap_and_a_class_missing_from_test_stop_nothing(tmp_path, caplog):
    records = [
        Record("Soup was cold.", (Aspect((), "negative"),)),
        Record("Tea was hot.", (Aspect((), "positive"),)),
        Record("soup was cold .", (Aspect((), "negative"),), split="test"),
    ]
    write_records(tmp_path / "records", records)
    check_splits([tmp_path / "records"], tmp_path / "checks")
    assert json.loads((tmp_path / "checks").read_text())["overlap"] == {"train and test": 1}
    assert "Texts in both train and test: 1" in caplog.text
