"""DUTIR's Chinese emotion ontology (Xu et al. 2008). It is for academic use only."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from kabsa.knowledge.triples import word

SIGNS = {"0": 0, "1": 1, "2": -1, "3": 0}  # code 3 marks a word with both polarities
MAX_STRENGTH = 9
# A word may contain a comma, so a row is matched by its part of speech and its two sense numbers.
_ROW = re.compile(r"^(.+?), *\w*,[ \d.]*,[ \d.]*, *[PN][A-Z] *, *(\d)\.0, *(\d)\.0,", re.MULTILINE)


def read_lexicon(path: Path) -> dict[str, float]:
    """Return each word's signed strength, averaged over its senses. Skip invalid polarity codes."""
    senses = defaultdict(list)
    for name, strength, code in _ROW.findall(path.read_text(encoding="utf-8")):
        if code in SIGNS:
            senses[word(name)].append(SIGNS[code] * int(strength) / MAX_STRENGTH)
    return {name: fmean(polarities) for name, polarities in senses.items()}
