"""DistMult in PyKEEN, with a cost per step that is independent of the entity count."""

import logging
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from kabsa.config.settings import DistMultSettings
from kabsa.knowledge.triples import is_word
from kabsa.knowledge.vectors import write_vectors
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import write_json
from kabsa.utils.progress import get_progress_options

# PyKEEN creates directories on import, under the home directory unless PYKEEN_HOME is set.
_PYKEEN_HOME = tempfile.TemporaryDirectory(prefix="pykeen-")
os.environ.setdefault("PYKEEN_HOME", _PYKEEN_HOME.name)

from pykeen.evaluation import RankBasedEvaluator  # noqa: E402
from pykeen.models import DistMult  # noqa: E402
from pykeen.training import NonFiniteLossError, SLCWATrainingLoop  # noqa: E402
from pykeen.triples import CoreTriplesFactory  # noqa: E402

log = logging.getLogger(__name__)
logging.getLogger("torch_max_mem").setLevel(logging.ERROR)  # it warns on every use of a CPU

METRICS = {
    "mrr": "inverse_harmonic_mean_rank",
    "hits_at_3": "hits_at_3",
    "hits_at_10": "hits_at_10",
}


class SparseDistMult(DistMult):
    """Entities get sparse gradients, and are normalised on lookup instead of after each step."""

    def __init__(self, triples: CoreTriplesFactory, settings: DistMultSettings) -> None:
        super().__init__(
            triples_factory=triples,
            embedding_dim=settings.dimensions,
            entity_initializer="normal",
            entity_constrainer=None,
            entity_representations_kwargs={
                "normalizer": functional.normalize,
                "normalizer_kwargs": {"dim": -1},
                "initializer_kwargs": {"std": 0.02},
            },
            # The relation's magnitude bounds the score of unit vectors, so it sets the temperature.
            relation_initializer=lambda weights: torch.full_like(weights, 8.0),
            regularizer=None,
            loss="crossentropy",
            random_seed=settings.seed,
        )
        self.entities._embeddings.sparse = True
        self.all_entities: Tensor | None = None

    @property
    def entities(self) -> Any:
        return self.entity_representations[0]

    def train(self, mode: bool = True) -> SparseDistMult:
        if mode:
            self.all_entities = None
        return super().train(mode)

    def score_t(self, hr_batch: Tensor, **_: Any) -> Tensor:
        """Use one matrix product, not PyKEEN's (batch, entities, dimensions) tensor."""
        if self.all_entities is None:
            self.all_entities = self.entities()
        relations = self.relation_representations[0](hr_batch[:, 1])
        return (self.all_entities[hr_batch[:, 0]] * relations) @ self.all_entities.T

    def score_h(self, rt_batch: Tensor, **_: Any) -> Tensor:
        return self.score_t(rt_batch.flip(1))  # DistMult is symmetric


class SharedNegativesLoop(SLCWATrainingLoop):
    """All triples of a batch are ranked against the same random entities, on both sides."""

    def __init__(
        self, model: SparseDistMult, triples: CoreTriplesFactory, settings: DistMultSettings
    ) -> None:
        super().__init__(
            model=model,
            triples_factory=triples,
            optimizer="adagrad",
            optimizer_kwargs={"lr": settings.learning_rate},
            automatic_memory_optimization=False,
        )
        self.negatives = settings.negatives

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, batch_size: int, **_: Any
    ) -> DataLoader:
        return DataLoader(
            range(triples_factory.num_triples),  # type: ignore[arg-type]
            batch_size=batch_size,
            shuffle=True,
            collate_fn=lambda rows: {"positives": triples_factory.mapped_triples[rows]},
        )

    def _process_batch(self, batch: Any, start: int, stop: int, *_: Any, **__: Any) -> Tensor:
        model: Any = self.model
        heads, relations, tails = batch["positives"][start:stop].T
        negatives = torch.randint(model.num_entities, (self.negatives,))
        vectors = model.entities(torch.cat([heads, tails, negatives]))
        head, tail, negative = vectors.split([len(heads), len(tails), len(negatives)])
        relation = model.relation_representations[0](relations)
        queries = torch.cat([head * relation, tail * relation])  # (2 × batch, dimensions)
        positive = (queries[: len(heads)] * tail).sum(dim=1, keepdim=True).repeat(2, 1)
        return self.loss.process_slcwa_scores(positive, queries @ negative.T)


