"""DVC on top of the same DAG."""

import csv
import json
import shutil

import pytest

from support.project import ROOT, Project, parse_rule_names

METRICS = "results/kemff_tiny.metrics.json"


@pytest.fixture
def repository(project, monkeypatch):
    """A built project under git and DVC, on which DVC has not run yet."""
    for variable in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{variable}", "test")
    ignored = shutil.ignore_patterns("tmp", "cache", "*.local")
    shutil.copytree(ROOT / ".dvc", project / ".dvc", ignore=ignored)
    project.call("git", "init", "-q")
    commit_all(project)
    return project


def commit_all(project):
    project.call("git", "add", ".")
    project.call("git", "commit", "-qm", "Commit everything")


def test_repro_metrics_experiments_and_remotes(repository, tmp_path):
    project = repository
    project.call("dvc", "remote", "add", "--default", "shelf", str(tmp_path / "shelf"))
    original = project.read_published()

    assert parse_rule_names(project.call("dvc", "repro")) == []
    metrics = json.loads(project.call("dvc", "metrics", "show", "--json"))[""]["data"][METRICS]
    accuracy = project.read_result()["test"]["accuracy"]
    assert metrics["data"]["test"]["accuracy"] == pytest.approx(accuracy, abs=1e-4)
    commit_all(project)
    project.call("dvc", "push")

    shutil.copy(project / "triples.csv", project / "renamed.csv")
    output = project.call(
        "dvc", "exp", "run", "-S", "train.epochs=1", "-S", "knowledge.source=renamed.csv"
    )
    assert parse_rule_names(output) == ["publish", "score", "train"]
    assert project.read_result()["settings"]["train"]["epochs"] == 1
    difference = project.call("dvc", "exp", "diff")
    assert difference.count("triples.csv") == difference.count("renamed.csv") == 2
    header, workspace, baseline, *_ = csv.reader(
        project.call("dvc", "exp", "show", "--csv").splitlines()
    )
    columns = ["test.accuracy", "test.macro_f1", "source", "changed", "knowledge.source"]
    assert header[header.index("test.accuracy") :] == columns
    changed = header.index("changed")
    assert workspace[changed] != baseline[changed]
    assert max(map(len, project.call("dvc", "metrics", "show").splitlines())) <= 120

    # Setting the value back publishes the first run again.
    shutil.rmtree(project / ".snakemake")
    project.call("git", "checkout", "params.yaml")
    assert parse_rule_names(project.call("dvc", "repro")) == ["publish"]
    assert project.read_published() == original

    project.append("pipeline/kabsa/training/publish.py", "EDITED = True\n")
    assert parse_rule_names(project.call("dvc", "repro")) == ["publish"]

    # What DVC restores belongs to the earlier code, and Snakemake detects that.
    project.call("git", "checkout", "dvc.lock")
    project.call("dvc", "checkout", "--force")
    assert project.read_published() == original
    assert project.dry_run() == ["publish"]

    clone = Project(tmp_path / "clone")
    project.call("git", "clone", "-q", ".", str(clone.directory))
    clone.call("dvc", "pull")
    assert clone.read_published() == original
    assert parse_rule_names(clone.call("dvc", "repro")) == []


def test_a_failed_experiment_keeps_what_snakemake_built(repository):
    project = repository
    (project / "models/kemff_tiny/NOTES.md").write_text("Mine.")

    def assert_survives_a_failure():
        expected = project.read_published()
        output = project.call("dvc", "exp", "run", "-S", "train.epochs=0", fails=True)
        assert "train.epochs: it should be greater than 0" in output
        assert project.read_published() == expected
        project.call("git", "checkout", "params.yaml")

    assert_survives_a_failure()  # without dvc.lock, DVC removes the outputs
    project.call("dvc", "repro")
    commit_all(project)
    assert project.run("--config", "corpus={test: false}") == ["check_splits", "publish"]
    assert_survives_a_failure()  # with it, DVC rolls them back


def test_a_temporary_experiment_reuses_the_intermediates(repository):
    output = repository.call("dvc", "exp", "run", "--temp", "-S", "corpus.test=false")
    assert parse_rule_names(output) == ["check_splits", "publish"]
    assert repository.dry_run() == []
    assert len(list(repository.directory.glob("data/checks/*"))) == 2
