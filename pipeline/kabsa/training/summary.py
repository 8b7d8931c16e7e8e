"""Format scores for the terminal, and warn of degenerate models. It imports no heavy library."""

from typing import Any

METRIC_TITLES = {
    "accuracy": "accuracy",
    "macro_precision": "macro-precision",
    "macro_recall": "macro-recall",
    "macro_f1": "macro-F1",
    "calibration_error": "calibration error",
}
UNDERTRAINING_ADVICE = "Add labelled examples, or raise train.epochs."


def get_constant_prediction(scores: dict[str, Any]) -> str | None:
    """Return the predicted label if it is the same for all examples."""
    confusion_rows = [metrics["predicted_as"] for metrics in scores["classes"].values()]
    predicted = {label for row in confusion_rows for label, count in row.items() if count}
    return predicted.pop() if len(predicted) == 1 else None


def build_warnings(scores: dict[str, Any], seed: int, split_name: str) -> list[str]:
    """Return a sentence each for a one-class classifier and for a tagger with an F1 of 0."""
    problems = []
    if label := get_constant_prediction(scores):
        problems.append(f"predicts {label} for every {split_name} example")
    if "extraction" in scores and not scores["extraction"]["f1"]:
        problems.append(f"finds none of the {split_name} aspects: its tagger's F1 is 0")
    return [f"Seed {seed} {problem}. {UNDERTRAINING_ADVICE}" for problem in problems]


def describe_scores(scores: dict[str, Any]) -> str:
    lines = [f"{'examples':<18}{scores['n']:>7,}"]
    lines += [f"{title:<18}{scores[key]:>7.1%}" for key, title in METRIC_TITLES.items()]
    if extraction := scores.get("extraction"):
        lines += [f"{'extraction F1':<18}{extraction['f1']:>7.1%}"]
        lines += [f"{'end-to-end F1':<18}{extraction['end_to_end_f1']:>7.1%}"]
    lines += ["", f"{'label':<18}{'n':>7}  precision  recall      F1"]
    lines += [
        f"{label:<18}{c['n']:>7,}{c['precision']:>11.1%}{c['recall']:>8.1%}{c['f1']:>8.1%}"
        for label, c in scores["classes"].items()
    ]
    if label := get_constant_prediction(scores):
        lines += ["", f"The model predicts {label} for every example."]
    return "\n".join(lines)
