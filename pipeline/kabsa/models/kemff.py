"""KEMFF: syntax, AMR and lexical knowledge as three branches on one encoder.

Equation numbers are the paper's. All tokens of a word share its edges (section 3.1), so the graph
work is done once for each word, with a neighbour counted once for each of its tokens. Eq. 26 reads
only the aspects' rows, so no branch computes its output for other rows.
"""

import math
from collections.abc import Sequence
from typing import Literal, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from kabsa.config.settings import Feature, Fraction, ModelSettings
from kabsa.features.batch import Batch
from kabsa.features.inputs import NO_RELATION, SELF_RELATION
from kabsa.layers.dropout import Dropout
from kabsa.layers.ops import (
    apply_masked_softmax,
    average_by_group,
    disable_autocast,
    promote_to_fp32,
    sum_by_group,
)
from kabsa.models.base import Model, sum_by_word
from kabsa.utils.errors import KabsaError

# Adam moves a weight by about the learning rate per step, which in a few hundred steps is far less
# than an embedding's norm. The gain lets the polarity weights reach that scale.
POLARITY_GAIN = 30
USER_POLARITY_NORM = 0.8  # the initial norm of its vector, relative to a word embedding's


class KemffSettings(ModelSettings):
    labels = ("aspects",)

    syntax: bool
    semantics: bool
    knowledge: bool
    infusion: bool
    axial_attention: bool
    fusion: Literal["concat", "mean"]
    gcn_layers: PositiveInt
    heads: PositiveInt
    dropout: Fraction

    @model_validator(mode="after")
    def _require_branch(self) -> Self:
        if not (self.syntax or self.semantics or self.knowledge):
            raise ValueError("all three branches are off. Keep one, or train the model plain")
        return self

    def uses(self) -> dict[Feature, bool]:
        return {
            "dependency": self.syntax,
            "amr": self.semantics and self.axial_attention,
            "knowledge": self.knowledge,
            "lexicon": self.knowledge and self.infusion,
        }


class Syntax(nn.Module):
    """A GCN over the undirected dependency graph with self-loops (Eq. 5-6)."""

    def __init__(self, hidden: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Linear(hidden, hidden, bias=False) for _ in range(layer_count)
        )
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        source, target = torch.cat([batch.dependencies, batch.dependencies.flip(1)]).T

        def add_neighbours(rows: Tensor) -> Tensor:
            return rows.index_add(0, target, rows.index_select(0, source))

        sizes = count_node_tokens(batch, states.dtype)[:, None]  # (nodes, 1)
        degrees = add_neighbours(sizes) + 1
        sums = sum_by_group(states, batch.token_node, batch.node_count)  # (nodes, hidden)
        *inner_layers, last_layer = self.layers
        for layer in inner_layers:
            sums = self.dropout(layer(add_neighbours(sums) / degrees).relu()) * sizes
        aspect_nodes = batch.token_node[batch.aspect_tokens]
        output = last_layer((add_neighbours(sums) / degrees).index_select(0, aspect_nodes)).relu()
        return average_by_group(output, batch.aspect_owner, batch.aspect_count)  # Eq. 26


