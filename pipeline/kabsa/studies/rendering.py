"""Markdown tables and SVG figures. Both render user-supplied strings as literal text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

PRIMARY_COLOUR, PAPER_COLOUR, MUTED_COLOUR = "#1f6fb2", "#d1611a", "#9aa0a6"
MATPLOTLIB_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # use the browser's fonts, which include CJK glyphs
    "svg.hashsalt": "kabsa",  # deterministic element IDs
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MARKDOWN_METACHARACTER = re.compile(r"[\\`*\[\]<>|&~!]")


def format_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a Markdown table with escaped cells, and thousands separators in integers."""

    def format_row(cells: Sequence[Any]) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells)
        escaped = (MARKDOWN_METACHARACTER.sub(r"\\\g<0>", text) for text in texts)
        return f"| {' | '.join(escaped)} |\n"

    return "".join([format_row(header), "|---" * len(header) + "|\n", *map(format_row, rows)])


def format_sparse_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Return a Markdown table without the columns in which every cell is empty."""
    indices = [index for index in range(len(header)) if any(row[index] != "" for row in rows)]
    return format_table([header[i] for i in indices], [[row[i] for i in indices] for row in rows])


@contextmanager
def create_figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Yield a figure of `width` by `height` inches, and save it to `path` as SVG on exit."""
    with matplotlib.rc_context(MATPLOTLIB_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
