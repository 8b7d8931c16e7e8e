"""The published knowledge sources, read from their real files."""

import pkgutil

import pytest

from kabsa.config.registry import LEXICONS, SOURCES

EXPECTED_TRIPLES = {
    "wordnet": [
        ("dog", "sense", "SYNSET:dog.n.01"),
        ("SYNSET:dog.n.01", "hypernym", "SYNSET:canine.n.02"),
        ("SYNSET:canine.n.02", "hyponym", "SYNSET:dog.n.01"),
        ("SYNSET:finger.n.01", "holonym", "SYNSET:hand.n.01"),
        ("good", "antonym", "bad"),
        ("delicious", "synonym", "yummy"),
    ],
    "sentiwordnet": [
        ("unable", "sense", "SYNSET:unable.a.01"),
        ("SYNSET:unable.a.01", "sentiment", "SENTIMENT:negative"),
        ("SYNSET:unable.a.01", "negativity", "NEGATIVITY:0.75"),
    ],
    "senticnet": [
        ("dreadful", "semantics", "scary"),
        ("dreadful", "secondary_mood", "MOOD:#disgust"),
        ("dreadful", "polarity_label", "SENTIMENT:negative"),
        ("dreadful", "introspection", "INTROSPECTION:-1.0"),
    ],
    "babelsenticnet": [
        ("12月", "semantics", "圣诞节"),
        ("12月", "pleasantness", "PLEASANTNESS:0.75"),
    ],
}
POLAR_WORDS = {"dutir": ("优秀", "糟糕"), "babelsenticnet": ("快乐", "痛苦")}


def read_source(registry, name, public_file):
    reader, entries = registry[name]
    return pkgutil.resolve_name(reader)(*map(public_file, entries))


@pytest.mark.parametrize("name", EXPECTED_TRIPLES)
def test_source_contains_expected_triples(name, public_file):
    assert set(EXPECTED_TRIPLES[name]).difference(read_source(SOURCES, name, public_file)) == set()


@pytest.mark.parametrize("name", LEXICONS)
def test_lexicon_has_expected_signs_and_range(name, public_file):
    lexicon = read_source(LEXICONS, name, public_file)
    positive, negative = POLAR_WORDS.get(name, ("excellent", "dreadful"))
    assert lexicon[positive] > 0 > lexicon[negative]
    assert all(-1 <= polarity <= 1 for polarity in lexicon.values())