class AxialAttention(nn.Module):
    """The bias that AMR adds to attention (Eq. 7-15)."""

    def __init__(self, hidden: int, relation_count: int) -> None:
        super().__init__()
        self.relations = nn.Parameter(nn.init.xavier_uniform_(torch.empty(relation_count, hidden)))
        self.u = nn.Parameter(torch.randn(hidden) / math.sqrt(hidden))
        self.norm = nn.LayerNorm(hidden)
        self.query = nn.Linear(hidden, hidden, bias=False)
        self.key = nn.Linear(hidden, hidden, bias=False)

    def forward(self, aspect_states: Tensor, batch: Batch, mask: Tensor) -> Tensor:
        # A score depends only on the label, so the positions that share a label are summed first,
        # and the n × n × d tensor is never built.
        source, target = batch.amr.T
        scores = (self.relations * self.u).sum(dim=1)  # (relations,)
        rows = (self.count_labels(source, target, batch).log() + scores).softmax(dim=1)  # Eq. 7
        columns = (self.count_labels(target, source, batch).log() + scores).softmax(dim=1)  # Eq. 9
        summary = self.norm((rows + columns) @ self.relations)  # Eq. 8, 10-12: (nodes, hidden)
        keys = self.key(summary).index_select(0, batch.token_node)  # Eq. 14
        relevance = self.query(aspect_states) @ keys.T / math.sqrt(keys.shape[1])  # Eq. 13, 15
        return apply_masked_softmax(relevance, mask)  # (aspect tokens, tokens)

    def count_labels(self, nodes: Tensor, neighbours: Tensor, batch: Batch) -> Tensor:
        """Count the tokens of each node's sequence by their relation to it: (nodes, relations)."""
        relation_count = len(self.relations)
        sizes = count_node_tokens(batch, self.u.dtype)
        cells = nodes * relation_count + batch.amr_labels
        counts = sum_by_group(sizes[neighbours], cells, batch.node_count * relation_count)
        counts = counts.view(-1, relation_count)
        counts[:, SELF_RELATION] = sizes
        lengths = sum_by_group(
            sizes.new_ones(batch.token_count), batch.token_sequence, batch.token_count
        )
        lengths = average_by_group(
            lengths[batch.token_sequence, None], batch.token_node, batch.node_count
        )
        # A word without tokens is never read, but must not put a NaN into the gradient.
        counts[:, NO_RELATION] = torch.where(sizes > 0, lengths[:, 0] - counts.sum(dim=1), 1)
        return counts


class Semantics(nn.Module):
    """Self-attention, biased by AMR unless that is ablated (Eq. 16-19)."""

    def __init__(self, hidden: int, heads: int, axial: AxialAttention | None) -> None:
        super().__init__()
        if hidden % heads:
            raise KabsaError(
                f"kemff.heads is {heads}, which does not divide the encoder's hidden size, "
                f"{hidden}. Choose a divisor."
            )
        self.heads = heads
        self.axial = axial
        self.query, self.key, self.value, self.output = (
            nn.Linear(hidden, hidden, bias=False) for _ in range(4)
        )

    def split_heads(self, rows: Tensor) -> Tensor:
        return rows.unflatten(1, (self.heads, -1)).transpose(0, 1)  # (heads, rows, head size)

    def compute_weights(self, states: Tensor, batch: Batch) -> Tensor:
        """(heads, aspect tokens, tokens)"""
        aspect_states = states.index_select(0, batch.aspect_tokens)
        mask = batch.get_sentence_mask(batch.aspect_owner)
        query, key = self.split_heads(self.query(aspect_states)), self.split_heads(self.key(states))
        scores = query @ key.mT / math.sqrt(query.shape[-1])
        if self.axial:
            scores = scores + self.axial(aspect_states, batch, mask)
        return apply_masked_softmax(scores, mask)

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        weights = self.compute_weights(states, batch)
        heads = weights @ self.split_heads(self.value(states))  # Eq. 17-18
        pooled = average_by_group(
            heads.transpose(0, 1).flatten(1), batch.aspect_owner, batch.aspect_count
        )
        return self.output(pooled)  # Eq. 19, 26


class Infusion(nn.Module):
    """The knowledge added to each token's embedding. Initially zero, except for a user polarity."""

    def __init__(self, knowledge_size: int, embedding_size: int) -> None:
        super().__init__()
        self.graph = nn.Parameter(torch.zeros(knowledge_size, embedding_size))
        self.polarity = nn.Parameter(torch.zeros(2, embedding_size))  # positive and negative
        self.asserted = nn.Parameter(torch.zeros(2, embedding_size))  # for the user's lexicon

    @torch.no_grad()
    def init_user_polarity(self, embeddings: Tensor, train_batch: Batch) -> None:
        """Start from the mean opinion word's embedding, which the encoder can already negate."""
        strengths = split_polarity(train_batch.polarity).square()
        weights = sum_by_group(strengths, train_batch.token_ids, len(embeddings))
        means = weights.T @ (embeddings - embeddings.mean(dim=0))  # (2, embedding size)
        norm = USER_POLARITY_NORM * embeddings.norm(dim=1).mean()
        self.asserted.copy_(functional.normalize(means) * norm / POLARITY_GAIN)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        lexicon_term = split_polarity(batch.polarity).to(vectors.dtype) @ self.polarity
        user_term = split_polarity(batch.user_polarity).to(vectors.dtype) @ self.asserted
        return vectors @ self.graph + POLARITY_GAIN * (lexicon_term + user_term)


