"""Statistics of labelled records, for `kabsa check` and for the step that validates splits."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from kabsa.corpus.records import Record, make_text_key, read_records
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import write_json

log = logging.getLogger(__name__)


def count_records(records: Sequence[Record]) -> dict[str, Any]:
    """Count texts, labels and duplicates. Texts are compared by make_text_key."""
    label_counts = Counter(aspect.label for record in records for aspect in record.aspects)
    labels_by_example = defaultdict(list)
    text_keys = set()
    for record in records:
        text_keys.add(text_key := make_text_key(record.text))
        for aspect in record.aspects:
            start = aspect.spans[0].start if aspect.spans else 0
            key_offset = len(make_text_key(record.text[:start]))
            term_key = make_text_key(record.get_term(aspect))
            labels_by_example[text_key, key_offset, term_key].append(aspect.label)
    label_lists = labels_by_example.values()
    return {
        "texts": len(records),
        "texts_without_aspects": sum(not record.aspects for record in records),
        "labels": {label: label_counts[label] for label in sorted(filter(None, label_counts))},
        "aspects_without_sentiment": label_counts[None],
        "duplicate_texts": len(records) - len(text_keys),
        "duplicate_examples": sum(len(labels) - 1 for labels in label_lists),
        "examples_with_two_labels": sum(len(set(labels)) > 1 for labels in label_lists),
    }


def find_overlaps(texts_by_group: Mapping[str, Iterable[str]]) -> dict[tuple[str, str], list[str]]:
    """Return, for each pair of groups, the texts of the second that are also in the first."""
    indexes = {
        group: {make_text_key(text) or text: text for text in texts}
        for group, texts in texts_by_group.items()
    }
    return {
        (first, second): [text for key, text in indexes[second].items() if key in indexes[first]]
        for first, second in combinations(indexes, 2)
    }


def check_splits(records: Sequence[Path], checks: Path) -> None:
    """Validate the splits' labels, and write their counts and overlaps to `checks`."""
    splits: dict[str, list[Record]] = defaultdict(list)
    for record in (record for path in records for record in read_records(path)):
        splits[record.split].append(record)
    counts = {
        split: count_records(splits[split]) for split in ("train", "dev", "test") if splits[split]
    }
    train_labels = sorted(counts["train"]["labels"]) if "train" in counts else []
    if len(train_labels) < 2:
        raise KabsaError(
            f"The training split has only these labels: {train_labels}. Add examples of at least "
            "two labels, or lower corpus.dev_fraction."
        )
    for split, split_counts in counts.items():
        if unknown_labels := sorted(split_counts["labels"].keys() - train_labels):
            raise KabsaError(
                f"The {split} split has the labels {unknown_labels}, but the training split only "
                f"{train_labels}. Spell the labels the same way in each file, and add training "
                "examples for each."
            )
    overlaps = find_overlaps({split: (r.text for r in splits[split]) for split in counts})
    overlap_counts = {" and ".join(pair): len(texts) for pair, texts in overlaps.items()}
    for pair, text_count in overlap_counts.items():
        if text_count:
            log.warning("Texts in both %s: %d", pair, text_count)
    write_json(checks, {"splits": counts, "overlap": overlap_counts})
