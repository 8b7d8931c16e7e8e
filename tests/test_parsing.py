from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kabsa.config.paths import SHIPPED_PARSER
from kabsa.config.pins import GitHubFile
from kabsa.config.settings import ParseSettings
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.normalization import normalize_text
from kabsa.corpus.records import NO_HEAD, Edge, Record, read_records, write_records
from kabsa.parsing.aparn import read_aparn
from kabsa.parsing.builtin.parser import decode_tree
from kabsa.parsing.parse import parse_corpus, project_parses
from kabsa.parsing.parser import Parser, get_sentences
from kabsa.parsing.penman import read_penman
from kabsa.parsing.projection import ImportedParse
from kabsa.parsing.words import split_sentences, tokenize_record
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import read_json
from support.tiny import make_tokenized_record

BUILTIN = ParseSettings(dependency="builtin", amr="builtin", model=None, weights=None)
BIO_AMR = GitHubFile(
    "flipz357/AMR-World",
    "e088f76b928661a6028632dc7b0a4a0c419ba08a",
    "data/reference_amrs/alignment-release-dev-bio.txt",
    "85e5430b4e662d520dab0e47b6b4502dce7acabe2c0384e122d1cd25e05411f4",
)
TEXTS = st.text(max_size=60) | st.text("ab n't.!?-'\"\n5,😍好", max_size=60)


def assert_tree(heads):
    graph = nx.DiGraph((head, word) for word, head in enumerate(heads))
    assert not heads or (heads.count(NO_HEAD) == 1 and nx.is_arborescence(graph))


@pytest.fixture(scope="module")
def parser():
    with Parser("en", BUILTIN) as instance:
        yield instance


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I don't think it’s top-notch...", "I do n't think it ’s top - notch ..."),
        ("Mr. O'Neal paid $1,200.50 at 5:30 p.m.!!", "Mr. O'Neal paid $ 1,200.50 at 5:30 p.m. !!"),
        ("see http://a.b/c?d=1, ok :-) 👍🏽👎", "see http://a.b/c?d=1 , ok :-) 👍🏽 👎"),
        ("cannot, dont -LRB-x-RRB-", "can not , do nt -LRB- x -RRB-"),
    ],
)
def test_english_is_split_into_treebank_words(text, words):
    assert make_tokenized_record(text).get_word_texts() == words.split()


def test_chinese_is_segmented():
    assert make_tokenized_record("iPhone 15的屏幕很好。", "zh").get_word_texts() == [
        "iPhone",
        "15",
        "的",
        "屏幕",
        "很",
        "好",
        "。",
    ]


def test_terminators_and_line_breaks_end_sentences():
    record = make_tokenized_record('Dr. Li said "go." We went... slowly!\nNice place\nBad tea')
    assert [" ".join(words) for words in get_sentences(record)] == [
        'Dr. Li said " go . "',
        "We went ... slowly !",
        "Nice place",
        "Bad tea",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "We found the kitchenette's equip. rather dated.",
        "the room temp. was awful",
        "we hated the mgmt. team",
        "The sides, partic. the fries, were cold.",
        "Breakfast (w. eggs. Nice ones!) was late.",
        "The soup (wow!) was hot.",
        "Brunch on Sat. 5 May was dull.",
        "We disliked the 27 in. OLED panel.",
        "We loved the view from Mt. Hood Lodge.",
        "We loved the pie at J. K. Smith Bros. Bakery.",
        "The config. UI is dreadful.",
        "It lasts 2 hrs., a poor result.",
        "Support at example.com is slow.",
        "It has a .5 inch bezel.",
        "1. Wine is dear.",
    ],
)
def test_a_period_inside_a_sentence_does_not_end_it(text):
    assert len(get_sentences(make_tokenized_record(text))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "The tea was hot. Service was slow.",
        "The tea was hot. the cake was dry.",
        "hot tea. dry cake.",
        "I love my Echo. Setup was easy.",
        "We waited 20 min. The tea was cold.",
        "We sat in the sun. Service was slow.",
        "I love the keys.the fan is loud.",
        "We paid 20.Tea was extra.",
        "It is a sound laptop. 4 stars from me.",
    ],
)
def test_a_period_between_sentences_ends_the_first(text):
    assert len(get_sentences(make_tokenized_record(text))) == 2


