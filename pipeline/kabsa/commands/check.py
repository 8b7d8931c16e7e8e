"""kabsa check"""

from pathlib import Path
from typing import Any

import click

from kabsa.commands import options
from kabsa.utils.errors import KabsaError


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@options.reading_options
def check(files: tuple[Path, ...], **reader_options: Any) -> None:
    """Count the contents of FILES, and list their bad rows, mojibake, duplicates and overlap.

    It fails only if a file is unreadable or has bad rows.
    """
    from kabsa.config.settings import ReaderOptions
    from kabsa.reports.file_check import check_file, format_file_check, format_overlaps

    checks, failed_paths = [], []
    for path in files:
        try:
            with options.add_column_hints():
                file_check = check_file(path, ReaderOptions(**reader_options))
        except KabsaError as error:
            click.echo(error)
            failed_paths.append(path)
            continue
        checks.append((path, file_check))
        click.echo("\n".join(format_file_check(path, file_check)))
        if file_check.errors:
            failed_paths.append(path)
    for line in format_overlaps(checks):
        click.echo(line)
    if failed_paths:
        raise KabsaError(f"Correct the errors above in {', '.join(map(str, failed_paths))}.")
