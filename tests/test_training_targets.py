"""The jobs of a refit, a trial, a run over extra data, and a user's overlapping splits."""

import json
import shutil

import pytest
from pydantic import validate_call

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.read import pool_datasets, read_splits
from kabsa.corpus.records import read_records
from kabsa.training.metrics import score_labels
from kabsa.training.publish import format_changes, get_warnings
from kabsa.utils.errors import KabsaError
from kabsa.workflow.params import ProjectSettings
from support.planning import plan
from support.project import write_csv

pytestmark = pytest.mark.usefixtures("in_tmp_path")
HEADER = ["text", "aspect", "label"]


def test_a_refit_trains_on_dev_too_and_keeps_the_validation_runs_calibration(project):
    assert project.run(target="results/kemff_tiny_refit.json").count("train") == 1
    held_out, refit = project.read_result(), project.read_result("kemff_tiny_refit")
    assert refit["dev"] == held_out["dev"]
    assert refit["rehearsal"]["epochs"] == held_out["runs"][0]["epochs"]
    assert list(refit["runs"][0]["epochs"][-1]) == ["epoch", "loss"]
    manifest = json.loads((project / "models/kemff_tiny_refit/kabsa.json").read_text())
    assert manifest["temperature"] == held_out["runs"][0]["epochs"][-1]["temperature"] != 1


def test_a_refit_without_a_dev_split_trains_once():
    assert not plan("kemff_lap14_refit", corpus={"dev_fraction": 0})["validation_run"]
    assert plan("kemff_mams_refit", corpus={"dev_fraction": 0})["validation_run"]  # it has its own


def test_a_trial_never_reads_the_test_split():
    names = [job.name for job in plan("kemff_lap14_trial").list_upstream()]
    assert "lap14-train" in names
    assert [name for name in names if "test" in name] == []


def test_extra_data_is_trained_on_once_and_without_the_scored_sentences():
    (first,), (second,) = (run["start"] for run in plan("kemff_lap14_extra_seeds2")["models"])
    assert first.fingerprint == second.fingerprint
    held_out = {job.spec.name for job in first["records"][0]["held_out"]}
    assert held_out >= {"lap14-train", "lap14-test", "rest14-test", "mams-test"}
    with pytest.raises(KabsaError, match="adds English aspects"):
        plan("citsa_shopping_extra")


def test_extra_data_loses_the_users_sentences(tmp_path):
    rows = [("Good soup.", "soup", "positive"), ("Cold tea.", "tea", "negative")]
    write_csv(tmp_path / "extra.csv", HEADER, rows)
    write_csv(tmp_path / "x.csv", ["body", *HEADER[1:]], [("GOOD soup !", "soup", "neutral")])
    (run,) = plan("kemff_x_extra", datasets={"x": {"train": "x.csv", "columns": {"text": "body"}}})[
        "models"
    ]
    files = run["start"][0]["records"][0].spec.arguments["held_out_files"]
    validate_call(pool_datasets)(
        "records", "counts", ["extra.csv"], {"x": ReaderOptions()}, "train", held_out_files=files
    )
    assert [record.text for record in read_records(tmp_path / "records")] == ["Cold tea."]


def plan_splits(tmp_path, **texts_by_split):
    for split, texts in texts_by_split.items():
        write_csv(tmp_path / f"{split}.csv", HEADER, [(text, "tea", "positive") for text in texts])
    return plan("plain_x", datasets={"x": {split: f"{split}.csv" for split in texts_by_split}})


def read_training_texts(job, tmp_path):
    validate_call(read_splits)("records", "counts", **job["cleaning"][0].spec.arguments)
    return [(record.split, record.text) for record in read_records(tmp_path / "records")]


