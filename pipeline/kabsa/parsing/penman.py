"""AMR from any parser that writes PENMAN with token alignments, such as `(g / good~e.3)`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import penman
from penman.surface import alignments
from pydantic import TypeAdapter, ValidationError

from kabsa.corpus.annotations import parse_literal
from kabsa.corpus.records import Edge
from kabsa.parsing.projection import ImportedParse
from kabsa.parsing.words import split_words
from kabsa.tables.text import read_text
from kabsa.utils.errors import KabsaError

SENTINEL = "end-of-file"  # appended as a last graph: penman stops silently at unreadable input
STEM_LENGTH = 3
_TOKEN_LIST = TypeAdapter(list[str])
_LIST_START = re.compile(r"\[\s*[\"']\S")
_TOKENS_FIX = "List the tokens that they index, from 0, in a `# ::tok` line above the graph."


def read_penman(path: Path) -> list[ImportedParse]:
    try:
        *graphs, last = penman.loads(f"{read_text(path)}\n({SENTINEL})") or [None]
    except penman.DecodeError as error:
        raise KabsaError(
            f"{path}, line {error.lineno}: this is not PENMAN ({error.message}). Correct it there."
        ) from error
    if last is None or last.top != SENTINEL:
        raise KabsaError(
            f"{path}: something that is not PENMAN follows graph {len(graphs) + bool(last)}. Look "
            "for a stray bracket, or a comment without its #."
        )
    if not any(alignments(graph) for graph in graphs):
        raise KabsaError(
            f"{path} has no graph with alignments such as good~e.3. Have the parser or an aligner "
            "write them in ISI notation."
        )
    parses = [
        _convert_graph(graph, f"{path}, graph {number}")
        for number, graph in enumerate(graphs, start=1)
    ]
    zero_based_count, one_based_count = (
        sum(
            _count_matching_concepts(graph, [*padding, *parse.amr_tokens])
            for graph, parse in zip(graphs, parses, strict=True)
        )
        for padding in ([], [""])
    )
    if one_based_count > zero_based_count:
        raise KabsaError(f"{path}: its alignments count tokens from 1. Subtract 1 from each.")
    return parses


def _convert_graph(graph: penman.Graph, location: str) -> ImportedParse:
    tokens, edges = _read_tokens(graph, location), list(_iter_edges(graph))
    if not tokens or any(max(edge.source, edge.target) >= len(tokens) for edge in edges):
        raise KabsaError(
            f"{location}: its alignments point past its {len(tokens)} tokens. {_TOKENS_FIX}"
        )
    return ImportedParse(tokens, edges)


def _read_tokens(graph: penman.Graph, location: str) -> list[str]:
    """Return the tokens that the alignments index: amrlib's `::tokens`, `::tok` or `::snt`."""
    if tokens := graph.metadata.get("tokens", ""):
        is_list = _LIST_START.match(tokens)
        try:
            return _TOKEN_LIST.validate_python(parse_literal(tokens)) if is_list else tokens.split()
        except ValidationError as error:
            raise KabsaError(
                f"{location}: its `# ::tokens` line is not a JSON list of strings. Correct it."
            ) from error
    if tokens := graph.metadata.get("tok", ""):
        return tokens.removesuffix("<ROOT>").split()  # IBM's transition parser appends it
    sentence = graph.metadata.get("snt", "")
    words = [sentence[start:end] for start, end in split_words(sentence)]
    if _count_matching_concepts(graph, words) > _count_matching_concepts(graph, sentence.split()):
        raise KabsaError(
            f"{location}: its alignments do not index the space-separated words of `# ::snt`. "
            + _TOKENS_FIX
        )
    return sentence.split()


def _count_matching_concepts(graph: penman.Graph, tokens: Sequence[str]) -> int:
    """Count the alignments whose token contains the stem of its concept."""
    return sum(
        str(concept).strip('"').split("-")[0][:STEM_LENGTH].lower() in tokens[index].lower()
        for (_, _, concept), alignment in alignments(graph).items()
        for index in alignment.indices
        if index < len(tokens)
    )


def _iter_edges(graph: penman.Graph) -> Iterator[Edge]:
    indices = {triple: alignment.indices for triple, alignment in alignments(graph).items()}
    node_tokens: dict[object, tuple[int, ...]] = defaultdict(tuple)
    for instance in graph.instances():
        node_tokens[instance.source] = indices.get(instance, ())
    # A named entity is rarely aligned itself, so it takes the tokens of its name.
    for name in graph.edges(role=":name"):
        name_tokens = (i for part in graph.attributes(name.target) for i in indices.get(part, ()))
        node_tokens[name.source] = node_tokens[name.source] or tuple(name_tokens)
    relations = [(edge, node_tokens[edge.target]) for edge in graph.edges()]
    constants = [(attribute, indices.get(attribute, ())) for attribute in graph.attributes()]
    for (node, role, _), targets in [*relations, *constants]:
        yield from (
            Edge(source, role, target) for source in node_tokens[node] for target in targets
        )
