"""The workflow with non-default parses, languages and targets."""

import pytest

import kabsa
from kabsa.corpus.catalog import TEST_EDGES
from support.backends import require_dependencies
from support.cases import assert_exact_spans
from support.project import write_csv

# A seventh of the parser's training sentences, which is enough to beat the baseline.
SMALL_PARSER_CORPUS = """
CATALOG["ewt-train"] = CATALOG["ewt-dev"]
TRAINING_EDGES = ("aparn-mams-dev",)
"""


def test_paper_variant_counts_missing_aparn_parses_and_predicts(project):
    project.set(train={"epochs": 1})
    project.run(target="results/kemff_tiny_paper.json")
    result = project.read_result("kemff_tiny_paper")
    assert result["not_in_imported_parses"]["test"]["amr"]["aspects"] == result["test"]["n"]
    predictor = kabsa.load(project / "models/kemff_tiny_paper")
    rows = predictor.predict("Good tea, bad cake.", ["tea", "cake"])
    assert [row["status"] for row in rows] == ["ok", "ok"]
    with pytest.raises(kabsa.KabsaError, match="reads_lexicon=false"):
        predictor.predict("Good tea.", "tea", {"good": 1})


def test_chinese_models_train_and_predict_with_spacy(project, tiny_encoders):
    require_dependencies(modules=["zh_core_web_sm"])
    opinions = {"很好": "positive", "不错": "positive", "太差": "negative", "糟糕": "negative"}
    for split, aspects in {"train": ["服务", "物流", "屏幕"], "test": ["质量"]}.items():
        rows = [(f"{a}{word}。", a, label) for a in aspects for word, label in opinions.items()]
        write_csv(project / f"zh-{split}.csv", ["text", "aspect", "label"], rows)
    settings = {
        "language": "zh",
        "parse": {"dependency": "spacy"},
        "encoder": {"name": str(tiny_encoders["roberta"])},
        "knowledge": {"source": "babelsenticnet", "lexicon": "babelsenticnet"},
    }
    project.set(
        datasets={"zh": {"train": "zh-train.csv", "test": "zh-test.csv", "settings": settings}},
        knowledge={"distmult": {"epochs": 1, "held_out": 20}},
    )
    project.run("results/sigcn_zh.json", target="results/kemff_zh.json")
    for name in ("kemff_zh", "sigcn_zh"):
        result = project.read_result(name)
        assert result["knowledge"]["source_coverage"] > 0.3
        assert result["settings"]["parse"]["amr"] == "none"
        predictor = kabsa.load(project / "models" / name)
        (row,) = predictor.predict("服务态度很好。", "服务")
        assert (row["start"], row["end"], row["status"]) == (0, 2, "ok")
    mixed_row, english_row = predictor.predict(["Canon EOS R5 好", "I love my Canon."], "Canon")
    assert mixed_row["status"] == "ok"
    assert "not Chinese" in english_row["status"]
    assert_exact_spans(predictor)


def test_retrained_parser_beats_the_baseline_and_invalidates_parses(
    project, tiny_encoders, public_file
):
    public_file(TEST_EDGES[0])  # skips without the data
    project.append("pipeline/kabsa/corpus/catalog.py", SMALL_PARSER_CORPUS)
    recipe = {"epochs": 1, "batch_size": 16, "learning_rate": 0.003, "head_learning_rate": 0.003}
    project.set(parser_training={"encoder": {"name": str(tiny_encoders["bert"])}, "recipe": recipe})
    project.run(target="results/parser_retrained.json")
    assert project.read_result("parser_retrained")["uas"] > 0.35  # head = next word scores 0.3
    project.set(parse={"weights": "models/parser/parser.safetensors.gz"})
    assert project.dry_run().count("parse") == 2
