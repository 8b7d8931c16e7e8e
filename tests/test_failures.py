"""Errors stop the run with their cause in the terminal, and lose nothing."""

import os
import resource
import shutil
import signal
import time

import pytest

from kabsa.corpus.catalog import CATALOG
from support.project import TARGET, Project, parse_rule_names, write_csv


def get_cause(output):
    """Return the message that is repeated below Snakemake's own report."""
    return output.rpartition("\nkabsa: ")[2]


def test_a_bad_setting_or_target_stops_before_any_job(project):
    assert "Choose from: kemff, sigcn, citsa, plain" in project.run_snakemake(
        target="results/kemf_tiny.json", fails=True
    )
    project.set(train={"epoch": 3})
    output = project.run_snakemake(fails=True)
    assert "train: unknown key 'epoch'. Choose from: epochs," in output
    assert parse_rule_names(output) == []


def test_an_unreachable_or_changed_download_is_named(project):
    options = {
        "target": "results/plain_lap14.json",
        "fails": True,
        "env": {"KABSA_MIRROR": "mirror"},
    }
    until = ("--until", "download")
    assert "Could not download" in get_cause(project.run_snakemake(*until, **options))
    for pinned in (CATALOG["lap14-train"], CATALOG["lap14-test"]):
        file = project / "mirror" / pinned.repository / pinned.commit / pinned.path
        file.parent.mkdir(parents=True)
        file.write_text("<sentences/>")
    assert "has the wrong checksum" in get_cause(project.run_snakemake(*until, **options))
    assert list(project.directory.glob("data/downloads/*")) == []


def test_a_diverging_run_keeps_the_last_good_model(project):
    before = project.read_published()
    project.set(train={"learning_rate": 1e30, "clip_norm": None})
    assert "not finite. Lower train.learning_rate" in get_cause(project.run_snakemake(fails=True))
    assert project.read_published() == before


def test_knowledge_in_another_language_stops_before_training(project):
    write_csv(project / "lexicon.csv", ["word", "polarity"], [("好吃", 1), ("难吃", -1)])
    output = project.run_snakemake(fails=True)
    assert "knowledge.lexicon covers 0.0% of the training text" in get_cause(output)
    assert "train" not in parse_rule_names(output)


def test_a_test_label_that_training_lacks_is_refused(project):
    project.append("test.csv", "Fine tea.,tea,5,8,mixed\n")
    assert "The test split has the labels ['mixed']" in get_cause(project.run_snakemake(fails=True))


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def test_a_full_disk_leaves_nothing_that_counts_as_finished(project):
    before = project.read_published()
    shutil.rmtree(project / "data/runs")
    project.get_result_path().unlink()
    for rule in ("train", "publish"):
        output = project.run_snakemake(fails=True, preexec_fn=limit_file_size)
        assert f"Error in rule {rule}" in output
        assert "The disk is full" in get_cause(output)
        assert not project.get_result_path().exists()
        assert (project / "models/kemff_tiny/model.safetensors").read_bytes() == before[
            "model.safetensors"
        ]
        project.run(*(["--until", "train"] if rule == "train" else []))
    assert project.read_published() == before


def test_a_failed_publish_keeps_the_last_result_and_model(project):
    before = project.read_published()
    project.append("pipeline/kabsa/training/publish.py", "EDITED = True\n")
    assert "The disk is full" in project.run_snakemake(fails=True, preexec_fn=limit_file_size)
    assert project.read_published() == before


def test_a_killed_job_is_reported_in_one_line(project):
    project.append("pipeline/kabsa/training/publish.py", "import os\nos.kill(os.getpid(), 9)\n")
    before = project.read_published()
    assert "was killed, most often for lack of memory" in get_cause(
        project.run_snakemake(fails=True)
    )
    assert project.read_published() == before


@pytest.mark.parametrize("module", ["workflow/fingerprint", "training/publish"])
def test_an_interrupted_job_prints_no_traceback_and_keeps_the_last_result(project, module):
    interrupt = "import sys\nif sys.orig_argv[1] == '-P':\n    raise KeyboardInterrupt\n"
    project.append("pipeline/kabsa/training/publish.py", "EDITED = True\n")
    project.append(f"pipeline/kabsa/{module}.py", interrupt)
    before = project.read_published()
    assert project.run_snakemake(fails=True, env={}).count("Interrupted.") <= 1
    assert project.read_published() == before


@pytest.mark.parametrize("killed", ["everything", "snakemake"])
def test_after_a_kill_the_same_command_gives_the_uninterrupted_result(project, tmp_path, killed):
    good_model = (project / "models/kemff_tiny/model.safetensors").read_bytes()
    project.set(train={"epochs": 12})
    uninterrupted = Project(shutil.copytree(project.directory, tmp_path / "uninterrupted"))
    uninterrupted.run()

    process = project.start("snakemake", "--cores", "1", TARGET, start_new_session=True)
    while not list(project.directory.glob("data/runs/*/checkpoint.safetensors")):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    (os.killpg if killed == "everything" else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    assert (project / "models/kemff_tiny/model.safetensors").read_bytes() == good_model

    output = project.run_snakemake()
    process.stdout.close()
    assert "epoch 1/12" not in output
    assert killed == "snakemake" or "Resuming after epoch" in output
    assert project.read_published() == uninterrupted.read_published()
    assert list(project.directory.glob("data/runs/*/checkpoint*")) == []
