"""Cell values: their types, and their conversion to text and integers."""

import json
import re
from datetime import date, datetime, time, timedelta
from typing import Any

INTEGER_PATTERN = re.compile(r"([+-]?\d{1,18})(?:[.,]0{1,2})?")
# Excel, Google Sheets and LibreOffice also save these to CSV. The last line is localized.
SPREADSHEET_ERROR_PATTERN = re.compile(
    r"#(N/A|NAME\?|GETTING_DATA"
    r"|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|BUSY|CONNECT|UNKNOWN|ERROR)!)|Err:5\d\d"
    r"|#(NV|N/[BD]|Н/Д|¡?(WERT|BEZUG|VALEUR|VALORE?|WAARDE|REF)!|¿?(NOME?|NOMBRE|NAAM)\?)"
)
SERIALIZED_OBJECT_PATTERN = re.compile(r"""\[?\{\s*(["'])[\w:.@ -]+\1\s*:.*\}\]?""", re.DOTALL)


class UncomputedFormula(str):
    """The source of an xlsx formula whose result is not saved in the file."""


class Formatted:
    """Mixin for an xlsx value that keeps its cell's number format, such as `0%`."""

    number_format = "General"


class FormattedInt(Formatted, int): ...


class FormattedFloat(Formatted, float): ...


class FormattedDatetime(Formatted, datetime): ...


class FormattedTime(Formatted, time): ...


class FormattedTimedelta(Formatted, timedelta): ...


def attach_number_format(value: Any, number_format: str) -> Any:
    """Return an equal value that is written to xlsx with `number_format`."""
    formatted: Formatted
    match value:
        case bool():
            return value
        case int():
            formatted = FormattedInt(value)
        case float():
            formatted = FormattedFloat(value)
        case datetime():
            formatted = FormattedDatetime.combine(value, value.timetz())
        case time():
            formatted = FormattedTime.fromisoformat(value.isoformat())
        case timedelta():
            formatted = FormattedTimedelta(value.days, value.seconds, value.microseconds)
        case _:
            return value
    formatted.number_format = number_format
    return formatted


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, or pandas' NA or NaT. Importing pandas for this is too slow."""
    return value is None or type(value).__name__ in ("NAType", "NaTType") or value != value


def format_cell(value: Any) -> str:
    """Convert any value to text. A missing value is the empty string."""
    if type(value) is str:
        return value
    if is_missing(value):
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=format_cell)
    return str(value)


def describe_non_text(value: Any) -> str | None:
    """Return the reason why the raw value of a text cell cannot be scored, or None."""
    if isinstance(value, UncomputedFormula):
        return "the text is a formula without a saved result: save the file from a spreadsheet"
    if isinstance(value, str) and SPREADSHEET_ERROR_PATTERN.fullmatch(value.strip()):
        return f"the text is the spreadsheet error {value.strip()}"
    if isinstance(value, str) and SERIALIZED_OBJECT_PATTERN.fullmatch(value.strip()):
        return "the text is the source of an object: export the review as a column of its own"
    if isinstance(value, dict):
        key = next((key for key, item in value.items() if isinstance(item, str)), "KEY")
        return f"the text is an object: select a key with a dotted name, as in COLUMN.{key}"
    if isinstance(value, list | tuple):
        return "the text is a list: select an item with a dotted name, as in COLUMN.0"
    return None


def parse_integer(text: str) -> int | None:
    """Spreadsheets and data frames also write -1 as -1.0, and word processors as −1."""
    match = INTEGER_PATTERN.fullmatch(re.sub("[−–－]", "-", text.strip()))
    return int(match[1]) if match else None
