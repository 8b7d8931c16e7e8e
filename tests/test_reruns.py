"""A result is never stale, and exactly the affected steps rerun."""

import os
import shutil
import time

import pytest

from support.project import TARGET

EDIT = "EDITED = True\n"
TRAIN = ["publish", "score", "train"]
KNOWLEDGE = sorted(["align", "coverage", "embed", *TRAIN])


def test_nothing_reruns_with_or_without_snakemakes_records(project):
    assert project.run() == []
    shutil.rmtree(project / ".snakemake")
    (project / "train.csv").touch()
    assert project.run() == []
    shutil.rmtree(project / "data")
    assert project.run() == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"train": {"epochs": 3}}, TRAIN),
        ({"train": {"seeds": [1, 2]}}, TRAIN),  # one more job of each, for the new seed alone
        ({"kemff": {"gcn_layers": 1}}, TRAIN),
        ({"plain": {"dropout": 0.3}, "variants": {"new": {}}}, []),
        ({"knowledge": {"distmult": {"epochs": 1}}}, KNOWLEDGE),
        ({"knowledge": {"source": ["triples.csv", "shuffled"]}}, ["align", *TRAIN]),
        (
            {"corpus": {"split_seed": 5}},
            sorted(["read", "check_splits", "parse", "cache", "coverage", *TRAIN]),
        ),
    ],
)
def test_a_setting_reruns_its_own_steps(project, settings, expected):
    project.set(**settings)
    assert project.dry_run() == expected


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        (
            "test.csv",
            "Fine tea.,tea,5,8,positive\n",
            ["cache", "check_splits", "parse", "publish", "read", "score"],
        ),
        ("triples.csv", "tea,is,drink\n", sorted(["triples", *KNOWLEDGE])),
        ("lexicon.csv", "fine,1\n", sorted(["lexicon", "align", "coverage", *TRAIN])),
        ("pipeline/kabsa/models/kemff.py", EDIT, TRAIN),
        ("pipeline/kabsa/models/kemff.py", "# A comment.\n", []),
        ("pipeline/kabsa/models/sigcn_graphs.py", EDIT, []),
        ("pipeline/kabsa/features/columns.py", EDIT, TRAIN),  # imported indirectly
        ("pipeline/kabsa/knowledge/distmult.py", EDIT, KNOWLEDGE),
        ("pipeline/kabsa/training/publish.py", EDIT, ["publish"]),
    ],
)
def test_data_and_code_rerun_their_own_steps(project, file, addition, expected):
    shutil.rmtree(project / ".snakemake")
    project.append(file, addition)
    assert project.dry_run() == expected


def test_a_docstring_reruns_nothing(project):
    path = project / "pipeline/kabsa/models/kemff.py"
    path.write_text(path.read_text().replace('"""KEMFF', '"""Reworded.\n\nKEMFF'))
    assert "Reworded" in path.read_text()
    assert project.dry_run() == []


def test_deleted_intermediates_do_not_retrain_a_finished_seed(project):
    for name in ("cache", "parses", "aligned", "embeddings"):
        shutil.rmtree(project / "data" / name)
    project.get_result_path().unlink()
    assert project.dry_run() == ["embed", "parse", "parse", "publish"]
    project.set(train={"seeds": [1, 2]})
    rules = project.dry_run()
    assert (rules.count("cache"), rules.count("train"), rules.count("score")) == (2, 1, 1)


@pytest.mark.parametrize("option", ["--forceall", "--force", "--forcerun=train"])
def test_a_forced_job_gets_its_deleted_inputs(project, option):
    shutil.rmtree(project / "data")
    assert {"read", "cache", "align", *TRAIN} <= set(project.run(option, "--dry-run"))


def test_a_forced_rule_reruns_its_downstream_jobs(project):
    assert project.run("--forcerun=train", "--dry-run") == TRAIN


def test_planning_imports_no_torch(project):
    project.append("Snakefile", "import atexit\natexit.register(lambda: print(*sys.modules))\n")
    project.set(train={"epochs": 3})
    modules = project.run_snakemake("--dry-run").split()
    assert "kabsa.workflow.dag" in modules
    assert "torch" not in modules


def test_several_targets_in_one_command(project):
    project.set(train={"epochs": 3})
    others = ["results/plain_tiny.json", "results/kemff_tiny_gcn1.json"]
    assert project.run(*others, "--dry-run").count("publish") == 3
    shutil.rmtree(project / "data/stamps")
    assert project.run(*others, "--dry-run").count("publish") == 3


def test_a_result_dated_in_the_future_is_not_trusted(project):
    for file in (project / "results").iterdir():
        os.utime(file, (time.time() + 3600,) * 2)
    project.set(train={"epochs": 3})
    assert project.dry_run() == TRAIN


def test_setting_a_value_back_trains_nothing(project):
    before = project.read_published()
    (project / "more.yaml").write_text("train: {seeds: [1, 2]}")
    assert project.run("--configfile", "more.yaml") == TRAIN
    result = project.read_result()
    first, second = (run["test"]["accuracy"] for run in result["runs"])
    assert result["seeds"] == [1, 2]
    assert result["test"]["accuracy"] == pytest.approx((first + second) / 2)
    assert project.run() == ["publish"]
    assert project.read_published() == before


def test_a_missing_or_damaged_model_is_published_again(project):
    before = project.read_published()
    (project / "models/kemff_tiny/NOTES.md").write_text("Mine.")
    with (project / "models/kemff_tiny/parser.safetensors.gz").open("r+b") as file:
        file.seek(5_000_000)
        file.write(bytes(64))
    assert project.run() == ["publish"]
    assert project.read_published() == before | {"NOTES.md": b"Mine."}
    shutil.rmtree(project / "models")
    assert project.run() == ["publish"]
    assert project.read_published() == before


def test_a_model_builds_only_the_features_it_needs(project):
    shutil.rmtree(project / "data")
    planned = project.dry_run(target="results/plain_tiny.json")
    assert "train" in planned
    assert not {"triples", "embed", "align"} & set(planned)


def test_an_intermediate_can_be_asked_for_by_its_path(project):
    (table,) = project.directory.glob("data/aligned/*/table.safetensors")
    before = table.read_bytes()
    table.unlink()
    assert project.run(target=str(table.relative_to(project.directory))) == ["align"]
    assert table.read_bytes() == before


def test_a_result_describes_itself_without_paths(built):
    result = built.read_result()
    assert (result["model"], result["dataset"], result["seeds"]) == ("kemff", "tiny", [1])
    predictions = (built / TARGET).with_suffix(".predictions.jsonl").read_text().splitlines()
    assert (
        result["test"]["n"] == len(predictions) == sum(result["splits"]["test"]["labels"].values())
    )
    assert result["files"]["train"].startswith("sha256:")
    assert result["file_names"][result["files"]["train"]] == "train.csv"
    assert result["file_names"][result["settings"]["knowledge"]["source"][0]] == "triples.csv"
    assert {"kabsa", "pykeen", "scipy", "torch", "transformers"} <= result["versions"].keys()
    assert result["runs"][0]["threads"] == result["knowledge"]["threads"] == 1
    assert 0 < result["knowledge"]["matching_ratio"] < 1
    assert str(built.directory.parent) not in built.get_result_path().read_text()
