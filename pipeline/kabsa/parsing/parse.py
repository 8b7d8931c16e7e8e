"""The step that parses a corpus: imported parses first, then a back end for the other records."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kabsa.config.settings import Device, Language, ParseSettings
from kabsa.corpus.records import Record, read_records, write_records
from kabsa.parsing.aparn import read_aparn
from kabsa.parsing.parser import GRAPH_FIELDS, Parser
from kabsa.parsing.penman import read_penman
from kabsa.parsing.projection import ImportedParse, make_join_key
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import write_json


def parse_corpus(
    records: Path,
    parsed: Path,
    counts: Path,
    language: Language,
    settings: ParseSettings,
    aparn: Sequence[Path] = (),
    device: Device = "cpu",
) -> None:
    """Write the records with their graphs to `parsed`.

    `counts` gets, for each imported graph, the labelled sentences and aspects that it lacks.
    """
    missing_counts = {}
    aparn_parses = [parse for file in aparn for parse in read_aparn(file)]
    with Parser(language, settings, device=device) as parser:
        corpus = parser.add_words(read_records(records))
        for graph, field in GRAPH_FIELDS.items():
            source = getattr(settings, graph)
            if source == "aparn":
                corpus = project_parses(aparn_parses, corpus, field)
            elif isinstance(source, Path):
                corpus = project_parses(read_penman(source), corpus, field)
                if all(record.amr is None for record in corpus):
                    raise KabsaError(
                        f"{source} has none of this split's sentences, such as {corpus[0].text!r}. "
                        "parse.amr must contain the graphs of train and test, each with a "
                        "`# ::tok` or `# ::tokens` line."
                    )
            else:
                continue
            aspect_counts = [
                sum(bool(aspect.label) for aspect in record.aspects)
                for record in corpus
                if getattr(record, field) is None
            ]
            missing_counts[graph] = {
                "sentences": sum(map(bool, aspect_counts)),
                "aspects": sum(aspect_counts),
            }
        write_records(parsed, parser.complete(corpus))
    write_json(counts, missing_counts)


def project_parses(
    parses: Sequence[ImportedParse], records: Sequence[Record], field: str
) -> list[Record]:
    """Set `field` in each record whose words match an imported parse."""
    parse_by_key = {make_join_key(parse.amr_tokens): parse for parse in parses}
    projected_records = []
    for record in records:
        words = record.get_word_texts()
        if parse := parse_by_key.get(make_join_key(words)):
            if field == "heads":
                record = replace(record, heads=parse.get_word_heads(words))
            else:
                record = replace(record, amr=parse.get_word_edges(words))
        projected_records.append(record)
    return projected_records
