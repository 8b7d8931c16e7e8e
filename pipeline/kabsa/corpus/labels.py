"""Normalisation of labels, so that each sentiment has one spelling."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches

from kabsa.tables.cells import parse_integer

SENTIMENTS = ("positive", "negative", "neutral")
LABEL_ALIASES = {
    "pos": "positive",
    "neg": "negative",
    "neu": "neutral",
    "conflict": None,
    "": None,
}
SIGNED_LABEL_NAMES = {"-1": "negative", "0": "neutral", "1": "positive"}
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null"}  # missing values in R, Excel, pandas and SQL
_TRANSLATED_SENTIMENT = re.compile(r"(posi|n[eé]ga)ti(v[oa]?|e?f)|neutr([eoa]|aal|ale)")


def normalize_label(raw_label: str) -> str | None:
    """Return the canonical spelling of `raw_label`, or None if it is `conflict` or empty."""
    label = " ".join(unicodedata.normalize("NFKC", raw_label).casefold().split()).rstrip(".。")
    number = parse_integer(label)
    return LABEL_ALIASES.get(label, label) if number is None else str(number)


def is_sentiment(raw_label: str) -> bool:
    """Return whether `raw_label` spells one of SENTIMENTS, or `conflict`."""
    return bool(raw_label.strip()) and normalize_label(raw_label) in (*SENTIMENTS, None)


def find_intended_label(label: str, file_labels: Collection[str]) -> str | None:
    """Return the sentiment that `label` misspells, if any, among the labels of its file."""
    if label in SENTIMENTS or not re.fullmatch(r"[\w .,;'\"]+", label):  # "positive+" is valid
        return None
    candidates = [name for name in SENTIMENTS if abs(len(name) - len(label)) <= 2]
    match = next(iter(get_close_matches(label, candidates, cutoff=0.8)), None)
    return None if _TRANSLATED_SENTIMENT.fullmatch(label) and match not in file_labels else match


def get_numeric_label_names(labels: set[str]) -> dict[str, str]:
    """Return the names of -1/0/1. Papers disagree on the meaning of 0/1/2, so those get none."""
    return SIGNED_LABEL_NAMES if "-1" in labels and labels <= SIGNED_LABEL_NAMES.keys() else {}
