"""Triplets, quadruples, BIO tags, inline markers, and the exports of labelling tools."""

import csv
import gzip
import io
import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.config.settings import ReaderOptions
from kabsa.corpus.annotation_cells import parse_annotations
from kabsa.corpus.bio import decode_tags
from kabsa.corpus.formats import read_labelled, read_reviews
from kabsa.corpus.records import Aspect, Record, make_record_from_words
from kabsa.corpus.row_errors import BadRowsError
from kabsa.tables.reader import read_column_types
from kabsa.utils.errors import KabsaError

TEXT = "Soft sofa bed but noisy fan"
EXPECTED = Record(TEXT, (Aspect(((5, 13),), "positive"), Aspect(((24, 27),), "negative")))
SPANS = [[5, 13, "POS"], [24, 27, "NEG"]]
REGIONS = [
    {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}
    for start, end, label in SPANS
]


def format_tags(tags, line_template="{0}\t{1}\n"):
    pairs = zip(TEXT.split(), tags.split(","), strict=True)
    return "".join(line_template.format(*pair, number) for number, pair in enumerate(pairs, 1))


def format_csv(*rows):
    csv.writer(buffer := io.StringIO(), lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def make_task(*results, text=TEXT, key="text", **annotation_fields):
    annotations = [
        {"result": [{"value": value} for value in result], **annotation_fields}
        for result in results
    ]
    return {"id": 1, "annotations": annotations, "data": {key: text}}


def make_memd_quadruple(start, end, sentiment):
    aspect = {"from": start, "to": end, "term": TEXT.split()[start:end]}
    return {"aspect": aspect, "category": "Room#General", "sentiment": sentiment}


BIO = "O,B-POS,I-POS,O,O,B-NEG"
TAGGED_TOKENS = "Soft=O sofa=T-POS bed=T-POS but=O noisy=O fan=TT-NEG"
FILES = {
    "aste.txt": f"{TEXT}####[([1, 2], [0], 'POS'), ([5], [4], 'NEG')]\n",
    "dmaste.txt": f"{TEXT}####[([1, 2], [0], 'POS'), ([5], [4], 'NEG'), ([5], [3], 'NEG')]####Home",
    "aste_v1.txt": f"{TEXT}####{TAGGED_TOKENS}####Soft=S sofa=O bed=O but=O noisy=SS fan=O\n",
    "both.txt": f"{TEXT}####{TAGGED_TOKENS}####[([1, 2], [0], 'POS'), ([5], [4], 'NEG')]\n",
    "empty_fields.txt": f"{TEXT}#### #### ####[([1, 2], [0], 'POS'), ([5], [4], 'NEG')]\n",
    "asqp.txt": f"{TEXT}####[['sofa bed', 'a', 'positive', 'Soft'], ['fan', 'b', 'negative', 'x']]",
    "tasd.txt": f"{TEXT}####[('sofa bed', 'room', 'positive'), ('fan', 'room', 'negative')]\n",
    "phone.txt": f"{TEXT}####[['A#B', '5,13', '0,4', '2'], ['A#C', '24,27', '18,23', '0']]\n",
    "acos.tsv": f"{TEXT}\t1,3 ROOM#COMFORT 2 0,1\t5,6 ROOM#NOISE 0 -1,-1\n",
    "stripped.txt": f"{TEXT}####[['A#B', '5,13', '0,4', '2'], ['A#C', '24,28', '18,23', '0']]\n",
    "bio.txt": format_tags(BIO),
    "bio.csv": "text,label\n" + format_tags(BIO, "{0},{1}\n"),
    "polarities.txt": format_tags("O O,B POS,I POS,O O,O O,B NEG", "{} {}\n"),
    "typed.txt": format_tags("O None,B-A POS,I-A POS,O None,O None,B-A NEG", "{} {}\n"),
    "quoted.txt": format_tags(BIO, '"{}","{}"\n'),
    "header.tsv": "token\ttag\n" + format_tags(BIO),
    "bioes.conll": "# id = 1\n" + format_tags("O,B-POS,E-POS,O,O,S-NEG", "{2} {0} NN {1}\n"),
    "roles.bio": format_tags("B-OPINION,B-ASP-POS,I-ASP-POS,O,B-OP,B-ASP-NEG"),
    "label_studio.conll": "-DOCSTART- -X- O\n" + format_tags(BIO, "{0} -X- _ {1}\n"),
    "pyabsa.atepc": format_tags("O -100,B-ASP POS,I-ASP POS,O -100,O -100,B-ASP -100", "{} {}\n")
    + "\n"
    + format_tags("O -100,B-ASP -100,I-ASP -100,O -100,O -100,B-ASP NEG", "{} {}\n"),
    "inline.txt": "Soft [B-ASP]sofa bed[E-ASP] but noisy fan $LABEL$ Positive\n"
    "Soft sofa bed but noisy [B-ASP]fan[E-ASP] $LABEL$ Negative\n",
    "old.inference": "Soft [ASP]sofa bed[ASP] but noisy [ASP]fan[ASP] !sent! Positive, Negative\n",
    "doccano.jsonl": json.dumps({"id": 1, "text": TEXT, "label": SPANS, "Comments": []}),
    "doccano_old.jsonl": json.dumps({"data": TEXT, "label": SPANS}),
    "doccano_labels.jsonl": json.dumps({"text": TEXT, "labels": [[0, 4, "Opinion"], *SPANS]}),
    "doccano_relations.jsonl": json.dumps(
        {
            "text": TEXT,
            "entities": [{"start_offset": s, "end_offset": e, "label": n} for s, e, n in SPANS],
        }
    ),
    "doccano_roles.jsonl": json.dumps(
        {"text": TEXT, "labels": [[0, 4, "OPINION_POS"], [5, 13, "Aspect-POS"], [24, 27, "A#NEG"]]}
    ),
    "doccano_overlapping.jsonl": json.dumps({"text": TEXT, "label": [[5, 13, "ROOM"], *SPANS]}),
    "doccano_triplets.jsonl": json.dumps(
        {
            "text": TEXT,
            "entities": [
                {"id": start, "start_offset": start, "end_offset": end, "label": role}
                for start, end, role in [(0, 4, "OPINION"), (5, 13, "ASPECT"), (24, 27, "ASPECT")]
            ],
            "relations": [
                {"from_id": 5, "to_id": 0, "type": "POS"},
                {"from_id": 0, "to_id": 24, "type": "NEG"},
            ],
        }
    ),
    "label_studio.json": json.dumps([make_task(REGIONS, REGIONS[:1])], indent=1),
    "label_studio_key.json": json.dumps([make_task(REGIONS, key="review")]),
    "label_studio_choices.json": json.dumps(
        [
            make_task(
                [region | {"labels": ["Aspect"]} for region in REGIONS]
                + [{"start": s, "end": e, "choices": [label]} for s, e, label in SPANS]
                + [{"choices": ["4 stars"]}]
            )
        ]
    ),
    "label_studio_min.json": json.dumps([{"text": TEXT, "sentiment": REGIONS}]),
    "label_studio.csv": format_csv(["Label", "text"], [json.dumps(REGIONS), TEXT]),
    "pandas.csv": format_csv(["text", "label"], [TEXT, repr(SPANS)]),
    "retokenized.json": json.dumps(
        [
            {
                "raw_words": TEXT,
                "aspects": [
                    {"from": 2, "to": 4, "term": ["sofa", "bed"], "polarity": "POS"},
                    {"from": 6, "to": 7, "term": ["fan"], "polarity": "NEG"},
                ],
            }
        ]
    ),
    "terms.jsonl": json.dumps(
        {
            "text": TEXT,
            "aspects": [{"aspect_term": TEXT[s:e], "polarity": label} for s, e, label in SPANS],
        }
    ),
    "memd.json": json.dumps(
        [
            {
                "raw_words": TEXT,
                "quadruples": [make_memd_quadruple(1, 3, "POS"), make_memd_quadruple(5, 6, "NEG")],
            }
        ]
    ),
}


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write_file


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_record(write_file, kabsa, name):
    path = write_file(name, FILES[name])
    assert read_labelled(path) == [EXPECTED]
    columns, rows = read_reviews(path)
    rows = [row.values for row in rows]
    assert [(row["text"], row["aspect"], row["start"], row["end"]) for row in rows] == [
        (TEXT, "sofa bed", 5, 13),
        (TEXT, "fan", 24, 27),
    ]
    assert list(rows[0]) == columns
    assert "labels: negative 1, positive 1" in kabsa("check", name)


@pytest.mark.parametrize("name", FILES)
def test_windows_line_endings_and_compression_change_nothing(tmp_path, name):
    content = FILES[name].replace("\n", "\r\n").encode("utf-8-sig")
    (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(content))
    assert read_labelled(path) == [EXPECTED]


@pytest.mark.parametrize(
    ("tuples", "expected_aspects"),
    [
        ("[]", ()),
        ("[([-1], [0], 'NEG'), ([-1], [1], 'NEG')]", (Aspect((), "negative"),)),
        ("[['NULL', 'food', 'neutral', 'NULL']]", (Aspect((), "neutral"),)),
        ("[['A#B', '0,4', '-1,-1', '2']]", (Aspect((), "positive"),)),
        ("[([1], [0], 'POS'), ([1], [2], 'NEG')]", (Aspect(((5, 9),), None),)),
        ("[([1, 3], [0], 'POS')]", (Aspect(((5, 15),), "positive"),)),
        ("[['Fre', 'room', 'positive', 'NULL']]", (Aspect(((0, 3),), "positive"),)),
        ("[['mini-bar', 'room', 'positive', 'Free']]", (Aspect(((5, 15),), "positive"),)),
    ],
)
def test_implicit_conflicting_and_retokenised_aspects(write_file, tuples, expected_aspects):
    path = write_file("a.txt", f"Free mini - bar####{tuples}\n{FILES['aste.txt']}")
    assert read_labelled(path)[0] == Record("Free mini - bar", expected_aspects)


def test_declared_labels_override_the_codes_of_a_format(write_file):
    options = ReaderOptions(labels={"0": "bad", "2": "good"})
    [record] = read_labelled(write_file("a.tsv", FILES["acos.tsv"]), options)
    assert [aspect.label for aspect in record.aspects] == ["good", "bad"]


@pytest.mark.parametrize(
    ("name", "bad_line", "message"),
    [
        ("aste.txt", "Hot tea####[([2], [0], 'POS')]", "the text has 2 tokens"),
        ("aste.txt", "Hot tea####[([1], [0], 'POS')", "not a text, #### and a list"),
        ("aste.txt", "Hot tea####" + "[" * 5000, "not a text, #### and a list"),
        ("aste.txt", "Hot tea####[[1]]", "not a triplet or a quadruple"),
        ("aste.txt", "Hot tea", "not a text, #### and a list"),
        ("aste.txt", "Hot steak####[['tea', 'a', 'positive', 'Hot']]", "only part of a word"),
        ("aste.txt", "Hot tea####[{'aspect': 'tea'}]", "not a triplet or a quadruple"),
        ("doccano.jsonl", '{"text": "Hot tea", "label": [{"polarity": "POS"}]}', "names no aspect"),
        ("acos.tsv", "Hot tea\t1,2 FOOD", "not an ACOS quadruple"),
        ("inline.txt", "Hot [B-ASP]tea $LABEL$ Positive", "unpaired"),
        ("inline.txt", "Hot [B-ASP]tea[E-ASP] $LABEL$ pos, neg", "1 aspects and 2 labels"),
        ("bio.txt", "tea", "column 2 has no BIO tag"),
        ("doccano.jsonl", '{"text": "Hot tea", "label": [[4, 70, "POS"]]}', "4:70"),
        ("doccano.jsonl", '{"text": "Hot tea", "label": "POS"}', "not a list of spans"),
        ("pandas.csv", "Hot tea,\"[{'start': 4, 'end': 7, 'labels': ['a', 'b']}]\"", "labels a, b"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_and_the_others_are_read(write_file, name, bad_line, message):
    lines = [*FILES[name].splitlines(), "", bad_line]
    with pytest.raises(BadRowsError, match=f"{name}, line {len(lines)}: .*{message}") as error:
        read_labelled(write_file(name, "\n".join(lines)))
    assert error.value.records == [EXPECTED]


@pytest.mark.parametrize(
    "line",
    [
        "battery[+2]##The battery lasts .",
        "__label__2 It lasts.",
        "The/O battery/B-POS lasts/O",
        "The battery lasts####battery####positive",
        "It lasts.\t1\nIt broke.\t0",
        "Hot tea\t[([1], [0], 'POS')]",
    ],
)
def test_an_unsupported_labelled_format_is_not_read_as_reviews(write_file, line):
    with pytest.raises(KabsaError, match=r"is labelled data (in .* format|without a header)"):
        read_reviews(write_file("a.txt", line))


@pytest.mark.parametrize("name", ["aste.txt", "inline.txt"])
def test_annotations_inside_table_cells_are_not_read_as_text(write_file, name):
    with pytest.raises(KabsaError, match="annotations inside its texts"):
        read_reviews(write_file("a.csv", format_csv(["text"], [FILES[name].strip()])))


@pytest.mark.parametrize("tags", ["O,POS,POS,O,O,NEG", "O,POS-B,POS-I,O,O,NEG-B"])
def test_nonstandard_tags_are_not_read_as_reviews(write_file, tags):
    with pytest.raises(KabsaError, match="line 2: column 2 has no BIO tag"):
        read_reviews(write_file("a.txt", format_tags(tags, "{0} {1}\n")))


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_sentence_ids_separate_sentences(write_file, name, delimiter):
    content = "id word tag\n" + format_tags(BIO, "s1 {0} {1}\n") + "s2 Hi O\ns2 all O\n"
    path = write_file(name, content.replace(" ", delimiter))
    assert read_labelled(path) == [EXPECTED, Record("Hi all")]


def test_classes_that_doccano_joins_in_a_csv_cell_are_not_one_class(write_file):
    with pytest.raises(BadRowsError, match=r"line 3: .* is a list"):
        read_labelled(write_file("a.csv", "id,text,label\n1,Hot,POS\n2,So-so,NEG#POS\n"))


def test_rejected_spans_are_not_trained_on(write_file):
    rows = [
        {"text": TEXT, "spans": REGIONS, "answer": "accept"},
        {"text": f"{TEXT}!", "spans": REGIONS, "answer": "reject"},
    ]
    assert read_labelled(write_file("a.json", rows)) == [EXPECTED]


@pytest.mark.parametrize(
    "texts", [["#### awful", "Rated #### [sic]"], ["Plan B", "Grade B"], ["Good", "Jackie O"]]
)
def test_plain_reviews_are_not_mistaken_for_labelled_data(write_file, texts):
    rows = read_reviews(write_file("a.txt", "\n".join(texts))).rows
    assert [row.values for row in rows] == [{"text": text} for text in texts]


def test_a_column_of_single_letters_is_not_a_column_of_tags(write_file):
    path = write_file("a.tsv", "text\tgrade\nHot tea\tO\nCold tea\tB\nWeak tea\tO\n")
    assert read_reviews(path).columns == ["text", "grade"]


def test_named_entities_beside_reviews_are_carried_through(write_file):
    review = {"text": TEXT, "entities": [{"start": 5, "end": 13, "label": "PRODUCT"}]}
    assert [row.values for row in read_reviews(write_file("a.jsonl", review)).rows] == [review]


def test_an_export_keeps_its_other_columns_and_its_texts_without_spans(write_file):
    path = write_file("a.jsonl", '{"id": 7, "text": "Hi", "label": []}\n' + FILES["doccano.jsonl"])
    assert read_labelled(path) == [Record("Hi"), EXPECTED]
    assert [row.values["id"] for row in read_reviews(path).rows] == [7, 1, 1]


def test_a_parquet_export_keeps_its_column_types(tmp_path):
    row = {"label": REGIONS, "id": 7, "text": TEXT}
    pq.write_table(pa.Table.from_pylist([row]), path := tmp_path / "a.parquet")
    assert read_labelled(path) == [EXPECTED]
    types = read_column_types(path, read_reviews(path).columns)
    assert (types["id"], types["text"]) == (pa.int64(), pa.string())


def test_a_bad_first_row_does_not_hide_the_format(write_file):
    path = write_file("a.jsonl", '{"text": "Hi", "label": "x"}\n' + FILES["doccano.jsonl"])
    with pytest.raises(BadRowsError, match="line 1: label is not a list of spans"):
        read_labelled(path)


def test_tasks_without_an_annotation_are_predicted_but_not_trained_on(write_file, caplog):
    pending_task = make_task(text="Pending") | {"predictions": make_task(REGIONS)["annotations"]}
    cancelled_task = make_task([], text="Cancelled", was_cancelled=True)
    tasks = [pending_task, cancelled_task, make_task([], text="Empty"), make_task(REGIONS)]
    path = write_file("a.json", tasks)
    assert read_labelled(path) == [Record("Empty"), EXPECTED]
    assert "skipped 2 tasks" in caplog.text
    assert len(list(read_reviews(path).rows)) == 5


def test_label_studio_choices_label_whole_reviews(write_file):
    path = write_file("a.json", [make_task([{"choices": ["Positive"]}]), make_task([], text="Hi")])
    assert read_labelled(path) == [Record(TEXT, (Aspect((), "positive"),))]


@pytest.mark.parametrize(
    "span", [[9, 12, "POS"], [6, 11, "POS"], {"start": 9, "end": 12, "text": "tea", "label": "POS"}]
)
def test_browser_selections_become_trimmed_code_point_spans(write_file, span):
    [record] = read_labelled(write_file("a.jsonl", {"text": "😍😍 Hot tea today", "label": [span]}))
    assert record.aspects == (Aspect(((7, 10),), "positive"),)


@pytest.mark.parametrize("scheme", ["BIIB", "BIES", "BILU"])
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from([None, "POS", "NEG"])), max_size=8))
def test_tags_decode_to_the_spans_that_they_encode(scheme, segments):
    first, inside, last, single = scheme
    tags, expected = [], []
    for length, label in segments:
        if label:
            expected.append((((2 * len(tags), 2 * (len(tags) + length) - 1),), label))
        prefixes = single if length == 1 else first + inside * (length - 2) + last
        tags += [f"{prefix}-{label}" if label else "O" for prefix in prefixes]
    annotations = decode_tags(make_record_from_words(["x"] * len(tags)).words, tags)
    assert [(annotation.spans, annotation.label) for annotation in annotations] == expected


KEYS = st.sampled_from(["start", "end", "from", "to", "term", "aspect", "label", "result", "value"])
JSON_VALUES = st.recursive(
    st.none() | st.integers(-2, 30) | st.sampled_from(["", "POS", "bed", "5,9", "NULL", "["]),
    lambda children: st.lists(children, max_size=4) | st.dictionaries(KEYS, children, max_size=4),
    max_leaves=10,
)


@given(st.lists(JSON_VALUES, max_size=2))
def test_any_cell_gives_spans_in_the_text_or_a_clear_error(cell):
    with suppress(KabsaError):
        for annotation in (
            parse_annotations({"text": TEXT, "annotations": cell}, "annotations") or ()
        ):
            assert all(0 <= start < end <= len(TEXT) for start, end in annotation.spans)
