"""The `kabsa` command. Each subcommand defers its heavy imports until it runs."""

import logging
import os
import pkgutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from kabsa.utils.errors import describe_error, is_interrupt

COMMANDS = (
    "kabsa.commands.check:check",
    "kabsa.commands.clean:clean",
    "kabsa.commands.compare:compare",
    "kabsa.commands.evaluate:evaluate",
    "kabsa.commands.predict:predict",
    "kabsa.commands.report:report",
    "kabsa.commands.train:train",
    "kabsa.commands.workflow:init",
    "kabsa.commands.workflow:run",
)
SIGNAL_EXIT_BASE = 128  # a shell reports termination by a signal as 128 + its number


class CommandGroup(click.Group):
    """Ends a subcommand with one line for an error that the user can fix."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with log_to_stderr():
                result = super().invoke(ctx)
            sys.stdout.flush()  # at interpreter shutdown, a failure could not be handled
            return result
        except click.ClickException, click.exceptions.Exit:
            raise
        except BrokenPipeError:
            flush_or_discard_stdout()
            ctx.exit(SIGNAL_EXIT_BASE + signal.SIGPIPE)
        except (Exception, KeyboardInterrupt) as error:
            if (message := describe_error(error)) is None:
                raise
            flush_or_discard_stdout()
            if is_interrupt(error):
                click.echo(f"\n{message}" if sys.stderr.isatty() else message, err=True)  # after ^C
                ctx.exit(SIGNAL_EXIT_BASE + signal.SIGINT)
            raise click.ClickException(message) from error


class StderrHandler(logging.Handler):
    """Writes each message on a line of its own, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("kabsa"), StderrHandler()
    logger.addHandler(handler)
    logger.propagate = False  # a root handler that a library installs would repeat each message
    try:
        yield
    finally:
        logger.propagate = True
        logger.removeHandler(handler)


def flush_or_discard_stdout() -> None:
    """Drop output that cannot be written, so that the flush at shutdown reports nothing."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=CommandGroup, commands=list(map(pkgutil.resolve_name, COMMANDS)))
@click.version_option(package_name="kabsa")
def main() -> None:
    """Knowledge-enhanced aspect-based sentiment analysis."""
