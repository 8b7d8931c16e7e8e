"""Read a job's input as one row per text, and detect changes to it during the run."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kabsa.config.prediction import PredictJob
from kabsa.corpus.formats import read_reviews
from kabsa.corpus.products import Products, normalize_key
from kabsa.inference.rows import Row, make_unique_name
from kabsa.tables.header import normalize_column_name
from kabsa.tables.reader import read_column_types
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import compute_checksum
from kabsa.utils.progress import show_progress

MAX_EXAMPLE_KEYS = 3

log = logging.getLogger(__name__)


class InputFile:
    """With several text columns, each input row yields one row for each, with `text_column`."""

    def __init__(self, job: PredictJob) -> None:
        self._job = job
        self._checksum = job.file and compute_checksum(job.file)
        self.name = str(job.file or "--text")
        # The reader's name for each text column, with the file's header for it.
        self._text_headers = {
            f"text {index + 1} of the row" if index else "text": header
            for index, header in enumerate(job.columns.get("text", ()))
        }
        self.texts_per_row = max(len(self._text_headers), 1)
        self._unread_rows: Iterator[Row] | None
        self._source_columns, self._unread_rows = self._open()
        self.columns = self._source_columns
        if self.texts_per_row > 1:
            self._validate_text_columns()
            self.columns = list(next(self._split_row(dict.fromkeys(self._source_columns))))

    def _open(self) -> tuple[list[str], Iterator[Row]]:
        job = self._job
        if not job.file:
            return ["text"], ({"text": text} for text in job.texts)
        names = {name: headers[0] for name, headers in job.columns.items()} | self._text_headers
        table = read_reviews(job.file, names, job.encoding)
        return table.columns, (row.values for row in table.rows)

    def _validate_text_columns(self) -> None:
        if not self._text_headers.keys() <= set(self._source_columns):
            raise KabsaError(f"{self.name} has one text per row. Name at most one text column.")
        if "start" in self._source_columns:
            raise KabsaError(
                f"{self.name}: start and end cannot be offsets into {self.texts_per_row} text "
                "columns. Name one text column, or rename start and end."
            )

    def _split_row(self, row: Row) -> Iterator[dict[str, Any]]:
        cells = {
            make_unique_name(name, row) if name == "text_column" else name: value
            for name, value in row.items()
            if name not in self._text_headers
        }
        for name, header in self._text_headers.items():
            yield cells | {"text_column": header, "text": row[name]}

    def iter_rows(self) -> Iterator[Row]:
        """Raise KabsaError, at the latest after the last row, if the file has changed."""
        try:
            rows, self._unread_rows = self._unread_rows or self._open()[1], None
            for row in rows:
                yield from self._split_row(row) if self.texts_per_row > 1 else [row]
        except KabsaError:
            self._verify_unchanged()  # a truncated file also ends in a malformed row
            raise
        self._verify_unchanged()

    def _verify_unchanged(self) -> None:
        with suppress(FileNotFoundError):
            if not self._job.file or compute_checksum(self._job.file) == self._checksum:
                return
        raise self.make_change_error()

    def make_change_error(self) -> KabsaError:
        return KabsaError(
            f"{self.name} changed during the run, so the predictions are incomplete. "
            "Run the same command again when the file is final."
        )

    def validate_rows(self, products: Products) -> int:
        """Read every row, so that no bad row interrupts scoring, and return the text count."""
        key_name = normalize_column_name(products.key or "")
        key_column = next((c for c in self.columns if normalize_column_name(c) == key_name), None)
        text_count = match_count = 0
        unmatched_keys: dict[str, None] = {}
        for row in show_progress(self.iter_rows(), "Checking", "rows", leave=False):
            text_count += 1
            if key_column and (key := normalize_key(row[key_column])) in products.table:
                match_count += 1
            elif key_column and len(unmatched_keys) < MAX_EXAMPLE_KEYS:
                unmatched_keys[key] = None
        if not text_count:
            raise KabsaError(f"{self.name} has no rows, so there is nothing to score.")
        if products.key and self._job.file:
            self._validate_join(products, list(unmatched_keys), match_count)
            if match_count < text_count:
                message = "%s: the %s of %d of %d texts is not in the product table."
                log.warning(message, self.name, products.key, text_count - match_count, text_count)
        return text_count

    def _validate_join(self, products: Products, keys: list[str], match_count: int) -> None:
        """Refuse a join that matches nothing, unless the rows hold every attribute themselves."""
        headers = set(map(normalize_column_name, self.columns))
        if match_count or headers.issuperset(map(normalize_column_name, products.attributes)):
            return
        if not keys:
            raise KabsaError(
                f'{self.name}: there is no column "{products.key}", the key of the model\'s '
                "product table. Add it, or rename the column that identifies the product."
            )
        table_keys = sorted(products.table)[:MAX_EXAMPLE_KEYS]
        raise KabsaError(
            f"{self.name}: no {products.key} is in the product table. The reviews have "
            f"{_quote_keys(keys)}, and the table has {_quote_keys(table_keys)}. Correct the keys, "
            "or pass a table of these products with --products."
        )

    def read_column_types(self) -> dict[str, Any]:
        """Return the Arrow types of a Parquet file's columns."""
        if not self._job.file:
            return {}
        types = read_column_types(self._job.file, self._source_columns)
        replaced = {*self._text_headers, "text_column"} if self.texts_per_row > 1 else set()
        return {name: arrow_type for name, arrow_type in types.items() if name not in replaced}


def _quote_keys(keys: list[str]) -> str:
    return ", ".join(f'"{key}"' for key in keys) or "none"
