"""Measure the CPU speedup of each low-level optimisation, on an encoder with random weights.

The pooled dropout, `mallopt` and the private oneDNN calls are each disabled in one worker process.
The workers take turns on identical batches. A speedup is the time without the optimisation,
divided by the time with it.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click
import torch
from torch import Tensor, nn
from transformers import AutoModel, RobertaConfig

from benchmarks.common import RESULTS_DIRECTORY, write_measurement
from kabsa.layers import bfloat16, dropout
from kabsa.layers.encoder import Encoder
from kabsa.layers.parallel import map_parallel
from kabsa.training.loop import take_step
from kabsa.utils.device import Runtime
from kabsa.utils.memory import tune_allocator

WORKLOADS = {
    "pooled_dropout": ["training"],
    "mallopt": ["training", "prediction"],
    "onednn": ["prediction"],
}
SHAPES: dict[str, dict[str, Any]] = {
    "roberta-base": {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12},
    "tiny": {"hidden_size": 24, "intermediate_size": 48, "num_hidden_layers": 2},
}
BATCH_SIZE = 32  # sentences
SENTENCE_LENGTHS = range(8, 33)  # tokens
FROZEN_LAYERS = 6
VOCABULARY_SIZE = 1000  # the embeddings are frozen, so their number does not affect the timings
MIN_ROUNDS = 3


def disable_optimization(name: str | None) -> None:
    if name != "mallopt":
        tune_allocator()
    if name == "pooled_dropout":
        dropout.POOL_SIZE = 0
    if name == "onednn":
        bfloat16.has_onednn_bf16 = lambda: False


@cache
def build_workload(workload: str, shape: str) -> Callable[[int], object]:
    """Return a function that runs `workload` once, on batches generated from a seed."""
    runtime = Runtime.select("cpu")
    config = RobertaConfig(vocab_size=VOCABULARY_SIZE, type_vocab_size=1, **SHAPES[shape])
    encoder = Encoder(AutoModel.from_config(config))

    def encode_batch(seed: int) -> Tensor:
        lengths = random.Random(seed).choices(SENTENCE_LENGTHS, k=BATCH_SIZE)
        ids = torch.randint(VOCABULARY_SIZE, (sum(lengths),))
        with runtime.autocast():
            return encoder(encoder.word_embeddings(ids), lengths, torch.zeros_like(ids))

    def predict_batches(seed: int) -> list[Tensor]:
        thread_count = torch.get_num_threads()
        seeds = range(seed * thread_count, (seed + 1) * thread_count)
        return list(map_parallel(encode_batch, seeds, runtime.device))

    def train_batch(seed: int) -> float:
        loss = encode_batch(seed)[:, 0].float().square().mean()
        loss.backward()
        return take_step(optimizer, loss.detach(), clip_norm=1)

    if workload == "prediction":
        bfloat16.prepare_for_prediction(nn.ModuleDict({"encoder": encoder}), runtime)
        return predict_batches
    encoder.train().freeze(True, FROZEN_LAYERS)
    parameters = [parameter for parameter in encoder.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)
    return train_batch


def time_workload(workload: str, shape: str, seed: int) -> float:
    run_workload, start = build_workload(workload, shape), time.perf_counter()
    run_workload(seed)
    return time.perf_counter() - start


def measure_speedups(names: list[str], shape: str, seconds: float) -> dict[str, Any]:
    """Run rounds for `seconds`, after one warm-up round. Each round contributes one ratio."""
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(
                ProcessPoolExecutor(1, get_context("spawn"), disable_optimization, (name,))
            )
            for name in (None, *names)
        }

        def run_round(seed: int) -> None:
            for workload in ("training", "prediction"):
                variants = [None, *(name for name in names if workload in WORKLOADS[name])]
                random.Random(seed).shuffle(variants)
                durations = {
                    name: workers[name].submit(time_workload, workload, shape, seed).result()
                    for name in variants
                }
                for name in filter(None, variants):
                    ratios[name, workload].append(durations[name] / durations[None])

        run_round(0)
        ratios.clear()
        deadline = time.monotonic() + seconds
        for round_count in count(1):
            run_round(round_count)
            if round_count >= MIN_ROUNDS and time.monotonic() > deadline:
                break
    speedups = {
        name: {workload: summarize_ratios(ratios[name, workload]) for workload in WORKLOADS[name]}
        for name in names
    }
    return {"speedups": speedups, "rounds": round_count}


def summarize_ratios(ratios: list[float]) -> dict[str, float]:
    lower, _, upper = quantiles(ratios, method="inclusive")
    return {"median": round(median(ratios), 3), "q1": round(lower, 3), "q3": round(upper, 3)}


@click.command(help=__doc__)
@click.option("--shape", type=click.Choice(list(SHAPES)), default="roberta-base")
@click.option("--seconds", default=90.0, help="The duration of the timed rounds.")
@click.option("--output", type=Path, default=RESULTS_DIRECTORY / "optimizations.json")
def main(shape: str, seconds: float, output: Path) -> None:
    precision, skipped = Runtime.select("cpu").precision, {}
    if precision != "bf16":
        skipped["onednn"] = "this CPU has no native bf16, so prediction does not use these calls"
    names = [name for name in WORKLOADS if name not in skipped]
    measurement = measure_speedups(names, shape, seconds) | {
        "skipped": skipped,
        "shape": shape,
        "precision": precision,
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
    }
    write_measurement(output, measurement)
    click.echo(output.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
