"""What planning a run needs to know about a user's labelled files."""

from typing import Any

from kabsa.config.settings import DatasetConfig
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.normalization import normalize_text
from kabsa.corpus.records import make_text_key


def get_overlap_key(text: str) -> str:
    """Copies of a text share this key, whatever their markup, case, spacing and punctuation."""
    return make_text_key(normalize_text(text).text) or text


def inspect_dataset(data: DatasetConfig) -> dict[str, Any]:
    """Return the kind of labels, and the overlap between the splits.

    `excluded` has, for train and dev, the keys of the texts that a later split contains too.
    `emptied` lists the splits that have no other text.
    """
    records = {
        split: read_labelled(path, data.reader_options) for split, path in data.files.items()
    }
    excluded, emptied, later_keys = {}, [], set[str]()
    for split in reversed(records):
        keys = {get_overlap_key(record.text) for record in records[split]}
        if overlap := keys & later_keys:
            excluded[split] = sorted(overlap)
        if keys <= later_keys:
            emptied.append(split)
        later_keys |= keys
    return {
        "has_aspects": any(a.spans for record in records["train"] for a in record.aspects),
        "excluded": excluded,
        "emptied": emptied,
    }
