"""The published files give the papers' counts."""

import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.config.registry import DATASETS, PUBLISHED
from kabsa.config.settings import DevSplit, ReaderOptions
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.read import pool_datasets, read_shopping
from kabsa.corpus.records import Record, make_text_key, read_records
from kabsa.corpus.row_errors import BadRowsError
from kabsa.corpus.splits import hold_out_dev
from kabsa.knowledge import dutir
from kabsa.utils.errors import KabsaError

LABEL_COUNTS = {
    "lap14-train": (994, 870, 464),
    "lap14-test": (341, 128, 169),
    "rest14-train": (2164, 807, 637),
    "rest14-test": (728, 196, 196),
    "twitter-train": (1561, 1560, 3127),
    "twitter-test": (173, 173, 346),
    "rest15-train": (1178, 382, 50),
    "rest15-test": (439, 328, 35),
    "rest16-train": (1620, 709, 88),
    "rest16-test": (597, 190, 38),
    "mams-train": (3380, 2764, 5042),
    "mams-test": (400, 329, 607),
}
POOL_OPTIONS = {name: ReaderOptions(partial=name == "mams") for name in DATASETS["reviews"].pooled}

# Path pattern in the mirror, and the numbers of explicit aspects, implicit aspects and bad rows.
TUPLE_DATASETS = {
    "aste": ("xuuuluuu/*/*/*/*/dev_triplets.txt", (1305, 0, 0)),
    "dmaste": ("NJUNLP/DMASTE/*/dataset/*/dev.txt", (1689, 675, 0)),
    "oats": ("RiTUAL-UH/*/*/data/*/quads/test.txt", (482, 417, 0)),
    "oats-xml": ("RiTUAL-UH/*/*/data/amazon_ff/quads/*.xml", (2480, 4337, 0)),
    "en-phone": ("Datastory-CN/*/*/en-Phone/train.txt", (8901, 1460, 0)),
    "memd": ("NUSTM/MEMD-ABSA/*/*/*/Dev.json", (1739, 542, 0)),
}


@pytest.mark.parametrize("name", TUPLE_DATASETS)
def test_published_triplets_and_quadruples_are_read(name):
    pattern, expected_counts = TUPLE_DATASETS[name]
    mirror = os.environ.get("KABSA_MIRROR")
    if not (paths := mirror and list(Path(mirror).glob(pattern))):
        pytest.skip(f"needs public data: set KABSA_MIRROR to a directory that has {pattern}")
    records, bad_row_count = [], 0
    for path in paths:
        try:
            records += read_labelled(path)
        except BadRowsError as error:
            records += error.records
            bad_row_count += len(error.messages)
    aspects = [aspect for record in records for aspect in record.aspects]
    explicit_count = sum(bool(aspect.spans) for aspect in aspects)
    assert (explicit_count, len(aspects) - explicit_count, bad_row_count) == expected_counts
    assert {aspect.label for aspect in aspects} - {None} == {"positive", "negative", "neutral"}


@pytest.mark.parametrize("entry", LABEL_COUNTS)
def test_label_counts_match_the_papers(entry, public_file):
    labels = Counter(
        a.label for r in read_labelled(public_file(entry)) for a in r.aspects if a.label
    )
    assert labels == dict(
        zip(("positive", "negative", "neutral"), LABEL_COUNTS[entry], strict=True)
    )


def test_the_pooled_reviews_contain_no_test_sentence_or_duplicate(public_file, tmp_path):
    raw, tests = (
        [public_file(f"{n}-train") for n in POOL_OPTIONS],
        [public_file(f"{n}-test") for n in PUBLISHED],
    )
    dev = DevSplit(dev_fraction=0.1, split_seed=0)
    pool_datasets(
        tmp_path / "records", tmp_path / "counts", raw, POOL_OPTIONS, "train", tests, dev_split=dev
    )
    records = read_records(tmp_path / "records")
    records_by_key = {make_text_key(record.text): record for record in records}
    assert len(records_by_key) == len(records) > 10_000
    assert not records_by_key.keys() & {
        make_text_key(r.text) for t in tests for r in read_labelled(t)
    }
    restaurants, _, mams = ({make_text_key(r.text) for r in read_labelled(f)} for f in raw)
    assert {records_by_key[key].source for key in restaurants & mams & records_by_key.keys()} == {
        "rest14"
    }
    assert all(record.complete == (record.source != "mams") for record in records)


def test_the_shopping_sample_is_fixed_and_its_splits_are_disjoint(public_file, tmp_path):
    texts = []
    for split in ("train", "test"):
        read_shopping(tmp_path / split, tmp_path / "counts", [public_file("shopping")], split)
        records = read_records(tmp_path / split)
        texts.append({make_text_key(record.text) for record in records})
        assert len({record.attributes for record in records}) == 10
    assert (len(texts[0]), len(texts[1]), len(texts[0] | texts[1])) == (4000, 1000, 5000)


def test_dutir_polarities_are_read_and_scaled(public_file):
    polarity = dutir.read_lexicon(public_file("dutir"))
    assert len(polarity) > 27_000 and all(-1 <= value <= 1 for value in polarity.values())
    assert polarity["脏乱"] == -7 / 9  # the code 2
    assert polarity["老鼠过街,人人喊打"] < 0  # a comma in the word
    assert "挑三嫌四" not in polarity  # the stray code 7


def test_dutirs_rows_that_disagree_are_averaged(tmp_path):
    rows = (f"好, adj, 2.0, {n}.0, PH, 9.0, {code}.0, , ,\n" for n, code in enumerate("1120"))
    (tmp_path / "a.csv").write_text("".join(rows), encoding="utf-8")
    assert dutir.read_lexicon(tmp_path / "a.csv") == {"好": 0.25}


def test_a_tweet_that_names_its_target_twice_is_one_example(public_file):
    aspects = [a for r in read_labelled(public_file("twitter-test")) for a in r.aspects]
    assert sum(len(aspect.spans) > 1 for aspect in aspects) == 38


@given(st.lists(st.text("abAB .", max_size=5), max_size=40), st.floats(0, 0.9), st.integers(0, 9))
def test_the_dev_split_keeps_duplicates_of_a_sentence_together(texts, fraction, seed):
    settings = DevSplit(dev_fraction=fraction, split_seed=seed)
    records = hold_out_dev([Record(text) for text in texts], settings)
    train, dev = (
        {make_text_key(r.text) for r in records if r.split == s} for s in ("train", "dev")
    )
    assert [record.text for record in records] == texts
    assert not train & dev
    assert len(dev) == int(fraction * len(train | dev))


def test_a_text_too_long_to_train_on_is_refused(tmp_path):
    (tmp_path / "long.csv").write_text(f"text,label\n{'so good ' * 4000},positive\n")
    with pytest.raises(KabsaError, match="training takes at most 30,000"):
        read_labelled(tmp_path / "long.csv")
