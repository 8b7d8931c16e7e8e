"""Collection of a labelled file's row errors, so that one run reports all of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kabsa.corpus.labels import BLANKS, find_intended_label, normalize_label
from kabsa.corpus.records import Record
from kabsa.utils.errors import KabsaError

MAX_REPORTED_ERRORS = 20


class BadRowsError(KabsaError):
    """`messages` has every row error, and `records` the rows that could be read."""

    def __init__(self, messages: list[str], records: list[Record]) -> None:
        lines = messages[:MAX_REPORTED_ERRORS]
        if omitted_count := len(messages) - len(lines):
            lines.append(f"... and {omitted_count:,} more.")
        super().__init__("\n".join(lines))
        self.messages = messages
        self.records = records


class NoLabelsError(KabsaError):
    """The file is valid input for prediction, but has no label to train on."""


class RowErrorCollector:
    """Validates a file's texts and labels, and records each error with its location."""

    def __init__(
        self, declared_labels: Mapping[str, str] = {}, require_labels: bool = True
    ) -> None:
        """`declared_labels` maps the only labels that the file may use to their names."""
        self.text_locations: list[tuple[str, str]] = []
        self._declared_labels = {
            normalize_label(label): normalize_label(name) for label, name in declared_labels.items()
        }
        self.require_labels = require_labels
        self._location = ""
        self._messages: list[str] = []
        self._label_locations: dict[str, list[str]] = defaultdict(list)
        self._missing_label_count = 0
        self._has_labels = False

    @contextmanager
    def collect_errors(self, location: str) -> Iterator[None]:
        """Record a KabsaError from the block under `location`, and continue after the block."""
        self._location = location
        try:
            yield
        except KabsaError as error:
            self._messages.append(f"{location}: {error}")

    def register_text(self, text: str) -> None:
        """Record that `text` is at the current location."""
        self.text_locations.append((text, self._location))

    def is_declared(self, raw_label: str) -> bool:
        return normalize_label(raw_label) in self._declared_labels

    def parse_label(self, raw_label: str) -> str | None:
        """Return the normalised label of an aspect at the current location."""
        if not self.require_labels:
            return raw_label or None
        label = normalize_label(raw_label)
        is_declared = bool(label) and label in self._declared_labels
        if not is_declared and raw_label.strip().casefold() in BLANKS:
            self._missing_label_count += 1
            raise KabsaError(
                "the label is missing. Add one, or `conflict` for an aspect without a sentiment."
            )
        self._has_labels = True
        if is_declared:
            return self._declared_labels[label]
        if label and self._declared_labels:
            raise KabsaError(
                f'the label "{raw_label}" is not one of the declared labels '
                f"({', '.join(map(str, self._declared_labels))}). Correct it, or declare it too."
            )
        if label:
            self._label_locations[label].append(self._location)
        return label

    def raise_errors(self, path: Path, records: list[Record]) -> None:
        """Raise one exception for all errors of the file at `path`, if it has any."""
        if not self._has_labels and 0 < self._missing_label_count == len(self._messages):
            raise NoLabelsError(
                f"{path}: the label is missing throughout, so the file can be predicted but not "
                "trained on. Add a sentiment to each aspect."
            )
        messages = self._messages + [
            f'{location}: the label "{label}" looks like a misspelling of "{intended}". Correct it.'
            for label, locations in self._label_locations.items()
            if (intended := find_intended_label(label, self._label_locations))
            for location in locations
        ]
        if messages:
            raise BadRowsError(messages, records)
