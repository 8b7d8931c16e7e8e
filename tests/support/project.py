"""A throwaway checkout with tiny data, driven as a user would drive it."""

import atexit
import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import yaml

from kabsa.config.loading import deep_merge
from support.tiny import read_sample_rows

ROOT = Path(__file__).parents[2]
FORKSERVER = ROOT / "tests/support/forkserver"
INITIAL_ENVIRONMENT = dict(os.environ)
TARGET = "results/kemff_tiny.json"
OPINIONS = {"great": 1, "good": 1, "love": 1, "lovely": 1, "slow": -1, "rude": -1, "cold": -1}


def write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_tiny_data(directory, encoder):
    """Return the settings that use the data."""
    rows = [list(row.values()) for row in read_sample_rows()]
    header = list(read_sample_rows()[0])
    write_csv(directory / "train.csv", header, rows[:120])
    write_csv(directory / "test.csv", header, rows[-30:])
    words = sorted({word for row in rows for word in re.findall("[a-z]+", row[0].lower())})[::3]
    triples = [(word, "starts_with", word[0]) for word in words]
    triples += [(a, "precedes", b) for a, b in pairwise(words)]
    write_csv(directory / "triples.csv", ["head", "relation", "tail"], triples)
    write_csv(directory / "lexicon.csv", ["word", "polarity"], OPINIONS.items())
    return {
        "targets": ["kemff_tiny"],
        "datasets": {"tiny": {"train": "train.csv", "test": "test.csv"}},
        "encoder": {"name": str(encoder)},
        "knowledge": {
            "source": "triples.csv",
            "lexicon": "lexicon.csv",
            "distmult": {"dimensions": 8, "epochs": 2, "negatives": 8},
        },
        "train": {"epochs": 2, "batch_size": 16, "learning_rate": 0.003},
    }


@cache
def get_forkserver_environment():
    """Start the server on first use."""
    directory = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, directory)
    address = f"{directory}/socket"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", FORKSERVER / "server.py", str(listener.fileno())],
            env=INITIAL_ENVIRONMENT | {"OMP_NUM_THREADS": "1", "PYKEEN_HOME": directory},
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.kill)
    search_path = filter(None, [os.environ.get("PYTHONPATH"), str(FORKSERVER)])
    return {"KABSA_TEST_FORKSERVER": address, "PYTHONPATH": os.pathsep.join(search_path)}


@dataclass
class Project:
    directory: Path

    def create(self, encoder):
        self.directory.mkdir()
        for name in ("Snakefile", "params.yaml", "dvc.yaml", ".gitignore", ".dvcignore"):
            shutil.copy(ROOT / name, self.directory)
        for name in ("pipeline", "profiles", "workflow"):
            shutil.copytree(ROOT / name, self.directory / name)
        self.set(**write_tiny_data(self.directory, encoder))

    def __truediv__(self, name):
        return self.directory / name

    def set(self, **settings):
        params = self / "params.yaml"
        params.write_text(yaml.safe_dump(deep_merge(yaml.safe_load(params.read_text()), settings)))

    def append(self, name, text):
        with (self / name).open("a", encoding="utf-8") as file:
            file.write(text)

    def start(self, *command, env=None, **options):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(
            command,
            cwd=self.directory,
            env=os.environ | {"PATH": path, "DVC_NO_ANALYTICS": "1"} | (env or {}),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **options,
        )

    def call(self, *command, fails=False, **options):
        """Return stdout and stderr together.

        Jobs are forked from a server with preloaded libraries, unless there are `options`.
        """
        options = options or {"env": get_forkserver_environment()}
        process = self.start(*command, **options)
        output, _ = process.communicate()
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output and "leaked" not in output, output
        return output

    def run_snakemake(self, *arguments, target=TARGET, **options):
        return self.call("snakemake", "--cores", "1", target, *arguments, **options)

    def run(self, *arguments, **options):
        """Return the names of the rules that ran."""
        return parse_rule_names(self.run_snakemake(*arguments, **options))

    def dry_run(self, **options):
        return self.run("--dry-run", **options)

    def get_result_path(self, name="kemff_tiny"):
        return self / f"results/{name}.json"

    def read_result(self, name="kemff_tiny"):
        return json.loads(self.get_result_path(name).read_text())

    def read_published(self):
        files = [*(self / "results").iterdir(), *(self / "models/kemff_tiny").iterdir()]
        return {file.name: file.read_bytes() for file in files}


def parse_rule_names(output):
    return sorted(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def assert_predicts_what_it_scored(project, name, test_file):
    """From raw text, with no network and empty caches."""
    empty, out = project.directory / "empty", project.directory / "out.jsonl"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(empty), "HOME": str(empty)}
    moved = shutil.copytree(project / f"models/{name}", project / "moved" / name)
    project.call("kabsa", "predict", moved, test_file, "-o", out, env=offline)
    predicted, scored = (
        [row for row in map(json.loads, file.read_text().splitlines()) if row["sentiment"]]
        for file in (out, project / f"results/{name}.predictions.jsonl")
    )
    assert scored
    for first, second in zip((row for row in predicted if row["label"]), scored, strict=True):
        assert all(first[key] == second[key] for key in ("start", "end", "sentiment"))
        assert abs(first["confidence"] - second["confidence"]) < 0.001
