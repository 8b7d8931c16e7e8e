"""SemEval 2014 to 2016 XML, which MAMS and OATS use too."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring, parse

from kabsa.corpus.annotations import locate_term
from kabsa.corpus.aspect_columns import validate_offset_unit
from kabsa.corpus.records import Aspect, Record, Span
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.tables.cells import parse_integer
from kabsa.tables.text import open_input, read_text
from kabsa.utils.errors import KabsaError

# Labels that belong to no aspect term, by the path of their elements.
UNSUPPORTED_LABELS = {
    ".//{*}Review/{*}Opinions/{*}Opinion": "categories of whole reviews (<Opinions> in <Review>)",
    ".//{*}aspectCategory": "categories (<aspectCategory>)",
}


def read_semeval(path: Path) -> list[Record]:
    """Return the labelled sentences of the file at `path`."""
    errors = RowErrorCollector()
    records = read_xml(path, errors, None)
    errors.raise_errors(path, records)
    return records


def read_xml(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    """Read the sentences. `encoding` overrides the XML declaration."""
    root = _parse_xml(path, encoding)
    sentences = root.findall(".//{*}sentence")
    if not sentences:
        raise KabsaError(
            f"{path} has no <sentence> element, so it is not SemEval XML. Convert it to a table."
        )
    records = []
    for number, sentence in enumerate(sentences, start=1):
        with errors.collect_errors(f"{path}, sentence {sentence.get('id', number)}"):
            records.append(_parse_sentence(sentence, errors))
    if errors.require_labels and not any(
        sentence.find(f".//{{*}}{tag}") is not None
        for sentence in sentences
        for tag in ("aspectTerm", "Opinion")
    ):
        for element_path, description in UNSUPPORTED_LABELS.items():
            if root.find(element_path) is not None:
                raise KabsaError(
                    f"{path} labels only {description}, and no aspect term in a sentence. It can "
                    "be predicted. For training, use a file with <aspectTerm> or <Opinion target> "
                    "in each <sentence>, or a table with a label for each review."
                )
    return records


def _parse_xml(path: Path, encoding: str | None) -> Element:
    try:
        if encoding:
            return fromstring(read_text(path, encoding))
        with open_input(path) as file:
            return parse(file).getroot()
    except ParseError as error:
        raise KabsaError(
            f"{path} is not well-formed XML: {error}. Correct it there, and save it as UTF-8."
        ) from error
    except DefusedXmlException as error:
        raise KabsaError(f"{path} declares XML entities. Replace them with their text.") from error
    except (ValueError, LookupError) as error:
        raise KabsaError(f"{path}: {error}. Save it as UTF-8, or pass --encoding.") from error


def _parse_sentence(sentence: Element, errors: RowErrorCollector) -> Record:
    if (text_element := sentence.find("{*}text")) is None:
        raise KabsaError("there is no <text>. Add one, or remove the sentence.")
    text = "".join(text_element.itertext())
    errors.register_text(text)
    terms, opinions = (
        [
            Aspect(
                _locate_element(element, attribute, text),
                errors.parse_label(element.get("polarity", "")),
            )
            for element in sentence.iterfind(f".//{{*}}{tag}")
        ]
        for tag, attribute in (("aspectTerm", "term"), ("Opinion", "target"))
    )
    opinions = _clear_conflicting_labels(opinions, text)
    if sentence.find(".//{*}Opinion[@opinion_phrase]") is not None:  # OATS has quadruples
        opinions = list(dict.fromkeys(opinions))
    return Record(text, (*terms, *opinions))


def _locate_element(element: Element, attribute: str, text: str) -> tuple[Span, ...]:
    if attribute == "target" and element.get(attribute, "NULL") == "NULL":
        return ()  # its offsets, if any, are meaningless
    term, start, end = (element.get(name, "") for name in (attribute, "from", "to"))
    if (approximate_start := parse_integer(element.get("target_from", ""))) is not None:
        # OATS's offsets are unreliable, so they only select among the mentions.
        mentions = sorted(locate_term(text, term), key=lambda s: abs(s.start - approximate_start))
        return tuple(mentions[:1])
    first, last = parse_integer(start), parse_integer(end)
    if first is not None and last is not None:
        if term and first >= 0 and text[first:last] == term:
            return (Span(first, first + len(term)),)
        validate_offset_unit(text, Span(first, last), term)
    raise KabsaError(f'the aspect "{term}" is not at {start}:{end}. Correct its from and to.')


def _clear_conflicting_labels(opinions: list[Aspect], text: str) -> list[Aspect]:
    """Remove the label of each target whose opinions, one for each category, disagree."""
    targets = ["".join(text[start:end] for start, end in opinion.spans) for opinion in opinions]
    labels_by_target = defaultdict(set)
    for target, opinion in zip(targets, opinions, strict=True):
        labels_by_target[target].add(opinion.label)
    return [
        opinion if len(labels_by_target[target]) == 1 else Aspect(opinion.spans)
        for target, opinion in zip(targets, opinions, strict=True)
    ]
