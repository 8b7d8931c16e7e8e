"""Compare two results example by example, on the same test split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import false_discovery_control

from kabsa.studies.predictions import (
    LabelledExample,
    Prediction,
    ResultPredictions,
    read_result_predictions,
)
from kabsa.studies.significance import (
    Estimate,
    JackknifeScores,
    estimate_difference,
    estimate_score,
    get_verdict,
)
from kabsa.studies.slices import build_slices
from kabsa.utils.errors import KabsaError

# The keys of a result file, beside `settings`, that describe its inputs.
INPUT_KEYS = (
    *("model", "dataset", "encoder_revision", "hidden_words", "reading"),
    *("files", "file_names", "versions"),
)
RUN_KEYS = ("device", "precision", "threads")  # taken from the first seed's run
TOO_FEW_TEXTS = "too few texts"


def compare_results(baseline_path: Path, candidate_path: Path) -> dict[str, Any]:
    """Return the comparison as JSON values. Scores are fractions."""
    results = baseline, candidate = tuple(
        map(read_result_predictions, (baseline_path, candidate_path))
    )
    _validate_same_examples(baseline, candidate)
    examples = list(baseline.predictions)
    text_ids = _encode_values([example.text for example in examples])
    predicted_labels = [
        [[prediction.label for prediction in result.predictions[e]] for e in examples]
        for result in results
    ]
    labels = {e.label for e in examples}.union(*(row for rows in predicted_labels for row in rows))
    label_ids = {label: index for index, label in enumerate(sorted(labels))}
    gold = np.array([label_ids[example.label] for example in examples])
    predicted = [  # each is (seeds, examples)
        np.array([[label_ids[label] for label in row] for row in rows]).T
        for rows in predicted_labels
    ]
    correct = [ids == gold for ids in predicted]
    was_correct, is_correct = (matrix.mean(axis=0) > 0.5 for matrix in correct)
    changes = {"fixed": is_correct & ~was_correct, "broken": was_correct & ~is_correct}

    slices = [
        {"name": name, "n": int(mask.sum())}
        | {kind: int(changed[mask].sum()) for kind, changed in changes.items()}
        | _compare_scores(
            *(compute_jackknife_accuracy(c[:, mask], text_ids[mask]) for c in correct)
        )
        for name, mask in build_slices(examples).items()
    ]
    _adjust_p_values(slices)
    return {
        "baseline": _describe_result(baseline),
        "candidate": _describe_result(candidate),
        "n": len(examples),
        "texts": int(text_ids.max()) + 1,
        "settings": list(_find_differences(_get_inputs(baseline), _get_inputs(candidate))),
        "accuracy": _compare_scores(*(compute_jackknife_accuracy(c, text_ids) for c in correct)),
        "macro_f1": _compare_scores(
            *(compute_jackknife_macro_f1(p, gold, text_ids) for p in predicted)
        ),
        "slices": slices,
        **{
            kind: _rank_examples([examples[i] for i in np.flatnonzero(changed)], *results)
            for kind, changed in changes.items()
        },
    }


def _validate_same_examples(baseline: ResultPredictions, candidate: ResultPredictions) -> None:
    if baseline.predictions.keys() == candidate.predictions.keys():
        return
    common_count = len(baseline.predictions.keys() & candidate.predictions.keys())
    sizes = " and ".join(
        f"{result.path} has {len(result.predictions):,} examples of {result.content['dataset']}"
        for result in (baseline, candidate)
    )
    raise KabsaError(
        f"The results have different test sets: {sizes}, with {common_count:,} equal in text, "
        "aspect and label. A paired comparison needs two results of the same test set."
    )


def _encode_values(values: Sequence[str]) -> np.ndarray:
    """Map equal values to equal integers, from 0."""
    ids = {value: index for index, value in enumerate(dict.fromkeys(values))}
    return np.array([ids[value] for value in values])


def compute_jackknife_accuracy(correct: np.ndarray, text_ids: np.ndarray) -> JackknifeScores:
    """`correct` is (seeds, examples). `text_ids` need not be contiguous."""
    _, text_indices, sizes = np.unique(text_ids, return_inverse=True, return_counts=True)
    counts = np.array([np.bincount(text_indices, row) for row in correct])  # (seeds, texts)
    scores = correct.mean(axis=1)
    without_text = (counts.sum(axis=1, keepdims=True) - counts) / (sizes.sum() - sizes).clip(min=1)
    return JackknifeScores(scores, scores[:, None] - without_text)


def compute_jackknife_macro_f1(
    predicted: np.ndarray, gold: np.ndarray, text_ids: np.ndarray
) -> JackknifeScores:
    """`predicted` is (seeds, examples) of label IDs. `text_ids` are contiguous from 0."""
    scores, influences = [], []
    shape = (text_ids.max() + 1, max(predicted.max(), gold.max()) + 1)
    for row in predicted:
        true_positives, totals = np.zeros(shape), np.zeros(shape)  # (texts, labels)
        np.add.at(true_positives, (text_ids, gold), row == gold)
        np.add.at(totals, (text_ids, gold), 1)
        np.add.at(totals, (text_ids, row), 1)
        all_true_positives, all_totals = true_positives.sum(axis=0), totals.sum(axis=0)
        scores.append(_compute_macro_f1(all_true_positives, all_totals))
        without_text = _compute_macro_f1(all_true_positives - true_positives, all_totals - totals)
        influences.append(scores[-1] - without_text)
    return JackknifeScores(np.array(scores), np.array(influences))


def _compute_macro_f1(true_positives: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Average over the labels whose total (gold plus predicted count) is not 0, as results do."""
    f1 = 2 * true_positives / totals.clip(min=1)
    return f1.sum(axis=-1) / (totals > 0).sum(axis=-1).clip(min=1)


