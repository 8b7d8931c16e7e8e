"""Deterministic selection of the dev split."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from kabsa.config.settings import DevSplit
from kabsa.corpus.records import Record, make_text_key


def hold_out_dev(records: list[Record], settings: DevSplit) -> list[Record]:
    """Move dev_fraction of the sentences to dev. Duplicates stay in the same split."""
    keys = [make_text_key(record.text) for record in records]
    shuffled_keys = shuffle_keys(set(keys), settings.split_seed)
    dev_keys = set(shuffled_keys[: int(settings.dev_fraction * len(shuffled_keys))])
    return [
        replace(record, split="dev") if key in dev_keys else record
        for record, key in zip(records, keys, strict=True)
    ]


def shuffle_keys(keys: Iterable[str], seed: int) -> list[str]:
    """Return `keys` in an order that is independent of the input order and the Python version."""
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
