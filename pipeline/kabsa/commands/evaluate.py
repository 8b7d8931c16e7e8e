"""kabsa evaluate"""

import json
from pathlib import Path
from typing import Any

import click

from kabsa.commands import options


@click.command()
@click.argument("model", type=options.DIRECTORY)
@click.argument("file", type=options.FILE)
@click.option("--json", "as_json", is_flag=True, help="Print all scores as JSON, as fractions.")
@options.reading_options
@options.partial_option
@options.model_class_option
@options.runtime_options
def evaluate(
    model: Path,
    file: Path,
    as_json: bool,
    device: Any,
    precision: Any,
    model_class: str | None,
    **reader_fields: Any,
) -> None:
    """Score MODEL on the labelled FILE."""
    from kabsa.config.settings import ReaderOptions
    from kabsa.inference.evaluation import evaluate_file
    from kabsa.training.summary import describe_scores

    reader_options = ReaderOptions(**reader_fields)
    with options.add_column_hints():
        scores = evaluate_file(model, file, reader_options, device, precision, model_class)
    click.echo(json.dumps(scores, indent=2) if as_json else describe_scores(scores))
