"""Map a column of dates to months.

The order of day and month is a property of the column, so each value is parsed both ways. A general
date parser cannot do that: it silently swaps the fields of a value that does not fit its setting.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

MONTH_NAME_LOCALES = ("en", "de", "es", "fr", "it", "nl", "pl", "pt", "sv", "tr")
MAX_DATE_LENGTH = 200  # characters, including any surrounding text
TWO_DIGIT_YEAR_PIVOT = 69  # as in POSIX strptime
UNIX_EPOCH, EXCEL_EPOCH = date(1970, 1, 1), date(1899, 12, 30)
UNIX_SECONDS_RANGE = (3e8, 4e9)  # 1979 to 2096
EXCEL_SERIAL_RANGE = (29_000, 73_000)  # 1979 to 2099

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_ANY_YEAR = r"(?P<year>(?:19|20)?\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_NAME = r"(?P<month>[^\W\d_]{3,12})"
_GAP = r"[.,]?(?: of | de |[ /-])"
_PATTERNS = [
    re.compile(rf"(?<![\da-z/.-]){pattern}(?![\d:]|[-/.]\d)", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)(?:日|T\S*)?",
        rf"(?P<month>\d\d?) (?P<day>\d\d?), {_YEAR}",  # Amazon's reviewTime
        rf"(?P<first>\d\d?)(?:[-/.]|\.? )(?P<second>\d\d?)(?:[-/.]|\.? ){_YEAR}",
        r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d\d)",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}{_ANY_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}(?: [\d:]{{8}}(?: [+\w-]+)?)?(?:,|{_GAP}){_YEAR}",  # also ctime
        rf"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
        rf"{_NAME}{_GAP}{_YEAR}",
        rf"{_YEAR}(?:[-/](?=\d\d)|年)(?P<month>\d\d?)月?",
        rf"(?P<month>\d\d?)/{_YEAR}",
    )
]
_TIME_SUFFIX = re.compile(r"(?:,? (?:at )?\d\d?:\d\d.*)?")
_COMPACT_DATE = re.compile(rf"{_YEAR}(?P<month>\d\d)(?:(?P<day>\d\d)(?:T?\d{{6}}Z?)?)?(?:\.0)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")


class MonthCandidates(NamedTuple):
    """A value's month, as 2024-03, under each field order. None if it is invalid in that order."""

    day_first: str | None
    month_first: str | None


def parse_months(values: Iterable[str], is_date_column: bool = False) -> dict[str, str] | None:
    """Map each value that is a date to its month. Return None if the field order is ambiguous.

    `is_date_column` says that the column's name indicates dates. Only then are values accepted that
    could be something else, such as Unix timestamps, which look like ids.
    """
    candidates = {value: parse_date(value, is_date_column) for value in values}
    day_first = {value: c.day_first for value, c in candidates.items() if c and c.day_first}
    month_first = {value: c.month_first for value, c in candidates.items() if c and c.month_first}
    if day_first == month_first or day_first.keys() > month_first.keys():
        return day_first
    return month_first if month_first.keys() > day_first.keys() else None


def parse_date(value: str, is_date_column: bool) -> MonthCandidates | None:
    if len(value) > MAX_DATE_LENGTH:
        return None
    value = " ".join(value.split())
    if is_date_column and (month := _parse_numeric_date(value)):
        return MonthCandidates(month, month)
    for pattern in _PATTERNS:
        for match in pattern.finditer(value):
            if (is_date_column or _is_evident_date(match)) and any(months := _parse_match(match)):
                return months
    return None


def _is_evident_date(match: re.Match[str]) -> bool:
    """Whether `match` is a date regardless of the column's name, unlike the version 1.2.10."""
    fields = match.groupdict()
    if "day" in fields and (fields["month"].isalpha() or "日" in match[0]):
        return True
    if "first" in fields and len(fields["year"]) == 2 and "/" not in match[0]:
        return False
    return match.start() == 0 and bool(_TIME_SUFFIX.fullmatch(match.string, match.end()))


def _parse_match(match: re.Match[str]) -> MonthCandidates:
    fields = match.groupdict()
    year = int(fields["year"])
    if year < 100:
        year += 2000 if year < TWO_DIGIT_YEAR_PIVOT else 1900
    if "first" in fields:
        first, second = int(fields["first"]), int(fields["second"])
        return MonthCandidates(
            _format_month(year, second, first), _format_month(year, first, second)
        )
    name = fields["month"]
    number = int(name) if name.isdecimal() else _load_month_numbers().get(name.casefold(), 0)
    month = _format_month(year, number, int(fields.get("day") or 1))
    return MonthCandidates(month, month)


def _parse_numeric_date(value: str) -> str | None:
    """Parse 20240331, an Excel serial date, or a Unix timestamp in s, ms, µs or ns as UTC."""
    if match := _COMPACT_DATE.fullmatch(value):
        return _parse_match(match).day_first
    if not _NUMBER.fullmatch(value):
        return None
    number = float(value.replace(",", "."))
    if EXCEL_SERIAL_RANGE[0] <= number < EXCEL_SERIAL_RANGE[1]:
        return f"{EXCEL_EPOCH + timedelta(days=number):%Y-%m}"
    for units_per_second in (1, 1e3, 1e6, 1e9):
        if UNIX_SECONDS_RANGE[0] <= (seconds := number / units_per_second) < UNIX_SECONDS_RANGE[1]:
            return f"{UNIX_EPOCH + timedelta(seconds=seconds):%Y-%m}"
    return None


def _format_month(year: int, month: int, day: int) -> str | None:
    with suppress(ValueError):
        return date(year, month, day).isoformat()[:7]
    return None


@cache
def _load_month_numbers() -> dict[str, int]:
    """Map the full and abbreviated month names of MONTH_NAME_LOCALES to 1-12."""
    from babel.dates import get_month_names

    return {
        name.casefold().rstrip("."): number
        for locale in reversed(MONTH_NAME_LOCALES)  # the first locale takes precedence
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=locale).items()
    }
