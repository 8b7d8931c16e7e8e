"""Explain a prediction by occlusion: find the words whose deletion weakens it most."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from more_itertools import divide

from kabsa.corpus.records import Aspect, Record, Span

MAX_EVIDENCE_COUNT = 3
MIN_RELATIVE_EFFECT = 0.25  # as a fraction of the largest effect
MAX_DELETIONS = 40  # a passage with more words has runs of words deleted

# Returns each record's log-probabilities: (aspects, labels).
type ScorePassages = Callable[[list[Record]], list[np.ndarray]]


def find_evidence(
    passage: Record, scores: np.ndarray, score_passages: ScorePassages
) -> list[list[Span]]:
    """Return each aspect's evidence, largest effect first. An aspect's words are never deleted."""
    words = [word for word in passage.words if any(map(str.isalnum, passage.text[slice(*word)]))]
    runs = [run for run in map(list, divide(MAX_DELETIONS, words)) if run]
    deletions = [Span(run[0].start, run[-1].end) for run in runs]
    # For each deletion, the indices of the aspects that it leaves intact.
    trials = {
        deletion_index: indices
        for deletion_index, deletion in enumerate(deletions)
        if (indices := [i for i, a in enumerate(passage.aspects) if not _has_overlap(a, deletion)])
    }
    occluded_passages = [
        delete_span(
            replace(passage, aspects=tuple(passage.aspects[index] for index in indices)),
            deletions[deletion_index],
        )
        for deletion_index, indices in trials.items()
    ]
    labels = scores.argmax(axis=1)
    baseline = _compute_log_odds(scores, labels)
    effects = np.zeros((len(scores), len(deletions)))
    for (deletion_index, indices), occluded_scores in zip(
        trials.items(), score_passages(occluded_passages), strict=True
    ):
        log_odds = _compute_log_odds(occluded_scores, labels[indices])
        effects[indices, deletion_index] = baseline[indices] - log_odds
    rankings = np.argsort(-effects, axis=1, kind="stable")[:, :MAX_EVIDENCE_COUNT]
    return [
        [deletions[index] for index in ranking if row[index] > MIN_RELATIVE_EFFECT * row.max() > 0]
        for row, ranking in zip(effects, rankings, strict=True)
    ]


def delete_span(record: Record, deletion: Span) -> Record:
    """Return an unparsed copy of `record` without `deletion`, which must overlap no aspect."""
    prefix, suffix = record.text[: deletion.start], record.text[deletion.end :]
    if not prefix or prefix[-1].isspace():
        prefix, suffix = (
            (prefix, suffix.lstrip()) if suffix[:1].isspace() else (prefix.rstrip(), suffix)
        )
    text = prefix + suffix

    def shift_spans(spans: Sequence[Span]) -> tuple[Span, ...]:
        shift = len(text) - len(record.text)
        return tuple(span.shift(shift) if span.start >= deletion.end else span for span in spans)

    aspects = tuple(Aspect(shift_spans(aspect.spans)) for aspect in record.aspects)
    return Record(text, aspects, record.attributes)


def _has_overlap(aspect: Aspect, other: Span) -> bool:
    return any(span.start < other.end and other.start < span.end for span in aspect.spans)


def _compute_log_odds(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    mask = np.eye(scores.shape[1], dtype=bool)[labels]
    return scores[mask] - np.logaddexp.reduce(np.where(mask, -np.inf, scores), axis=1)
