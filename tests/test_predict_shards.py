"""The shard steps, called without the workflow."""

import json
from pathlib import Path

import pytest

from kabsa.config.prediction import PredictJob
from kabsa.inference.files import predict_file
from kabsa.inference.shards import join_shards, predict_shard
from kabsa.utils.errors import KabsaError
from support.model_directory import save_test_model

LINES = ["text\n", *(f"The tea of day {day} was fine.\n" for day in range(55))]


@pytest.fixture
def job(tiny_encoders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kabsa.inference.rows.CHUNK_ROWS", 10)
    Path("in.csv").write_text("".join(LINES))
    model = save_test_model(tiny_encoders["roberta"], tmp_path / "model")
    return PredictJob(model=model, file="in.csv", aspects="tea")


def run_shards(job, before_join=lambda: None):
    paths = [Path(f"shard{index}.jsonl") for index in range(4)]
    for index, path in enumerate(paths):
        predict_shard(job, index, len(paths), path)
    before_join()
    join_shards(job, paths, Path("joined.csv"), Path("result.json"), "fingerprint")


def test_shards_write_the_bytes_of_the_command(job):
    run_shards(job)
    predict_file(job, Path("out.csv"))
    assert Path("joined.csv").read_bytes() == Path("out.csv").read_bytes()
    assert json.loads(Path("result.json").read_text())["statuses"] == {"ok": 55}


@pytest.mark.parametrize("line_count", [26, 31])  # inside a chunk, and at the end of one
def test_shards_of_a_longer_input_are_not_joined(line_count, job):
    with pytest.raises(KabsaError, match="the input changed during the run"):
        run_shards(job, lambda: job.file.write_text("".join(LINES[:line_count])))
    assert not Path("result.json").exists()


def test_shards_without_a_scored_row_are_not_joined(job):
    job.file.write_text("text\nEl servicio fue muy malo.\n")
    with pytest.raises(KabsaError, match="no row was scored"):
        run_shards(job)
    assert not Path("joined.csv").exists()
