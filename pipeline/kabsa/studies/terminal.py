"""Format a comparison of two results for a 100-column terminal."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kabsa.studies.significance import NO_EFFECT

WIDTH = 100
MAX_CONTEXT_CHARACTERS = 90  # on each side of the aspect
MAX_VALUE_CHARACTERS = 32
CONTROL_OR_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
SIDES = ("baseline", "candidate")


def format_comparison(comparison: dict[str, Any], example_count: int) -> str:
    """Return `comparison` as text, with at most `example_count` fixed and broken examples."""
    console = Console(file=(output := StringIO()), width=WIDTH, color_system=None)
    for block in _build_blocks(comparison, example_count):
        console.print(Text(block) if isinstance(block, str) else block)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


def _build_blocks(comparison: dict[str, Any], example_count: int) -> Iterator[str | Table]:
    for side in SIDES:
        seed_count = len(comparison[side]["seeds"])
        path = _sanitize_text(comparison[side]["path"])
        yield f"{side:<10} {path} ({seed_count} seed{'s' * (seed_count > 1)})"
    yield f"{'test set':<10} {comparison['n']:,} examples in {comparison['texts']:,} texts\n"

    setting_rows = [
        (entry["key"], *(_format_setting(entry[side]) for side in SIDES))
        for entry in comparison["settings"]
    ]
    yield _build_table(("setting", *SIDES), setting_rows) if setting_rows else "No setting differs."

    metric_rows = [
        (
            title,
            *(_format_estimate(scores[side]["mean"], scores[side]["interval"]) for side in SIDES),
            *_format_test(scores),
        )
        for title, scores in (
            ("accuracy", comparison["accuracy"]),
            ("macro-F1", comparison["macro_f1"]),
        )
    ]
    yield ""
    yield _build_table(("%", *SIDES, "difference", "p", "verdict"), metric_rows)
    if all(len(comparison[side]["seeds"]) == 1 for side in SIDES):
        yield "With one seed each, the test compares these two models, not their settings."

    slice_rows = [
        (
            entry["name"],
            *(f"{entry[key]:,}" for key in ("n", "fixed", "broken")),
            *(f"{100 * entry[side]['mean']:.1f}" for side in SIDES),
            *_format_test(entry)[:2],
            entry["verdict"] if entry["p"] is not None and entry["verdict"] != NO_EFFECT else "",
        )
        for entry in comparison["slices"]
    ]
    if slice_rows:
        header = ("accuracy by slice", "n", "fixed", "broken", *SIDES, "difference", "p", "")
        yield ""
        yield _build_table(header, slice_rows, right_aligned=range(1, 6))
    yield "Intervals are 95%. A slice's p is corrected for the number of slices."

    for kind in ("fixed", "broken"):
        yield f"\n{len(comparison[kind]):,} {kind}"
        example_rows = [
            (*(entry[side]["sentiment"] for side in SIDES), _format_excerpt(entry))
            for entry in comparison[kind][:example_count]
        ]
        if example_rows:
            yield _build_table((*SIDES, "text"), example_rows)


def _build_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right_aligned: Sequence[int] = ()
) -> Table:
    columns = (
        Column(title, justify="right" if index in right_aligned else "left", overflow="fold")
        for index, title in enumerate(header)
    )
    table = Table(*columns, box=None, padding=(0, 2, 0, 0), pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_sanitize_text(cell)) for cell in row))  # Text: no markup is parsed
    return table


def _sanitize_text(text: str) -> str:
    """Replace line breaks and terminal control characters with one space."""
    return CONTROL_OR_SPACE.sub(" ", text)


def _format_setting(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) > MAX_VALUE_CHARACTERS and (isinstance(value, dict) or text.startswith("sha256:")):
        return text[: MAX_VALUE_CHARACTERS - 3] + "..."
    return text


def _format_estimate(value: float, interval: Sequence[float] | None, sign: str = "") -> str:
    mean, *bounds = (f"{100 * number:{sign}z.1f}" for number in (value, *(interval or ())))
    return f"{mean} ({', '.join(bounds)})" if bounds else mean


def _format_test(scores: dict[str, Any]) -> tuple[str, str, str]:
    p_value = scores["p"]
    p_text = "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
    difference = _format_estimate(scores["difference"], scores["interval"], "+")
    return difference, p_text, scores["verdict"]


def _format_excerpt(example: dict[str, Any]) -> str:
    """Return the text around the aspect, which is in brackets, or the start of a whole review."""
    text, start, end = example["text"], example["start"], example["end"]
    if start is None or end is None:
        first, last = 0, 2 * MAX_CONTEXT_CHARACTERS
        excerpt = text[:last]
    else:
        first, last = max(start - MAX_CONTEXT_CHARACTERS, 0), end + MAX_CONTEXT_CHARACTERS
        excerpt = f"{text[first:start]}[{text[start:end]}]{text[end:last]}"
    return "..." * (first > 0) + excerpt + "..." * (last < len(text))
