"""CITSA: a whole review's label, from its words, its product and a sentiment-weighted parse.

Equation numbers are the paper's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from kabsa.config.settings import AttributeKind, Feature, Fraction, ModelSettings
from kabsa.corpus.records import Record
from kabsa.features.batch import Batch
from kabsa.features.columns import Columns, to_float_tensor, to_long_tensor
from kabsa.features.graph import Graph
from kabsa.features.lookup import WordFeatures
from kabsa.layers.dropout import Dropout
from kabsa.layers.ops import (
    BiLstm,
    apply_masked_softmax,
    average_by_group,
    disable_autocast,
    sum_by_group,
)
from kabsa.models.base import Model, pool_aspect_states, pool_word_states
from kabsa.models.citsa_attributes import AttributeColumn, fit_columns


class CitsaSettings(ModelSettings):
    labels = ("reviews",)
    takes_pairs = False

    attributes: bool
    cross_infusion: bool
    syntax: bool
    sentiment: bool
    scaled: bool
    shortcut: bool
    gcn_layers: PositiveInt
    hidden: Annotated[int, Field(gt=0, multiple_of=2)]
    dropout: Fraction

    def uses(self) -> dict[Feature, bool]:
        return {
            "dependency": self.syntax,
            "lexicon": self.syntax and self.sentiment,
            "attributes": self.attributes,
        }


@dataclass(frozen=True)
class CitsaGraphs(Columns):
    INDICES = {"row_owner": "attribute_count"}  # noqa: RUF012

    attribute_count: int
    rows: Tensor  # of the attributes' embedding table
    row_weights: Tensor
    row_owner: Tensor  # the attribute that each row is summed into
    syntax: Graph | None


def build_sentiment_graph(record: Record, polarity: Sequence[float]) -> Graph:
    """Eq. 8. A dependency weighs 1 + s(wi) + s(wj), so that two neutral words keep their edge."""
    weights = {(i, j): 1 + polarity[i] + polarity[j] for i, j in record.get_dependencies()}
    return Graph.from_edges(len(record.words) or 1, (), weights)


class Attributes(nn.Module):
    """A vector for each attribute of each product: B in section 3.1, and Ee in Eq. 4."""

    def __init__(self, row_count: int, hidden: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(row_count, hidden) / math.sqrt(hidden))
        self.mlp = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))

    def forward(self, graphs: CitsaGraphs) -> Tensor:
        rows = self.table.index_select(0, graphs.rows) * graphs.row_weights[:, None].to(self.table)
        return self.mlp(sum_by_group(rows, graphs.row_owner, graphs.attribute_count))


class CrossInfusion(nn.Module):
    """Self-attention over a review's words, attributes and summary, with a residual (Eq. 5-7)."""

    def __init__(self, hidden: int, scaled: bool) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(hidden, hidden, bias=False) for _ in range(3))
        self.scale = 1 / math.sqrt(hidden) if scaled else 1

    def forward(self, joint: Tensor, review_ids: Tensor, review_count: int) -> Tensor:
        q, k, v = (layer(joint)[None, None] for layer in (self.query, self.key, self.value))
        # A long review is a batch by itself, and then needs no quadratic mask.
        mask = review_ids[:, None] == review_ids if review_count > 1 else None
        return (
            functional.scaled_dot_product_attention(q, k, v, mask, scale=self.scale)[0, 0] + joint
        )


class Gcn(nn.ModuleList):
    """Eq. 9. It divides by the edge count plus one, since the weights' sum can be 0 or less."""

    def forward(self, states: Tensor, graph: Graph) -> Tensor:
        weights = (
            graph.weights / graph.compute_degrees(torch.ones_like(graph.weights))[graph.targets]
        )
        for layer in self:
            states = layer(graph.propagate(states, weights)).relu()
        return states


class Citsa(Model):
    settings: CitsaSettings
    has_bf16_head = True

    @staticmethod
    def fit(records: Sequence[Record], attributes: Mapping[str, AttributeKind]) -> Any:
        return [column.model_dump() for column in fit_columns(records, attributes)]

    def build(self) -> None:
        settings, hidden = self.settings, self.settings.hidden
        self.columns = [AttributeColumn(**column) for column in self.fitted if settings.attributes]
        names = [name for column in self.columns for name in column.get_row_names()]
        self.rows = {name: row for row, name in enumerate(names)}
        self.dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(self.encoder.hidden, hidden // 2)
        self.attributes = Attributes(len(names), hidden) if names else None
        self.cross = CrossInfusion(hidden, settings.scaled) if settings.cross_infusion else None
        layer_count = settings.gcn_layers if settings.syntax else 0
        self.gcn = Gcn(nn.Linear(hidden, hidden) for _ in range(layer_count))
        width = hidden + settings.shortcut * self.encoder.hidden
        self.classifier = nn.Linear(width, len(self.inputs.labels))
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear) and not name.startswith("encoder."):
                nn.init.xavier_normal_(module.weight)  # section 4.2

    def get_row_names(self) -> dict[str, Sequence[str]]:
        return super().get_row_names() | {"attributes.table": list(self.rows)}

    def build_graphs(self, record: Record, word_features: WordFeatures) -> CitsaGraphs:
        cells = dict(record.attributes)
        rows = [
            (self.rows[name], weight, owner)
            for owner, column in enumerate(self.columns)
            for name, weight in column.encode_cell(cells.get(column.name, ""))
            if name in self.rows
        ]
        indices, weights, owners = ([entry[field] for entry in rows] for field in range(3))
        syntax = build_sentiment_graph(record, word_features.polarity) if self.gcn else None
        return CitsaGraphs(
            len(self.columns),
            to_long_tensor(indices),
            to_float_tensor(weights),
            to_long_tensor(owners),
            syntax,
        )

    def classify(self, states: Tensor, batch: Batch) -> Tensor:
        with disable_autocast(states):
            review_count, word_reviews = batch.sequence_count, batch.get_word_text_ids()
            reviews = torch.arange(review_count, device=states.device)
            words = self.dropout(pool_word_states(states, batch))
            words = self.lstm.encode_packed(words, batch.word_counts)  # Eq. 1-3
            means = average_by_group(words, word_reviews, review_count)  # Ec
            segments = [(words, word_reviews), (means, reviews)]
            if self.attributes:
                attribute_reviews = reviews.repeat_interleave(len(self.columns))
                segments.append((self.attributes(batch.graphs), attribute_reviews))
            joint, review_ids = map(torch.cat, zip(*segments, strict=True))  # Eq. 4
            fused = self.cross(joint, review_ids, review_count) if self.cross else joint
            scores = fused.new_zeros(review_count, len(fused))  # without the graph, a plain mean
            if self.gcn:
                outputs = self.gcn(words, batch.graphs.syntax)
                if self.settings.scaled:  # in the paper, the scores grow with the review's length
                    query = average_by_group(outputs, word_reviews, review_count)
                    query = query / math.sqrt(outputs.shape[1])
                else:
                    query = sum_by_group(outputs, word_reviews, review_count)
                scores = query @ fused.T  # Eq. 10
            weights = apply_masked_softmax(scores, reviews[:, None] == review_ids)  # Eq. 11
            summary = (weights @ fused).index_select(0, batch.aspect_sequence)  # Eq. 12
            if self.settings.shortcut:  # not in the paper, and off by default
                summary = torch.cat([summary, pool_aspect_states(states, batch)], dim=1)
            return self.classifier(self.dropout(summary))  # Eq. 13