def test_texts_of_a_later_split_are_dropped_with_a_warning(tmp_path):
    job = plan_splits(
        tmp_path,
        train=["Hot tea.", "Cold tea.", "Weak tea."],
        dev=["weak tea !", "Green tea.", "Iced tea."],
        test=["<p>cold TEA</p>", "Iced tea."],
    )
    expected = [("train", "Hot tea."), ("dev", "weak tea !"), ("dev", "Green tea.")]
    assert read_training_texts(job, tmp_path) == expected
    assert job.spec.arguments["warnings"] == [
        "Dropped from train (train.csv): 2 texts that are also in dev or test.",
        "Dropped from dev (dev.csv): 1 text that is also in test.",
    ]


def test_a_dev_file_of_only_test_texts_is_replaced_by_a_part_of_train(tmp_path):
    train = [f"{number} tea" for number in range(10)]
    job = plan_splits(tmp_path, train=train, dev=["Iced tea."], test=["Iced tea."])
    splits, texts = zip(*read_training_texts(job, tmp_path), strict=True)
    assert (list(texts), splits.count("dev")) == (train, 1)


def test_a_train_file_of_only_test_texts_is_rejected(tmp_path):
    with pytest.raises(KabsaError, match="nothing is left to train on"):
        plan_splits(tmp_path, train=["Hot tea."], test=["Hot tea.", "Iced tea."])


def test_an_unreadable_file_is_rejected_before_any_job(tmp_path):
    write_csv(tmp_path / "train.csv", HEADER, [("Hot tea.", "tea", "positve")])
    with pytest.raises(KabsaError, match=r"train.csv, line 2"):
        plan("plain_x", datasets={"x": {"train": "train.csv"}})


def test_other_files_in_an_initial_models_directory_retrain_nothing(built, tmp_path):
    def get_fingerprint(name, **extra_files):
        directory = shutil.copytree(built / "models/kemff_tiny", tmp_path / name)
        for file, text in extra_files.items():
            (directory / file).write_text(text)
        return plan("kemff_sample", encoder={"name": name})["models"][0].fingerprint

    expected = get_fingerprint("original")
    assert get_fingerprint("annotated", NOTES="Mine.") == expected
    assert get_fingerprint("edited", **{"tokenizer.json": "{}"}) != expected


def test_a_published_split_is_not_filtered():
    assert plan("kemff_rest14")["cleaning"][0].spec.arguments["excluded"] == {}


def test_impossible_combinations_are_rejected_while_the_dag_is_built(tmp_path):
    (tmp_path / "whole.csv").write_text("text,aspect,label\nGood.,,positive\nBad., ,negative\n")
    project = ProjectSettings({"datasets": {"mine": {"train": tmp_path / "whole.csv"}}})
    for name, message in {
        "kemff_mine": "labels whole reviews, and no aspects. Choose from: citsa, plain",
        "sigcn_shopping": "labels whole reviews",
        "citsa_rest14": "labels aspects. Choose from: kemff, sigcn, plain",
        "kemff_camera_paper": "none for the language zh",
        "kemff_twitter_extract": "cannot train the tagger",
        "kemff_rest14_paper_extract": "Set features.input to sentence",
        "sigcn_rest14_no-axial": "changes nothing in sigcn",
    }.items():
        with pytest.raises(KabsaError, match=message):
            project.resolve_target(name)


def test_a_result_has_the_warnings_of_training_and_of_the_test_split():
    def collect_warnings(predicted):
        test = score_labels(["a", "b"], predicted)
        return get_warnings({"seed": 1, "warnings": ["From dev."], "test": test})

    assert collect_warnings(["b", "a"]) == ["From dev."]
    assert collect_warnings(["a", "a"])[1:] == ["Seed 1 predicts a for every test example."]


def test_the_changed_settings_fit_one_column():
    assert format_changes({}) is None
    assert format_changes(plan("kemff_reviews", train={"epochs": 1}).spec.arguments["changes"]) == (
        "train.epochs=1"
    )
    first, second = (format_changes({"a": "x" * 100, "b": value}) for value in (1, 2))
    assert first != second and len(first) == 42
