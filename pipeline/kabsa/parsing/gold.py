"""Read gold parses from UD treebanks and APARN's release, and score parses against them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from conllu import parse_incr

from kabsa.corpus.records import Record, make_record_from_words
from kabsa.parsing.aparn import read_release
from kabsa.parsing.backend import Parse


def read_gold(trees: Path, edges: Sequence[Path]) -> list[Record]:
    return read_treebank(trees) + [record for file in edges for record in read_release(file)]


def score_parses(gold: Sequence[Record], parses: Iterable[Parse]) -> dict[str, float]:
    """Return UAS over all words, punctuation included, and F1 of directed AMR edges."""
    head_matches: list[bool] = []
    gold_edges, predicted_edges = set(), set()
    for row, (record, parse) in enumerate(zip(gold, parses, strict=True)):
        if record.heads is not None:
            head_matches += (a == b for a, b in zip(record.heads, parse.heads, strict=True))
        if record.amr is not None:
            gold_edges |= {(row, edge.source, edge.target, edge.label) for edge in record.amr}
            predicted_edges |= {(row, edge.source, edge.target, edge.label) for edge in parse.amr}
    scores = {"uas": sum(head_matches) / len(head_matches)} if head_matches else {}
    if gold_edges:
        for name, field_count in (("amr_unlabelled_f1", 3), ("amr_labelled_f1", 4)):
            expected, actual = (
                {edge[:field_count] for edge in edges} for edges in (gold_edges, predicted_edges)
            )
            scores[name] = 2 * len(expected & actual) / (len(expected) + len(actual))
    return scores


def read_treebank(path: Path) -> list[Record]:
    records = []
    with path.open(encoding="utf-8") as file:
        for sentence in parse_incr(file):
            words = [word for word in sentence if isinstance(word["id"], int)]
            heads = tuple(word["head"] - 1 for word in words)
            records.append(replace(make_record_from_words([w["form"] for w in words]), heads=heads))
    return records
