"""Stream a predictions file into integer codes per mention, plus a bounded set of quotes."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import simplemma

from kabsa.corpus.labels import normalize_label
from kabsa.inference.files import generalize_status
from kabsa.knowledge.triples import word
from kabsa.reports.columns import Column, select_columns
from kabsa.reports.quotes import TopQuotes, extract_quote, truncate_text
from kabsa.tables.cells import format_cell, parse_integer
from kabsa.tables.header import MissingColumnError, Row
from kabsa.tables.reader import format_location, read_table
from kabsa.utils.errors import KabsaError
from kabsa.utils.progress import show_progress

REQUIRED_COLUMNS = ("text", "row", "sentiment", "status")
OPTIONAL_COLUMNS = ("aspect", "start", "end", "confidence")
OUTPUT_COLUMNS = (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, "evidence")
TEXT_COLUMN = "text_column"  # present if `kabsa predict` had several --text-column options
MAX_LABELS = 20
MAX_ASPECT_QUOTES, MAX_REVIEW_QUOTES = 3, 6  # per label
WHOLE_REVIEW = 0  # the aspect code of a prediction without an aspect

_normalize_label = lru_cache(maxsize=256)(normalize_label)


@lru_cache(maxsize=2**16)
def lemmatize_aspect(aspect: str) -> str:
    """Aspects are nouns, so the suffix -ing is not stripped: `parking` is not `park`."""
    lemmas = (
        simplemma.lemmatize(part, lang="en") if part.isalpha() and part[-3:] != "ing" else part
        for part in word(aspect).split("_")
    )
    return word(" ".join(lemmas)) or aspect


class Mentions:
    """The scored rows, as parallel arrays of codes."""

    def __init__(self, input_columns: list[str], selected_columns: list[Column]) -> None:
        self.input_columns = input_columns
        self.selected_columns = selected_columns
        self.review_codes, self.aspect_codes, self.label_codes = array("i"), array("i"), array("i")
        self.code_by_aspect = {"": WHOLE_REVIEW}
        self.code_by_label: dict[str, int] = {}
        self.spelling_counts: Counter[str] = Counter()
        self.quotes: dict[tuple[int, str], TopQuotes] = {}
        self.unscored_counts: Counter[str] = Counter()  # by status
        self._code_by_review: dict[int, int] = {}
        self._current_text = ""
        self._current_mentions: set[tuple[str, str]] = set()

    def add_row(self, cells: Mapping[str, Any]) -> None:
        status = format_cell(cells["status"]).strip()
        label = _normalize_label(format_cell(cells["sentiment"]))
        if status != "ok" or not label:
            # A status may quote an input cell, which must not reach the page.
            reason = "no sentiment" if status == "ok" else generalize_status(status)
            self.unscored_counts[truncate_text(reason) or "no status"] += 1
            return
        text, row, aspect, start = (
            format_cell(cells.get(name)) for name in ("text", "row", "aspect", "start")
        )
        spelling = " ".join(aspect.lower().split())
        code = self.code_by_aspect.setdefault(lemmatize_aspect(spelling), len(self.code_by_aspect))
        self.spelling_counts[spelling] += 1
        self.review_codes.append(
            self._encode_multi_text_review(row, cells)
            if TEXT_COLUMN in cells
            else self._encode_review(row, text, aspect, start)
        )
        self.aspect_codes.append(code)
        self.label_codes.append(self.code_by_label.setdefault(label, len(self.code_by_label)))
        for column in self.selected_columns:
            column.append_cell(cells[column.name])
        if (code, label) not in self.quotes:
            self.quotes[code, label] = TopQuotes(
                MAX_ASPECT_QUOTES if spelling else MAX_REVIEW_QUOTES
            )
        quotes, confidence = self.quotes[code, label], _parse_confidence(cells.get("confidence"))
        if text and quotes.can_accept(confidence):
            quote = extract_quote(text, aspect, parse_integer(start))
            quotes.add_quote(confidence, quote, truncate_text(row))

    def _encode_review(self, row: str, text: str, aspect: str, start: str) -> int:
        """An input row starts a review, unless it names another aspect of the previous text."""
        is_same_text = aspect and self._current_mentions and text == self._current_text
        if is_same_text and (aspect, start) not in self._current_mentions:
            code = self.review_codes[-1]
        else:
            code = len(self._code_by_review)
            self._current_text, self._current_mentions = text, set()
        self._current_mentions.add((aspect, start))
        # The key includes the text because row numbers repeat in concatenated files.
        return self._code_by_review.setdefault(hash((row, text)), code)

    def _encode_multi_text_review(self, row: str, cells: Mapping[str, Any]) -> int:
        """All texts of an input row are one review, identified by the cells that they share."""
        shared = (format_cell(cells[name]) for name in self.input_columns if name != TEXT_COLUMN)
        return self._code_by_review.setdefault(hash((row, *shared)), len(self._code_by_review))


def _parse_confidence(cell: Any) -> float:
    try:
        return max(0.0, float(format_cell(cell).replace(",", ".")))  # this order maps NaN to 0
    except ValueError:
        return 0.0


def restore_long_cells(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
    """Fill in the cells of `columns` that `kabsa predict` wrote only in a text's first row."""
    previous: Mapping[str, Any] = {}
    for row in rows:
        cells = row.values
        if (
            previous
            and all(cells.get(name) == previous.get(name) for name in ("row", TEXT_COLUMN))
            and cells["text"] in (None, "", previous["text"])
        ):
            cells.update({name: previous[name] for name in columns if cells[name] in (None, "")})
        previous = cells
        yield row


def read_mentions(path: Path, by: Sequence[str] = (), encoding: str | None = None) -> Mentions:
    try:
        table = read_table(path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS, encoding=encoding)
    except MissingColumnError as error:
        raise KabsaError(
            f'{path} is not a file of predictions: it has no column "{error.column}". '
            "Pass the output of kabsa predict."
        ) from error
    input_columns = [name for name in table.columns if name not in OUTPUT_COLUMNS]
    mentions = Mentions(input_columns, select_columns(path, input_columns, by))
    rows = restore_long_cells(table.rows, ["text", *input_columns])
    for row in show_progress(rows, f"Reading {path.name}", "rows"):
        mentions.add_row(row.values)
        if len(mentions.code_by_label) > MAX_LABELS:
            raise KabsaError(
                f"{format_location(path, row.line)}: the column sentiment has over {MAX_LABELS} "
                "distinct values, which is too many for labels. Pass the output of kabsa predict."
            )
    if not mentions.code_by_label:
        hint = "".join(
            f' (the most frequent status is "{status}")'
            for status, _ in mentions.unscored_counts.most_common(1)
        )
        raise KabsaError(
            f"{path}: no row has a sentiment{hint}, so there is nothing to report. "
            "Check the input of kabsa predict, and run it again."
        )
    return mentions
