"""The step that tabulates, tests and plots a study's results."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from kabsa.config.params import Study
from kabsa.studies import costs, scores
from kabsa.studies.grid import ResultGrid, read_paper_table
from kabsa.studies.rendering import format_table
from kabsa.training.result import write_result
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import PARTIAL_PREFIX, read_json


def select_renderer(grid: ResultGrid) -> ModuleType:
    """Return the module with `summarise_cells`, `format_tables` and `write_plot` for `grid`."""
    return costs if grid.scores == "cost" else scores


def format_study(grid: ResultGrid) -> str:
    citation = f"\n{grid.paper['source']}\n" if grid.paper else ""
    return select_renderer(grid).format_tables(grid) + citation


def write_study(
    result: Path,
    page: Path,
    plot: Path,
    fingerprint: str,
    name: str,
    study: Study,
    results: Sequence[Path],
    papers: Path,
) -> None:
    """`results` are the result files in the order of `study.cells`; `papers` is papers.yaml."""
    paths = dict(zip(study.cells, results, strict=True))
    grid = ResultGrid(
        study.scores,
        study.rows,
        study.datasets,
        {cell: read_json(path) for cell, path in paths.items()},
        read_paper_table(papers, study.paper),
    )
    for cell, cell_result in grid.results.items():
        if not cell_result[study.scores]:
            raise KabsaError(
                f"{paths[cell]} has no {study.scores} scores, but studies.{name}.scores is "
                f"{study.scores}. Change that key, or the study's variants."
            )
    source_rows = [(dataset, row, path.as_posix()) for (row, dataset), path in paths.items()]
    sections = [
        f"# {name}\n",
        format_study(grid),
        f"![Plot of the tables above]({plot.name.removeprefix(PARTIAL_PREFIX)})\n",
        format_table(("data set", "row", "result file"), source_rows),
    ]
    page.write_text("\n".join(sections), encoding="utf-8")
    renderer = select_renderer(grid)
    renderer.write_plot(grid, plot)
    content = {
        "study": name,
        "scores": study.scores,
        "baseline": grid.baseline,
        "cells": renderer.summarise_cells(grid),
    }
    write_result(result, content, fingerprint, [page, plot])