class Kemff(Model):
    settings: KemffSettings
    has_bf16_head = True

    def build(self) -> None:
        settings, hidden = self.settings, self.encoder.hidden
        self.branches = nn.ModuleDict()
        if settings.syntax:
            self.branches["syntax"] = Syntax(hidden, settings.gcn_layers, settings.dropout)
        if settings.semantics:
            relation_count = len(self.inputs.relations)
            axial = AxialAttention(hidden, relation_count) if settings.axial_attention else None
            self.branches["semantics"] = Semantics(hidden, settings.heads, axial)
        names = [*self.branches, *["knowledge"] * settings.knowledge]
        self.projections = nn.ModuleDict({name: nn.Linear(hidden, hidden) for name in names})
        width = hidden * len(names) if settings.fusion == "concat" else hidden
        self.classifier = nn.Linear(width, len(self.inputs.labels))
        # Not in the paper, where knowledge barely affects the saturated softmax of Eq. 24.
        self.infusion = (
            Infusion(self.table.shape[1], self.encoder.word_embeddings.embedding_dim)
            if "lexicon" in settings.features
            else None
        )

    def init_weights(self, train_batch: Batch) -> None:
        if self.infusion:
            self.infusion.init_user_polarity(self.encoder.word_embeddings.weight, train_batch)

    def get_row_names(self) -> dict[str, Sequence[str]]:
        return super().get_row_names() | {
            "branches.semantics.axial.relations": self.inputs.relations
        }

    def embed_tokens(self, batch: Batch) -> Tensor:
        knowledge = self.infusion(self.get_knowledge_vectors(batch), batch) if self.infusion else 0
        return super().embed_tokens(batch) + knowledge

    def classify(self, states: Tensor, batch: Batch) -> Tensor:
        """`states` are those of Eq. 3-4."""
        outputs = {name: branch(states, batch) for name, branch in self.branches.items()}
        if self.settings.knowledge:
            with disable_autocast(states):
                states = promote_to_fp32(states)
                weights = self.compute_knowledge_weights(states, batch)
                outputs["knowledge"] = weights @ states  # Eq. 25
        projected = [self.projections[name](o) for name, o in outputs.items()]  # Eq. 27
        if self.settings.fusion == "concat":
            return self.classifier(torch.cat(projected, dim=1))  # Eq. 28-29
        return self.classifier(torch.stack(projected).mean(dim=0))

    def get_knowledge_vectors(self, batch: Batch) -> Tensor:
        """Eq. 20-21: (tokens, dimensions)."""
        vectors = functional.embedding(batch.knowledge_rows, self.table)
        return vectors.to(self.encoder.word_embeddings.weight.dtype)

    def compute_knowledge_weights(self, states: Tensor, batch: Batch) -> Tensor:
        """(aspects, tokens). The scores are unscaled and in the hundreds, too coarse in bf16."""
        enhanced = torch.cat([self.get_knowledge_vectors(batch), states], dim=1)  # Eq. 22-23
        scores = enhanced.index_select(0, batch.query_tokens) @ enhanced.T
        weights = apply_masked_softmax(scores, batch.get_sentence_mask(batch.query_owner))  # Eq. 24
        return average_by_group(weights, batch.query_owner, batch.aspect_count)  # Eq. 26

    def compute_attention(self, states: Tensor, batch: Batch) -> dict[str, Tensor]:
        attentions = {}
        for name, branch in self.branches.items():
            if isinstance(branch, Semantics):
                weights = branch.compute_weights(states, batch).mean(dim=0)
                attentions[name] = average_by_group(weights, batch.aspect_owner, batch.aspect_count)
        if self.settings.knowledge:
            attentions["knowledge"] = self.compute_knowledge_weights(states, batch)
        return {name: sum_by_word(weights, batch) for name, weights in attentions.items()}


def count_node_tokens(batch: Batch, dtype: torch.dtype) -> Tensor:
    """Return the shape (nodes,)."""
    return sum_by_group(
        torch.ones_like(batch.token_node, dtype=dtype), batch.token_node, batch.node_count
    )


def split_polarity(polarity: Tensor) -> Tensor:
    """Return the positive and the negative part of each token's polarity: (tokens, 2)."""
    return torch.stack([polarity, -polarity], dim=1).relu()
