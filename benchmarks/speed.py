"""Time kabsa beside its baselines, and write docs/results/speed.json.

It builds its inputs in the working directory. With PARTS, only those sections are updated.
"""

from collections.abc import Sequence
from importlib import metadata
from statistics import median
from typing import Any

import click
import torch

from benchmarks import embedding, prediction, training
from benchmarks.common import KABSA, RESULTS_DIRECTORY, measure_command, write_measurement
from benchmarks.runs import build_targets
from kabsa.utils.device import Runtime
from kabsa.utils.files import read_json
from kabsa.utils.memory import tune_allocator

OUTPUT_PATH = RESULTS_DIRECTORY / "speed.json"


def measure_noop(seconds: float) -> dict[str, Any]:
    build_targets(target := "results/kemff_rest14.json")
    command = [KABSA, "run", target, "--quiet", "all"]
    return {"noop_seconds": median(measure_command(command)["seconds"] for _ in range(5))}


def measure_gpu(seconds: float) -> dict[str, Any]:
    return (
        training.measure_gpu(seconds)
        if torch.cuda.is_available()
        else {"gpu_train_vs_literal": None}
    )


PARTS = {
    "training": training.measure_cpu,
    "prediction": prediction.measure_cpu,
    "distmult": embedding.measure_cpu,
    "noop": measure_noop,
    "gpu": measure_gpu,
    "models": training.compare_with_plain,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seconds", default=6.0, help="Duration of each timed training interval.")
def main(parts: Sequence[str], seconds: float) -> None:
    tune_allocator()
    measurements = read_json(OUTPUT_PATH) if parts and OUTPUT_PATH.exists() else {}
    measurements |= {
        "precision": Runtime.select("cpu").precision,
        "versions": {name: metadata.version(name) for name in ("torch", "transformers", "pykeen")},
    }
    for part in parts or PARTS:
        click.echo(f"Timing {part}")
        measurements |= PARTS[part](seconds)
        write_measurement(OUTPUT_PATH, measurements)


if __name__ == "__main__":
    main()