@pytest.mark.parametrize("language", ["en", "zh"])
@given(TEXTS, st.integers(1, 9))
def test_words_and_sentences_keep_their_offsets(language, text, max_words):
    record = make_tokenized_record(text, language)
    assert all(a.end <= b.start for a, b in pairwise(record.words))
    assert all(word.split() == [word] for word in record.get_word_texts())
    assert [*filter(str.isalnum, "".join(record.get_word_texts()))] == [*filter(str.isalnum, text)]
    sentences = split_sentences(text, record.words, max_words)
    assert [word for sentence in sentences for word in sentence] == list(range(len(record.words)))
    assert all(0 < len(sentence) <= max_words for sentence in sentences)


@given(
    st.integers(1, 12).flatmap(lambda n: arrays(np.float32, (n, n), elements=st.integers(-9, 0)))
)
def test_any_scores_give_a_tree(scores):
    assert_tree(decode_tree(scores))


def test_a_cycle_is_broken_at_the_lowest_cost():
    scores = np.array([[0, -9, -9], [-5, -9, 0], [-1, 0, -9]], dtype=float)
    assert decode_tree(scores) == (NO_HEAD, 2, 0)


def test_the_shipped_parser_finds_heads_and_amr_relations(parser):
    (record,) = parser.complete([Record("The waiter did not bring our soup.")])
    assert record.heads == (1, 4, 4, 4, NO_HEAD, 6, 4, 4)
    assert {Edge(4, ":ARG0", 1), Edge(4, ":ARG1", 6), Edge(4, ":polarity", 3)} <= set(record.amr)
    assert SHIPPED_PARSER.stat().st_size <= 16_000_000


@pytest.mark.parametrize(
    "text",
    ["", " \n", "😍😍 👎", "a\x00b\x07\u200b c", "x" * 3000, "we waited and talked " * 1250],
    ids=len,
)
def test_any_text_gets_one_tree(parser, text):
    (record,) = parser.complete([Record(text)])
    assert record.text == normalize_text(text).text
    assert len(record.heads) == len(record.words)
    assert_tree(record.heads)
    assert all(
        0 <= end < len(record.words) for edge in record.amr for end in (edge.source, edge.target)
    )


def test_each_distinct_sentence_is_parsed_once(parser, monkeypatch):
    parser.complete([Record("Start.")])
    backend, parsed = parser.backends["builtin"], []
    original_parse = backend.parse
    monkeypatch.setattr(
        backend, "parse", lambda sentences: parsed.extend(sentences) or original_parse(sentences)
    )
    parser.complete([Record("Good tea. Bad cake."), Record("Bad cake."), Record("Good  tea.")])
    assert parsed == [("Good", "tea", "."), ("Bad", "cake", ".")]


def test_an_imported_parse_is_projected_onto_words():
    tokens = ["A", "top-notch", "-LRB-", "ca", "fe", "-RRB-", "."]
    edges = [Edge(1, ":mod-of", 4), Edge(3, ":name", 4), Edge(4, ":domain", 1)]
    imported = ImportedParse(tokens, edges, tokens, [4, 4, 4, 4, NO_HEAD, 4, 4])
    words = ["A", "top", "-", "notch", "(", "cafe", ")", "!", "😍"]
    assert imported.get_word_heads(words) == (5, 3, 3, 5, 5, NO_HEAD, 5, 5, NO_HEAD)
    assert imported.get_word_edges(words) == tuple(Edge(5, ":mod", word) for word in (1, 2, 3))


@pytest.mark.parametrize(
    ("entry", "missing_count"),
    [
        ("lap14-train", 12),
        ("lap14-test", 2),
        ("rest14-train", 0),
        ("rest14-test", 1),
        ("twitter-test", 15),
    ],
)
def test_aparns_release_joins_all_but_the_sentences_it_lacks(entry, missing_count, public_file):
    records = [tokenize_record(record) for record in read_labelled(public_file(entry))]
    projected = project_parses(read_aparn(public_file(f"aparn-{entry}")), records, "heads")
    assert (
        sum(r.heads is None and any(a.label for a in r.aspects) for r in projected) == missing_count
    )


