"""Add words and graphs to records, with the same code in training and in prediction."""

import pkgutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from kabsa.config.registry import PARSERS
from kabsa.config.settings import Device, Language, ParseSettings
from kabsa.corpus.records import NO_HEAD, Edge, Record
from kabsa.parsing.backend import Backend, Parse
from kabsa.parsing.words import split_sentences, tokenize_record
from kabsa.utils.progress import show_progress

GRAPH_FIELDS = {"dependency": "heads", "amr": "amr"}  # from a setting to the field of a Record


class Parser(ExitStack):
    """Starts each back end on first use, and stops it on `close`.

    `device` applies to the back ends with `accepts_device`. The others run on the CPU.
    """

    def __init__(
        self,
        language: Language,
        settings: ParseSettings,
        quiet: bool = False,
        device: Device = "auto",
    ) -> None:
        super().__init__()
        self.language = language
        self.settings = settings
        self.quiet = quiet
        self.device = device
        self.backends: dict[str, Backend] = {}

    def add_words(self, records: Iterable[Record]) -> list[Record]:
        return [tokenize_record(record, self.language) for record in records]

    def complete(self, records: Iterable[Record]) -> list[Record]:
        """Add the graphs that the settings require and a record does not have yet."""
        records = self.add_words(records)
        backend_names = self.settings.get_backends(self.language)
        for name in dict.fromkeys(backend_names.values()):
            fields = [GRAPH_FIELDS[graph] for graph, n in backend_names.items() if n == name]
            indices = [i for i, r in enumerate(records) if _list_missing_fields(r, fields)]
            parses = self._parse_records(name, [records[index] for index in indices])
            for index, parse in zip(indices, parses, strict=True):
                graphs = {
                    f: getattr(parse, f) for f in _list_missing_fields(records[index], fields)
                }
                records[index] = replace(records[index], **graphs)
        return records

    def _parse_records(self, backend_name: str, records: Sequence[Record]) -> list[Parse]:
        texts = [get_sentences(record) for record in records]
        sentences = list(dict.fromkeys(sentence for text in texts for sentence in text))
        parses = self._get_backend(backend_name).parse(sentences) if sentences else ()
        progress = show_progress(
            parses, "Parsing", "sentences", total=len(sentences), disable=self.quiet
        )
        parse_by_sentence = dict(zip(sentences, progress, strict=True))
        return [join_parses(parse_by_sentence[sentence] for sentence in text) for text in texts]

    def _get_backend(self, name: str) -> Backend:
        if name not in self.backends:
            backend_class = pkgutil.resolve_name(PARSERS[name])
            model = self.settings.weights if name == "builtin" else self.settings.model
            options = {"device": self.device} if backend_class.accepts_device else {}
            backend = backend_class(self.language, model, **options)
            self.backends[name] = self.enter_context(closing(backend))
        return self.backends[name]


def _list_missing_fields(record: Record, fields: Sequence[str]) -> list[str]:
    return [field for field in fields if getattr(record, field) is None]


def get_sentences(record: Record) -> list[tuple[str, ...]]:
    words = tuple(record.get_word_texts())
    sentences = split_sentences(record.text, record.words)
    return [words[sentence.start : sentence.stop] for sentence in sentences]


def join_parses(parses: Iterable[Parse]) -> Parse:
    """Merge sentence parses into one tree: the head of each root is the previous root."""
    heads: list[int] = []
    amr: list[Edge] = []
    root = NO_HEAD
    for parse in parses:
        offset = len(heads)
        heads += (root if head == NO_HEAD else offset + head for head in parse.heads)
        amr += (Edge(offset + start, label, offset + end) for start, label, end in parse.amr)
        root = offset + parse.heads.index(NO_HEAD)
    return Parse(tuple(heads), tuple(amr))
