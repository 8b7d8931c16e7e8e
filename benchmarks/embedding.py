"""Time kabsa's DistMult on WordNet against stock PyKEEN with the same wall-time budget."""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.common import PARAMS
from benchmarks.runs import build_triples
from kabsa.knowledge import distmult

# isort: split
# Import after kabsa.knowledge.distmult, which stops PyKEEN from writing to the home directory.
from pykeen.models import DistMult
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory

SETTINGS = PARAMS.knowledge.distmult


class Measurement(NamedTuple):
    triples_per_second: float
    mrr: float


class TimeoutCallback(TrainingCallback):
    """Raise TimeoutError `timeout` seconds after the first batch, which is the warm-up."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self.timeout = timeout
        self.timestamps: list[float] = []

    def post_batch(self, *_: Any, **__: Any) -> None:
        self.timestamps.append(time.perf_counter())
        if self.timestamps[-1] - self.timestamps[0] > self.timeout:
            raise TimeoutError


def load_triples(paths: list[Path]) -> tuple[CoreTriplesFactory, torch.Tensor, torch.Tensor]:
    """Return the training triples, the held-out triples, and all triples."""
    entities, relations, all_triples = distmult.index_triples(paths)
    training, held_out = distmult.hold_out_triples(all_triples, SETTINGS.held_out, SETTINGS.seed)
    return CoreTriplesFactory(training, len(entities), len(relations)), held_out, all_triples


def measure_pykeen(paths: list[Path], timeout: float) -> Measurement:
    triples, held_out, all_triples = load_triples(paths)
    model = DistMult(triples_factory=triples, embedding_dim=SETTINGS.dimensions, random_seed=0)
    loop = SLCWATrainingLoop(
        model=model, triples_factory=triples, automatic_memory_optimization=False
    )
    callback = TimeoutCallback(timeout)
    with suppress(TimeoutError):
        loop.train(triples, 1000, SETTINGS.batch_size, callbacks=[callback], use_tqdm=False)
    start, *timestamps = callback.timestamps
    ranker = distmult.SparseDistMult(triples, SETTINGS)
    with torch.no_grad():  # the same scores, without the stock model's slow ranking
        for target, source in zip(ranker.parameters(), model.parameters(), strict=True):
            target.copy_(source)
    return Measurement(
        len(timestamps) * SETTINGS.batch_size / (timestamps[-1] - start),
        distmult.evaluate_link_prediction(ranker, held_out, all_triples)["mrr"],
    )


def measure_cpu(seconds: float) -> dict[str, Any]:
    paths = build_triples("kemff_rest14")
    triples, held_out, all_triples = load_triples(paths)
    start = time.perf_counter()
    model = distmult.train_distmult(triples, SETTINGS)
    elapsed = time.perf_counter() - start
    mrr = distmult.evaluate_link_prediction(model, held_out, all_triples)["mrr"]
    runs = {"kabsa": Measurement(SETTINGS.epochs * triples.num_triples / elapsed, mrr)}
    # This process has kabsa's allocator settings, which also speed up PyKEEN. A new one does not.
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        runs["pykeen"] = pool.submit(measure_pykeen, paths, elapsed).result()
    runs["pykeen_with_our_allocator"] = measure_pykeen(paths, elapsed)
    speedup = runs["kabsa"].triples_per_second / runs["pykeen"].triples_per_second
    return {
        "distmult_vs_pykeen": round(speedup, 1),
        "distmult": {
            "seconds": round(elapsed, 1),
            **{name: round(run.triples_per_second) for name, run in runs.items()},
            "mrr": {name: run.mrr for name, run in runs.items()},
        },
    }
