"""Dependency trees from Stanford CoreNLP's tagger and neural parser."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from more_itertools import chunked

from kabsa.config.settings import Language
from kabsa.parsing.backend import Backend, Parse
from kabsa.parsing.corenlp_jars import resolve_classpath
from kabsa.parsing.corenlp_server import Server
from kabsa.utils.errors import KabsaError

BATCH_SENTENCES = 256
PROPERTIES = {
    "annotators": "tokenize,ssplit,pos,depparse",
    "tokenize.whitespace": "true",
    "ssplit.eolonly": "true",
    "outputFormat": "conll",
    "output.columns": "headidx",
    "output.prettyPrint": "false",  # one line for each sentence
}


class ModelJar(NamedTuple):
    classifier: str  # in Maven's coordinates
    tagger: str
    parsers: tuple[str, ...]  # the first is the default
    grammar: str


MODEL_JARS = {
    "en": ModelJar(
        "models", "english-left3words-distsim", ("english_UD", "english_SD"), "UniversalEnglish"
    ),
    "zh": ModelJar("models-chinese", "chinese-distsim", ("UD_Chinese",), "Chinese"),
}


class CoreNlp(Backend):
    """`model` is the name of a parser in the language's model jar, or a directory.

    The directory contains pos.tagger and depparse.txt.gz, as CoreNLP's trainers write them.
    """

    def __init__(self, language: Language, model: str | Path | None = None) -> None:
        jar = MODEL_JARS[language]
        if isinstance(model, Path):
            classifier, model_paths = None, _get_directory_paths(model)
        else:
            classifier, model_paths = jar.classifier, _get_jar_paths(jar, model or jar.parsers[0])
        properties = {**PROPERTIES, **model_paths, "depparse.language": jar.grammar}
        self.server = Server(resolve_classpath(classifier), properties)

    def parse(self, sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
        for batch in chunked(sentences, BATCH_SENTENCES):
            text = "\n".join(" ".join(words) for words in batch)
            response = self.server.annotate_text(text.replace("*NL*", "*nl*"))  # its newline token
            parses = [
                Parse(tuple(int(head) - 1 for head in line.split()))
                for line in response.splitlines()
            ]
            if [len(parse.heads) for parse in parses] != [len(words) for words in batch]:
                raise ValueError("CoreNLP retokenized: a word is empty or contains whitespace.")
            yield from parses

    def close(self) -> None:
        self.server.close()


def _get_jar_paths(jar: ModelJar, parser: str) -> dict[str, str]:
    if parser not in jar.parsers:
        raise KabsaError(
            f"CoreNLP has no parser {parser} for this language. "
            f"Set parse.model to {', '.join(jar.parsers)} or a directory."
        )
    return {
        "pos.model": f"edu/stanford/nlp/models/pos-tagger/{jar.tagger}.tagger",
        "depparse.model": f"edu/stanford/nlp/models/parser/nndep/{parser}.gz",
    }


def _get_directory_paths(directory: Path) -> dict[str, str]:
    paths = {"pos.model": directory / "pos.tagger", "depparse.model": directory / "depparse.txt.gz"}
    if not all(path.is_file() for path in paths.values()):
        raise KabsaError(
            f"{directory} is not a CoreNLP model. "
            "Set parse.model to a directory that contains pos.tagger and depparse.txt.gz."
        )
    return {key: str(path.resolve()) for key, path in paths.items()}
