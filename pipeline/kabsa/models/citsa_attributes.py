"""A product's attributes as weighted rows of an embedding table (CITSA, section 3.1)."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, pstdev
from typing import Self

import regex
from pydantic import BaseModel

from kabsa.config.settings import AttributeKind
from kabsa.corpus.labels import BLANKS
from kabsa.corpus.products import normalize_key
from kabsa.corpus.records import Record
from kabsa.utils.errors import KabsaError

MISSING_VALUES = BLANKS | {"-", "--", "—", "?"}
MIN_CATEGORY_COUNT = 2  # a rarer category counts as unknown, which trains the model for that case
MAX_Z_SCORE = 4
_NUMBER = regex.compile(
    r"""\p{Sc}?\ ?
    ([+-]?(?: [1-9]\d{0,2} (?<group>[,\ '] | \.(?=\d{3}[.,])) \d{3} (?:(?P=group)\d{3}){0,6}
              (?:[.,]\d+)?
            | \d{1,30}(?:[.,]\d+)? | \.\d+ ) (?:e[+-]?\d\d?)?)
    \ ?[\p{Sc}%元]?""",
    regex.VERBOSE,
)


class AttributeColumn(BaseModel, frozen=True):
    """One attribute. A missing value or an unknown category has only the attribute's base row."""

    name: str
    categories: tuple[str, ...] = ()
    scales: tuple[tuple[float, float], ...] = ()  # (mean, standard deviation) per number in a cell

    @classmethod
    def fit(cls, name: str, kind: AttributeKind, cells: Sequence[str]) -> Self:
        values = [value for value in map(_normalize_cell, cells) if value not in MISSING_VALUES]
        parsed = list(filter(None, map(parse_numbers, values)))
        if kind == "auto" and len(values) / 2 < len(parsed) < len(values):
            non_numeric = next(value for value in values if not parse_numbers(value))
            raise KabsaError(
                f'The attribute {name} is mostly numbers, but also has "{non_numeric}". '
                f"In `attributes`, declare {name}: number to read such cells as missing, or "
                f"{name}: category."
            )
        if kind == "category" or (kind == "auto" and len(parsed) < len(values)):
            counts = Counter(map(normalize_key, values))
            categories = sorted(
                value for value, count in counts.items() if count >= MIN_CATEGORY_COUNT
            )
            return cls(name=name, categories=tuple(categories))
        columns = [
            [_compute_signed_log(cell[index]) for cell in parsed if index < len(cell)]
            for index in range(max(map(len, parsed), default=0))
        ]
        return cls(name=name, scales=tuple((fmean(c), pstdev(c) or 1) for c in columns))

    def get_row_names(self) -> list[str]:
        numeric_rows = [f"{self.name}#{index}" for index in range(len(self.scales))]
        return [self.name, *(f"{self.name}={value}" for value in self.categories), *numeric_rows]

    def encode_cell(self, cell: str) -> Iterator[tuple[str, float]]:
        """Yield row names with their weights. An unknown category's name matches no row."""
        yield self.name, 1
        yield f"{self.name}={normalize_key(_normalize_cell(cell))}", 1
        pairs = zip(parse_numbers(_normalize_cell(cell)), self.scales, strict=False)
        for index, (number, (mean, deviation)) in enumerate(pairs):
            z_score = (_compute_signed_log(number) - mean) / deviation
            yield f"{self.name}#{index}", max(-MAX_Z_SCORE, min(z_score, MAX_Z_SCORE))


def fit_columns(
    records: Sequence[Record], kinds: Mapping[str, AttributeKind]
) -> list[AttributeColumn]:
    cells = [dict(record.attributes) for record in records]
    return [
        AttributeColumn.fit(name, kind, [c.get(name, "") for c in cells])
        for name, kind in kinds.items()
    ]


def parse_numbers(cell: str) -> list[float]:
    """Return the cell's number, or several as in 20|200, or none if it has anything else."""
    numbers = []
    for part in cell.replace("−", "-").split("|"):
        if not (match := _NUMBER.fullmatch(part.strip())):
            return []
        numbers.append(float(match[1].replace(match["group"] or " ", "").replace(",", ".")))
    return numbers


def _normalize_cell(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".。")


def _compute_signed_log(number: float) -> float:
    """Prices and counts have long-tailed distributions."""
    return math.copysign(math.log1p(abs(number)), number)