def test_amr_edges_do_not_shift_after_a_no_break_space(public_file):
    record = make_tokenized_record("It took about 2 1/2 hours to be served our 2 courses.")
    (projected,) = project_parses(read_aparn(public_file("aparn-rest14-test")), [record], "amr")
    words = record.get_word_texts()
    assert ("courses", ":poss", "our") in {
        (words[a], label, words[b]) for a, label, b in projected.amr
    }


def test_penman_graphs_are_used_and_the_parser_fills_the_gaps(tmp_path):
    (tmp_path / "a.amr").write_text(
        "# ::tok Kim does n't like tea\n"
        '(l / like-01~e.3 :polarity -~e.2 :ARG0 (p / person :name (n / name :op1 "Kim"~e.0))\n'
        "   :ARG1 (t / tea~4 :ARG1-of (h / hot-05)))\n"
    )
    records = [Record("Kim doesn't like tea."), Record("We ate soup.")]
    write_records(tmp_path / "in", records)
    settings = BUILTIN.model_copy(update={"amr": tmp_path / "a.amr"})
    parse_corpus(tmp_path / "in", tmp_path / "out", tmp_path / "counts", "en", settings)
    imported, parsed = read_records(tmp_path / "out")
    assert imported.amr == (Edge(3, ":ARG0", 0), Edge(3, ":polarity", 2), Edge(3, ":ARG1", 4))
    assert parsed.amr and imported.heads
    assert list(read_json(tmp_path / "counts")) == ["amr"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# ::tok a\n(a / b~e.0 :c ( / ))", "line 2: this is not PENMAN"),
        ("# ::tok a\n(a / b~e.0))\n\n# ::tok b\n(a / b~e.0)", "not PENMAN follows graph 1"),
        ("A title\n# ::tok a\n(a / b~e.0)", "not PENMAN follows graph 0"),
        ("# ::snt a\n(a / b)", "no graph with alignments"),
        ("# ::tok a\n(a / b~e.0 :c (d / e~e.4))", "graph 1: its alignments point past"),
        ('# ::tokens ["a", 1]\n(a / b~e.0)', "graph 1: its `# ::tokens` line is not a JSON list"),
        ("# ::snt No, tea is hot now\n(h / hot~e.4 :ARG1 (t / tea~e.2))", "do not index the space"),
        ("# ::tok tea is hot .\n(h / hot~e.3 :ARG1 (t / tea~e.1))", "count tokens from 1"),
    ],
)
def test_an_invalid_penman_file_is_rejected(content, message, tmp_path):
    (tmp_path / "a.amr").write_text(content)
    with pytest.raises(KabsaError, match=message):
        read_penman(tmp_path / "a.amr")


@pytest.mark.parametrize(
    "metadata",
    [
        '# ::snt No, tea isn\'t hot.\n# ::tokens ["No", ",", "tea", "is", "n\'t", "hot", "."]',
        "# ::snt No, tea isn't hot.\n# ::tok No , tea is n't hot .",
        "# ::snt No , tea is n't hot .",
        "# ::tok No , tea is n't hot . <ROOT>",
        "# ::tokens [ 'No', ',', 'tea', 'is', \"n't\", 'hot', '.' ]",
    ],
)
def test_alignments_index_the_listed_tokens(metadata, tmp_path):
    graph = "(h / hot-05~e.5 :polarity -~e.4 :ARG1 (t / tea~e.2))"
    (tmp_path / "a.amr").write_text(f"{metadata}\n{graph}")
    record = make_tokenized_record("No, tea isn't hot.")
    (projected,) = project_parses(read_penman(tmp_path / "a.amr"), [record], "amr")
    assert projected.amr == (Edge(5, ":ARG1", 2), Edge(5, ":polarity", 4))


def test_a_published_penman_file_is_read(public_file):
    sentences = read_penman(public_file(BIO_AMR))
    assert len(sentences) == 500
    tokens = sentences[0].amr_tokens
    assert ("inhibited", ":ARG1", "proliferation") in {
        (tokens[a], label, tokens[b]) for a, label, b in sentences[0].edges
    }
