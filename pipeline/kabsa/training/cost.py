"""The step that times a model's stages, as KEMFF's Table 3 does."""

import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch

from kabsa.config.settings import DistMultSettings
from kabsa.corpus.records import read_records
from kabsa.features.examples import read_examples
from kabsa.knowledge.distmult import train_embeddings
from kabsa.layers.bfloat16 import prepare_for_prediction
from kabsa.parsing.parse import parse_corpus
from kabsa.training.evaluation import Evaluation
from kabsa.training.result import write_result
from kabsa.training.train import TrainingRun, TrainJobConfig
from kabsa.utils.device import Runtime, get_processor_name
from kabsa.utils.memory import tune_allocator

type Costs = dict[str, float]

log = logging.getLogger(__name__)


def measure_cost(
    result: Path,
    fingerprint: str,
    description: dict[str, Any],
    test_records: Path,
    test_examples: Path,
    distmult: DistMultSettings | None,
    triples: Sequence[Path] = (),
    **job_config: Any,
) -> None:
    config = TrainJobConfig(**job_config)
    cost = _run_in_subprocess("parsing", _measure_parsing, config, test_records)
    if distmult:
        cost |= _run_in_subprocess("embedding", _measure_embedding, triples, distmult)
    cost |= _run_in_subprocess("training", _measure_training, config, test_records, test_examples)
    runtime = Runtime.select(config.training.device, config.training.precision)
    hardware = f"{get_processor_name()}, {torch.get_num_threads()} threads, {runtime.precision}"
    if runtime.device == "cuda":
        hardware = f"{torch.cuda.get_device_name()} and {hardware}"
    rounded = {name: round(value, 2) for name, value in cost.items()}
    write_result(result, {"cost": rounded, "hardware": hardware, **description}, fingerprint)


def _run_in_subprocess(name: str, stage: Callable[..., Costs], *arguments: Any) -> Costs:
    """Isolate `stage` in a new process, so that the peak memory is that stage's alone."""
    log.info("Timing the %s", name)
    with (
        tempfile.TemporaryDirectory(dir="data") as temporary_directory,
        ProcessPoolExecutor(1, get_context("spawn"), tune_allocator) as pool,
    ):
        return pool.submit(stage, Path(temporary_directory), *arguments).result()


def _time_call(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def _get_peak_gb(device: str = "cpu") -> float:
    if device == "cuda":
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _measure_parsing(
    temporary_directory: Path, config: TrainJobConfig, test_records: Path
) -> Costs:
    """Use the back ends that parse raw text in prediction."""
    settings = config.parse.to_raw_text_settings(config.language)
    outputs = temporary_directory / "parsed", temporary_directory / "counts"
    record_files = config.records, test_records
    _, seconds = _time_call(
        lambda: [parse_corpus(p, *outputs, config.language, settings) for p in record_files]  # type: ignore[func-returns-value]
    )
    return {"parse_seconds": seconds, "parse_gb": _get_peak_gb()}


def _measure_embedding(
    temporary_directory: Path, triples: Sequence[Path], settings: DistMultSettings
) -> Costs:
    _, seconds = _time_call(
        lambda: train_embeddings(
            triples, temporary_directory / "vectors", temporary_directory / "scores", settings
        )
    )
    return {"embed_minutes": seconds / 60, "embed_gb": _get_peak_gb()}


def _measure_training(
    temporary_directory: Path, config: TrainJobConfig, test_records: Path, test_examples: Path
) -> Costs:
    """Time one epoch with its dev evaluation and checkpoint, then scoring the test split."""
    run, load_seconds = _time_call(lambda: TrainingRun(config))
    run.runtime.enable_determinism()
    _, epoch_seconds = _time_call(lambda: run.fit(temporary_directory / "checkpoint", epochs=1))
    cost = {
        "trained_millions": run.trained_parameters / 1e6,
        "load_seconds": load_seconds,
        "epoch_seconds": epoch_seconds,
        "training_minutes": epoch_seconds * config.training.epochs / 60,
        "training_gb": _get_peak_gb(run.runtime.device),
    }
    prepare_for_prediction(run.model, run.runtime)
    test_split = read_records(test_records), read_examples(test_examples)
    evaluation, scoring_seconds = _time_call(
        lambda: Evaluation(run.model, *test_split, run.runtime)
    )
    return cost | {"inference_ms": 1000 * scoring_seconds / len(evaluation.labelled_aspects)}
