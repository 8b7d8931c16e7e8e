"""Cleaning of whole reviews (CITSA, section 4.1)."""

import html
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import regex
from opencc import OpenCC

from kabsa.config.settings import Language
from kabsa.corpus.markup import HTML_MARKUP
from kabsa.corpus.records import Record

_MARKUP_OR_URL = regex.compile(
    rf"{HTML_MARKUP.pattern} | (?:https?://|www\.)[!-~]{{1,500}}", HTML_MARKUP.flags
)
_THOUSANDS = regex.compile(r"(?<![\d,])\d{1,3}(?:,\d{3}){1,4}(?!,?\d)")
# Contact details with an account or a number, matched in cleaned text.
_ADVERTISEMENT = regex.compile(
    r"""(?:加|\+|联系|咨询|代购|批发|订购|详情)\P{L}{0,2}\p{Han}{0,3}
      (?:微信|薇信|威信|微|v信|vx|wx|v|qq|q|扣扣|电话|热线)号?\P{L}{0,3}(?=[a-z_-]{0,20}\d)[\w-]{6}
    | \b(?:whatsapp|telegram|wechat)\b(?:\ (?:me|us|at|on)){0,2}\W{0,3}(?:@\w{4}|\d[\d\ -]{7})
    | \buse\ (?:my\ )?(?:promo|discount|coupon|referral)\ code\W{1,3}[a-z]{0,20}\d""",
    regex.VERBOSE,
)


def _strip_markup(text: str) -> str:
    """Replace each tag and URL with a space, as in the data that stored models were trained on."""
    return html.unescape(_MARKUP_OR_URL.sub(" ", text))


def _normalize_forms(text: str) -> str:
    """Convert full-width and circled characters to plain ones, and 1,200 to 1200."""
    return _THOUSANDS.sub(
        lambda match: match[0].replace(",", ""), unicodedata.normalize("NFKC", text)
    )


@cache
def _get_transforms(language: Language) -> dict[str, Callable[[str], str]]:
    transforms = {
        "markup": _strip_markup,
        "number_and_letter_forms": _normalize_forms,
        "case": str.lower,
    }
    return transforms | (
        {"traditional_characters": OpenCC("t2s").convert} if language == "zh" else {}
    )


def clean_text(text: str, language: Language, change_counts: Counter[str] | None = None) -> str:
    """Return the cleaned text, possibly empty. `change_counts` counts effective transforms."""
    text = regex.sub(r"[\0\ufeff\u200b]", "", text)
    for name, transform in _get_transforms(language).items():
        previous, text = text, transform(text)
        if change_counts is not None and text != previous:
            change_counts[name] += 1
    return text.strip()


def clean_record(record: Record, language: Language) -> Record:
    """Clean a review that needs a prediction. A text that would become empty is unchanged."""
    return replace(record, text=clean_text(record.text, language) or record.text)


def clean_training(
    records: Iterable[Record], language: Language
) -> tuple[list[Record], dict[str, dict[str, int]]]:
    """Return the cleaned training reviews, and the counts of changed and removed ones."""
    change_counts = Counter(dict.fromkeys(_get_transforms(language), 0))
    removal_counts = dict.fromkeys(("only_digits_or_symbols", "advertisements", "duplicates"), 0)
    unique_records: dict[object, Record] = {}
    for record in records:
        text = clean_text(record.text, language, change_counts)
        if not any(map(str.isalpha, text)):
            removal_counts["only_digits_or_symbols"] += 1
        elif _ADVERTISEMENT.search(text):
            removal_counts["advertisements"] += 1
        elif (text, record.aspects) in unique_records:
            removal_counts["duplicates"] += 1
        else:
            unique_records[text, record.aspects] = replace(record, text=text)
    return list(unique_records.values()), {
        "changed": dict(change_counts),
        "removed": removal_counts,
    }
