"""kabsa run and kabsa init"""

import os
import sys
from pathlib import Path

import click

from kabsa.config import project


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in the current directory, on all cores unless --cores is set.

    \b
    kabsa run results/kemff_rest14.json
    kabsa run results/plain_lap14.json --configfile mine.yaml --dry-run
    """
    os.execv(sys.executable, project.build_snakemake_command(snakemake_args))


@click.command()
@click.argument("directory", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Write an editable params.yaml and a dvc.yaml into DIRECTORY."""
    for path in project.init_project(directory):
        click.echo(f"Wrote {path}")