def train_embeddings(
    triples: Sequence[Path], vectors: Path, scores: Path, settings: DistMultSettings
) -> None:
    """Train on the union of the graphs in `triples`, which share their word entities."""
    entities, relations, mapped = index_triples(triples)
    training, held_out = hold_out_triples(mapped, settings.held_out, settings.seed)
    log.info("DistMult: %d triples over %d entities", len(training), len(entities))
    model = train_distmult(CoreTriplesFactory(training, len(entities), len(relations)), settings)
    with torch.no_grad():
        write_vectors(vectors, entities, model.entities().numpy())
    write_json(
        scores,
        {
            "triples": len(mapped),
            "entities": len(entities),
            "words": sum(map(is_word, entities)),
            "relations": len(relations),
            "threads": torch.get_num_threads(),  # the vectors' bytes can depend on it
            "link_prediction": evaluate_link_prediction(model, held_out, mapped),
        },
    )


def index_triples(files: Sequence[Path]) -> tuple[list[str], list[str], Tensor]:
    """Return the entities, the relations, and the distinct triples as indices into them."""
    table = pa.concat_tables(pq.ParquetFile(file).read() for file in files)
    entities = pa.chunked_array(table["head"].chunks + table["tail"].chunks).unique().sort()
    relations = table["relation"].unique().sort()
    columns = {"head": entities, "relation": relations, "tail": entities}
    mapped = [pc.index_in(table[name], values).to_numpy() for name, values in columns.items()]
    unique_triples = np.unique(np.stack(mapped, axis=1), axis=0)
    return entities.to_pylist(), relations.to_pylist(), torch.from_numpy(unique_triples).long()


def hold_out_triples(mapped: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Hold out up to `count` triples, and at most 5%, such that every entity stays in training.

    All triples between the same two entities are held out together: DistMult is symmetric, so a
    hyponym triple in training would leak its inverse hypernym triple.
    """
    endpoints = np.sort(mapped[:, [0, 2]].numpy(), axis=1)
    entity_count = endpoints.max() + 1
    pairs, pair_indices, triple_counts = np.unique(
        endpoints[:, 0] * entity_count + endpoints[:, 1], return_inverse=True, return_counts=True
    )
    pair_endpoints = np.stack(np.divmod(pairs, entity_count), axis=1)
    degrees = np.bincount(pair_endpoints.ravel())
    remaining_count = min(count, len(mapped) // 20)
    is_pair_held_out = np.zeros(len(pairs), dtype=bool)
    for pair in np.random.default_rng(seed).permutation(len(pairs)):
        if remaining_count == 0:
            break
        if triple_counts[pair] <= remaining_count and degrees[pair_endpoints[pair]].min() > 1:
            degrees[pair_endpoints[pair]] -= 1
            is_pair_held_out[pair] = True
            remaining_count -= triple_counts[pair]
    is_held_out = torch.from_numpy(is_pair_held_out[pair_indices])
    return mapped[~is_held_out], mapped[is_held_out]


def train_distmult(triples: CoreTriplesFactory, settings: DistMultSettings) -> SparseDistMult:
    model = SparseDistMult(triples, settings)
    try:
        with torch.sparse.check_sparse_tensor_invariants(enable=False):
            SharedNegativesLoop(model, triples, settings).train(
                triples,
                num_epochs=settings.epochs,
                batch_size=settings.batch_size,
                use_tqdm_batch=False,
                tqdm_kwargs=get_progress_options("DistMult", "epochs"),
            )
    except NonFiniteLossError as error:
        raise KabsaError(
            "DistMult's loss is not finite. Lower knowledge.distmult.learning_rate."
        ) from error
    return model


def evaluate_link_prediction(
    model: DistMult, held_out: Tensor, all_triples: Tensor
) -> dict[str, float]:
    """Return filtered ranking metrics of the true head and tail among all entities."""
    if not len(held_out):
        return {"n": 0}
    # Only triples that share an entity with a held-out one can be filtered out.
    filter_triples = all_triples[torch.isin(all_triples[:, [0, 2]], held_out[:, [0, 2]]).any(dim=1)]
    results = RankBasedEvaluator(
        metrics=["mrr", "hits_at_k", "hits_at_k"],
        metrics_kwargs=[{}, {"k": 3}, {"k": 10}],
        add_defaults=False,
    ).evaluate(
        model,
        held_out,
        batch_size=32,
        additional_filter_triples=[filter_triples],
        tqdm_kwargs=get_progress_options("Link prediction", "triples"),
    )
    scores = {name: results.get_metric(f"both.realistic.{key}") for name, key in METRICS.items()}
    return {"n": len(held_out), **{name: round(score, 4) for name, score in scores.items()}}
