"""Select the input columns that may reach the page, and group the mentions by their values.

The page is meant to be sent to other people. So a column reaches it only if `--by` names it, or if
both its name and its values identify it as the review's rating or date. In the second case only the
parsed ratings and months are exposed, never a cell's text.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kabsa.corpus.labels import BLANKS
from kabsa.reports.dates import parse_months
from kabsa.tables.cells import format_cell
from kabsa.utils.errors import KabsaError

MAX_GROUPS = 60
MAX_RATING = 10
MIN_REVIEW_MONTH = "1995-01"  # earlier dates, such as birth dates, are not those of online reviews
MIN_VALID_FRACTION = 0.9  # of the non-blank cells of a column that --by did not name
BLANK, NO_DATE, NO_RATING = "(blank)", "(no date)", "(no rating)"
AMBIGUOUS_DATES_NOTE = (
    "These dates do not show whether the day or the month comes first. "
    "Write them as 2024-03-31 to group them by month."
)

# Allowlists for a whole column name, as its lowercase words joined without separators.
_REVIEW = "(?:review(?:s|ed|er)?|comment|feedback|评论|评价)?"
_RATING_NAME = re.compile(
    rf"{_REVIEW}(?:user|customer|guest|overall|total)?"
    r"(?:(?:star)?ratings?|stars?|score|overall|评分|星级)(?:value|given|stars|(?:outof|1)(?:5|10))?"
)
_DATE_NAME = re.compile(
    rf"(?:unix)?{_REVIEW}(?:date(?:of)?|time(?:stamp)?|month|at|on|utc|ms|iso|日期|时间"
    r"|created|creation|posted|published|submitted|submission|recorded|review)+(?<!review)"
    r"|date(?:of)?review(?:ed)?|reviewed"
)
# Any name that suggests dates, including those that must be requested, such as `order_date`.
_DATE_HINT = re.compile(
    r"(?!.*\bid\b).*(?:date|time|stamp|month|日期|时间"
    r"|\b(?:at|on|ts|dt|day|when|epoch|unix|utc|created|updated|posted|published|submitted)\b)"
)
_RATING = re.compile(
    r"(?:rated )?(\d\d?(?:[.,]\d{1,2})?)(?: ?(?:/|out of|of) ?(?:5|10))?(?: ?(?:stars?|[★星分]))?"
)
_STARS = re.compile(r"([★⭐]{1,10})☆*")


class Grouping(NamedTuple):
    names: list[str]  # of the displayed groups, in display order
    group_indices: list[int]  # into `names`, for each value code; -1 if the group is omitted
    is_monthly: bool
    note: str


class Column:
    """A dictionary-encoded input column, with one value code per mention."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.code_by_value: dict[str, int] = {}
        self.codes = array("i")

    def append_cell(self, cell: Any) -> None:
        value = format_cell(cell).strip() or BLANK
        self.codes.append(self.code_by_value.setdefault(value, len(self.code_by_value)))

    def count_values(self) -> dict[str, int]:
        """Return the mention count of each value, in code order."""
        counts = Counter(self.codes)
        return {value: counts[code] for value, code in self.code_by_value.items()}


class Breakdowns(NamedTuple):
    groupings: dict[Column, Grouping]
    warnings: list[str]  # for the terminal, since they may name a column that is not on the page


def select_columns(path: Path, input_columns: Sequence[str], by: Sequence[str]) -> list[Column]:
    """Return the columns that `by` names or, without `by`, the rating and date candidates."""
    if not by:
        return [Column(n) for n in input_columns if is_rating_name(n) or is_review_date_name(n)]
    # `kabsa predict` adds the prefix input_ to a column that has the name of an output column.
    column_by_name = (
        {name.casefold().removeprefix("input_"): name for name in input_columns}
        | {name.casefold(): name for name in input_columns}
        | {name: name for name in input_columns}
    )
    selected = []
    for name in by:
        if not (column := column_by_name.get(name) or column_by_name.get(name.strip().casefold())):
            fix = (
                f"Set --by to one of: {', '.join(input_columns)}."
                if input_columns
                else "Add it to the reviews, and run kabsa predict again."
            )
            raise KabsaError(f'{path}: there is no column "{name}" to break down by. {fix}')
        selected.append(column)
    return [Column(name) for name in dict.fromkeys(selected)]


def is_rating_name(name: str) -> bool:
    return bool(_RATING_NAME.fullmatch("".join(_split_name(name))))


def is_review_date_name(name: str) -> bool:
    return bool(_DATE_NAME.fullmatch("".join(_split_name(name))))


