"""A study's results by row and data set, with the paper's scores for the same cells."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kabsa.studies.significance import PairedTest, run_paired_t_test
from kabsa.utils.errors import KabsaError


class Metric(NamedTuple):
    key: str
    title: str
    scale: float = 100
    digits: int = 2


ACCURACY, MACRO_F1 = Metric("accuracy", "accuracy"), Metric("macro_f1", "macro-F1")
LOSS = Metric("loss", "log loss", 1, 3)


def read_paper_table(papers_file: Path, name: str | None) -> dict[str, Any]:
    """Return the entry `name` of papers.yaml, or an empty table if `name` is None."""
    if not name:
        return {}
    tables = yaml.safe_load(papers_file.read_bytes())
    if name not in tables:
        raise KabsaError(
            f"A study has the unknown paper {name!r}. Choose from: {', '.join(tables)}"
        )
    return tables[name]


@dataclass(frozen=True)
class ResultGrid:
    scores: str  # test, dev or cost
    rows: tuple[str, ...]  # the first is the baseline
    datasets: tuple[str, ...]
    results: dict[tuple[str, str], Any]  # by (row, data set); cells may be missing
    paper: dict[str, Any]  # an entry of papers.yaml

    @property
    def baseline(self) -> str:
        return self.rows[0]

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (ACCURACY, MACRO_F1, LOSS) if self.scores == "dev" else (ACCURACY, MACRO_F1)

    def get_seed_scores(self, row: str, dataset: str, metric: Metric) -> dict[int, float]:
        """Return each seed's score, multiplied by `metric.scale`."""

        def get_score(run: dict[str, Any]) -> float:
            if self.scores == "dev":
                return run["epochs"][-1][f"dev_{metric.key}"]
            return run["test"][metric.key]

        runs = self.results[row, dataset]["runs"] if (row, dataset) in self.results else ()
        return {run["seed"]: metric.scale * get_score(run) for run in runs}

    def compare_with_baseline(self, row: str, metric: Metric, *datasets: str) -> PairedTest | None:
        """Test over every (data set, seed) pair that `row` and the baseline both have."""
        pairs = []
        for dataset in datasets if row != self.baseline else ():
            candidate = self.get_seed_scores(row, dataset, metric)
            baseline = self.get_seed_scores(self.baseline, dataset, metric)
            pairs += [(candidate[seed], baseline[seed]) for seed in candidate if seed in baseline]
        if not pairs:
            return None
        candidate_scores, baseline_scores = zip(*pairs, strict=True)
        return run_paired_t_test(candidate_scores, baseline_scores, metric == LOSS)

    def get_paper_scores(self, row: str, dataset: str) -> Any:
        """Return the paper's entry for this cell, or None."""
        by_dataset = self.paper.get("rows", {}).get(row, {})
        return by_dataset.get(dataset, by_dataset.get("any"))

    def get_paper_difference(self, row: str, dataset: str) -> float | None:
        """Return the paper's accuracy for `row` minus its accuracy for the baseline."""
        candidate, baseline = (self.get_paper_scores(r, dataset) for r in (row, self.baseline))
        if candidate and baseline and row != self.baseline:
            return candidate[0] - baseline[0]
        return None
