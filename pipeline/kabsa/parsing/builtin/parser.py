"""The built-in English parser: a dependency tree and AMR relations between words, in one pass."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from more_itertools import constrained_batches

from kabsa.config.paths import SHIPPED_PARSER
from kabsa.config.settings import Language
from kabsa.corpus.records import NO_HEAD, Edge
from kabsa.layers.bfloat16 import prepare_for_prediction
from kabsa.layers.parallel import map_parallel
from kabsa.parsing.backend import Backend, Parse
from kabsa.parsing.builtin.network import Network
from kabsa.parsing.builtin.weights import load_network
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError

BATCH_WORDS = 1024
SORT_WINDOW_WORDS = 32 * BATCH_WORDS  # sentences are sorted by length within this window


class Builtin(Backend):
    def __init__(self, language: Language = "en", model: str | Path | None = None) -> None:
        if language != "en":
            raise KabsaError(
                f"The built-in parser supports only English, not language={language}. "
                "Set parse.dependency to stanza, spacy or corenlp, and parse.amr to none."
            )
        self.runtime = Runtime.select("cpu")
        self.network = load_network(Path(model or SHIPPED_PARSER))
        prepare_for_prediction(self.network, self.runtime)

    def parse(self, sentences: Sequence[Sequence[str]]) -> Iterator[Parse]:
        return parse_sentences(self.network, self.runtime, sentences)


def parse_sentences(
    network: Network, runtime: Runtime, sentences: Sequence[Sequence[str]]
) -> Iterator[Parse]:
    network.eval()

    def count_words(index: int) -> int:
        return len(sentences[index])

    group_indices = partial(constrained_batches, get_len=count_words, strict=False)
    for chunk in group_indices(range(len(sentences)), SORT_WINDOW_WORDS):
        order = sorted(chunk, key=count_words)
        index_batches = group_indices(order, BATCH_WORDS)
        batches = [[sentences[index] for index in indices] for indices in index_batches]
        batch_parses = map_parallel(
            partial(_parse_batch, network, runtime), batches, runtime.device
        )
        parses = dict(zip(order, chain.from_iterable(batch_parses), strict=True))
        yield from (parses[index] for index in sorted(parses))


def _parse_batch(
    network: Network, runtime: Runtime, sentences: Sequence[Sequence[str]]
) -> list[Parse]:
    scores = network(sentences, runtime.autocast())
    edge_indices = ((scores.edges > 0) & scores.pairs).nonzero()
    labels = network.compute_label_logits(scores.words, edge_indices).argmax(dim=1)
    edges: list[list[Edge]] = [[] for _ in sentences]
    for (sentence, source, target), label in zip(
        edge_indices.tolist(), labels.tolist(), strict=True
    ):
        edges[sentence].append(Edge(source, network.relations[label], target))
    arcs = scores.arcs.log_softmax(dim=2).cpu().numpy()
    return [
        Parse(decode_tree(matrix[: len(words), : len(words)]), tuple(amr))
        for words, matrix, amr in zip(sentences, arcs, edges, strict=True)
    ]


def decode_tree(scores: np.ndarray) -> tuple[int, ...]:
    """Return each word's highest-scoring head, breaking each cycle at the lowest cost.

    scores[word, head] is a log-probability, and scores[word, word] is that of the root.
    """
    words = np.arange(len(scores))
    root = scores.diagonal().argmax()
    scores = np.where(words[:, None] == words, -np.inf, scores)
    heads = scores.argmax(axis=1)
    heads[root] = root
    while True:
        ancestors = heads
        for _ in range(len(words).bit_length()):
            ancestors = ancestors[ancestors]
        if (ancestors == root).all():
            break
        cyclic, rooted = np.unique(ancestors[ancestors != root]), words[ancestors == root]
        costs = scores[cyclic, heads[cyclic]][:, None] - scores[np.ix_(cyclic, rooted)]
        word, head = np.unravel_index(costs.argmin(), costs.shape)
        heads[cyclic[word]] = rooted[head]
    heads[root] = NO_HEAD
    return tuple(heads.tolist())
