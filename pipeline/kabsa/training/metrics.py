"""Classification and extraction metrics, and calibration."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.metrics import precision_recall_fscore_support

CALIBRATION_BIN_COUNT = 10
TEMPERATURE_BOUNDS = (0.5, 20)


def score_labels(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Macro averages run over the labels that are present or predicted."""
    labels = sorted({*gold, *predicted})
    precision, recall, f1, support = precision_recall_fscore_support(
        gold, predicted, labels=labels, average=None, zero_division=0
    )
    confusion = Counter(zip(gold, predicted, strict=True))
    return {
        "n": len(gold),
        "accuracy": sum(confusion[label, label] for label in labels) / len(gold),
        "macro_precision": float(precision.mean()),
        "macro_recall": float(recall.mean()),
        "macro_f1": float(f1.mean()),
        "classes": {
            label: {
                "n": int(support[index]),
                "precision": float(precision[index]),
                "recall": float(recall[index]),
                "f1": float(f1[index]),
                "predicted_as": {other: confusion[label, other] for other in labels},
            }
            for index, label in enumerate(labels)
        },
    }


def score_extraction(
    gold: Mapping[Hashable, str | None], predicted: Mapping[Hashable, str]
) -> dict[str, Any]:
    """Both map a span to its sentiment. Only the exact span counts.

    `end_to_end_f1` also requires the correct sentiment, and ignores gold spans without one.
    """
    gold_pairs = {(span, label) for span, label in gold.items() if label}
    predicted_pairs = {(span, label) for span, label in predicted.items() if gold.get(span, label)}
    return {
        "spans": len(gold),
        **_score_sets(set(gold), set(predicted)),
        "end_to_end_f1": _score_sets(gold_pairs, predicted_pairs)["f1"],
    }


def _score_sets(gold: Set[Hashable], predicted: Set[Hashable]) -> dict[str, float]:
    match_count = len(gold & predicted)
    return {
        "precision": match_count / (len(predicted) or 1),
        "recall": match_count / (len(gold) or 1),
        "f1": 2 * match_count / (len(gold) + len(predicted) or 1),
    }


def fit_temperature(scores: np.ndarray, labels: Sequence[int]) -> float:
    """Return the divisor of `scores` that maximises the likelihood of `labels` (Guo et al. 2017).

    As in Platt's method, the targets are smoothed by 1 / (n + 2). Otherwise a few correct
    predictions would drive the probabilities to 1.
    """
    smoothing, label_count = 1 / (len(labels) + 2), scores.shape[1]
    targets = np.where(
        np.eye(label_count)[list(labels)], 1 - smoothing, smoothing / (label_count - 1)
    )

    def compute_loss(temperature: float) -> float:
        return -(targets * log_softmax(scores / temperature, axis=1)).sum()

    return round(float(minimize_scalar(compute_loss, bounds=TEMPERATURE_BOUNDS).x), 3)


def compute_log_loss(scores: np.ndarray, labels: Sequence[int]) -> float:
    return float(-log_softmax(scores, axis=1)[range(len(labels)), labels].mean())


def compute_calibration_error(confidences: Sequence[float], is_correct: Sequence[bool]) -> float:
    """Return the gap between confidence and accuracy in equal-width bins, weighted by size."""
    gaps = np.subtract(confidences, is_correct)
    return float(
        np.abs(np.histogram(confidences, CALIBRATION_BIN_COUNT, (0, 1), weights=gaps)[0]).sum()
        / len(gaps)
    )
