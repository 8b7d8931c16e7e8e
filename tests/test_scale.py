"""Several GPUs, a Slurm cluster, and a file predicted in shards."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from kabsa.inference.rows import CHUNK_ROWS
from kabsa.utils import gpus
from support.project import Project, parse_rule_names, write_csv
from support.tiny import read_sample_rows

CSV = "results/predictions_big.csv"
SHARDS = 4  # the file has three chunks
ALL_SHARDS = ["join_shards", *["predict_shard"] * SHARDS]
CLAIM = """
import os, sys
from kabsa.utils import gpus
gpus.log.setLevel("INFO")
gpus.log.addHandler(gpus.logging.StreamHandler())
with gpus.claim_gpu(True):
    print("Sees", os.environ["CUDA_VISIBLE_DEVICES"], "torch" in sys.modules, flush=True)
    input()
"""


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    """An environment with a fake nvidia-smi, and GPU locks of its own."""
    monkeypatch.delenv(gpus.VISIBLE_DEVICES_VARIABLE, raising=False)
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0\necho 1\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return {"TMPDIR": str(tmp_path)}


@pytest.fixture
def claim(two_gpus, tmp_path):
    """Starts a process that holds a GPU until it is killed."""
    started = []

    def start(**env):
        command = (sys.executable, "-c", CLAIM)
        started.append(Project(tmp_path).start(*command, env=two_gpus | env, stdin=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def read_line(process):
    return process.stdout.readline().strip()


def test_each_job_has_its_own_gpu_and_the_next_waits(claim):
    first = claim()
    assert (read_line(first), read_line(first)) == ("Using GPU 0", "Sees 0 False")
    second = claim()
    assert (read_line(second), read_line(second)) == ("Using GPU 1", "Sees 1 False")
    third = claim()
    assert read_line(third) == "Waiting for a free GPU among 0, 1"
    second.kill()
    assert read_line(third) == "Using GPU 1"


def test_slurm_jobs_that_both_see_gpu_0_do_not_wait_for_each_other(claim):
    for job in "12":
        assert read_line(claim(CUDA_VISIBLE_DEVICES="0", SLURM_JOB_ID=job)) == "Using GPU 0"


@pytest.mark.parametrize(
    ("visible", "expected"),
    [("3,5", ["3", "5"]), ("MIG-a/1/0", ["MIG-a/1/0"]), ("", []), ("-1", []), ("2,-1,3", ["2"])],
)
def test_the_users_choice_of_gpus_holds(monkeypatch, tmp_path, visible, expected):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv(gpus.VISIBLE_DEVICES_VARIABLE, visible)
    assert gpus.list_gpus() == expected
    with gpus.claim_gpu(True):
        assert gpus.list_gpus() == expected[:1]
    with gpus.claim_gpu(False):
        assert gpus.list_gpus() == []


def test_two_seeds_train_side_by_side_on_two_gpus(project, two_gpus):
    project.set(train={"seeds": [2, 3], "epochs": 1})
    output = project.run_snakemake("--cores", "2", "--until", "train", env=two_gpus)
    assert "Execute 2 jobs" in output
    assert sorted(re.findall(r"Using GPU (\d)", output)) == ["0", "1"]


def test_training_on_the_cpu_asks_for_no_gpu_and_keeps_its_cores(project, two_gpus):
    project.set(train={"device": "cpu"})
    output = project.run_snakemake("--cores", "2", "--until", "train", "--dry-run", env=two_gpus)
    assert "gpu=0" in output
    assert "threads: 2" in output


def declare_big_file(project):
    """Most rows are empty, and so cost nothing to score."""
    rows = [[number, "", ""] for number in range(2 * CHUNK_ROWS + 100)]
    for row, sample in zip(rows[::40], read_sample_rows(), strict=False):
        row[1:] = sample["text"], sample["aspect"]
    write_csv(project / "big.csv", ["id", "review", "aspect"], rows)
    prediction = {"model": "models/kemff_tiny", "input": "big.csv", "columns": {"text": "review"}}
    project.set(predictions={"big": prediction | {"shards": SHARDS}})


def predict_directly(project, out):
    arguments = ("models/kemff_tiny", "big.csv", "--text-column", "review", "--out", out)
    project.call("kabsa", "predict", *arguments)
    return (project / out).read_bytes()


@pytest.fixture(scope="module")
def predicted(built, tmp_path_factory):
    project = Project(shutil.copytree(built.directory, tmp_path_factory.mktemp("shards") / "built"))
    declare_big_file(project)
    assert project.run(target=CSV) == ALL_SHARDS
    return project


@pytest.fixture
def sharded(predicted, tmp_path):
    return Project(shutil.copytree(predicted.directory, tmp_path / "my project"))


def test_shards_give_the_bytes_of_kabsa_predict(sharded):
    sizes = [
        len(file.read_bytes().splitlines())
        for file in sorted(sharded.directory.glob("data/shards/*/predictions.jsonl"))
    ]
    assert sizes == [1, 1, 1, 0]
    assert (sharded / CSV).read_bytes() == predict_directly(sharded, "direct.csv")
    lines = "results/predictions_big.jsonl"
    assert sharded.run(target=lines) == ["join_shards"]
    assert (sharded / lines).read_bytes() == predict_directly(sharded, "direct.jsonl")
    rows = map(json.loads, (sharded / lines).read_bytes().splitlines())
    assert {row["row"] // CHUNK_ROWS for row in rows if row["sentiment"]} == {0, 1, 2}


def test_a_failed_shard_is_redone_alone(sharded):
    before = (sharded / CSV).read_bytes()
    (sharded / CSV).unlink()
    second, fourth = (next(sharded.directory.glob(f"data/shards/big-{n}of*")) for n in (2, 4))
    shutil.rmtree(fourth)
    (second / "predictions.jsonl").unlink()
    obstacle = sharded / f"data/jobs/{second.name}.lock"
    obstacle.unlink(missing_ok=True)
    obstacle.mkdir()
    assert sharded.run("--keep-going", target=CSV, fails=True) == ["predict_shard"] * 2
    assert not (sharded / CSV).exists()
    obstacle.rmdir()
    assert sharded.run(target=CSV) == ["join_shards", "predict_shard"]
    assert (sharded / CSV).read_bytes() == before


def test_a_current_file_needs_no_shards_and_a_damaged_one_is_joined_again(sharded):
    sharded.append(CSV, "edited\n")
    assert sharded.run(target=CSV) == ["join_shards"]
    shutil.rmtree(sharded / "data")
    assert sharded.run(target=CSV) == []


@pytest.mark.parametrize(
    ("file", "addition"),
    [("big.csv", "0,Fine tea.,tea\n"), ("models/kemff_tiny/tokenizer.json", " ")],
)
def test_a_changed_input_or_model_reruns_the_shards(sharded, file, addition):
    sharded.append(file, addition)
    assert sharded.dry_run(target=CSV) == ALL_SHARDS


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "models/plain_tiny"}, "Build results/plain_tiny.json first"),
        ({"model": "workflow"}, "workflow is not a complete kabsa model"),
        ({"columns": {"text": "body"}}, 'no column "body" among .* `columns: {text: NAME}`'),
        ({"input": CSV}, f"{CSV} is an input, and would be overwritten"),
    ],
)
def test_a_bad_prediction_is_explained_and_harms_nothing(sharded, changes, message):
    before = (sharded / CSV).read_bytes()
    sharded.set(predictions={"big": changes})
    assert re.search(f"kabsa: .*{message}", sharded.run_snakemake(target=CSV, fails=True))
    assert (sharded / CSV).read_bytes() == before


def test_an_undeclared_prediction_is_explained(predicted):
    output = predicted.run_snakemake(target="results/predictions_other.csv", fails=True)
    assert "Declare other under predictions in params.yaml. It has: big" in output


def test_a_remote_job_follows_its_spec_and_leaves_the_stamp(sharded):
    stamp = sharded / "data/stamps/predictions_big.csv/stamp"
    before = stamp.read_bytes(), (sharded / CSV).read_bytes()
    (sharded / CSV).unlink()
    (sharded / "params.yaml").write_text("half: [edited")
    (spec,) = sharded.directory.glob("data/jobs/predictions_big.csv-*.json")
    job = ("--target-jobs", "join_shards:target=predictions_big.csv")
    remote = ("--mode", "remote", "--allowed-rules", "join_shards", "--force", "--no-hooks")
    sharded.call("snakemake", "--cores", "1", *job, *remote, env={"KABSA_TARGET_KEYS": spec.stem})
    assert (stamp.read_bytes(), (sharded / CSV).read_bytes()) == before


def query_slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_slurm_gives_the_bytes_of_a_local_run(request):
    if not find_spec("snakemake_executor_plugin_slurm"):
        pytest.skip("needs the extra slurm")
    if not (shutil.which("sinfo") and (nodes := query_slurm("sinfo", "--noheader", "--format=%G"))):
        pytest.skip("needs a Slurm cluster, and sinfo does not answer: see .ci/slurm")
    project = request.getfixturevalue("project")
    declare_big_file(project)
    project.set(variants={"short": {"train": {"epochs": 1}}})
    (project / "more.yaml").write_text("train: {seeds: [2]}")
    name = "kemff_tiny_short_gcn1"
    targets = (f"results/{name}.json", CSV, "--configfile", "more.yaml")

    def read_outputs():
        files = [
            *project.directory.glob(f"results/{name}.*"),
            *project.directory.glob(f"models/{name}/*"),
        ]
        return {file: file.read_bytes() for file in [*files, project / CSV]}

    for built in ("data", "logs"):
        shutil.rmtree(project / built)
    profile = (
        "--profile",
        "workflow/profiles/slurm",
        "--slurm-init-seconds-before-status-checks=1",
    )
    output = project.call("kabsa", "run", *targets, *profile, env={})
    assert {"train", "parse", "predict_shard"} <= set(re.findall(r"^rule (\w+):", output, re.M))
    assert {"encoder", "publish"} <= set(re.findall(r"^localrule (\w+):", output, re.M))
    (training,) = re.findall(r"jobid (\d+) \(log: .*/rule_train/", output)
    granted = query_slurm("sacct", "-XPn", f"--jobs={training}", "--format=AllocTRES,Timelimit")
    assert all(part in granted for part in ("cpu=4", "mem=12000M", "04:00:00"))
    log = next(project.directory.glob("logs/train/*.log")).read_text()
    assert ("gres/gpu=1" in granted) == ("Using GPU" in log) == ("gpu" in nodes)
    assert parse_rule_names(project.call("kabsa", "run", *targets, *profile)) == []

    on_cluster = read_outputs()
    for built in ("data", "results", f"models/{name}"):
        shutil.rmtree(project / built)
    project.call("kabsa", "run", *targets, "--cores=4", env={})
    assert read_outputs() == on_cluster
