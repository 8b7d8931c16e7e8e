"""kabsa report"""

from pathlib import Path

import click

from kabsa.commands.options import FILE, encoding_option, refuse_overwriting
from kabsa.utils.errors import KabsaError


@click.command()
@click.argument("predictions", type=FILE)
@click.option(
    "-o",
    "--out",
    default="report.html",
    show_default=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML file to write.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Break down by this column, which puts its values in the page. Dates are grouped by "
    "month. Repeatable. By default, only the rating and the date are used.",
)
@click.option("--positive", multiple=True, metavar="LABEL", help="A positive label. Repeatable.")
@click.option("--negative", multiple=True, metavar="LABEL", help="A negative label. Repeatable.")
@encoding_option
def report(
    predictions: Path,
    out: Path,
    by: tuple[str, ...],
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    encoding: str | None,
) -> None:
    """Summarize PREDICTIONS, the output of `kabsa predict`, in one offline HTML page."""
    from kabsa.reports.columns import group_rating_and_date, group_requested_columns
    from kabsa.reports.mentions import read_mentions
    from kabsa.reports.page import build_page_data, write_page
    from kabsa.reports.scale import UNSIGNED_LABELS_HINT, build_label_scale
    from kabsa.utils.files import validate_writable

    refuse_overwriting(out, predictions)
    if out.suffix.lower() not in (".html", ".htm"):
        raise KabsaError(f"{out}: the report is an HTML page. Set --out to a name ending in .html.")
    validate_writable(out)
    mentions = read_mentions(predictions, by, encoding)
    scale = build_label_scale(predictions, mentions.code_by_label, positive, negative)
    group_columns = group_requested_columns if by else group_rating_and_date
    groupings, messages = group_columns(mentions.selected_columns)
    write_page(out, predictions.name, build_page_data(mentions, scale, groupings))

    if not scale.signs:
        messages.append(UNSIGNED_LABELS_HINT)
    if used_columns := [column.name for column in groupings]:
        messages.append(f"Columns in the page: {', '.join(used_columns)}.")
    if unused_columns := [name for name in mentions.input_columns if name not in used_columns]:
        messages.append(
            f"Columns not in the page: {', '.join(unused_columns)}. Select them with --by COLUMN."
        )
    for message in messages:
        click.echo(message, err=True)
    click.echo(f"Wrote {out}")
