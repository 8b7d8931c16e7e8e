"""kabsa check, train and evaluate, and the docs' two walk-throughs."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise

import pandas as pd
import pytest
import torch
import yaml
from safetensors.torch import load_file

from support.project import ROOT, Project, write_csv, write_tiny_data
from support.tiny import read_sample_rows


def test_help_imports_no_heavy_library():
    code = "import sys, kabsa.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "pydantic", "pyarrow", "snakemake"} & set(loaded)


def test_train_never_replaces_other_files(kabsa, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nGood.,positive\nBad.,positve\n")
    assert "no part of a model, such as a.csv" in kabsa("train", "a.csv", "--out", ".", fails=True)
    assert "line 3" in kabsa("train", "a.csv", "--out", "model", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_train_rejects_an_unknown_model_or_unwritable_output_before_training(kabsa, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nGood.,positive\nBad.,negative\n")
    assert "models: {mine:" in kabsa("train", "a.csv", "--model", "mine", "-o", "m", fails=True)
    assert "Cannot write a.csv/m" in kabsa("train", "a.csv", "-o", "a.csv/m", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_evaluate_gives_the_workflows_scores(kabsa, built, tmp_path):
    model = built / "models/kemff_tiny"
    scores = json.loads(kabsa("evaluate", model, built / "test.csv", "--json"))
    assert scores == built.read_result()["runs"][0]["test"]
    (tmp_path / "a.raw").write_text("Good $T$\ntea\n2\n")
    assert "--labels 2=" in kabsa("evaluate", model, "a.raw", fails=True)
    assert "for every example" in kabsa("evaluate", model, "a.raw", "--labels", "2=positive")
    assert "no kabsa.json" in kabsa("evaluate", ".", "a.raw", fails=True)


def run_walkthrough(project, title):
    """Run the commands under a heading of the walk-throughs."""
    section = (ROOT / "docs/walkthroughs.md").read_text().split(f"## {title}")[1].split("\n## ")[0]
    lines = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL)).replace("\\\n", "")
    commands = [shlex.split(line, comments=True) for line in lines.splitlines()]
    assert len(commands) > 3
    return [project.call(*command) for command in commands]


@pytest.fixture
def workspace(tmp_path, tiny_encoders):
    """An empty directory with settings that make everything tiny."""
    settings = write_tiny_data(tmp_path, tiny_encoders["roberta"])
    settings["datasets"] = {"reviews": settings["datasets"]["tiny"]}
    settings["train"] = {"epochs": 2, "batch_size": 4, "learning_rate": 0.003}
    (tmp_path / "params.yaml").write_text(yaml.safe_dump(settings))
    return Project(tmp_path)


def test_the_analysts_walkthrough(workspace):
    texts = list(dict.fromkeys(row["text"] for row in read_sample_rows()[:120]))
    reviews = {
        "Review": [f"{a} {b}" for a, b in pairwise(texts)] + [None],
        "Product": ["AB"[n % 2] for n in range(len(texts))],
        "Date": pd.date_range("2026-01-01", periods=len(texts)),
    }
    pd.DataFrame(reviews).to_excel(workspace / "reviews.xlsx", index=False)
    # From random weights, the tagger needs all this to find anything.
    longer = {"epochs": 20, "learning_rate": 0.01, "freeze_embeddings": False, "freeze_layers": 0}
    workspace.set(datasets={"reviews": {"settings": {"train": longer | {"batch_size": 8}}}})
    run_walkthrough(workspace, "You have reviews")
    scored = pd.read_excel(workspace / "scored.xlsx")
    assert scored["row"].unique().tolist() == list(range(len(texts)))
    extracted = scored.query("status == 'ok'")
    assert len(extracted) > 20
    assert all(r.text[int(r.start) : int(r.end)] == r.aspect for r in extracted.itertuples())
    assert (
        extracted["aspect"].str.lower().mode()[0] in (workspace / "report.html").read_text().lower()
    )
    assert 0 < workspace.read_result("kemff_reviews")["test"]["extraction"]["f1"] <= 1


def test_the_researchers_walkthrough(workspace):
    numbers = {"negative": 0, "neutral": 1, "positive": 2}
    for split in ("train", "test"):
        rows = pd.read_csv(workspace / f"{split}.csv").dropna()
        examples = (
            f"{r.text[: int(r.start)]}$T${r.text[int(r.end) :]}\n{r.aspect}\n{numbers[r.label]}\n"
            for r in rows.itertuples()
        )
        (workspace / f"{split}.raw").write_text("".join(examples))
    five_class_rows = [
        (r["text"], r["aspect"], [*numbers, "mixed", "unsure"][n % 5])
        for n, r in enumerate(read_sample_rows()[200:260])
        if r["aspect"]
    ]
    write_csv(workspace / "hotels.csv", ["sentence", "target", "polarity"], five_class_rows)
    outputs = run_walkthrough(workspace, "You have labelled data")
    assert any("extraction F1" in output and "macro-F1" in output for output in outputs)

    first, second = (workspace / "models/mine", workspace / "models/hotels")
    labels = [
        json.loads((m / "kabsa.json").read_text())["inputs"]["labels"] for m in (first, second)
    ]
    assert labels == [list(numbers), ["mixed", *numbers, "unsure"]]
    before, after = (load_file(model / "model.safetensors") for model in (first, second))
    frozen = "encoder.model.encoder.layer.0.output.dense.weight"
    assert all(torch.equal(before[name], after[name]) for name in ("table", frozen))
    head = "projections.syntax.weight"  # a fresh one would be unrelated
    assert torch.cosine_similarity(before[head].flatten(), after[head].flatten(), dim=0) > 0.9
    shutil.rmtree(first)
    assert ",ok" in workspace.call(
        "kabsa", "predict", second, "--text", "Soft bed.", "--aspect", "bed"
    )


def test_train_drops_test_texts_on_every_run_and_keeps_other_files(workspace):
    assert "nothing is left" in workspace.call(
        "kabsa", "train", "train.csv", "--test", "train.csv", "-o", "model", fails=True
    )
    overlapping = pd.concat([pd.read_csv(workspace / f"{s}.csv")[:1] for s in ("train", "test")])
    overlapping.to_csv(workspace / "test.csv", index=False)
    command = (
        "kabsa",
        "train",
        "train.csv",
        "--test",
        "test.csv",
        "--model",
        "plain",
        "-o",
        "model",
    )
    warning = "Dropped from train (train.csv): 1 text that is also in test."
    assert warning in workspace.call(*command)
    (workspace / "model/NOTES.md").write_text("Mine.")
    cached_output = workspace.call(*command)
    assert warning in cached_output and "epoch 1" not in cached_output
    assert (workspace / "model/NOTES.md").read_text() == "Mine."
    result = json.loads((workspace / "model/result.json").read_text())
    assert warning in result["warnings"]
    assert result["overlap"]["train and test"] == 0
