"""Table cells that hold a list of annotations, as doccano, Label Studio and MEMD export them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from more_itertools import flatten

from kabsa.corpus.annotations import (
    Annotation,
    locate_term,
    locate_tokens,
    parse_literal,
    parse_tag_name,
    split_tokens,
)
from kabsa.corpus.aspect_columns import UTF16_UNIT, convert_offsets
from kabsa.corpus.labels import is_sentiment
from kabsa.corpus.mentions import locate_aspect
from kabsa.corpus.records import Span
from kabsa.corpus.tuples import parse_tuple
from kabsa.tables.cells import format_cell, is_missing, parse_integer
from kabsa.tables.header import normalize_column_name
from kabsa.utils.errors import KabsaError

TASK_COLUMNS = ("annotations", "completions")  # Label Studio's, in current and old versions
IGNORED_COLUMNS = ("text", "predictions", "drafts")
# The keys of an annotation object, in order of precedence.
START_KEYS = ("start", "start_offset", "from")
END_KEYS = ("end", "end_offset", "to")
TERM_KEYS = ("term", "aspect_term", "aspect", "target", "text")
LABEL_KEYS = ("sentiment", "polarity", "label", "labels", "choices")


def parse_list(cell: Any) -> list[Any] | None:
    """Return the list in `cell`, which a CSV file holds as JSON or Python source."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        cell = parse_literal(cell)
    return cell if isinstance(cell, list) else None


def parse_class_label(cell: Any) -> str:
    """Return the class in a label cell. Labelling tools export even a single class as a list."""
    source = format_cell(cell)
    if "#" in source and all(map(is_sentiment, source.split("#"))):  # doccano's CSV of a list
        source = format_cell(source.split("#"))
    if not source.lstrip().startswith(("[", "{")):
        return source
    value = parse_literal(source)
    match value.get("choices") if isinstance(value, dict) else value:
        case []:
            return ""
        case [str() | int() as label]:
            return str(label)
    raise KabsaError(f"the label {source[:60]} is a list or an object. Write one class name.")


def find_annotation_column(
    columns: Sequence[str], sample: Sequence[Mapping[str, Any]]
) -> str | None:
    """Return the column with lists of annotations, if the sampled rows have one.

    A column with an unconventional name must have sentiments: it may hold named entities.
    """
    for column in (name for name in columns if normalize_column_name(name) == "label"):
        cells = [row[column] for row in sample if format_cell(row[column]) not in ("", "[]")]
        if cells:  # if these are class names, any other list is the user's data
            return column if 2 * sum(map(_is_nested_list, cells)) >= len(cells) else None
    for column in (name for name in columns if name not in IGNORED_COLUMNS):
        for row in (row for row in sample if _is_nested_list(row[column])):
            if column in TASK_COLUMNS and _is_task(parse_list(row[column]) or []):
                return column
            with suppress(KabsaError):
                if any(is_sentiment(a.label or "") for a in parse_annotations(row, column) or ()):
                    return column
    return None


def _is_nested_list(cell: Any) -> bool:
    items = parse_list(cell)
    return bool(items and isinstance(items[0], list | tuple | dict))


def parse_annotations(row: Mapping[str, Any], column: str) -> list[Annotation] | None:
    """Return the annotations in row[column], or None for a task that nobody has annotated."""
    text, cell = format_cell(row["text"]), row[column]
    if not format_cell(cell).strip():
        is_pending = "annotation_id" in row and not format_cell(row["annotation_id"])
        return None if is_pending or column in TASK_COLUMNS else []
    if row.get("answer") in ("reject", "ignore"):  # Prodigy's decision about the spans
        return None
    if (items := parse_list(cell)) is None:
        raise KabsaError(
            f"{column} is not a list of spans: {format_cell(cell)[:60]}. "
            'Write it as in [[4, 8, "positive"]].'
        )
    if column in TASK_COLUMNS and _is_task(items):
        results = [item["result"] for item in items if not item.get("was_cancelled")]
        annotations = [a for result in results for a in _parse_task_result(text, result)]
        return annotations if results else None
    tokens = split_tokens(text)
    if relations := parse_list(row.get("relations")):
        items = [*items, *_list_relation_sentiments(items, relations)]
    annotations = [a for item in items if (a := _parse_item(text, tokens, item))]
    # In doccano, a span's role or category is another annotation with the same offsets.
    labelled_spans = {a.spans for a in annotations if is_sentiment(a.label or "")}
    return [
        a
        for a in annotations
        if is_sentiment(a.label or "") or not a.spans or a.spans not in labelled_spans
    ]


