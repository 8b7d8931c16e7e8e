"""VADER's lexicon (Hutto and Gilbert 2014), read as data from its wheel."""

import zipfile
from pathlib import Path

from kabsa.knowledge.triples import word

MAX_RATING = 4


def read_lexicon(wheel: Path) -> dict[str, float]:
    with zipfile.ZipFile(wheel) as archive:
        lines = archive.read("vaderSentiment/vader_lexicon.txt").decode().splitlines()
    rows = (line.split("\t") for line in lines)
    return {word(name): float(rating) / MAX_RATING for name, rating, *_ in rows}
