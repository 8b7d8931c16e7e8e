"""Run a model over examples. One encoder pass scores their aspects and extracts others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np
import torch
from more_itertools import constrained_batches, split_into
from torch import Tensor

from kabsa.corpus.records import Aspect, Span
from kabsa.features.batch import Batch, iter_batches
from kabsa.features.examples import Example, get_aspect_tokens
from kabsa.features.lookup import KnowledgeLookup
from kabsa.features.tags import BEGIN, OUTSIDE, decode_tags
from kabsa.layers.ops import promote_to_fp32
from kabsa.layers.parallel import map_parallel
from kabsa.models.base import Model
from kabsa.utils.device import Runtime
from kabsa.utils.progress import show_progress

BATCH_TOKENS = {"cpu": 640, "cuda": 4096}


@dataclass
class ExampleScores:
    """Each array has the calibrated log-probability of each label."""

    aspect_scores: list[np.ndarray] = field(default_factory=list)  # in the order of `aspects`
    extracted_scores: dict[Span, np.ndarray] = field(default_factory=dict)  # by the tagger


def predict_examples(
    model: Model,
    examples: Sequence[Example],
    runtime: Runtime,
    extract: bool = False,
    lookup: KnowledgeLookup | None = None,
    batch_size: int | None = None,
    quiet: bool = True,
) -> list[ExampleScores]:
    """`extract` also runs the tagger. A batch has at most `batch_size` texts and BATCH_TOKENS."""
    model.eval()
    get_length = [len(example.token_ids) for example in examples].__getitem__
    indices = sorted(range(len(examples)), key=get_length, reverse=True)
    max_tokens = BATCH_TOKENS[runtime.device]
    groups = list(constrained_batches(indices, max_tokens, batch_size, get_length, strict=False))

    def predict_group(group: Sequence[int]) -> list[ExampleScores]:
        return _predict_batch(model, [examples[index] for index in group], runtime, extract, lookup)

    outputs = map_parallel(predict_group, groups, runtime.device)
    progress = show_progress(
        outputs, "Scoring", "batches", total=len(groups), leave=False, disable=quiet
    )
    results = dict(zip(indices, chain.from_iterable(progress), strict=True))
    return [results[index] for index in range(len(examples))]


def _predict_batch(
    model: Model,
    examples: list[Example],
    runtime: Runtime,
    extract: bool,
    lookup: KnowledgeLookup | None,
) -> list[ExampleScores]:
    aspect_counts = [len(example.aspect_tokens) for example in examples]
    instances = [
        instance
        for example, aspect_count in zip(examples, aspect_counts, strict=True)
        for instance in model.build_instances(example, range(aspect_count), lookup)
    ]
    scores, results = [], [ExampleScores() for _ in examples]
    # Only pairs can overflow into a second batch, and a model on pairs has no tagger.
    for batch in iter_batches(instances, BATCH_TOKENS[runtime.device]):
        batch = batch.to(runtime.device)
        with runtime.autocast():
            states = promote_to_fp32(model.encode(batch))
        scores += _score_aspects(model, states, batch)
        if extract:
            for index, span, span_scores in _extract_aspects(model, states, batch, examples):
                results[index].extracted_scores[span] = span_scores
    for result, aspect_scores in zip(results, split_into(scores, aspect_counts), strict=True):
        result.aspect_scores = aspect_scores
    return results


def _score_aspects(model: Model, states: Tensor, batch: Batch) -> list[np.ndarray]:
    if not batch.aspect_count:
        return []
    logits = model.classify(states, batch) / model.temperature
    return list(logits.log_softmax(dim=1).cpu().numpy())


def _extract_aspects(
    model: Model, states: Tensor, batch: Batch, examples: Sequence[Example]
) -> list[tuple[int, Span, np.ndarray]]:
    """Return the example index, the span and the scores of each aspect that the tagger marks."""
    assert model.tagger
    probabilities = model.tagger(states).softmax(dim=1)
    # Not a plain argmax: an aspect word's probability can be split between BEGIN and INSIDE.
    aspect_tags = probabilities[:, BEGIN:].argmax(dim=1) + BEGIN
    tags = torch.where(probabilities[:, OUTSIDE] > 0.5, OUTSIDE, aspect_tags).tolist()
    offsets = list(accumulate(batch.lengths, initial=0))
    spans = [
        (index, span)
        for index, example in enumerate(examples)
        for span in decode_tags(example, tags[offsets[index] : offsets[index + 1]])
    ]
    aspect_tokens = [
        [
            offsets[index] + token
            for token in get_aspect_tokens(Aspect((span,)), examples[index].token_spans)
        ]
        for index, span in spans
    ]
    scores = _score_aspects(model, states, batch.replace_aspects(aspect_tokens))
    return [(*location, row) for location, row in zip(spans, scores, strict=True)]


def decode_label(model: Model, scores: np.ndarray) -> tuple[str, float]:
    """Return the most probable label, and its probability."""
    return model.inputs.labels[scores.argmax()], round(float(np.exp(scores.max())), 4)
