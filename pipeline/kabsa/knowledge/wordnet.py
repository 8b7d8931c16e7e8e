"""WordNet 3.0 as triples of lemmas and synsets (KEMFF, section 4.8)."""

import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path, PurePosixPath

import nltk
from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

from kabsa.knowledge.triples import Triple, concept, word
from kabsa.utils.progress import show_progress

RELATIONS = {
    "hypernym": (Synset.hypernyms, Synset.instance_hypernyms),
    "hyponym": (Synset.hyponyms, Synset.instance_hyponyms),
    "meronym": (Synset.part_meronyms, Synset.member_meronyms, Synset.substance_meronyms),
    "holonym": (Synset.part_holonyms, Synset.member_holonyms, Synset.substance_holonyms),
    "similar_to": (Synset.similar_tos,),
}


class _EnglishWordNet(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Skip NLTK's mapping for multilingual data, which requires a second download."""


@contextmanager
def open_wordnet(archive: Path) -> Iterator[WordNetCorpusReader]:
    with tempfile.TemporaryDirectory() as directory, tarfile.open(archive) as members:
        for member in members:
            path = PurePosixPath(member.name)
            if path.parent.name == "wordnet-3.0" and (file := members.extractfile(member)):
                # The release has CRLF line ends, but its byte offsets count LF.
                Path(directory, path.name).write_bytes(file.read().replace(b"\r\n", b"\n"))
        nltk.data.path.append(directory)  # NLTK reads nothing outside this list
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            reader = _EnglishWordNet(directory, omw_reader=None)
        yield reader


def get_synset_entity(synset: Synset) -> str:
    return concept("synset", synset.name())


def iter_synset_triples(synset: Synset) -> Iterator[Triple]:
    """Yield the triples that link `synset` to its lemmas and to other synsets."""
    entity = get_synset_entity(synset)
    for name in synset.lemma_names():
        yield word(name), "sense", entity
    for relation, pointers in RELATIONS.items():
        for pointer in pointers:
            for target in pointer(synset):
                yield entity, relation, get_synset_entity(target)


def read_triples(archive: Path) -> Iterator[Triple]:
    with open_wordnet(archive) as wordnet:
        for synset in show_progress(wordnet.all_synsets(), "WordNet", "synsets"):
            yield from iter_synset_triples(synset)
            for first, second in combinations(sorted(map(word, synset.lemma_names())), 2):
                yield first, "synonym", second
            for lemma in synset.lemmas():
                for antonym in lemma.antonyms():
                    yield word(lemma.name()), "antonym", word(antonym.name())
