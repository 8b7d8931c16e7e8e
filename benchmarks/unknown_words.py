"""Measure a user lexicon's effect on unknown words: python -m benchmarks.unknown_words

Every word of Hu and Liu's list outside an aspect is replaced by a pseudoword. Each model is
scored on that text, and kemff again with the pseudowords' polarities as a lexicon.
"""

import random
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import click

import kabsa
from benchmarks.common import PARAMS, RESULTS_DIRECTORY, fetch_entry
from kabsa.config.pins import NltkFile
from kabsa.corpus.records import Record, find_overlapping
from kabsa.corpus.semeval import read_semeval
from kabsa.corpus.splits import hold_out_dev
from kabsa.parsing.words import split_words
from kabsa.utils.files import write_json

SEED = 0
HU_AND_LIU = {
    1: NltkFile(
        "opinion_lexicon",
        "positive-words.txt",
        "9f643e85bcd7eb32e680f05df3d87fdd3277d6626122b3efec94f3ee3790b596",
    ),
    -1: NltkFile(
        "opinion_lexicon",
        "negative-words.txt",
        "f80f5cfe3a62e7e07768eca9435b9ba514dbd5fc0eecf181e80b16f8f4578b34",
    ),
}


def read_word_list(path: Path) -> list[str]:
    lines = path.read_text(encoding="latin-1").splitlines()
    return [line for line in lines if line and not line.startswith(";")]


def generate_pseudowords(words: Sequence[str]) -> dict[str, str]:
    """Map each of `words` to a distinct pronounceable pseudoword."""
    rng = random.Random(SEED)
    pseudowords: dict[str, None] = {}
    while len(pseudowords) < len(words):
        letters = ("bdfgklmnprstvz", "aeiou", "lmnrsz", "bdgkptv", "aeiou", "bfgkpvxz")
        pseudowords["".join(map(rng.choice, letters))] = None
    return dict(zip(words, pseudowords, strict=True))


def substitute_opinions(record: Record, substitutes: dict[str, str]) -> list[dict[str, Any]]:
    """Return one input row per labelled aspect, with `substitutes` applied outside aspects."""
    words = split_words(record.text)
    aspect_indices = {
        w for aspect in record.aspects for s in aspect.spans for w in find_overlapping(words, s)
    }
    pieces = list(record.text)
    for index, (start, end) in enumerate(words):
        if index not in aspect_indices and (
            pseudoword := substitutes.get(record.text[start:end].lower())
        ):
            pieces[start:end] = [pseudoword] + [""] * (end - start - 1)
    offsets = list(accumulate(map(len, pieces), initial=0))
    return [
        {
            "text": "".join(pieces),
            "start": offsets[start],
            "end": offsets[end],
            "label": aspect.label,
        }
        for aspect in record.aspects
        if aspect.label
        for start, end in aspect.spans
    ]


def compute_accuracy(rows: Sequence[Mapping[str, Any]]) -> float:
    return round(sum(row["sentiment"] == row["label"] for row in rows) / len(rows), 4)


def measure_model(model: Path, dataset: str, split: str) -> dict[str, float]:
    polarity = {
        w: p for p, pinned in HU_AND_LIU.items() for w in fetch_entry(pinned, read_word_list)
    }
    substitutes = generate_pseudowords(sorted(polarity))
    records = fetch_entry(f"{dataset}-{'test' if split == 'test' else 'train'}", read_semeval)
    if split == "dev":
        records = [r for r in hold_out_dev(records, PARAMS.corpus) if r.split == "dev"]
    ordinary, rows = (
        [row for r in records for row in substitute_opinions(r, s)] for s in ({}, substitutes)
    )
    predictor = kabsa.load(model)
    scores = {
        "n": len(rows),
        "ordinary": compute_accuracy(predictor.predict(ordinary)),
        "made_up": compute_accuracy(predictor.predict(rows)),
    }
    if predictor.manifest.reads_lexicon:
        lexicon = {pseudoword: polarity[word] for word, pseudoword in substitutes.items()}
        scores["made_up_with_lexicon"] = compute_accuracy(predictor.predict(rows, lexicon=lexicon))
    return scores


@click.command(help=__doc__)
@click.option("--split", type=click.Choice(["dev", "test"]), default="test")
@click.option(
    "--out", type=click.Path(path_type=Path), default=RESULTS_DIRECTORY / "unknown_words.json"
)
def main(split: str, out: Path) -> None:
    scores = {}
    for dataset in ("rest14", "lap14"):
        for name in (f"kemff_{dataset}", f"kemff_{dataset}_no-knowledge"):
            scores[name] = measure_model(Path("models", name), dataset, split)
            click.echo(f"{name}: {scores[name]}")
    write_json(out, {"split": split, "seed": SEED, "accuracy": scores})


if __name__ == "__main__":
    main()
