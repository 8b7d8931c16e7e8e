"""Render a study of test or dev scores as JSON, Markdown and SVG."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from matplotlib.axes import Axes

from kabsa.studies.grid import ACCURACY, Metric, ResultGrid
from kabsa.studies.rendering import (
    MUTED_COLOUR,
    PAPER_COLOUR,
    PRIMARY_COLOUR,
    create_figure,
    format_sparse_table,
)
from kabsa.studies.significance import NO_EFFECT, TOO_FEW_SEEDS, PairedTest


def summarise_cells(grid: ResultGrid) -> list[dict[str, Any]]:
    def summarise_metric(row: str, dataset: str, metric: Metric) -> dict[str, Any]:
        test = grid.compare_with_baseline(row, metric, dataset)
        seed_scores = grid.get_seed_scores(row, dataset, metric)
        return {
            "mean": fmean(seed_scores.values()),
            "by_seed": seed_scores,
            "comparison": test and asdict(test),
        }

    return [
        {"row": row, "dataset": dataset, "paper": grid.get_paper_scores(row, dataset)}
        | {metric.key: summarise_metric(row, dataset, metric) for metric in grid.metrics}
        for row, dataset in grid.results
    ]


def format_tables(grid: ResultGrid) -> str:
    """Return the table of scores, followed by the table of comparisons if there are any."""
    titles = [metric.title for metric in grid.metrics]
    score_rows = [
        (
            dataset,
            row,
            *format_cell_scores(grid, row, dataset),
            format_paper_scores(grid.get_paper_scores(row, dataset)),
        )
        for dataset in grid.datasets
        for row in grid.rows
        if (row, dataset) in grid.results
    ]
    tables = [format_sparse_table(("data set", "row", "seeds", *titles, "paper"), score_rows)]
    if comparison_rows := list(_build_comparison_rows(grid)):
        header = ("data set", f"against {grid.baseline}", "pairs", *titles, "verdict", "paper")
        tables.append(format_sparse_table(header, comparison_rows))
    return "\n".join(tables)


def format_cell_scores(grid: ResultGrid, row: str, dataset: str) -> Iterator[int | str]:
    """Yield the seed count, then each metric's mean and standard deviation."""
    yield len(grid.get_seed_scores(row, dataset, ACCURACY))
    for metric in grid.metrics:
        values = list(grid.get_seed_scores(row, dataset, metric).values())
        deviation = f" ± {stdev(values):.{metric.digits}f}" if len(values) > 1 else ""
        yield f"{fmean(values):.{metric.digits}f}{deviation}"


def format_paper_scores(scores: Sequence[float] | None) -> str:
    """`scores` is a prefix of [accuracy, macro-F1, and the standard deviation of each]."""
    means, deviations = (scores or [])[:2], (scores or [])[2:]
    texts = [f"{mean:.2f}" for mean in means]
    for index, deviation in enumerate(deviations):
        texts[index] += f" ± {deviation:.2f}"
    return " / ".join(texts)


def _build_comparison_rows(grid: ResultGrid) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of each data set, then those pooled over at least two data sets."""
    groups = [(dataset, (dataset,), False) for dataset in grid.datasets]
    for title, datasets, pooled in [*groups, ("all", grid.datasets, True)]:
        for row in grid.rows:
            paired_datasets = [d for d in datasets if grid.compare_with_baseline(row, ACCURACY, d)]
            if len(paired_datasets) < (2 if pooled else 1):
                continue
            tests = {
                metric: test
                for metric in grid.metrics
                if (test := grid.compare_with_baseline(row, metric, *paired_datasets))
            }
            paper_difference = None if pooled else grid.get_paper_difference(row, title)
            yield (
                title,
                row,
                tests[ACCURACY].pairs,
                *(_format_difference(test, metric.digits) for metric, test in tests.items()),
                _format_verdict(tests),
                "" if paper_difference is None else f"{paper_difference:+.2f}",
            )


def _format_difference(test: PairedTest, digits: int) -> str:
    difference = f"{test.difference:+.{digits}f}"
    if test.interval is None:
        return difference
    low, high = test.interval
    return f"{difference} ({low:+.{digits}f} to {high:+.{digits}f}), p {test.p:.3f}"


def _format_verdict(tests: dict[Metric, PairedTest]) -> str:
    effects = [
        f"{test.verdict} {metric.title}"
        for metric, test in tests.items()
        if test.verdict not in (NO_EFFECT, TOO_FEW_SEEDS)
    ]
    was_tested = any(test.verdict == NO_EFFECT for test in tests.values())
    return ", ".join(effects) or (NO_EFFECT if was_tested else TOO_FEW_SEEDS)


def write_plot(grid: ResultGrid, path: Path) -> None:
    """Plot, for each data set, each seed's accuracy and each difference with its interval."""
    rows_by_dataset = {
        dataset: rows
        for dataset in grid.datasets
        if (rows := [row for row in grid.rows if (row, dataset) in grid.results])
    }
    heights = [len(rows) + 1 for rows in rows_by_dataset.values()]
    with create_figure(path, 8, 0.6 + 0.25 * sum(heights) + 0.55 * len(heights)) as figure:
        panels = figure.subplots(
            len(heights), 2, squeeze=False, sharey="row", height_ratios=heights
        )
        for (dataset, rows), (left, right) in zip(rows_by_dataset.items(), panels, strict=True):
            for y, row in enumerate(rows):
                _draw_scores(left, y, grid, row, dataset)
                _draw_difference(right, y, grid, row, dataset)
            left.set_yticks(range(len(rows)), rows)
            left.set(ylim=(len(rows) - 0.5, -0.5), title=f"{dataset}: {grid.scores} accuracy, %")
            right.set_title(f"points from {grid.baseline}, with the 95% interval")
            left.locator_params("x", nbins=6)
            right.set_visible(bool(right.lines))
            right.axvline(0, color=MUTED_COLOUR, linewidth=0.8)
        handles = {line.get_label(): line for left, _ in panels for line in left.lines}
        figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=3)


def _draw_scores(axes: Axes, y: int, grid: ResultGrid, row: str, dataset: str) -> None:
    values = list(grid.get_seed_scores(row, dataset, ACCURACY).values())
    axes.plot(values, [y] * len(values), ".", color=MUTED_COLOUR, label="seed")
    axes.plot(fmean(values), y, "o", color=PRIMARY_COLOUR, label="mean")
    if paper_scores := grid.get_paper_scores(row, dataset):
        axes.plot(paper_scores[0], y, "x", color=PAPER_COLOUR, label="paper")


def _draw_difference(axes: Axes, y: int, grid: ResultGrid, row: str, dataset: str) -> None:
    if test := grid.compare_with_baseline(row, ACCURACY, dataset):
        axes.plot(test.difference, y, "o", color=PRIMARY_COLOUR)
        if test.interval:
            axes.plot(test.interval, [y] * 2, color=PRIMARY_COLOUR)
    if (paper_difference := grid.get_paper_difference(row, dataset)) is not None:
        axes.plot(paper_difference, y, "x", color=PAPER_COLOUR)
