"""The Python API."""

import json
import random
import re
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from scipy.stats import wilcoxon

import kabsa
from kabsa.config.paths import MANIFEST_FILE
from kabsa.inference.rows import MAX_TEXT_LENGTH, Prediction
from kabsa.training.metrics import score_labels
from kabsa.utils.errors import KabsaError
from support.cases import assert_exact_spans
from support.model_directory import save_test_model
from support.project import assert_predicts_what_it_scored
from support.tiny import read_sample_rows, write_vectors

TEXT = "The soup was zorpy but the bread was not good"
ASPECTS = ["soup", "bread"]


@pytest.fixture(scope="module")
def model_directory(tiny_encoders, tmp_path_factory):
    return save_test_model(tiny_encoders["roberta"], tmp_path_factory.mktemp("api") / "model")


@pytest.fixture(scope="module")
def predictor(model_directory):
    return kabsa.load(model_directory, precision="fp32")


@pytest.fixture(scope="module")
def trained_directory(built):
    return built / "models/kemff_tiny"


@pytest.fixture(scope="module")
def trained_predictor(trained_directory):
    return kabsa.load(trained_directory, precision="fp32")


def predict_confidences(predictor, **options):
    return [row["confidence"] for row in predictor.predict(TEXT, ASPECTS, **options)]


def test_named_aspects_get_their_exact_spans(predictor):
    assert_exact_spans(predictor)


def test_offsets_count_in_the_text_with_its_markup(predictor):
    text = "<b>Wow</b>&nbsp;the soup wasn&#39;t hot.\\nThe bread was."
    rows = predictor.predict(text, ASPECTS)
    assert [text[row["start"] : row["end"]] for row in rows] == ASPECTS


@pytest.fixture(scope="module")
def extractor(tiny_encoders, tmp_path_factory):
    directory = tmp_path_factory.mktemp("extractor") / "model"
    return kabsa.load(save_test_model(tiny_encoders["roberta"], directory, extract=True))


FRAGMENTS = ["the tea ", "was good", ". ", "\n", "- ", "<b>", "<br>", "~~", "&amp;", "☐ ", "👍"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join), st.integers(0, 20))
def test_every_text_gets_rows_with_valid_offsets(extractor, text, start):
    inputs = [{"text": text}, {"text": text, "start": start, "end": start + 3}]
    rows = extractor.predict(inputs)
    assert {row["row"] for row in rows} == {0, 1}
    for row in rows:
        if row["status"] == "ok":
            assert row["aspect"] and row["aspect"] == text[row["start"] : row["end"]]
            assert row["row"] == 0 or (row["start"], row["end"]) == (start, start + 3)


def test_stream_yields_the_rows_of_predict(predictor):
    rows = predictor.predict([TEXT], ASPECTS, explain=True)
    assert list(predictor.stream(iter([TEXT]), ASPECTS, explain=True)) == rows
    assert list(rows[0]) == list(Prediction.__annotations__)


def test_a_foreign_text_is_not_scored_but_a_foreign_name_is_allowed(predictor):
    texts = ["这个iPhone很好", "El iPhone es muy malo.", "The 麻婆豆腐 and my iPhone were great"]
    *foreign_rows, english_row = predictor.predict(texts, "iPhone")
    assert all(row["sentiment"] is None and "not English" in row["status"] for row in foreign_rows)
    assert english_row["status"] == "ok"


def test_every_row_is_returned_with_its_columns(predictor):
    texts = ["Old screen, new screen.", None, "Fine tea.", "x" * (MAX_TEXT_LENGTH + 1), "Hi"]
    frame = pd.DataFrame(
        {
            "id": ["007", "b", "c", "d", "e"],
            "text": texts,
            "aspect": ["screen", "tea", "cake", "x", pd.NA],
            "status": ["paid"] * 5,
        }
    )
    actual = predictor.predict(frame)
    assert actual["row"].tolist() == [0, 0, 1, 2, 3, 4]
    assert actual["id"].tolist() == ["007", "007", "b", "c", "d", "e"]
    assert actual["start"].tolist()[:2] == [4, 16]
    assert actual["sentiment"].notna().tolist() == [True, True, False, False, False, False]
    assert actual["input_status"].eq("paid").all()
    phrases = ["ok", "ok", "empty text", '"cake"', "over 100,000", "no aspect"]
    assert all(phrase in status for phrase, status in zip(phrases, actual["status"], strict=True))
    assert list(predictor.predict(frame[:0])) == list(actual)


def test_a_frame_shares_a_long_text_between_its_rows(predictor, monkeypatch):
    monkeypatch.setattr("kabsa.inference.predictor.MAX_STRING_COLUMN_LENGTH", len(TEXT))
    first_text, second_text = predictor.predict(pd.DataFrame({"text": [TEXT]}), ASPECTS)["text"]
    assert first_text is second_text


