"""kabsa clean and kabsa.artifacts."""

import fcntl
import shlex
import shutil

import pytest

import kabsa
from support.project import TARGET


def list_data(project):
    return {path.relative_to(project.directory) for path in project.directory.glob("data/*/*")}


def test_clean_removes_only_what_no_target_or_result_needs(project):
    (project / "data/corpus/mine.csv").touch()
    (project / "data/runs/mine-0123456789ab.bak").mkdir()
    required = list_data(project)
    project.run("--config", "corpus={split_seed: 5}", "--until", "read")
    unused = list_data(project) - required
    assert {path.parent.name for path in unused} >= {"corpus", "jobs"}

    project.set(targets=[])  # the result alone keeps its intermediates
    listing = project.call("kabsa", "clean", "--dry-run")
    assert all(str(path) in listing for path in unused)
    assert list_data(project) == required | unused
    project.call("kabsa", "clean")
    assert list_data(project) == required

    project.set(targets=["kemff_tiny"])  # and so does the listed target alone
    shutil.rmtree(project / "results")
    project.call("kabsa", "clean")
    assert project.run() == ["publish"]


def test_clean_keeps_an_intermediate_that_a_setting_names(project):
    (model,) = project.directory.glob("data/runs/*/model")
    shutil.rmtree(project / "results")
    project.set(encoder={"name": str(model.relative_to(project.directory))})
    project.call("kabsa", "clean")
    assert model.exists()


def test_clean_does_not_start_during_a_run(project):
    with (project / "data/jobs/.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert "The workflow is running" in project.call("kabsa", "clean", fails=True)


def test_artifacts_are_the_runs_splits_and_table(built):
    from safetensors.numpy import load_file

    artifacts = kabsa.artifacts(built / TARGET)
    assert sorted(artifacts.splits) == ["dev", "test", "train"]
    test = artifacts.splits["test"]
    labels = [aspect["label"] for aspects in test["aspects"] for aspect in aspects]
    assert len(list(filter(None, labels))) == built.read_result()["test"]["n"]
    assert (
        artifacts.table == load_file(built / "models/kemff_tiny/model.safetensors")["table"]
    ).all()
    for row in test.itertuples():
        assert list(row.token_ids) == artifacts.tokenizer.encode(row.text).ids
        assert artifacts.table[row.knowledge_rows].shape == (len(row.token_ids), 8)
    assert test["knowledge_rows"].map(any).any()


def test_deleted_artifacts_are_rebuilt_by_the_suggested_command(project):
    shutil.rmtree(project / "data/aligned")
    with pytest.raises(kabsa.KabsaError, match="were deleted") as error:
        kabsa.artifacts(project / TARGET)
    project.call(*shlex.split(str(error.value).rpartition("with: ")[2]))
    assert kabsa.artifacts(project / TARGET).table.any()
    with pytest.raises(kabsa.KabsaError, match="is not a model's result"):
        kabsa.artifacts(project / "results/kemff_tiny.metrics.json")
