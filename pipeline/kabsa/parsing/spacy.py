"""Dependency trees from spaCy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from more_itertools import chunked

from kabsa.config.settings import Language
from kabsa.corpus.records import NO_HEAD
from kabsa.parsing.backend import Backend, Parse, require_library
from kabsa.utils.errors import KabsaError, format_one_line

DEFAULT_MODELS = {"en": "en_core_web_sm", "zh": "zh_core_web_sm"}
BATCH_SENTENCES = 128


class Spacy(Backend):
    """`model` is the name of an installed pipeline, or a directory that `nlp.to_disk` wrote."""

    def __init__(self, language: Language, model: str | Path | None = None) -> None:
        with require_library("spacy"):
            import spacy

        model = model or DEFAULT_MODELS[language]
        if isinstance(model, str) and not spacy.util.is_package(model):
            raise KabsaError(
                f"spaCy's model {model} is missing. Install it: python -m spacy download {model}"
            )
        try:
            # Loading the Chinese models' tokenizer would need pkuseg.
            self.nlp = spacy.load(model, exclude=["tokenizer"])
        except (OSError, ValueError) as error:
            raise KabsaError(
                f"spaCy cannot load {model}: {format_one_line(error)}. Check parse.model."
            ) from error
        if self.nlp.lang != language or "parser" not in self.nlp.pipe_names:
            raise KabsaError(
                f"spaCy's model {model} has no parser for the language {language}. "
                f"Set parse.model to a pipeline with one, such as {DEFAULT_MODELS[language]}."
            )
        self.nlp.select_pipes(
            enable=[
                name
                for name, pipe in self.nlp.pipeline
                if name == "parser" or "parser" in getattr(pipe, "listening_components", ())
            ]
        )

    def parse(self, sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
        for batch in chunked(sentences, BATCH_SENTENCES):
            with self.nlp.memory_zone():  # otherwise the vocabulary grows without bound
                parses = [
                    Parse(tuple(NO_HEAD if word.head.i == word.i else word.head.i for word in doc))
                    for doc in self.nlp.pipe(map(self._build_doc, batch))
                ]
            yield from parses

    def _build_doc(self, words: Sequence[str]) -> Any:
        from spacy.tokens import Doc

        valid_words = [word.encode(errors="replace").decode() for word in words]  # no surrogates
        return Doc(self.nlp.vocab, valid_words, sent_starts=[i == 0 for i in range(len(words))])
