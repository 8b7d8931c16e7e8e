"""The docs' tables of the studies in params.yaml, filled from the published result files."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from benchmarks.common import PARAMS, RESULTS_DIRECTORY
from kabsa.config.params import Study
from kabsa.config.paths import PAPERS_FILE
from kabsa.studies.costs import COST_TITLES
from kabsa.studies.grid import ACCURACY, ResultGrid, read_paper_table
from kabsa.studies.rendering import format_sparse_table, format_table
from kabsa.studies.scores import format_cell_scores, format_paper_scores, write_plot
from kabsa.utils.files import read_json

# Published cells that params.yaml does not list. `hotpot` cannot be shipped: see docs/results.md.
STUDY_OVERRIDES = {
    "citsa": {
        "datasets": ["hotpot", "shopping"],
        "rows": [*PARAMS.studies["citsa"]["rows"], "citsa_shortcut"],
    }
}
PLOTTED_STUDIES = ("main", "ablations", "sources")
HEADER = ("data set", "row", "seeds", "accuracy", "macro-F1", "difference", "paper")


@cache
def load_grid(name: str) -> ResultGrid:
    """Return the study's published cells. Each is the file of its name with the most seeds."""
    study = Study.model_validate(PARAMS.studies[name] | STUDY_OVERRIDES.get(name, {}))
    results = {}
    for cell in study.cells:
        stem = study.get_result_name(*cell)
        patterns = (f"{stem}.json", f"{stem}_seeds?.json", f"{stem}_seeds??.json")
        if paths := [p for pattern in patterns for p in sorted(RESULTS_DIRECTORY.glob(pattern))]:
            results[cell] = read_json(paths[-1])
    paper = read_paper_table(PAPERS_FILE, study.paper)
    return ResultGrid(study.scores, study.rows, study.datasets, results, paper)


def build_rows(grid: ResultGrid, include_baseline: bool = True) -> Iterator[tuple[Any, ...]]:
    """Yield the columns of HEADER for each published cell."""
    for row, dataset in grid.results:
        if row == grid.baseline and not include_baseline:
            continue
        difference = ""
        if test := grid.compare_with_baseline(row, ACCURACY, dataset):
            interval = " ({:+.1f}, {:+.1f})".format(*test.interval) if test.interval else ""
            difference = f"{test.difference:+z.1f}{interval}"
        paper_scores = format_paper_scores((grid.get_paper_scores(row, dataset) or [])[:2])
        yield dataset, row, *format_cell_scores(grid, row, dataset), difference, paper_scores


def format_kemff() -> str:
    """The study `main`, with the paper's five-run means beside `kemff`, which is also a mean."""
    grid = load_grid("main")
    paper = {"rows": grid.paper["rows"] | load_grid("stability").paper["rows"]}
    return format_sparse_table(HEADER, list(build_rows(replace(grid, paper=paper))))


def format_kemff_variants() -> str:
    """The three studies whose baseline is `kemff`, on Laptop14."""
    rows = []
    for grid in map(load_grid, ("ablations", "sources", "depth")):
        for dataset, row, *scores, _ in build_rows(grid, include_baseline=False):
            if dataset == "lap14":
                difference = grid.get_paper_difference(row, dataset)
                paper = "" if difference is None else f"{difference:+.1f}"
                rows.append((row.removeprefix("kemff_"), *scores, paper))
    return format_table(("variant", *HEADER[2:-1], "paper's difference"), rows)


def format_cost() -> str:
    grid = load_grid("cost")
    columns = grid.results["kemff", "lap14"]["cost"], grid.get_paper_scores("kemff", "lap14")
    rows = [(title, *(f"{c[key]:.1f}" for c in columns)) for key, title in COST_TITLES.items()]
    return format_table(("Laptop14", "kabsa", "paper"), rows)


def format_sigcn() -> str:
    """`sigcn` against `plain`, whose scores are in the KEMFF table."""
    grid = replace(load_grid("sigcn"), rows=("plain", "sigcn"))
    rows = [(row[0], *row[2:]) for row in build_rows(grid) if row[1] == "sigcn"]
    return format_table((HEADER[0], *HEADER[2:]), rows)


def format_sigcn_ablations() -> str:
    rows = [row[1:] for row in build_rows(load_grid("sigcn-ablations")) if row[0] == "lap14"]
    return format_table(HEADER[1:], rows)


def format_citsa() -> str:
    return format_table(HEADER, build_rows(load_grid("citsa")))


def write_plots() -> None:
    """Plot the data sets that have a published cell other than the baseline."""
    for name in PLOTTED_STUDIES:
        grid = load_grid(name)
        datasets = dict.fromkeys(dataset for row, dataset in grid.results if row != grid.baseline)
        write_plot(replace(grid, datasets=tuple(datasets)), RESULTS_DIRECTORY / f"study_{name}.svg")
