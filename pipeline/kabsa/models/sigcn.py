"""SI-GCN: one GCN over context and syntax, one over knowledge, and attention queried by both.

Equation numbers are the paper's. Eq. 13-14 read only the aspects' words, so the biaffine module
computes no other rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from kabsa.config.settings import AttributeKind, Feature, Fraction, ModelSettings
from kabsa.corpus.records import Record
from kabsa.features.batch import Batch
from kabsa.features.columns import to_long_tensor
from kabsa.features.graph import Graph
from kabsa.features.lookup import WordFeatures
from kabsa.layers.dropout import Dropout
from kabsa.layers.ops import (
    BiLstm,
    apply_masked_softmax,
    average_by_group,
    disable_autocast,
    promote_to_fp32,
)
from kabsa.models.base import Model, pool_aspect_states, pool_word_states
from kabsa.models.sigcn_graphs import (
    CorpusCounts,
    SiGcnGraphs,
    build_knowledge_graph,
    compute_context_weights,
    compute_syntax_weights,
    get_lowercase_words,
    get_sentence_ranges,
)


class SiGcnSettings(ModelSettings):
    labels = ("aspects",)
    takes_pairs = False

    context: bool
    syntax: bool
    knowledge: bool
    biaffine: bool
    shortcut: bool
    smooth_pmi: bool
    gcn_layers: PositiveInt
    hidden: PositiveInt
    dropout: Fraction

    @model_validator(mode="after")
    def _require_graph(self) -> Self:
        if not (self.context or self.syntax or self.knowledge):
            raise ValueError("all three graphs are off. Keep one, or train the model plain")
        return self

    def uses(self) -> dict[Feature, bool]:
        return {"dependency": self.syntax, "knowledge": self.knowledge, "links": self.knowledge}


class Gcn(nn.ModuleList):
    """Eq. 2, as Eq. 8 and 10 use it."""

    def __init__(self, input_size: int, hidden: int, layer_count: int) -> None:
        widths = [input_size, *[hidden] * (layer_count - 1)]
        super().__init__(nn.Linear(width, hidden, bias=False) for width in widths)

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        scale = graph.compute_degrees(graph.weights).rsqrt()
        weights = scale[graph.targets] * graph.weights * scale[graph.sources]
        for layer in self:
            features = graph.propagate(promote_to_fp32(layer(features)), weights).relu()
        return features  # (vertices, hidden)


class SiGcn(Model):
    settings: SiGcnSettings
    has_bf16_head = True

    @staticmethod
    def fit(records: Sequence[Record], attributes: Mapping[str, AttributeKind]) -> Any:
        return CorpusCounts.from_records(records).model_dump()

    def build(self) -> None:
        settings, hidden = self.settings, self.settings.hidden
        self.counts = CorpusCounts(**self.fitted)
        self.dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(self.encoder.hidden, hidden)
        enabled = {"specific": settings.context or settings.syntax, "inter": settings.knowledge}
        names = [name for name, is_enabled in enabled.items() if is_enabled]
        self.gcns = nn.ModuleDict({n: Gcn(2 * hidden, hidden, settings.gcn_layers) for n in names})
        biaffine_names = names if settings.biaffine and len(names) == 2 else []
        self.biaffine = nn.ModuleDict(
            {n: nn.Linear(hidden, hidden, bias=False) for n in biaffine_names}
        )
        if settings.knowledge:
            self.knowledge = nn.Linear(self.table.shape[1], 2 * hidden, bias=False)
            self.linked_rows = self.links.numpy()
        width = 2 * hidden + settings.shortcut * self.encoder.hidden
        self.classifier = nn.Linear(width, len(self.inputs.labels))

    def build_graphs(self, record: Record, word_features: WordFeatures) -> SiGcnGraphs:
        settings, words = self.settings, get_lowercase_words(record)
        specific = word_sentence = inter = None
        if "specific" in self.gcns:
            sentences = get_sentence_ranges(record) if settings.context else []
            weights = dict(compute_context_weights(words, sentences, self.counts))
            if settings.syntax:
                # Eq. 7
                weights |= compute_syntax_weights(record, self.counts, settings.smooth_pmi)
            specific = Graph.from_edges(len(words), [0] * len(sentences), weights)
            if sentences:
                word_sentence = to_long_tensor(
                    [v for v, s in enumerate(sentences, len(words)) for _ in s]
                )
        if settings.knowledge:
            inter = build_knowledge_graph(word_features.rows or [0], self.linked_rows)
        return SiGcnGraphs(specific, word_sentence, inter)

    def classify(self, states: Tensor, batch: Batch) -> Tensor:
        weights, context = self.attend_to_words(states, batch)
        with disable_autocast(states):
            summary = weights @ context  # Eq. 19
            if self.settings.shortcut:  # in the paper, the aspect affects only the attention
                summary = torch.cat([summary, pool_aspect_states(states, batch)], dim=1)
            return self.classifier(self.dropout(summary))  # Eq. 18

    def compute_attention(self, states: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"context": self.attend_to_words(states, batch)[0]}

    def attend_to_words(self, states: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return each aspect's weights on the words, and the words' states."""
        with disable_autocast(states):
            word_states = self.dropout(pool_word_states(states, batch))
            context = self.lstm.encode_packed(word_states, batch.word_counts)
        outputs = {
            name: gcn(self.build_vertex_features(name, context, batch), getattr(batch.graphs, name))
            for name, gcn in self.gcns.items()
        }  # Eq. 1, then Eq. 8 and 10
        with disable_autocast(states):
            owner, words = get_aspect_words(batch)
            pooled = [
                average_by_group(
                    self.apply_biaffine(name, outputs, words, batch), owner, batch.aspect_count
                )
                for name in outputs
            ]  # Eq. 13-14
            query = torch.cat([pooled[0], pooled[-1]], dim=1)  # Eq. 15; one GCN can fill both
            mask = batch.aspect_sequence[:, None] == batch.get_word_text_ids()
            return apply_masked_softmax(query @ context.T, mask), context  # Eq. 16-17

    def build_vertex_features(self, name: str, context: Tensor, batch: Batch) -> Tensor:
        """A word has its state, a sentence the mean of its words', and knowledge its vector."""
        graph: Graph = getattr(batch.graphs, name)
        if name == "inter":
            vectors = functional.embedding(graph.knowledge_rows, self.table).to(context.dtype)
            features = self.knowledge(vectors).to(context.dtype)
        elif self.settings.context:
            features = average_by_group(context, batch.graphs.word_sentence, graph.vertex_count)
        else:
            return context
        return features.index_copy(0, graph.word_vertices, context)

    def apply_biaffine(
        self, name: str, outputs: dict[str, Tensor], words: Tensor, batch: Batch
    ) -> Tensor:
        """Eq. 11-12: these words' rows of one GCN attend to all the vertices of the other."""
        word_rows = outputs[name].index_select(0, getattr(batch.graphs, name).word_vertices[words])
        if not self.biaffine:
            return word_rows
        (other,) = outputs.keys() - {name}
        vertex_text_ids = getattr(batch.graphs, other).get_vertex_text_ids()
        mask = batch.get_word_text_ids()[words, None] == vertex_text_ids
        scores = self.biaffine[name](word_rows) @ outputs[other].T
        return apply_masked_softmax(scores, mask) @ outputs[other]


def get_aspect_words(batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the aspect and word indices of all pairs that have a token in common."""
    nodes = batch.token_node[batch.aspect_tokens]
    pairs = (batch.aspect_owner * batch.node_count + nodes).unique()
    owner, nodes = pairs // batch.node_count, pairs % batch.node_count
    is_word = torch.isin(nodes, batch.word_nodes)
    return owner[is_word], torch.searchsorted(batch.word_nodes, nodes[is_word])
