"""`kabsa report` reads the files that `kabsa predict` writes."""

from pathlib import Path

import pytest

from support.model_directory import save_test_model
from support.reports import ReportRunner


@pytest.fixture(scope="module")
def model_directory(tiny_encoders, tmp_path_factory):
    return save_test_model(tiny_encoders["roberta"], tmp_path_factory.mktemp("report") / "model")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_clashing_names_several_texts_and_long_cells(
    kabsa, model_directory, tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr("kabsa.inference.files.MAX_REPEATED_LENGTH", 10)
    Path("reviews.csv").write_text(
        "Status,row,SENTIMENT,Pros,Cons\n"
        "Delivered,a,x,@acme the tea and the cake were good,The tea was cold\n"
        "Returned,b,x,The cake was good,\n"
    )
    options = ["--text-column=Pros", "--text-column=Cons", "--aspect=tea", "--aspect=cake"]
    kabsa("predict", model_directory, "reviews.csv", *options, "-o", f"scored.{suffix}")
    data = ReportRunner(tmp_path).run_file(f"scored.{suffix}", "--by", "status", "--by", "row")

    assert data["overall"][1] == 2
    assert data["status_counts"] == [["empty text", 1]]
    status, row = data["breakdowns"]
    assert (status["groups"], row["groups"]) == (["Delivered", "Returned"], ["a", "b"])
    assert [sum(label_counts) for label_counts, *_ in status["overall"]] == [3, 1]
    quotes = [quote[:3] for a in data["aspects"] for by_label in a["quotes"] for quote in by_label]
    assert ["@acme the tea and the ", "cake", " were good"] in quotes
