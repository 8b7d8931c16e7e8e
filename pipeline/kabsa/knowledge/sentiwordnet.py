"""SentiWordNet 3.0: WordNet's synsets with positivity and negativity scores."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from kabsa.knowledge.triples import Triple, concept, word
from kabsa.knowledge.wordnet import get_synset_entity, iter_synset_triples, open_wordnet
from kabsa.utils.progress import show_progress

WORDNET_RELATIONS = {"sense", "hypernym", "similar_to"}


class SynsetScores(NamedTuple):
    part_of_speech: str
    offset: int
    positive: float
    negative: float
    senses: list[str]  # such as "good#2"


def read_scores(path: Path) -> Iterator[SynsetScores]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line[:1].isalpha():
            part, offset, positive, negative, senses, _ = line.split("\t")
            yield SynsetScores(part, int(offset), float(positive), float(negative), senses.split())


def read_triples(scores: Path, wordnet_archive: Path) -> Iterator[Triple]:
    with open_wordnet(wordnet_archive) as wordnet:
        for row in show_progress(list(read_scores(scores)), "SentiWordNet", "synsets"):
            synset = wordnet.synset_from_pos_and_offset(row.part_of_speech, row.offset)
            yield from (
                triple for triple in iter_synset_triples(synset) if triple[1] in WORDNET_RELATIONS
            )
            polarity = row.positive - row.negative
            label = "positive" if polarity > 0 else "negative" if polarity else "neutral"
            yield get_synset_entity(synset), "sentiment", concept("sentiment", label)
            objective = 1 - row.positive - row.negative
            for scale, score in (
                ("positivity", row.positive),
                ("negativity", row.negative),
                ("objectivity", objective),
            ):
                yield get_synset_entity(synset), scale, concept(scale, str(round(score * 4) / 4))


def read_lexicon(scores: Path) -> dict[str, float]:
    """Return each word's mean polarity over its senses, with weight 1/n for sense number n."""
    senses = defaultdict(list)
    for row in read_scores(scores):
        for name, _, rank in (sense.rpartition("#") for sense in row.senses):
            senses[word(name)].append((row.positive - row.negative, 1 / int(rank)))
    return {name: fmean(*zip(*weighted, strict=True)) for name, weighted in senses.items()}
