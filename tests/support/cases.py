"""The difficult texts in the directory KABSA_CASES."""

import json
import os
from pathlib import Path

import pytest

from kabsa.corpus.language import is_mostly_chinese


def get_cases_directory():
    if not os.environ.get("KABSA_CASES"):
        pytest.skip("needs the difficult cases: set KABSA_CASES")
    return Path(os.environ["KABSA_CASES"])


def read_cases(filename):
    lines = (get_cases_directory() / filename).read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def assert_exact_spans(predictor):
    """Check the cases that name an aspect in the model's language."""
    is_chinese = predictor.manifest.language == "zh"
    cases = [
        case
        for case in read_cases("texts.jsonl")
        if "aspect" in case and is_mostly_chinese(case["text"]) == is_chinese
    ]
    actual = [(r["kind"], r["aspect"], r["start"], r["end"]) for r in predictor.predict(cases)]
    assert cases and actual == [
        (c["kind"], e["aspect"], e["start"], e["end"]) for c in cases for e in c["expected"]
    ]
