"""The `kabsa compare` command."""

import json
from pathlib import Path

import click

from kabsa.commands import options


@click.command()
@click.argument("baseline", type=options.FILE)
@click.argument("candidate", type=options.FILE)
@click.option(
    "--examples",
    "example_count",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    help="How many fixed and how many broken examples to print.",
)
@click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print JSON, with every changed example, and scores as fractions.",
)
def compare(baseline: Path, candidate: Path, example_count: int, as_json: bool) -> None:
    """Compare two results on the same test set, by slice, with a paired test.

    \b
    kabsa compare results/plain_rest14.json results/kemff_rest14.json
    """
    from kabsa.studies.comparison import compare_results
    from kabsa.studies.terminal import format_comparison

    comparison = compare_results(baseline, candidate)
    click.echo(
        json.dumps(comparison, indent=2)
        if as_json
        else format_comparison(comparison, example_count)
    )
