"""The CSV formula guard: an apostrophe before a cell that a spreadsheet would evaluate.

The apostrophe is part of the text as written, so `start` and `end` count it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from kabsa.tables.cells import parse_integer
from kabsa.tables.header import RawRow

# Leading apostrophes match too, which makes the guard reversible.
FORMULA_PATTERN = re.compile(r"['\s]*[=+\-@]")
CURRENCY = "[$€£¥₹₩￥]"
HARMLESS_PATTERN = re.compile(
    rf"""
    [+-]\ ?(?:{CURRENCY}\ ?)? [.,]?\d[\d.,:'’\ \xa0\u202f]*+ (?:[eE][+-]?\d+)?  # a number
        (?:[%‰]|{CURRENCY}|°?[^\W\d_]{{0,3}})                                   # and its unit
    | \+(?=(?:\D*+\d){{7}})[\d\ \xa0()./-]++ (?:(?:x|ext\.?)\ ?\d+)?            # a phone number
    | [+-]+ | \+/-
    """,
    re.VERBOSE,
)
HANDLE_PATTERN = re.compile(r"@\w+")
SPAN_COLUMNS = ("text", "aspect", "start", "end")


def guard_formula(text: str) -> str:
    if FORMULA_PATTERN.match(text) and not HARMLESS_PATTERN.fullmatch(text):
        return f"'{text}"
    return text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`, and the guard of kabsa 0.1, which also covered harmless values."""
    return text[1:] if text.startswith("'") and FORMULA_PATTERN.match(text, 1) else text


def guard_rows(columns: Sequence[str], rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """Guard each cell, so that `text[start:end]` is still the cell `aspect`."""
    if not (indices := _get_span_indices(columns)):
        yield from (list(map(guard_formula, cells)) for cells in rows)
        return
    text_index, aspect_index, start_index, end_index = indices
    is_shifted = False
    for cells in rows:
        guarded = list(map(guard_formula, cells))
        if cells[text_index]:  # the later rows of a long text omit it, and keep its shift
            is_shifted = guarded[text_index] != cells[text_index]
        aspect = cells[aspect_index]
        if HANDLE_PATTERN.fullmatch(aspect):
            guarded[aspect_index] = aspect  # it calls no function, and must match the text
        if is_shifted and (span := _parse_span(cells[start_index], cells[end_index])):
            start, end = span
            includes_guard = start == 0 and guarded[aspect_index] != aspect
            guarded[start_index] = "0" if includes_guard else str(start + 1)
            guarded[end_index] = str(end + 1)
        yield guarded


def unguard_rows(columns: Sequence[str], rows: Iterable[RawRow]) -> Iterator[RawRow]:
    """Undo `guard_rows`."""
    if not (indices := _get_span_indices(columns)):
        yield from ((line, list(map(unguard_formula, cells))) for line, cells in rows)
        return
    text_index, aspect_index, start_index, end_index = indices
    text = guarded_text = ""
    for line, guarded in rows:
        cells = list(map(unguard_formula, guarded))
        if cells[text_index]:
            text, guarded_text = cells[text_index], guarded[text_index]
        is_shifted = len(text) < len(guarded_text)
        if is_shifted and (span := _parse_span(cells[start_index], cells[end_index])):
            start, end = max(span[0] - 1, 0), span[1] - 1
            # kabsa 0.1 wrote offsets that do not count the apostrophe.
            aspect = cells[aspect_index]
            if text[start:end] == aspect or text[slice(*span)] != aspect:
                cells[start_index], cells[end_index] = str(start), str(end)
        yield line, cells


def _get_span_indices(columns: Sequence[str]) -> list[int]:
    return list(map(columns.index, SPAN_COLUMNS)) if set(SPAN_COLUMNS) <= set(columns) else []


def _parse_span(start_cell: str, end_cell: str) -> tuple[int, int] | None:
    start, end = parse_integer(start_cell), parse_integer(end_cell)
    return (start, end) if start is not None and end is not None and 0 <= start < end else None
