"""kabsa train"""

from pathlib import Path
from typing import Any

import click

from kabsa.commands import options


@click.command()
@click.argument("train", metavar="FILE", type=options.FILE)
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), help="The model directory."
)
@click.option("--dev", type=options.FILE, help="For calibration. Without it, a tenth of FILE.")
@click.option("--test", type=options.FILE, help="A file to score the model on.")
@click.option("--from", "start", type=options.DIRECTORY, help="A kabsa model to start from.")
@click.option(
    "--model",
    help="kemff, sigcn, citsa, plain or an entry of `models`. "
    "[default: kemff; for whole reviews, citsa]",
)
@click.option("--language", type=click.Choice(["en", "zh"]))
@click.option("--encoder", help="A Hugging Face name, a directory or a GloVe file.")
@click.option("--epochs", type=click.IntRange(1))
@click.option("--configfile", type=options.FILE, help="Any other settings, as in params.yaml.")
@options.reading_options
@options.partial_option
@click.option("--attribute", "attributes", multiple=True, help="A column about the product.")
@click.option("--products", type=options.FILE, help="A table that has such columns.")
@click.option("--key", help="The column that joins FILE to the products.")
@click.option("--product-key", help="The products' name for it, if that differs.")
def train(
    out: Path,
    start: Path | None,
    model: str | None,
    language: str | None,
    encoder: str | None,
    epochs: int | None,
    configfile: Path | None,
    **dataset: Any,
) -> None:
    """Train a model on the labelled FILE.

    It runs the workflow in the directory .kabsa, which caches what a later run can reuse.
    """
    from kabsa.commands.train_workflow import train_from_file
    from kabsa.config.loading import deep_merge, read_yaml
    from kabsa.models.manifest import read_manifest

    if start and encoder:
        raise click.UsageError("Pass either --from or --encoder.")
    settings = deep_merge(
        read_yaml(configfile) if configfile else {},
        {"language": language} if language else {},
        {"encoder": {"name": str(start or encoder), "revision": None}} if start or encoder else {},
        {"train": {"epochs": epochs}} if epochs else {},
    )
    model = model or (read_manifest(start).model if start else None)
    with options.add_column_hints():
        click.echo(train_from_file(dataset, model, settings, out))
