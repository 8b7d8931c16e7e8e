"""The steps that turn a data set's raw files into records with their splits."""

import csv
import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from kabsa.config.settings import DevSplit, Language, ReaderOptions
from kabsa.corpus.cleaning import clean_record, clean_training
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.inspection import get_overlap_key
from kabsa.corpus.records import Aspect, Attribute, Record, Split, make_text_key, write_records
from kabsa.corpus.splits import hold_out_dev, shuffle_keys
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import write_json

SHOPPING_SPLITS = {"train": slice(0, 4000), "test": slice(4000, 5000)}
SHOPPING_SEED = 0

log = logging.getLogger(__name__)


def read_splits(
    records: Path,
    cleaning: Path,
    reader_options: ReaderOptions,
    train: Path | None = None,
    dev: Path | None = None,
    test: Path | None = None,
    dev_split: DevSplit | None = None,
    clean: Language | None = None,
    excluded: Mapping[str, set[str]] = {},
) -> None:
    """Read the splits that have a file, without the texts whose key is in `excluded[split]`.

    With `dev_split`, dev is taken from train.
    """
    files: dict[Split, Path | None] = {"train": train, "dev": dev, "test": test}
    corpus = [
        replace(record, split=split)
        for split, path in files.items()
        if path
        for record in read_labelled(path, reader_options)
        if get_overlap_key(record.text) not in excluded.get(split, ())
    ]
    _write_corpus(corpus, records, cleaning, dev_split, clean)


def pool_datasets(
    records: Path,
    cleaning: Path,
    raw: Sequence[Path],
    sources: dict[str, ReaderOptions],
    split: Split,
    held_out: Sequence[Path] = (),
    held_out_files: Sequence[tuple[Path, ReaderOptions]] = (),
    dev_split: DevSplit | None = None,
) -> None:
    """Combine several data sets. Train keeps the first copy of each sentence.

    It drops the sentences of the downloads in `held_out` and of the user's `held_out_files`.
    """
    corpus = [
        replace(record, split=split, source=name)
        for (name, reader_options), path in zip(sources.items(), raw, strict=True)
        for record in read_labelled(path, reader_options)
    ]
    removed = None
    if split == "train":
        files = [*((path, ReaderOptions()) for path in held_out), *held_out_files]
        held_out_keys = {make_text_key(r.text) for file in files for r in read_labelled(*file)}
        unseen = [record for record in corpus if make_text_key(record.text) not in held_out_keys]
        first_by_key: dict[str, Record] = {}
        for record in unseen:
            first_by_key.setdefault(make_text_key(record.text), record)
        removed = {
            "held_out": len(corpus) - len(unseen),
            "duplicates": len(unseen) - len(first_by_key),
        }
        corpus = list(first_by_key.values())
    _write_corpus(corpus, records, cleaning, dev_split, None, removed and {"removed": removed})


def read_shopping(
    records: Path,
    cleaning: Path,
    raw: Sequence[Path],
    split: Split,
    dev_split: DevSplit | None = None,
    clean: Language | None = None,
) -> None:
    """A fixed sample of online_shopping_10_cats, with the category as the attribute."""
    with ZipFile(raw[0]) as archive:
        text = archive.read("online_shopping_10_cats.csv").decode()
    rows = {make_text_key(row["review"]): row for row in csv.DictReader(io.StringIO(text))}
    corpus = [
        Record(
            rows[key]["review"],
            (Aspect((), "positive" if rows[key]["label"] == "1" else "negative"),),
            (Attribute("category", rows[key]["cat"]),),
            split,
        )
        for key in shuffle_keys(filter(None, rows), SHOPPING_SEED)[SHOPPING_SPLITS[split]]
    ]
    _write_corpus(corpus, records, cleaning, dev_split, clean)


def _write_corpus(
    corpus: list[Record],
    records: Path,
    cleaning: Path,
    dev_split: DevSplit | None,
    clean: Language | None,
    counts: object = None,
) -> None:
    if clean:
        if any(aspect.spans for record in corpus for aspect in record.aspects):
            raise KabsaError(
                "The training file labels whole reviews, but the dev or test file labels aspects. "
                "Use files of the same kind."
            )
        evaluation_records = [
            clean_record(record, clean) for record in corpus if record.split != "train"
        ]
        corpus, counts = clean_training((r for r in corpus if r.split == "train"), clean)
        if corpus:
            log.info("Cleaning: %s", counts)
        corpus += evaluation_records
    write_records(records, hold_out_dev(corpus, dev_split) if dev_split else corpus)
    write_json(cleaning, counts)
