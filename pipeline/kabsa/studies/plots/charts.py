"""A result's learning curves, confusion matrix, and accuracy by number of aspects."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from kabsa.studies.rendering import PRIMARY_COLOUR

CURVE_TITLES = {"loss": "training loss", "dev_loss": "dev log loss", "dev_accuracy": "dev accuracy"}
MAX_ASPECT_COUNT = 5  # the last bin also holds all higher counts

Rows = Sequence[dict[str, Any]]  # the lines of a predictions file


def draw_learning_curves(figure: Figure, result: dict[str, Any]) -> None:
    runs = {f"seed {run['seed']}": run["epochs"] for run in result["runs"]}
    if validation_run := result["rehearsal"]:
        runs["with dev held out"] = validation_run["epochs"]
    keys = [key for key in CURVE_TITLES if any(key in epochs[0] for epochs in runs.values())]
    for key, axes in zip(keys, figure.subplots(1, len(keys), squeeze=False).flat, strict=True):
        for index, (title, epochs) in enumerate(runs.items()):
            points = [(epoch["epoch"], epoch[key]) for epoch in epochs if key in epoch]
            if points:
                axes.plot(*zip(*points, strict=True), ".-", color=f"C{index}", label=title)
        axes.set(title=CURVE_TITLES[key], xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.axes[0].legend()


def draw_confusion_matrix(figure: Figure, rows: Rows) -> None:
    pairs = Counter((row["label"], row["sentiment"]) for row in rows)
    labels = sorted({label for pair in pairs for label in pair})
    counts = np.array([[pairs[label, predicted] for predicted in labels] for label in labels])
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes = figure.subplots()
    axes.pcolormesh(*[np.arange(len(labels))] * 2, fractions, cmap="Blues", vmin=0, vmax=1)
    for (y, x), fraction in np.ndenumerate(fractions):
        colour = "white" if fraction > 0.5 else "black"
        axes.text(x, y, f"{fraction:.0%}\n{counts[y, x]:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(labels)), labels)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="label", title="test predictions of all seeds")
    axes.invert_yaxis()


def group_correctness_by_aspect_count(rows: Rows) -> dict[int, list[bool]]:
    """Return whether each prediction is correct, by the number of labelled aspects in its text."""
    counts = Counter((row["seed"], row["text"]) for row in rows)
    groups = defaultdict(list)
    for row in rows:
        count = min(counts[row["seed"], row["text"]], MAX_ASPECT_COUNT)
        groups[count].append(row["label"] == row["sentiment"])
    return dict(sorted(groups.items()))


def draw_accuracy_by_aspect_count(figure: Figure, rows: Rows) -> None:
    groups = group_correctness_by_aspect_count(rows)
    seed_count = len({row["seed"] for row in rows})
    titles = [
        f"{count}{'+' * (count == MAX_ASPECT_COUNT)}\nn = {len(correct) // seed_count:,}"
        for count, correct in groups.items()
    ]
    axes = figure.subplots()
    bars = axes.bar(
        titles, [100 * fmean(correct) for correct in groups.values()], color=PRIMARY_COLOUR
    )
    axes.bar_label(bars, fmt="%.1f")
    axes.set(xlabel="labelled aspects in the text", ylabel="test accuracy, %", ylim=(0, 105))
