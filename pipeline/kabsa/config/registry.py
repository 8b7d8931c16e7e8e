"""The data sets, models, knowledge sources and parsers that settings can name.

Entries are import paths, so that building the DAG imports no heavy library and an edit to one
entry's file reruns only the steps that use it.
"""

from pathlib import Path
from typing import NamedTuple

from kabsa.config.paths import SAMPLE_DIRECTORY
from kabsa.config.pins import GitHubFile

PUBLISHED = ("rest14", "lap14", "twitter", "rest15", "rest16", "mams", "camera")


class BuiltinDataset(NamedTuple):
    reader: str = "kabsa.corpus.read:read_splits"
    pooled: tuple[str, ...] = ()  # the data sets that it combines; the earlier one's labels win
    archive: str | None = None  # the catalog entry that contains all its splits
    directory: Path | None = None  # with train.csv and test.csv, if it is in the package
    whole_reviews: bool = False


def define_pool(*names: str) -> BuiltinDataset:
    return BuiltinDataset("kabsa.corpus.read:pool_datasets", pooled=names)


DATASETS = dict.fromkeys(PUBLISHED, BuiltinDataset()) | {
    "reviews": define_pool("rest14", "lap14", "mams"),
    "shopping": BuiltinDataset(
        "kabsa.corpus.read:read_shopping", archive="shopping", whole_reviews=True
    ),
    "sample": BuiltinDataset(directory=SAMPLE_DIRECTORY),
}

Readers = dict[str, tuple[str, list[str | GitHubFile]]]

MODELS = {
    "kemff": "kabsa.models.kemff:Kemff",
    "sigcn": "kabsa.models.sigcn:SiGcn",
    "citsa": "kabsa.models.citsa:Citsa",
    "plain": "kabsa.models.plain:Plain",
}
DEFAULT_MODELS = {"aspects": "kemff", "reviews": "citsa"}  # by what the data set labels

# Each reader is called with the downloads that are listed after it: catalog names, or pins.
SOURCES: Readers = {
    "wordnet": ("kabsa.knowledge.wordnet:read_triples", ["wordnet"]),
    "sentiwordnet": ("kabsa.knowledge.sentiwordnet:read_triples", ["sentiwordnet", "wordnet"]),
    "senticnet": ("kabsa.knowledge.senticnet:read_triples", ["senticnet"]),
    "babelsenticnet": ("kabsa.knowledge.senticnet:read_chinese_triples", ["senticnet"]),
}

LEXICONS: Readers = {
    "vader": ("kabsa.knowledge.vader:read_lexicon", ["vader"]),
    "sentiwordnet": ("kabsa.knowledge.sentiwordnet:read_lexicon", ["sentiwordnet"]),
    "senticnet": ("kabsa.knowledge.senticnet:read_lexicon", ["senticnet"]),
    "babelsenticnet": ("kabsa.knowledge.senticnet:read_chinese_lexicon", ["senticnet"]),
    "dutir": ("kabsa.knowledge.dutir:read_lexicon", ["dutir"]),
}

PARSERS = {
    "builtin": "kabsa.parsing.builtin.parser:Builtin",
    "stanza": "kabsa.parsing.stanza:Stanza",
    "spacy": "kabsa.parsing.spacy:Spacy",
    "corenlp": "kabsa.parsing.corenlp:CoreNlp",
}
