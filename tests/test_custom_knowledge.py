"""Users' lexicons and triples."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.corpus.records import Record
from kabsa.knowledge.custom import read_lexicon, read_triples, validate_lexicon
from kabsa.knowledge.matching import Matcher, get_word_forms
from kabsa.parsing.words import split_words
from kabsa.utils.errors import KabsaError

CONCEPTNET = "".join(
    f'/a/[{relation}/,{head}/,{tail}/]\t{relation}\t{head}\t{tail}\t{{"a": "/d/x", "weight": 1}}\n'
    for relation, head, tail in [
        ("/r/Antonym", "/c/fr/pain", "/c/fr/eau"),
        ("/r/IsA", "/c/en/hot_soup/n/wn/food", "/c/en/food"),
        ("/r/Synonym", "/c/en/bread/n", "/c/fr/pain"),
        ("/r/ExternalURL", "/c/en/soup", "http://example.com/soup"),
    ]
)


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="knowledge.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write_content


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "spreadsheet.csv",
            "My words\n\nWord;Polarity\nZorpy;Positive\nrip off;−0,5\nzorpy;1\nmeh;neutral\n",
            {"zorpy": 1, "rip_off": -0.5, "meh": 0},
        ),
        ("repeats.csv", "word,polarity\na,0.75\nb,-0.5\nA,0.25\n", {"a": 0.5, "b": -0.5}),
        ("scale.csv", "word,polarity\na,2\nb,-4\nc,positive\n", {"a": 0.5, "b": -1, "c": 1}),
        (
            "afinn.txt",
            "# AFINN, 2011\na\t-5\nb\t1\nnot b\t-2\n",
            {"a": -1, "b": 0.2, "not_b": -0.4},
        ),
        ("labels.csv", "word,positive\nb,NEG\n", {"word": 1, "b": -1}),
        (
            "vader.txt",
            '$:\t-1.0\t0.8\t[-1, -1, -3]\n-_-\t-2\t0.5\t[1, 2, 3]\n"a\t3.2\t0.7\t[3, 4, 3]\n',
            {"$:": -0.25, '"a': 0.8},
        ),
        (
            "nrc.txt",
            "a\tanger\t1\na\tnegative\t1\na\tpositive\t0\nb\tnegative\t0\nb\tpositive\t1\n"
            "c\tnegative\t0\nc\tpositive\t0\nd\tnegative\t1\nd\tpositive\t1\n",
            {"a": -1, "b": 1},
        ),
        (
            "loughran_mcdonald.csv",
            "Word,Seq_num,Negative,Positive,Uncertainty,Source\n"
            "A,1,2009,0,0,x\nB,2,0,2012,0,x\nC,3,0,0,2009,x\nD,4,-2020,0,0,x\n",
            {"a": -1, "b": 1},
        ),
        ("tidy.csv", '"","word","sentiment"\n1,a,negative\n2,b,litigious\n', {"a": -1}),
        ("full_width.csv", "好,０．５\n差,－１\n", {"好": 0.5, "差": -1}),
        (
            "sum.csv",
            "word,polarity\na,1\nb,0.5\nc,-0.1\nTotal,1.4\n",
            {"a": 1, "b": 0.5, "c": -0.1},
        ),
        ("footer.csv", "word,polarity\na,positive\nb,negative\nTotal:,\n", {"a": 1, "b": -1}),
        ("total.csv", "word,polarity\na,1\nb,-1\ntotal,0.5\n", {"a": 1, "b": -1, "total": 0.5}),
        ("sentiwords.txt", "# lemma#PoS\tprior\na#a\t0.5\nb#v\t-0.5\n", {"a": 0.5, "b": -0.5}),
        ("senticnet.txt", "CONCEPT\tPOLARITY\tINTENSITY\na\tnegative\t-0.8\n", {"a": -1}),
        ("spaces.txt", "a 1\nnot a -0.5\n", {"a": 1, "not_a": -0.5}),
        ("wildcards.txt", "abandon*\t-1\tliwc\nnice\t1\t\n", {"abandon": -1, "nice": 1}),
        ("counts.txt", "a\t1\t12\t0\nb\t-0.5\t3\t40\n", {"a": 1, "b": -0.5}),
        ("aliases.tsv", "Score\tTerm\n-2\ta\n1\tb\n", {"a": -1, "b": 0.5}),
    ],
)
def test_lexicon_layouts(write_file, name, content, expected):
    assert read_lexicon(write_file(content, name)) == pytest.approx(expected)


def test_rare_sign_conflicts_are_omitted_only_in_published_layouts(write_file, caplog):
    rows = "".join(f"w{number},-1\n" for number in range(40)) + "w0,1\n"
    assert read_lexicon(write_file(rows)) == {f"w{number}": -1 for number in range(1, 40)}
    assert 'line 41: "w0" has the polarity 1' in caplog.text
    with pytest.raises(KabsaError, match='line 42: "w0" has the polarity 1'):
        read_lexicon(write_file(f"word,polarity\n{rows}"))


@given(st.lists(st.integers(-500, 500), max_size=8))
def test_rescaling_preserves_signs_and_ratios(tenths):
    polarities = {f"w{index}": value / 10 for index, value in enumerate([-1, *tenths])}
    lexicon = validate_lexicon(("entry", *item) for item in polarities.items())
    scale = polarities["w0"] / lexicon["w0"]
    assert scale >= 1 >= max(map(abs, lexicon.values()))
    assert {key: value * scale for key, value in lexicon.items()} == pytest.approx(polarities)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("header.csv", "Tail,Head,Relation\nfood,Hot soup,IsA\n"),
        ("aliases.csv", "subject,object,predicate\nhot soup,food,IsA\n"),
        ("pykeen.tsv", "hot_soup\tIsA\tfood\n"),
        ("weighted.txt", "hot_soup\tIsA\tfood\t0.5\n"),
        ("uris.tsv", "/c/en/hot_soup/n\t/r/IsA\t/c/en/food\n"),
        ("plain_relation.tsv", "/c/en/hot_soup/n\tIsA\t/c/en/food\n"),
        ("relation_first.tsv", "/r/IsA\t/c/en/hot_soup/n\t/c/en/food\t1.0\n"),
        ("arguments.csv", "rel,arg1,arg2,weight\n/r/IsA,/c/en/hot_soup,/c/en/food,1\n"),
        ("comet.txt", "IsA\thot soup\tfood\t1\n"),
        ("openke.txt", "1\nhot_soup\tfood\tIsA\n"),
        ("conceptnet.csv", CONCEPTNET),
    ],
)
def test_triple_layouts(write_file, name, content):
    assert list(read_triples(write_file(content, name))) == [("hot_soup", "isa", "food")]


def test_compressed_conceptnet(tmp_path):
    (path := tmp_path / "assertions.csv.gz").write_bytes(gzip.compress(CONCEPTNET.encode()))
    assert list(read_triples(path)) == [("hot_soup", "isa", "food")]


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_lexicon, "word,notes\na,1\n", 'no column "polarity"'),
        (read_lexicon, "good\nfine\n", 'no column "word"'),
        (read_lexicon, "a,-0,5\nb,0,5\n", 'no column "word"'),
        (read_lexicon, "a,-1\nb,0,5\n", "line 2: this row has 3 cells"),
        (read_lexicon, "word,polarity\na,1\nb,3\n", 'line 3: the polarity is "3" and none is neg'),
        (read_lexicon, "term,valence\na,0.1\nb,0.9\n", "neutral point is unknown"),
        (read_lexicon, "a,1\nb,0\n", "neutral point is unknown"),
        (read_lexicon, "word,polarity\na,nan\n", 'line 2: the polarity is "nan"'),
        (read_lexicon, "word,polarity\na,\n", 'line 2: the polarity is ""'),
        (read_lexicon, "a,-1\nb,positve\n", 'line 2: the polarity is "positve"'),
        (read_lexicon, "word,polarity\na,1\nb,1\nA,negative\n", "line 4: .* but 1 at .*line 2"),
        (read_lexicon, "a,2\nb,1\na,-2\n", "line 3: .* but 2 at .*line 1"),
        (read_lexicon, "word,polarity\n", "has no words"),
        (read_triples, "head,verb,tail\na,b,c\n", 'no column "relation"'),
        (read_triples, "head,relation,tail\na,b,c\na,,c\n", "line 3: the relation is empty"),
        (read_triples, "head,relation,tail\n", "has no triples"),
        (read_triples, "a,b,is\nc,d,is\ne,f,is\n", "columns may be in another order"),
        (read_triples, "".join(f"is,a{n},b{n}\n" for n in range(9)), "may be in another order"),
        (read_triples, "word1,word2,relation\na,b,is\n", 'no column "head"'),
    ],
)
def test_invalid_file_raises_with_its_cause(write_file, reader, content, message):
    with pytest.raises(KabsaError, match=message):
        list(reader(write_file(content)))


def lookup_polarities(lexicon, text):
    record = Record(text=text, words=split_words(text))
    return Matcher(lexicon).get_word_values(get_word_forms(record, "en"), 0)


@pytest.mark.parametrize("entries", [("❤", "👍", "🤦"), ("❤️", "👍🏿", "🤦‍♂️")])
def test_emoji_entries_match_all_variants(entries):
    lexicon = validate_lexicon(zip("123", entries, (0.5, 1, -1), strict=True))
    assert lookup_polarities(lexicon, "❤️ ❤ 👍🏽👍 🤦🏻‍♀️ 👎🏽") == [0.5, 0.5, 1, 1, -1, 0]


def test_stored_emoji_variant_takes_precedence_over_its_base():
    assert lookup_polarities({"❤️": 1, "❤": 0.5}, "❤️ ❤") == [1, 0.5]
