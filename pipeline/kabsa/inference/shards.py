"""The workflow steps that predict one file in shards. A shard is every n-th chunk of its rows."""

import logging
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from kabsa.config.prediction import PredictJob
from kabsa.inference.files import PredictionRun, format_status_counts
from kabsa.inference.journal import decode_chunk, encode_chunk
from kabsa.inference.rows import Result, Row, iter_chunks
from kabsa.tables.header import MissingColumnError
from kabsa.tables.writer import validate_output
from kabsa.training.result import write_result
from kabsa.utils.errors import KabsaError
from kabsa.utils.progress import show_progress

log = logging.getLogger(__name__)


def predict_shard(job: PredictJob, shard: int, shards: int, shard_predictions: Path) -> None:
    try:
        run = PredictionRun(job)
    except MissingColumnError as error:
        hint = f"Or name that column under predictions, as in `columns: {{{error.column}: NAME}}`."
        raise KabsaError(f"{error} {hint}") from error
    with run, shard_predictions.open("wb") as file:
        load_scorer = cache(run.load_scorer)  # a shard without rows loads no model
        chunks = islice(iter_chunks(run.input.iter_rows()), shard, None, shards)
        for chunk in show_progress(chunks, f"Shard {shard + 1}/{shards}", "chunks"):
            file.write(encode_chunk(chunk, load_scorer().score_rows(chunk)))


def join_shards(
    job: PredictJob,
    shard_predictions: Sequence[Path],
    predictions: Path,
    result: Path,
    fingerprint: str,
) -> None:
    with PredictionRun(job) as run:
        validate_output(predictions, run.text_count)
        files = [run.enter_context(path.open("rb")) for path in shard_predictions]
        file_cycle = cycle(files)

        def make_mismatch_error(path: str) -> KabsaError:
            return KabsaError(
                f"{path} does not match {job.file}: the input changed during the run, or the shard "
                "is damaged. Delete the shard, and run the same command again."
            )

        def read_results(rows: Sequence[Row]) -> list[list[Result]]:
            file = next(file_cycle)
            if (results := decode_chunk(rows, file.readline())) is None:
                raise make_mismatch_error(file.name)
            return results

        run.write_predictions(predictions, read_results)
        for file in files:
            if file.read(1):
                raise make_mismatch_error(file.name)
    log.info(format_status_counts(run.status_counts))
    content = {"shards": len(shard_predictions), "statuses": dict(run.status_counts)}
    write_result(result, content, fingerprint, [predictions])
