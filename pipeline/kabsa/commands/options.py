"""The options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from kabsa.utils.errors import KabsaError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
COLUMNS = ("text", "aspect", "start", "end", "label")  # as in settings, which is slow to import

type Decorator = Callable[[Any], Any]


def combine_options(*decorators: Decorator) -> Decorator:
    def apply_decorators(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def make_column_option(name: str, repeatable: bool = False) -> Decorator:
    """Add `--NAME-column`. The command's `columns` argument maps `name` to the file's header."""

    def store_headers(context: click.Context, _: click.Parameter, values: tuple[str, ...]) -> None:
        columns = context.params.setdefault("columns", {})
        headers = tuple(dict.fromkeys(filter(None, values)))
        if len(headers) > 1 and not repeatable:
            raise click.BadParameter(
                f"{context.command_path} reads one {name} column, but got {', '.join(headers)}. "
                "Pass one."
            )
        if headers:
            columns[name] = headers if repeatable else headers[0]

    return click.option(
        f"--{name}-column",
        metavar="NAME",
        multiple=True,  # otherwise click keeps only the last value of a repeated option
        callback=store_headers,
        expose_value=False,
        help=f"The file's header for {name}." + " Repeat it to score several." * repeatable,
    )


def _parse_labels(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = (item.partition("=") for item in ",".join(values).split(",") if item.strip())
    return {label.strip(): (name or label).strip() for label, _, name in pairs}


def _validate_encoding(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    try:
        "".encode(value or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise click.BadParameter(
            f"{value!r} is not a text encoding. Examples: utf-8, cp1252, gbk, utf-16."
        ) from error
    return value or None


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_validate_encoding,
    help="The input's text encoding, such as cp1252 or gbk. [default: detected]",
)
reading_options = combine_options(
    *map(make_column_option, COLUMNS),
    click.option(
        "--labels",
        multiple=True,
        callback=_parse_labels,
        metavar="LIST",
        help="The only labels allowed, as in good,bad, or their names: 0=negative,1=positive.",
    ),
    encoding_option,
)
partial_option = click.option(
    "--partial", is_flag=True, help="The file marks only some of each text's aspects."
)
model_class_option = click.option(
    "--model-class", metavar="MODULE:CLASS", help="The class of a custom model, to be imported."
)
runtime_options = combine_options(
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto"),
    click.option("--precision", type=click.Choice(["auto", "bf16", "fp32"]), default="auto"),
)


def refuse_overwriting(output_path: Path | None, *input_paths: Path | None) -> None:
    if output_path and output_path.exists():
        for input_path in filter(None, input_paths):
            if output_path.samefile(input_path):
                raise KabsaError(
                    f"{output_path} is an input, and would be overwritten. Choose another --out."
                )


@contextmanager
def add_column_hints() -> Iterator[None]:
    """Append the option that maps a missing column to its error message."""
    from kabsa.tables.header import MissingColumnError

    try:
        yield
    except MissingColumnError as error:
        if error.column not in COLUMNS:
            raise
        raise KabsaError(f"{error} Or name that column with --{error.column}-column.") from error