def _compare_scores(baseline: JackknifeScores, candidate: JackknifeScores) -> dict[str, Any]:
    def serialize_score(score: Estimate) -> dict[str, Any]:
        return {"mean": score.value, "interval": score.interval}

    difference, interval, p_value = estimate_difference(baseline, candidate)
    return {
        "baseline": serialize_score(estimate_score(baseline)),
        "candidate": serialize_score(estimate_score(candidate)),
        "difference": difference,
        "interval": interval,
        "p": p_value,
        "verdict": TOO_FEW_TEXTS if p_value is None else get_verdict(difference, p_value),
    }


def _adjust_p_values(slices: Sequence[dict[str, Any]]) -> None:
    """Replace each slice's p and verdict with those after the Benjamini-Hochberg correction."""
    tested = [entry for entry in slices if entry["p"] is not None]
    adjusted = np.atleast_1d(false_discovery_control([entry["p"] for entry in tested]))
    for entry, p_value in zip(tested, adjusted.tolist(), strict=True):
        entry.update(p=p_value, verdict=get_verdict(entry["difference"], p_value))


def _describe_result(result: ResultPredictions) -> dict[str, Any]:
    return {"path": str(result.path)} | {
        key: result.content[key] for key in ("model", "dataset", "seeds")
    }


def _get_inputs(result: ResultPredictions) -> dict[str, Any]:
    content = result.content
    first_run: dict[str, Any] = next(iter(content["runs"]), {})
    return (
        content["settings"]
        | {key: content.get(key) for key in INPUT_KEYS}
        | {key: first_run.get(key) for key in RUN_KEYS}
    )


def _find_differences(baseline: Any, candidate: Any, *keys: str) -> Iterator[dict[str, Any]]:
    """Yield each dotted key whose values differ. A missing key equals null."""
    if isinstance(baseline, dict) and isinstance(candidate, dict):
        for key in baseline | candidate:
            yield from _find_differences(baseline.get(key), candidate.get(key), *keys, key)
    elif baseline != candidate:
        yield {"key": ".".join(keys), "baseline": baseline, "candidate": candidate}


def _rank_examples(
    examples: Sequence[LabelledExample], baseline: ResultPredictions, candidate: ResultPredictions
) -> list[dict[str, Any]]:
    """Order by the change in the fraction of correct seeds, then by total confidence."""
    entries = [
        {
            **{key: value for key, value in example._asdict().items() if key != "occurrence"},
            "baseline": _summarise_seeds(example, baseline.predictions[example]),
            "candidate": _summarise_seeds(example, candidate.predictions[example]),
        }
        for example in examples
    ]
    return sorted(
        entries,
        key=lambda entry: (
            -abs(entry["candidate"]["correct"] - entry["baseline"]["correct"]),
            -(entry["candidate"]["confidence"] + entry["baseline"]["confidence"]),
        ),
    )


def _summarise_seeds(example: LabelledExample, predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Return the gold label if most seeds predict it, and otherwise the most frequent error."""
    errors = Counter(p.label for p in predictions if p.label != example.label)
    correct_fraction = 1 - errors.total() / len(predictions)
    label = example.label if correct_fraction > 0.5 else errors.most_common(1)[0][0]
    return {
        "sentiment": label,
        "confidence": fmean(p.confidence for p in predictions if p.label == label),
        "correct": correct_fraction,
    }
