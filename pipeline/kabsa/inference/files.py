"""Predict a file of reviews, and write a table of predictions."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from kabsa.config.prediction import PredictJob
from kabsa.corpus.products import Products
from kabsa.inference.input_file import InputFile
from kabsa.inference.journal import open_journal
from kabsa.inference.resources import read_resources
from kabsa.inference.rows import OutputLayout, Result, Row, iter_chunks, validate_columns
from kabsa.models.manifest import MODEL_FILES, read_manifest, require_model_class
from kabsa.tables.cells import format_cell
from kabsa.tables.writer import print_table, validate_output, write_table
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import compute_checksum
from kabsa.utils.memory import optimize_startup
from kabsa.utils.progress import show_progress

if TYPE_CHECKING:
    from kabsa.inference.scorer import Scorer

MAX_REPEATED_LENGTH = 500_000  # of an input cell, in characters, summed over a text's output rows
MAX_LISTED_STATUSES = 10

type ScoreRows = Callable[[Sequence[Row]], list[list[Result]]]


class PredictionRun(ExitStack):
    """A validated job. Every error that needs no model is raised before torch is imported."""

    def __init__(self, job: PredictJob) -> None:
        super().__init__()
        self.job = job
        self.manifest = manifest = read_manifest(job.model)
        require_model_class(job.model, manifest, job.model_class)
        self.products, self.lexicon = read_resources(
            job, job.model, manifest, Products(**manifest.products)
        )
        self.input = InputFile(job)
        validate_columns(self.input.columns, manifest.needs_aspects and not job.aspects)
        self.text_count = self.input.validate_rows(self.products)
        self.status_counts: Counter[str] = Counter()  # of texts

    def load_scorer(self) -> Scorer:
        job = self.job
        with optimize_startup():
            from kabsa.inference.predictor import Predictor
            from kabsa.inference.scorer import Scorer

            predictor = self.enter_context(
                Predictor(job.model, job.device, job.precision, job.model_class, self.manifest)
            )
        return Scorer(predictor, job, self.products, self.lexicon)

    def compute_job_key(self, scorer: Scorer) -> str:
        """Hash everything but the input rows that determines the results."""
        job = self.job
        # Loading has verified the files that have a checksum in the manifest.
        paths = [job.model / name for name in MODEL_FILES if name not in self.manifest.checksums]
        paths.append(Path(inspect.getfile(type(scorer.predictor.model))))
        parts = [
            metadata.version("kabsa"),
            [compute_checksum(path) for path in paths if path.is_file()],
            job.model_dump(exclude={"model", "file", "texts", "lexicon", "products"}),
            self.products.table,
            self.lexicon,
        ]
        return xxhash.xxh3_128_hexdigest(json.dumps(parts).encode())

    def write_predictions(
        self, output_path: Path | None, score_rows: ScoreRows, write_unscored: bool = False
    ) -> None:
        """Raise KabsaError if no text is scored: after writing, only with `write_unscored`."""
        layout = OutputLayout(self.job.explain, self.manifest.whole_reviews)
        columns = layout.get_columns(self.input.columns)
        names = layout.map_input_columns(self.input.columns)

        def iter_output_rows() -> Iterator[dict[str, Any]]:
            for index, (row, results) in enumerate(self._iter_results(score_rows)):
                output_rows = layout.build_rows(index // self.input.texts_per_row, row, results)
                yield from clear_repeated_cells(output_rows, list(names.values()))
            if not write_unscored:
                self._require_scored_text("No output was written.")

        if output_path:
            types = {names[c]: t for c, t in self.input.read_column_types().items() if c in names}
            write_table(output_path, columns, iter_output_rows(), column_types=types)
        else:
            print_table(columns, iter_output_rows())
        self._require_scored_text("The column status has each row's cause.")

    def _iter_results(self, score_rows: ScoreRows) -> Iterator[tuple[Row, list[Result]]]:
        with show_progress(None, "Scoring", "rows", total=self.text_count) as progress:
            for chunk in iter_chunks(self.input.iter_rows()):
                results = score_rows(chunk)
                self.status_counts.update(generalize_status(r[0].status) for r in results)
                yield from zip(chunk, results, strict=True)
                progress.update(len(chunk))
        if self.status_counts.total() != self.text_count:
            raise self.input.make_change_error()

    def _require_scored_text(self, advice: str) -> None:
        if not self.status_counts["ok"]:
            raise NothingScoredError(
                f"{self.input.name}: no row was scored. "
                f"{format_status_counts(self.status_counts)} {advice}"
            )


class NothingScoredError(KabsaError):
    pass


def predict_file(job: PredictJob, output_path: Path | None) -> Counter[str]:
    """Return the number of texts with each status.

    With `output_path`, a rerun after a failure or a kill resumes after the last finished chunk.
    """
    if not output_path:
        with PredictionRun(job) as run:
            run.write_predictions(None, run.load_scorer().score_rows, write_unscored=True)
        return run.status_counts

    validate_output(output_path)
    with PredictionRun(job) as run:
        validate_output(output_path, run.text_count)
        journal = run.enter_context(open_journal(output_path))
        scorer = run.load_scorer()
        journal.start_job(run.compute_job_key(scorer))

        def score_rows(rows: Sequence[Row]) -> list[list[Result]]:
            if (results := journal.read_chunk(rows)) is None:
                results = scorer.score_rows(rows)
                journal.append_chunk(rows, results)
            return results

        try:
            run.write_predictions(output_path, score_rows, write_unscored=not output_path.exists())
        except NothingScoredError:
            run.close()  # as after a success: there is nothing to resume
            raise
    return run.status_counts


def clear_repeated_cells(rows: list[dict[str, Any]], columns: list[str]) -> list[dict[str, Any]]:
    """Keep a long input cell only in a text's first row, so that the output size is linear."""
    if len(rows) > 1:
        max_length = MAX_REPEATED_LENGTH // len(rows)
        cleared = {name: None for name in columns if len(format_cell(rows[0][name])) > max_length}
        for row in rows[1:] if cleared else ():
            row.update(cleared)
    return rows


def generalize_status(status: str) -> str:
    """Remove a row's own terms and offsets, and the advice, so that one cause is counted once."""
    status = re.sub(r'".*"', '"..."', status, flags=re.DOTALL).partition(". ")[0].rstrip(".")
    return re.sub(r"-?\d+:-?\d+(?: and \d+:\d+)*|(?<=text of )\d+|(?<=0 to )\d+", "N", status)


def format_status_counts(counts: Counter[str]) -> str:
    listed = counts.most_common(MAX_LISTED_STATUSES)
    if other_count := counts.total() - sum(count for _, count in listed):
        listed.append(("other", other_count))
    return f"Texts by status: {', '.join(f'{count:,} ({status})' for status, count in listed)}."
