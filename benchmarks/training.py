"""Training throughput, against a tuned `transformers` classifier and the paper's equations."""

import random
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from statistics import median
from typing import Any

import torch
from more_itertools import chunked
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.literal.kemff import DenseBatch, LiteralKemff, densify
from benchmarks.runs import prepare_training_run
from kabsa.features.examples import Example
from kabsa.features.inputs import get_labelled_aspects
from kabsa.training.loop import make_optimizer, take_step
from kabsa.training.train import TrainingRun

PAIR_BATCH_SIZE = 16
PADDED_LENGTH = 100
REPEATS = 3
Step = Callable[[], int]  # takes one training step, and returns its example count


def cycle_batches(items: Sequence[Any], size: int) -> Iterator[list[Any]]:
    return chunked(cycle(random.Random(0).sample(items, len(items))), size)


def list_pairs(run: TrainingRun) -> list[tuple[Example, int]]:
    return [
        (example, aspect)
        for example in run.train_examples
        for aspect in get_labelled_aspects(example)
    ]


def build_kabsa_step(run: TrainingRun) -> Step:
    """Return the same step that the training loop runs."""
    config, rng = run.config.training, random.Random(0)
    optimizer = make_optimizer(run.model.to(run.runtime.device).train(), config)
    batches = cycle_batches(run.items, config.batch_size)

    def step() -> int:
        batch = next(batches)
        take_step(optimizer, run.backward(batch, rng), config.clip_norm)
        return sum(instance.aspect_count for instance, _ in batch)

    return step


def take_baseline_step(
    optimizer: torch.optim.Optimizer, loss: torch.Tensor, clip_norm: float | None
) -> None:
    """Run the backward pass and the update as the `transformers` trainer does."""
    loss.backward()
    if clip_norm:
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], clip_norm)
    optimizer.step()
    optimizer.zero_grad()
    loss.item()


def build_pair_classifier_step(run: TrainingRun) -> Step:
    """Use dynamic padding, fused AdamW, and bf16 autocast if `run` uses it."""
    name, device = run.config.encoder.name, run.runtime.device
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name, num_labels=3)
    optimizer = torch.optim.AdamW(model.to(device).train().parameters(), 2e-5, fused=True)
    encoded = [
        tokenizer(e.record.text, e.record.get_term(e.record.aspects[a])) for e, a in list_pairs(run)
    ]
    batches = cycle_batches(encoded, PAIR_BATCH_SIZE)

    def step() -> int:
        batch = tokenizer.pad(next(batches), return_tensors="pt").to(device)
        with run.runtime.autocast():
            loss = model(**batch, labels=torch.randint(3, (PAIR_BATCH_SIZE,)).to(device)).loss
        take_baseline_step(optimizer, loss, clip_norm=1)
        return PAIR_BATCH_SIZE

    return step


def build_literal_step(run: TrainingRun) -> Step:
    """Use fp32 and pad to PADDED_LENGTH. The dense matrices are built outside the timing."""
    model = LiteralKemff(run.model).to(run.runtime.device).train()
    optimizer = torch.optim.Adam(model.parameters(), run.config.training.learning_rate)
    short_pairs = [
        (e, a) for e, a in list_pairs(run) if len(e.token_ids + e.aspect_ids[a]) <= PADDED_LENGTH
    ]
    batch = densify(
        next(cycle_batches(short_pairs, PAIR_BATCH_SIZE)), run.model.inputs, PADDED_LENGTH
    )

    def step() -> int:
        on_device = DenseBatch(*(column.to(run.runtime.device) for column in batch))
        take_baseline_step(optimizer, model.loss(on_device), clip_norm=None)
        return PAIR_BATCH_SIZE

    return step


def measure_throughput(step: Step, seconds: float) -> float:
    """Each step waits for its loss, so a GPU has finished when the clock is read."""
    start, example_count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        example_count += step()
    return example_count / elapsed


def compare_throughput(steps: dict[str, Step], seconds: float) -> dict[str, float]:
    """Return examples per second: the median of interleaved rounds, after one warm-up round."""
    _, *rounds = (
        {n: measure_throughput(step, seconds) for n, step in steps.items()}
        for _ in range(REPEATS + 1)
    )
    rates = {name: round(median(timings[name] for timings in rounds), 1) for name in steps}
    print(rates, flush=True)
    return rates


def measure_cpu(seconds: float) -> dict[str, Any]:
    def build_steps(name: str, **train: Any) -> dict[str, Step]:
        run = prepare_training_run(name, device="cpu", **train)
        return {"kabsa": build_kabsa_step(run), "transformers": build_pair_classifier_step(run)}

    literal_steps = {
        "literal": build_literal_step(prepare_training_run("kemff_rest14_paper", device="cpu"))
    }
    rest14_rates = compare_throughput(build_steps("kemff_rest14") | literal_steps, seconds)
    del literal_steps
    half_seconds = seconds / 2
    return {
        "train_vs_transformers": round(rest14_rates["kabsa"] / rest14_rates["transformers"], 2),
        "train_vs_literal": round(rest14_rates["kabsa"] / rest14_rates["literal"], 1),
        "training": {
            "kemff_rest14": rest14_rates,
            "kemff_twitter": compare_throughput(build_steps("kemff_twitter"), half_seconds),
            "kemff_rest14, fp32": compare_throughput(
                build_steps("kemff_rest14", precision="fp32"), half_seconds
            ),
        },
    }


def compare_with_plain(seconds: float) -> dict[str, Any]:
    def compare_model(model: str, dataset: str) -> dict[str, float]:
        runs = (
            prepare_training_run(f"{name}_{dataset}", device="cpu") for name in (model, "plain")
        )
        return compare_throughput(
            dict(zip(("kabsa", "plain"), map(build_kabsa_step, runs), strict=True)), seconds * 2 / 3
        )

    rates = {"sigcn_rest14": compare_model("sigcn", "rest14")}
    if shutil.which("mvn"):
        rates["citsa_shopping"] = compare_model("citsa", "shopping")
    else:
        print("Skipping CITSA: its parser, CoreNLP, needs Java and Maven.")
    return {"models": rates}


def measure_gpu(seconds: float) -> dict[str, Any]:
    run = prepare_training_run("kemff_rest14", device="cuda")
    run.runtime.enable_determinism()
    rates = compare_throughput({"kabsa": build_kabsa_step(run)}, seconds)
    peak_bytes = torch.cuda.max_memory_allocated()
    # kabsa trains with deterministic kernels. The baseline does not need them.
    torch.use_deterministic_algorithms(False)
    rates |= compare_throughput(
        {"literal": build_literal_step(prepare_training_run("kemff_rest14_paper", device="cuda"))},
        seconds,
    )
    return {
        "gpu_train_vs_literal": round(rates["kabsa"] / rates["literal"], 1),
        "gpu": {
            "name": torch.cuda.get_device_name(),
            "peak_gb": round(peak_bytes / 1e9, 2),
            **rates,
        },
    }
