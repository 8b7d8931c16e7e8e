"""kabsa predict"""

from pathlib import Path
from typing import Any

import click

from kabsa.commands import options


@click.command()
@click.argument("model", type=options.DIRECTORY)
@click.argument("file", metavar="[INPUT]", required=False, type=options.FILE)
@click.option(
    "-o",
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv, .tsv, .xlsx, .jsonl or .parquet file. Without it, CSV is printed.",
)
@click.option("--text", "texts", multiple=True, help="A text to score, instead of INPUT.")
@click.option(
    "--aspect", "aspects", multiple=True, help="Score only this aspect, in rows that name none."
)
@click.option("--lexicon", type=options.FILE, help="A table of words and their polarities.")
@click.option("--explain", is_flag=True, help="Add the words that decided each row. It is slow.")
@click.option("--products", type=options.FILE, help="A table of new or changed products.")
@click.option("--batch-size", type=click.IntRange(1), help="The maximum sentences per batch.")
@options.make_column_option("text", repeatable=True)
@options.make_column_option("aspect")
@options.make_column_option("start")
@options.make_column_option("end")
@options.encoding_option
@options.model_class_option
@options.runtime_options
def predict(output_path: Path | None, **job_fields: Any) -> None:
    """Find and score the aspects of the reviews in INPUT.

    After a kill, the same command resumes where it stopped.
    """
    from kabsa.config.prediction import PredictJob
    from kabsa.inference.files import format_status_counts, predict_file

    job = PredictJob(**job_fields)
    if bool(job.file) == bool(job.texts):
        raise click.UsageError("Give either an INPUT file or --text.")
    options.refuse_overwriting(output_path, job.file, job.lexicon, job.products)
    with options.add_column_hints():
        status_counts = predict_file(job, output_path)
    click.echo(format_status_counts(status_counts), err=True)
