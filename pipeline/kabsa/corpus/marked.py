"""Formats that mark aspects inside the text: $T$, and PyABSA's inline markers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from kabsa.corpus.annotations import Annotation
from kabsa.corpus.records import Aspect, Record, Span
from kabsa.corpus.row_errors import RowErrorCollector
from kabsa.corpus.tuples import read_annotated_lines
from kabsa.tables.text import read_lines
from kabsa.utils.errors import KabsaError

PLACEHOLDER = "$T$"
EXAMPLE_LINE_COUNT = 3
_INLINE_MARKER = re.compile(r"(\[(?:[BE]-)?ASP\])")
_LABEL_SEPARATOR = re.compile(r"\$LABEL\$|!sent!")


def is_placeholder_format(lines: Sequence[str]) -> bool:
    """Return whether `lines` start with $T$ examples. Anywhere else, $T$ is ordinary text."""
    first_lines = lines[: 2 * EXAMPLE_LINE_COUNT]
    pattern = [PLACEHOLDER in line for line in first_lines]
    return pattern in ([True, False, False], [True, False, False] * 2) and all(
        len(label.split()) <= 2 for label in first_lines[2::EXAMPLE_LINE_COUNT]
    )


def read_placeholders(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    """Read examples of three lines: a text with $T$ for each mention, the aspect, and the label."""
    numbered_lines = enumerate(map(str.strip, read_lines(path, encoding)), start=1)
    lines = [(line_number, line) for line_number, line in numbered_lines if line]
    aspects_by_text = defaultdict(list)
    for index in range(0, len(lines), EXAMPLE_LINE_COUNT):
        (line_number, template), *rest = lines[index : index + EXAMPLE_LINE_COUNT]
        if PLACEHOLDER not in template or len(rest) < 2 or any(PLACEHOLDER in s for _, s in rest):
            raise KabsaError(
                f"{path}, line {line_number}: an example takes three lines: a text that contains "
                f"{PLACEHOLDER}, the aspect, and its label. Add the missing line."
            )
        (_, term), (label_line_number, label) = rest
        text, *segments = template.split(PLACEHOLDER)
        spans = []
        for segment in segments:
            spans.append(Span(len(text), len(text) + len(term)))
            text += term + segment
        with errors.collect_errors(f"{path}, line {line_number}"):
            errors.register_text(text)
        with errors.collect_errors(f"{path}, line {label_line_number}"):
            aspects_by_text[text].append(Aspect(tuple(spans), errors.parse_label(label)))
    return [Record(text, tuple(aspects)) for text, aspects in aspects_by_text.items()]


def is_inline_format(lines: Sequence[str]) -> bool:
    return any(len(_INLINE_MARKER.findall(line)) > 1 or "$LABEL$" in line for line in lines)


def read_inline(path: Path, errors: RowErrorCollector, encoding: str | None) -> list[Record]:
    """Read lines such as `Hot [B-ASP]soup[E-ASP] $LABEL$ Positive`, with one label per aspect."""
    return read_annotated_lines(path, errors, encoding, _parse_inline_line)


def _parse_inline_line(line: str) -> tuple[str, list[Annotation]]:
    marked_text, *label_fields = _LABEL_SEPARATOR.split(line, maxsplit=1)
    segments = _INLINE_MARKER.split(marked_text.strip())
    markers = segments[1::2]
    if len(markers) % 2 or "[E-ASP]" in markers[::2] or "[B-ASP]" in markers[1::2]:
        raise KabsaError("the markers are unpaired. Put each aspect between [B-ASP] and [E-ASP].")
    text = segments[0]
    aspect_spans: list[tuple[Span, ...]] = []
    for term, following_text in zip(segments[2::4], segments[4::4], strict=True):
        if not term.strip():
            raise KabsaError("a pair of markers is empty. Put the aspect between them.")
        start = len(text) + len(term) - len(term.lstrip())
        aspect_spans.append((Span(start, start + len(term.strip())),))
        text += term + following_text
    if not label_fields:
        return text, [Annotation(spans, "") for spans in aspect_spans]
    labels = [label.strip() for label in label_fields[0].split(",")]
    aspect_spans = aspect_spans or [()]  # without markers, the label is about the whole text
    if len(labels) != len(aspect_spans):
        raise KabsaError(
            f"the line has {len(aspect_spans)} aspects and {len(labels)} labels. "
            "Write one label for each aspect, separated by commas."
        )
    return text, list(map(Annotation, aspect_spans, labels, strict=True))
