"""The workflow's jobs and intermediates, for the benchmarks."""

import subprocess
from pathlib import Path
from typing import Any

from more_itertools import collapse

from kabsa.config.project import build_snakemake_command
from kabsa.training.train import TrainingRun, TrainJobConfig
from kabsa.workflow.api import create_planner
from kabsa.workflow.job import JobSpec, iter_upstream
from kabsa.workflow.steps import Planner


def build_targets(*arguments: object) -> None:
    command = build_snakemake_command([*map(str, arguments), "--quiet", "all"])
    subprocess.run(command, check=True)


def build_intermediates(name: str, paths: list[str]) -> None:
    """Build some of the files that results/{name}.json depends on, and nothing after them."""
    if missing := [path for path in paths if not Path(path).exists()]:
        build_targets(*missing, "--config", f"targets=[{name}]")


def plan_result(planner: Planner, name: str) -> JobSpec:
    if not (job := planner.plan_target(name)):
        raise ValueError(f"No rule builds results/{name}.json.")
    return job


def prepare_training_run(name: str, **train: Any) -> TrainingRun:
    """Return the first run of results/{name}.json, with `train` overriding those settings."""
    planner = create_planner({"train": train})
    job = planner.jobs[plan_result(planner, name).upstream["models"][0]]
    inputs = {argument: path for argument, path in job.inputs.items() if argument not in job.gates}
    build_intermediates(name, list(collapse(inputs.values())))
    return TrainingRun(TrainJobConfig(**job.arguments, **inputs))


def build_triples(name: str) -> list[Path]:
    planner = create_planner()
    jobs = iter_upstream([plan_result(planner, name).key], planner.jobs.get)
    paths = [job.outputs["triples"] for job in jobs if job.rule == "triples"]
    build_intermediates(name, paths)
    return list(map(Path, paths))


def describe_target(name: str) -> dict[str, Any]:
    """Return what results/{name}.json would record about its origin."""
    return plan_result(create_planner(), name).arguments["description"]
