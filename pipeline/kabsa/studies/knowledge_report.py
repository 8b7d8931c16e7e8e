"""The step that reports a knowledge source's graph statistics, vectors and coverage."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pyarrow.parquet as pq

from kabsa.knowledge.vectors import read_vectors
from kabsa.studies.rendering import format_table
from kabsa.training.result import write_result
from kabsa.utils.files import read_json

QUERY_WORDS = ("delicious", "rude", "slow", "cheap", "battery", "waiter", "好吃", "便宜", "服务")
NEIGHBOUR_COUNT = 6


def write_knowledge_report(
    triples: Sequence[Path],
    vectors: Path,
    embedding: Path,
    coverage: Path,
    result: Path,
    page: Path,
    fingerprint: str,
    dataset: str,
    sources: Sequence[str],
) -> None:
    graph = nx.Graph()
    source_summaries = []
    for name, path in zip(sources, triples, strict=True):
        columns = pq.ParquetFile(path).read().to_pydict()
        graph.add_edges_from(zip(columns["head"], columns["tail"], strict=True))
        relations = dict(Counter(columns["relation"]).most_common())
        source_summaries.append(
            {"name": name, "triples": len(columns["head"]), "relations": relations}
        )
    component_sizes = [len(component) for component in nx.connected_components(graph)]
    content = {
        "dataset": dataset,
        "sources": source_summaries,
        **read_json(embedding),
        "components": len(component_sizes),
        "largest_component": max(component_sizes),
        **read_json(coverage),
        "neighbours": find_neighbours(vectors),
    }
    page.write_text(format_report(content), encoding="utf-8")
    write_result(result, content, fingerprint, [page])


def find_neighbours(vectors: Path) -> dict[str, list[str]]:
    """Return the cosine neighbours of the QUERY_WORDS in `vectors`, or of its first five words."""
    words, unit_vectors = read_vectors(vectors)
    unit_vectors = unit_vectors.astype(np.float32)
    query_indices = [words.index(word) for word in QUERY_WORDS if word in words]
    neighbours = {}
    for query in query_indices or range(len(words))[:5]:
        ranking = np.argsort(-unit_vectors @ unit_vectors[query], kind="stable")
        neighbours[words[query]] = [words[i] for i in ranking[: NEIGHBOUR_COUNT + 1] if i != query]
    return neighbours


def format_report(content: dict[str, Any]) -> str:
    names = " + ".join(source["name"] for source in content["sources"])
    count_keys = ("triples", "entities", "words", "relations", "components", "largest_component")
    ratio_keys = ("source_coverage", "lexicon_coverage", "matching_ratio")
    relations = [
        (s["name"], *count) for s in content["sources"] for count in s["relations"].items()
    ]
    neighbour_rows = [(word, ", ".join(words)) for word, words in content["neighbours"].items()]
    sections = {
        "Size": (
            ("statistic", "count"),
            [(key.replace("_", " "), content[key]) for key in count_keys],
        ),
        "Relations": (("source", "relation", "triples"), relations),
        "Link prediction": (("score", "on held-out triples"), content["link_prediction"].items()),
        "Coverage": (
            ("statistic", "of the training text"),
            [
                (key.replace("_", " "), f"{content[key]:.1%}")
                for key in ratio_keys
                if key in content
            ],
        ),
        "Most frequent uncovered words": (("word", "count"), content["uncovered"].items()),
        "Nearest neighbours": (("word", "neighbours"), neighbour_rows),
    }
    tables = (f"## {title}\n\n{format_table(*section)}" for title, section in sections.items())
    return "\n".join([f"# {names} on {content['dataset']}\n", *tables])