def _split_name(name: str) -> list[str]:
    """Split snake_case, camelCase or spaced words, in lowercase."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def parse_rating(value: str) -> float | None:
    """Parse a rating from 0 to MAX_RATING, such as `4`, `4,5`, `4.0 out of 5 stars` or `★★★★☆`."""
    value = " ".join(value.casefold().replace("\ufe0f", "").split())
    if match := _STARS.fullmatch(value):
        return len(match[1])
    if (match := _RATING.fullmatch(value)) is None:
        return None
    rating = float(match[1].replace(",", "."))
    return rating if rating <= MAX_RATING else None


def group_requested_columns(columns: Iterable[Column]) -> Breakdowns:
    """Group each column by month if most of its cells are dates, and otherwise by value."""
    breakdowns = Breakdowns({}, [])
    for column in columns:
        counts = column.count_values()
        months = parse_months(counts, bool(_DATE_HINT.match(" ".join(_split_name(column.name)))))
        if months and _compute_valid_fraction(counts, months) > 0.5:
            grouping = _group_by_month(counts, months)
        else:
            names = sorted(counts, key=lambda value: (-counts[value], value))[:MAX_GROUPS]
            grouping = _build_grouping(list(counts), names, is_monthly=False)
        if months is None:
            grouping = grouping._replace(note=f"{grouping.note} {AMBIGUOUS_DATES_NOTE}".strip())
            breakdowns.warnings.append(f'Column "{column.name}": {AMBIGUOUS_DATES_NOTE}')
        breakdowns.groupings[column] = grouping
    return breakdowns


def group_rating_and_date(columns: Sequence[Column]) -> Breakdowns:
    """Group by the first column that holds ratings and the first that holds review dates."""
    groupings: dict[Column, Grouping] = {}
    warnings = []
    for column in (column for column in columns if is_rating_name(column.name)):
        counts = column.count_values()
        ratings = {value: r for value in counts if (r := parse_rating(value)) is not None}
        if _compute_valid_fraction(counts, ratings) >= MIN_VALID_FRACTION:
            groupings[column] = _group_by_rating(counts, ratings)
            break
    for column in (column for column in columns if is_review_date_name(column.name)):
        counts = column.count_values()
        if (months := parse_months(counts, is_date_column=True)) is None:
            warnings.append(f'Column "{column.name}": {AMBIGUOUS_DATES_NOTE}')
            continue
        months = {value: month for value, month in months.items() if month >= MIN_REVIEW_MONTH}
        if _compute_valid_fraction(counts, months) >= MIN_VALID_FRACTION:
            groupings[column] = _group_by_month(counts, months)
            break
    informative = [c for c in columns if c in groupings and len(groupings[c].names) > 1]
    return Breakdowns({column: groupings[column] for column in informative}, warnings)


def _compute_valid_fraction(counts: Mapping[str, int], valid_values: Iterable[str]) -> float:
    """Return the fraction of the non-blank cells that have one of `valid_values`."""
    total = sum(n for value, n in counts.items() if value != BLANK and value.lower() not in BLANKS)
    return sum(counts[value] for value in valid_values) / max(total, 1)


def _group_by_month(values: Iterable[str], months: Mapping[str, str]) -> Grouping:
    groups = [months.get(value, NO_DATE) for value in values]
    names = sorted(set(months.values()))[-MAX_GROUPS:] + [NO_DATE] * (NO_DATE in groups)
    return _build_grouping(groups, names, is_monthly=True)


def _group_by_rating(counts: Mapping[str, int], ratings: Mapping[str, float]) -> Grouping:
    rating_counts: Counter[float] = Counter()
    for value, rating in ratings.items():
        rating_counts[rating] += counts[value]
    largest = sorted(dict(rating_counts.most_common(MAX_GROUPS)), reverse=True)
    groups = [f"{ratings[value]:g}" if value in ratings else NO_RATING for value in counts]
    names = [f"{rating:g}" for rating in largest] + [NO_RATING] * (NO_RATING in groups)
    return _build_grouping(groups, names, is_monthly=False)


def _build_grouping(groups: Sequence[str], names: list[str], is_monthly: bool) -> Grouping:
    """`groups` has the group of each value code, and `names` the groups to display."""
    note = ""
    if omitted_count := len(set(groups)) - len(names):
        criterion = "latest" if is_monthly else "largest"
        note = f"The {MAX_GROUPS} {criterion} groups are shown; {omitted_count:,} more are omitted."
    index_by_name = {name: index for index, name in enumerate(names)}
    return Grouping(names, [index_by_name.get(group, -1) for group in groups], is_monthly, note)
