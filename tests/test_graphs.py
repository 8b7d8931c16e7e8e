"""SI-GCN's and CITSA's graphs, on examples that are small enough to compute by hand."""

from dataclasses import replace
from math import hypot, log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from kabsa.corpus.records import Attribute
from kabsa.features.graph import Graph
from kabsa.knowledge.align import build_links
from kabsa.knowledge.triples import write_triples
from kabsa.models.citsa import build_sentiment_graph
from kabsa.models.citsa_attributes import AttributeColumn, fit_columns, parse_numbers
from kabsa.models.sigcn_graphs import (
    CorpusCounts,
    build_knowledge_graph,
    compute_context_weights,
    compute_syntax_weights,
)
from kabsa.utils.errors import KabsaError
from support.tiny import make_record

TRAIN_RECORDS = [
    make_record("good soup", (1, -1)),
    make_record("Good soup", (1, -1)),
    make_record("bad cold tea", (2, 2, -1)),
]
COUNTS = CorpusCounts.from_records(TRAIN_RECORDS)


def to_dense(graph):
    return graph.propagate(torch.eye(graph.vertex_count, dtype=torch.float64), graph.weights)


def test_context_graph_weights():
    words = ["good", "good", "tea", "good", "pie"]
    good, tea, pie = log(4 / 3) + 1, log(4 / 2) + 1, log(4 / 1) + 1  # in 2, 1 and 0 of 3 sentences
    first, second = (2 / 3 * good, 1 / 3 * tea), (1 / 2 * good, 1 / 2 * pie)
    assert compute_context_weights(words, [range(3), range(3, 5)], COUNTS) == pytest.approx(
        {
            (5, 0): first[0],
            (5, 1): first[0],
            (5, 2): first[1],
            (6, 3): second[0],
            (6, 4): second[1],
            (5, 6): first[0] * second[0] / (hypot(*first) * hypot(*second)),
        }
    )


def test_syntax_graph_weights():
    # Four dependencies have 8 ends. good, soup and tea are 2 of them each, and bad is 1.
    text = make_record("GOOD new soup bad tea", (2, 2, -1, 4, 2))
    good_soup, bad_tea = log((2 / 8) / (2 / 8 * 2 / 8)), log((1 / 8) / (1 / 8 * 2 / 8))
    assert compute_syntax_weights(text, COUNTS, smooth=False) == pytest.approx(
        {(2, 0): good_soup, (4, 3): bad_tea}
    )
    assert compute_syntax_weights(text, COUNTS, smooth=True) == pytest.approx(
        {(2, 0): good_soup, (2, 1): 1, (4, 3): 1, (2, 4): 1}
    )


def test_knowledge_graph_weights():
    table = np.array([[0, 0], [7, 8], [8, 9]])
    graph = build_knowledge_graph([1, 0, 2], table)
    assert graph.knowledge_rows.tolist() == [0, 0, 0, 7, 8, 9]
    assert to_dense(graph).tolist() == [
        [1, 0, 0, 1, 1, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 1, 0, 1, 1],
        [1, 0, 0, 1, 1, 0],
        [1, 0, 1, 1, 1, 1],
        [0, 0, 1, 0, 1, 1],
    ]


def test_knowledge_nodes_are_semantics_and_moods(tmp_path):
    triples = [
        ("good", "semantics", "fine"),
        ("good", "primary_mood", "MOOD:#joy"),
        ("good", "polarity_value", "POLARITY_VALUE:0.75"),
    ]
    write_triples(tmp_path / "triples", triples)
    table = build_links(
        [tmp_path / "triples"], ["fine", "good", "MOOD:#joy", "POLARITY_VALUE:0.75"]
    )
    assert [set(row) - {0} for row in table.tolist()] == [set(), set(), {1, 3}]


def test_sentiment_graph_weights():
    graph = build_sentiment_graph(
        make_record("awful rude nice staff", (1, 3, 3, -1)), [-1, -0.5, 0.25, 0]
    )
    assert to_dense(graph).tolist() == [
        [1, -0.5, 0, 0],
        [-0.5, 1, 0, 0.5],
        [0, 0, 1, 1.25],
        [0, 0.5, 1.25, 1],
    ]


PAIRS = st.tuples(st.integers(0, 3), st.integers(0, 3)).filter(lambda pair: pair[0] < pair[1])


@given(st.lists(st.dictionaries(PAIRS, st.floats(-2, 2)), min_size=1, max_size=4))
def test_joined_graphs_are_block_diagonal(texts):
    graphs = [Graph.from_edges(3, [5], weights) for weights in texts]
    assert torch.equal(to_dense(Graph.join(graphs)), torch.block_diag(*map(to_dense, graphs)))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("20|200", [20, 200]),
        ("1,200.5", [1200.5]),
        ("1.200,5", [1200.5]),
        ("1 200", [1200]),
        ("1.200", [1.2]),
        ("4,5", [4.5]),
        ("0,125", [0.125]),
        ("¥20", [20]),
        ("−3", [-3]),
        ("5g", []),
        ("inf", []),
    ],
)
def test_cell_numbers_are_parsed(cell, expected):
    assert parse_numbers(cell) == expected


def test_attributes_are_encoded_as_weighted_rows():
    cells = [("Red", "0|0"), ("red ", f"{np.e**2 - 1}|3"), ("blue", "N/A")]
    records = [
        replace(
            TRAIN_RECORDS[0], attributes=(Attribute("colour", colour), Attribute("price", price))
        )
        for colour, price in cells
    ]
    colour, price = fit_columns(records, {"colour": "auto", "price": "auto"})
    assert colour.get_row_names() == ["colour", "colour=red"]  # blue is too rare to learn
    assert ("colour=red", 1) in colour.encode_cell("RED")
    assert price.get_row_names() == ["price", "price#0", "price#1"]
    rows = dict(
        price.encode_cell("0|3")
    )  # their logarithms are one standard deviation below and above the means
    assert [rows[name] for name in price.get_row_names()] == pytest.approx([1, -1, 1])
    assert set(dict(price.encode_cell(""))) & set(price.get_row_names()) == {"price"}


def test_a_column_of_numbers_and_words_must_be_declared():
    cells = ["1", "2", "2", "ask us"]
    with pytest.raises(KabsaError, match='mostly numbers, but also has "ask us"'):
        AttributeColumn.fit("price", "auto", cells)
    assert AttributeColumn.fit("price", "number", cells).scales
    assert AttributeColumn.fit("price", "category", cells).categories == ("2",)
