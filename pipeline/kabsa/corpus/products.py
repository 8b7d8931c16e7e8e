"""Product attributes, from the review's own columns or from a product table."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.records import Attribute
from kabsa.tables.cells import format_cell
from kabsa.tables.header import normalize_column_name
from kabsa.tables.reader import read_table
from kabsa.utils.errors import KabsaError

MAX_EXAMPLES = 3


class Products(BaseModel, frozen=True):
    attributes: tuple[str, ...] = ()  # the declared columns. No other is ever read
    key: str | None = None  # the reviews' column that names the product
    product_key: str | None = None  # the product table's column that names it
    table: dict[str, dict[str, str]] = {}

    @classmethod
    def from_options(cls, options: ReaderOptions) -> Self:
        key, product_key = options.key, options.product_key or options.key
        products = cls(attributes=tuple(options.attributes), key=key, product_key=product_key)
        return products.join_table(options.products) if options.products else products

    def join_table(self, path: Path) -> Self:
        """Return a copy with the products at `path`, which replace those with the same key."""
        if not self.product_key:
            raise KabsaError(f"This model joins no product table, so it cannot use {path}.")
        columns, rows = read_table(path, [self.product_key], self.attributes)
        if not (attribute_columns := [name for name in self.attributes if name in columns]):
            raise KabsaError(
                f"{path} has none of the attributes {', '.join(self.attributes)}, only: "
                f"{', '.join(columns)}. Name its columns in `attributes`."
            )
        table, lines_by_key = {}, defaultdict(list)
        for line, values in rows:
            if key := normalize_key(values[self.product_key]):
                lines_by_key[key].append(line)
                table[key] = {name: format_cell(values[name]).strip() for name in attribute_columns}
        if duplicates := [
            f'"{key}" (lines {lines[0]} and {lines[1]})'
            for key, lines in lines_by_key.items()
            if len(lines) > 1
        ]:
            raise KabsaError(
                f"{path}: {len(duplicates):,} of the keys in {self.product_key} occur more than "
                f"once, such as {', '.join(duplicates[:MAX_EXAMPLES])}. Keep one row per product."
            )
        return self.model_copy(update={"table": self.table | table})

    @property
    def columns(self) -> list[str]:
        """The columns that a table of reviews must have."""
        table_columns = next(iter(self.table.values()), {})
        review_columns = [name for name in self.attributes if name not in table_columns]
        return list(dict.fromkeys([*filter(None, [self.key]), *review_columns]))

    def get_key(self, row: Mapping[str, Any]) -> str:
        """Return the normalised product key of a review."""
        return normalize_key(_normalize_names(row).get(normalize_column_name(self.key or "")))

    def get_attributes(self, row: Mapping[str, Any]) -> tuple[Attribute, ...]:
        """Return the product table's values, with the review's cells as the fallback."""
        if not self.attributes:
            return ()
        cells = _normalize_names(row)
        product = self.table.get(self.get_key(row), {})
        return tuple(
            Attribute(
                name,
                product.get(name) or format_cell(cells.get(normalize_column_name(name))).strip(),
            )
            for name in self.attributes
        )

    def check_join(self, keys: Collection[str], path: Path) -> None:
        """Raise KabsaError if the product table has none of `keys`."""
        if self.key and keys and self.table.keys().isdisjoint(keys):
            review_keys, product_keys = (
                ", ".join(f'"{key}"' for key in sorted(side)[:MAX_EXAMPLES]) or "none"
                for side in (keys, self.table)
            )
            raise KabsaError(
                f"{path}: no {self.key} is in the product table. The reviews have {review_keys}, "
                f"and the products have {product_keys}. Name the matching columns in `key` and "
                "`product_key`."
            )


def _normalize_names(row: Mapping[str, Any]) -> dict[str, Any]:
    return {normalize_column_name(str(name)): value for name, value in row.items()}


def normalize_key(value: Any) -> str:
    """Return a key as text. A data frame writes 7 as 7.0 if its column has a missing value."""
    return re.sub(r"^(\d+)\.0$", r"\1", format_cell(value).strip())
