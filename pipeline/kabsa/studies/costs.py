"""Render a study of time and memory as JSON, Markdown and SVG."""

from pathlib import Path
from typing import Any

from kabsa.studies.grid import ResultGrid
from kabsa.studies.rendering import PAPER_COLOUR, PRIMARY_COLOUR, create_figure, format_table

COST_TITLES = {
    "trained_millions": "trained parameters, millions",
    "load_seconds": "loading, s",
    "epoch_seconds": "an epoch, s",
    "training_minutes": "all epochs, min",
    "inference_ms": "scoring an example, ms",
    "training_gb": "training, peak GB",
    "parse_seconds": "parsing, s",
    "parse_gb": "parsing, peak GB",
    "embed_minutes": "DistMult, min",
    "embed_gb": "DistMult, peak GB",
}


def summarise_cells(grid: ResultGrid) -> list[dict[str, Any]]:
    return [
        {"row": row, "dataset": dataset, "paper": grid.get_paper_scores(row, dataset)}
        | {key: result[key] for key in ("cost", "hardware")}
        for (row, dataset), result in grid.results.items()
    ]


def _build_columns(grid: ResultGrid) -> dict[tuple[str, bool], dict[str, float]]:
    """Return the costs by (column title, whether the paper is their source)."""
    columns = {}
    for cell in summarise_cells(grid):
        title = f"{cell['row']} on {cell['dataset']}"
        columns[title, False] = cell["cost"]
        if cell["paper"]:
            columns[title, True] = cell["paper"]
    return columns


def format_tables(grid: ResultGrid) -> str:
    columns = _build_columns(grid)
    header = ["", *("paper" if from_paper else title for title, from_paper in columns)]
    rows = [
        (title, *(f"{costs[key]:.1f}" if key in costs else "" for costs in columns.values()))
        for key, title in COST_TITLES.items()
    ]
    hardware = dict.fromkeys(result["hardware"] for result in grid.results.values())
    return format_table(header, rows) + "\n" + format_table(["hardware"], zip(hardware))


def write_plot(grid: ResultGrid, path: Path) -> None:
    columns = _build_columns(grid)
    titles = [f"{title}, paper" if from_paper else title for title, from_paper in columns]
    colours = [PAPER_COLOUR if from_paper else PRIMARY_COLOUR for _, from_paper in columns]
    with create_figure(path, 11, 1.2 + 0.5 * len(columns)) as figure:
        panels = figure.subplots(2, len(COST_TITLES) // 2, sharey=True)
        for axes, (key, title) in zip(panels.flat, COST_TITLES.items(), strict=True):
            axes.barh(titles, [costs.get(key, 0) for costs in columns.values()], color=colours)
            axes.set(title=title, ylim=(len(titles) - 0.5, -0.5))