def _list_relation_sentiments(entities: list[Any], relations: list[Any]) -> list[dict[str, Any]]:
    """Return a copy of each aspect entity for each doccano relation that states its sentiment."""
    aspects = {
        format_cell(entity.get("id")): entity
        for entity in entities
        if isinstance(entity, dict) and list(map(parse_tag_name, _get_labels(entity))) == [""]
    }
    return [
        aspect | {"sentiment": relation["type"]}
        for relation in relations
        if isinstance(relation, dict) and is_sentiment(format_cell(relation.get("type")))
        for key in ("from_id", "to_id")
        if (aspect := aspects.get(format_cell(relation.get(key))))
    ]


def _is_task(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and isinstance(item.get("result"), list) for item in items)


def _parse_task_result(text: str, result: list[Any]) -> list[Annotation]:
    """Parse one annotator's regions. A region has one entry for each control that labels it."""
    values = [entry.get("value") for entry in result if isinstance(entry, dict)]
    regions: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for value in values:
        if isinstance(value, dict) and _get_labels(value):  # relations and comments have none
            regions[format_cell(value.get("start")), format_cell(value.get("end"))].append(value)
    if len(regions) > 1:  # beside spans, a choice for the whole text is no aspect's label
        regions.pop(("", ""), None)
    items = (
        {"term": None, **entries[0], "sentiment": list(flatten(map(_get_labels, entries)))}
        for entries in regions.values()
    )
    return [annotation for item in items if (annotation := _parse_object(text, [], item))]


def _parse_item(text: str, tokens: list[Span], item: Any) -> Annotation | None:
    match item:
        case dict():
            return _parse_object(text, tokens, item)
        case [int() as start, int() as end, *labels]:
            return _parse_object(text, tokens, {"start": start, "end": end, "label": labels[:1]})
    return parse_tuple(text, tokens, item)


def _parse_object(text: str, tokens: list[Span], item: dict[str, Any]) -> Annotation | None:
    """Parse an annotation object. Return None if it marks an opinion and not an aspect."""
    tag_labels = list(map(parse_tag_name, _get_labels(item)))
    if None in tag_labels:
        return None
    labels = list(filter(None, tag_labels))
    if len(labels) > 1:
        sentiments = list(filter(is_sentiment, labels))
        if len(sentiments) != 1:
            raise KabsaError(f"a span has the labels {', '.join(labels)}. Keep one sentiment.")
        labels = sentiments
    region = item["aspect"] if isinstance(item.get("aspect"), dict) else item
    if region.keys().isdisjoint((*START_KEYS, *TERM_KEYS)):
        raise KabsaError(
            f"the annotation {format_cell(item)[:60]} names no aspect. "
            "Give it the key term, or start and end."
        )
    return Annotation(_locate_region(text, tokens, region), "".join(labels))


def _locate_region(text: str, tokens: list[Span], region: Mapping[str, Any]) -> tuple[Span, ...]:
    term = _get_first_value(region, TERM_KEYS)
    raw_offsets = [format_cell(_get_first_value(region, keys)) for keys in (START_KEYS, END_KEYS)]
    if not any(raw_offsets):
        return locate_term(text, format_cell(term))
    start, end = map(parse_integer, raw_offsets)
    if start is None or end is None:
        raise KabsaError(f"a span has the offsets {raw_offsets}. Write two integers.")
    if isinstance(term, list):  # a term of tokens has token indices
        words = list(map(format_cell, term))
        if start == -1 or [text[slice(*token)] for token in tokens[start:end]] == words:
            return locate_tokens(tokens, start, end)
        # The indices count other tokens than the text's space-separated words.
        mentions = locate_term(text, " ".join(words))
        distances = {span: abs(len(text[: span.start].split()) - start) for span in mentions}
        return tuple(sorted(mentions, key=distances.__getitem__)[:1])
    if start == -1 or term == "NULL":
        return ()
    term = format_cell(term)
    if term not in text:  # Label Studio escapes the line breaks in a span's text
        term = term.replace("\\n", "\n")
    span = Span(start, end)
    conversion = convert_offsets(text, span, term.strip())
    if conversion and conversion[0] == UTF16_UNIT:  # browsers count these
        span = conversion[1]
    [span] = locate_aspect(text, term, *span)
    selection = text[span.start : span.end]  # a selection by mouse often includes a space
    start = span.start + len(selection) - len(selection.lstrip())
    return (Span(start, start + len(selection.strip())),)


def _get_labels(item: Mapping[str, Any]) -> list[str]:
    value = _get_first_value(item, LABEL_KEYS)
    labels = map(format_cell, value if isinstance(value, list) else [value])
    return list(dict.fromkeys(filter(None, map(parse_class_label, labels))))


def _get_first_value(item: Mapping[str, Any], keys: Sequence[str]) -> Any:
    return next((item[key] for key in keys if not is_missing(item.get(key))), None)