def test_an_aspect_is_scored_on_its_sentence(predictor):
    prefix = "I opened the box. " * 2
    (alone,) = predictor.predict("The soup was cold.", "soup")
    (embedded,) = predictor.predict(prefix + "The soup was cold.", "soup")
    assert embedded["start"] == len(prefix) + alone["start"]
    assert embedded["confidence"] == alone["confidence"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"models/kemff_reviews .* --aspect"),
        ({"aspects": "soup", "batch_size": 0}, "batch_size: .* greater than 0"),
        ({"aspects": "soup", "lexicon": "missing.csv"}, "lexicon: .*missing.csv"),
        ({"aspects": "soup", "lexicon": {"zorpy": 1}}, "reads_lexicon=false"),
        ({"aspects": "soup", "explian": True}, "unknown key 'explian'"),
    ],
)
def test_bad_options_raise_kabsa_error(predictor, options, message):
    with pytest.raises(KabsaError, match=message):
        predictor.predict([TEXT], **options)


def test_a_row_gets_the_same_prediction_in_any_batch(trained_directory):
    predictor = kabsa.load(trained_directory)
    rows = [row for row in read_sample_rows() if row["aspect"]][:300]
    unbatched, batched = (pd.DataFrame(predictor.predict(rows, batch_size=n)) for n in (1, 128))
    assert unbatched["sentiment"].equals(batched["sentiment"])
    assert (unbatched["confidence"] - batched["confidence"]).abs().max() < 0.001


@pytest.mark.parametrize("name", ["kemff_tiny", "sigcn_tiny", "sigcn_tiny_static"])
def test_a_moved_model_reproduces_its_test_score_on_raw_text(name, project):
    write_vectors(project / "vectors.txt")
    if name != "kemff_tiny":
        project.append("test.csv", "Hot tea. We liked the bar.,bar,22,25,positive\n")
        project.run(target=f"results/{name}.json")
    assert_predicts_what_it_scored(project, name, "test.csv")


def test_deleting_evidence_changes_a_prediction_more_than_deleting_other_words(trained_predictor):
    def predict_without(row, word):
        (occluded,) = trained_predictor.predict(row["text"].replace(word, "", 1), row["aspect"])
        return occluded["confidence"] if occluded["sentiment"] == row["sentiment"] else 0

    rows = [r for r in read_sample_rows()[:60] if r["aspect"] and r["text"].count(r["aspect"]) == 1]
    rng, pairs = random.Random(0), []
    for row in trained_predictor.predict(rows, explain=True):
        words = [w for w in re.findall(r"\w+", row["text"]) if w not in row["aspect"]]
        words = [word for word in words if row["text"].count(word) == 1]
        if (top_word := row["evidence"].split(" | ")[0]) in words:
            pairs.append((predict_without(row, top_word), predict_without(row, rng.choice(words))))
    assert len(pairs) > 20
    assert wilcoxon(*zip(*pairs, strict=True), alternative="less").pvalue < 0.01


@pytest.mark.parametrize("component", ["table", "polarity"])
def test_predictions_depend_on_the_knowledge(component, built, trained_predictor, tmp_path):
    directory = shutil.copytree(trained_predictor.directory, tmp_path / "modified")
    if component == "table":
        weights = load_file(trained_predictor.directory / "model.safetensors")
        assert weights["infusion.graph"].any()
        save_file(weights | {"table": -20 * weights["table"]}, directory / "model.safetensors")
    else:
        path = directory / "knowledge.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"polarity": {"good": -1}}))
    manifest = trained_predictor.manifest.model_copy(update={"checksums": {}})
    (directory / MANIFEST_FILE).write_text(manifest.model_dump_json())
    reviews = pd.read_csv(built / "train.csv")
    original = trained_predictor.predict(reviews)
    modified = kabsa.load(directory, precision="fp32").predict(reviews)
    assert (modified["confidence"] - original["confidence"]).abs().max() > 1e-3


def test_a_lexicon_affects_only_its_call_and_its_words(trained_predictor, tmp_path):
    baseline = predict_confidences(trained_predictor)
    (tmp_path / "mine.csv").write_text("word,polarity\nZorpy,positive\n")
    positive = predict_confidences(trained_predictor, lexicon=tmp_path / "mine.csv")
    negative = predict_confidences(trained_predictor, lexicon={"zorpy": -1})
    assert positive == predict_confidences(trained_predictor, lexicon={"zorpy": 1})
    assert len({tuple(baseline), tuple(positive), tuple(negative)}) == 3
    assert predict_confidences(trained_predictor, lexicon={"blarg": 1}) == baseline
    assert predict_confidences(trained_predictor) == baseline


def test_scores_when_the_test_split_lacks_a_class():
    scores = score_labels(["a", "a", "b", "b"], ["a", "c", "b", "b"])
    assert scores["accuracy"] == 0.75
    assert scores["macro_f1"] == pytest.approx((2 / 3 + 1 + 0) / 3)
    assert scores["classes"]["a"]["predicted_as"] == {"a": 1, "b": 0, "c": 1}
