"""KEMFF's Eq. 1-30 as written: padded, dense, with the n × n × d tensor and two encoder passes.

It is slow on purpose. The tests compare the package's model with it, and the benchmarks time it.
It uses that model's parameters, but none of its code and none of its batching.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kabsa.features.examples import NO_WORD, Example
from kabsa.features.inputs import Inputs


class DenseBatch(NamedTuple):
    """One row for each pair of a sentence and an aspect."""

    o_s: Tensor  # (pairs, n)
    segments: Tensor
    mask_s: Tensor
    o_a: Tensor  # (pairs, m)
    mask_a: Tensor
    m_syn: Tensor  # (pairs, n, n)
    m_sem: Tensor  # (pairs, n, n) label ids
    aspect_mask: Tensor  # (pairs, n)
    labels: Tensor


def densify(pairs: Sequence[tuple[Example, int]], inputs: Inputs, n: int = 100) -> DenseBatch:
    m = max(len(example.aspect_ids[aspect]) for example, aspect in pairs)
    shapes = [(n,), (n,), (n,), (m,), (m,), (n, n), (n, n), (n,), ()]
    dense = DenseBatch(*(torch.zeros(len(pairs), *shape, dtype=torch.long) for shape in shapes))
    for row, (example, aspect) in enumerate(pairs):
        o_a = example.aspect_ids[aspect]  # Eq. 2
        o_s = example.token_ids + (o_a[1:] if inputs.input == "pair" else ())  # Eq. 1
        dense.o_s[row, : len(o_s)] = torch.tensor(o_s)
        dense.segments[row, len(example.token_ids) : len(o_s)] = 1
        dense.mask_s[row, : len(o_s)] = 1
        dense.o_a[row, : len(o_a)] = torch.tensor(o_a)
        dense.mask_a[row, : len(o_a)] = 1
        dense.aspect_mask[row, list(example.aspect_tokens[aspect])] = 1
        dense.labels[row] = inputs.labels.index(example.record.aspects[aspect].label)
        dense.m_syn[row], dense.m_sem[row] = build_subword_matrices(example, inputs.relations, n)
    return dense


def build_subword_matrices(
    example: Example, relations: Sequence[str], n: int
) -> tuple[Tensor, Tensor]:
    """Sections 3.1 to 3.3: two subwords are related as their words are."""
    heads = example.record.heads
    amr = {(edge.source, edge.target): edge.label for edge in example.record.amr or ()}
    syntax = [[int(i == j) for j in range(n)] for i in range(n)]
    semantics = [[relations.index("self" if same else "none") for same in row] for row in syntax]
    for i, a in enumerate(example.token_words):
        for j, b in enumerate(example.token_words):
            if NO_WORD not in (a, b):
                syntax[i][j] = int(a == b or bool(heads and (heads[a] == b or heads[b] == a)))
                semantics[i][j] = relations.index("self" if a == b else amr.get((a, b), "none"))
    return torch.tensor(syntax), torch.tensor(semantics)


def apply_masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    """Padding gets the weight 0, or a prediction would change with the padded length."""
    return scores.masked_fill(mask == 0, -torch.inf).softmax(dim)


def pool_masked_rows(output: Tensor, mask: Tensor) -> Tensor:
    return (mask[..., None] * output).sum(1) / mask.sum(1, keepdim=True)  # Eq. 26


class LiteralKemff(nn.Module):
    def __init__(self, model: Any, attention: str = "eager") -> None:
        """Start from a copy of the model's parameters, under the same names."""
        super().__init__()
        self.copy = copy.deepcopy(model)
        self.copy.encoder.model.set_attn_implementation(attention)

    def encode(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        encoder = self.copy.encoder.model
        has_segments = getattr(encoder.config, "type_vocab_size", 0) > 1
        extra = {"token_type_ids": segments} if has_segments else {}
        padded = ids.masked_fill(mask == 0, encoder.config.pad_token_id)
        return encoder(input_ids=padded, attention_mask=mask, **extra).last_hidden_state

    def forward(self, x: DenseBatch) -> Tensor:
        model, settings = self.copy, self.copy.settings
        h_s = self.encode(x.o_s, x.mask_s, x.segments)  # Eq. 3
        pooled = {}
        if settings.syntax:
            pooled["syntax"] = pool_masked_rows(self.compute_syntax_branch(h_s, x), x.aspect_mask)
        if settings.semantics:
            pooled["semantics"] = pool_masked_rows(
                self.compute_semantics_branch(h_s, x), x.aspect_mask
            )
        if settings.knowledge:
            pooled["knowledge"] = self.compute_knowledge_branch(h_s, x)
        projected = [model.projections[name](o) for name, o in pooled.items()]  # Eq. 27
        concatenated = settings.fusion == "concat"
        o_final = torch.cat(projected, -1) if concatenated else sum(projected) / len(projected)
        return model.classifier(o_final).softmax(-1)  # Eq. 28-29

    def loss(self, x: DenseBatch, l2: float = 0) -> Tensor:
        """Eq. 30, with a mean over the batch in place of the sum over the training set."""
        p = self(x)
        entropy = -(functional.one_hot(x.labels, p.shape[1]) * p.log()).sum(1).mean()
        return entropy + l2 * sum(t.square().sum() for t in self.parameters()) if l2 else entropy

    def compute_syntax_branch(self, h: Tensor, x: DenseBatch) -> Tensor:
        branch = self.copy.branches["syntax"]
        m_syn = x.m_syn.to(h.dtype)
        d_inverse = torch.diag_embed(1 / (m_syn.sum(-1) + 1))
        for depth, w in enumerate(branch.layers):
            h = functional.relu(
                d_inverse @ m_syn @ (branch.dropout(h) if depth else h) @ w.weight.T
            )
        return h  # Eq. 5-6

    def compute_axial_bias(self, h_s: Tensor, x: DenseBatch) -> Tensor:
        axial = self.copy.branches["semantics"].axial
        m_sem = functional.embedding(x.m_sem, axial.relations)  # (pairs, n, n, d)
        scores = m_sem @ axial.u
        alpha = apply_masked_softmax(scores, x.mask_s[:, None, :], dim=2)  # Eq. 7
        r = (alpha[..., None] * m_sem).sum(2)  # Eq. 8
        beta = apply_masked_softmax(scores, x.mask_s[:, :, None], dim=1)  # Eq. 9
        c = (beta[..., None] * m_sem).sum(1)  # Eq. 10
        h_sem = axial.norm(r + c)  # Eq. 11-12
        q, k = h_s @ axial.query.weight.T, h_sem @ axial.key.weight.T  # Eq. 13-14
        return apply_masked_softmax(
            q @ k.mT / math.sqrt(h_s.shape[-1]), x.mask_s[:, None, :]
        )  # Eq. 15

    def compute_semantics_branch(self, h_s: Tensor, x: DenseBatch) -> Tensor:
        branch = self.copy.branches["semantics"]
        a_axial = self.compute_axial_bias(h_s, x) if self.copy.settings.axial_attention else 0
        weights = (w.weight.chunk(branch.heads) for w in (branch.query, branch.key, branch.value))
        heads = []
        for w_q, w_k, w_v in zip(*weights, strict=True):
            q, k, v = h_s @ w_q.T, h_s @ w_k.T, h_s @ w_v.T  # Eq. 16
            scores = q @ k.mT / math.sqrt(q.shape[-1]) + a_axial
            heads.append(apply_masked_softmax(scores, x.mask_s[:, None, :]) @ v)  # Eq. 17
        return torch.cat(heads, -1) @ branch.output.weight.T  # Eq. 18-19

    def compute_knowledge_branch(self, h_s: Tensor, x: DenseBatch) -> Tensor:
        table = self.copy.table.to(h_s.dtype)
        s_know = torch.cat([table[x.o_s], h_s], -1)  # Eq. 20, 22
        if self.copy.inputs.input == "pair":
            h_a = self.encode(x.o_a, x.mask_a, torch.zeros_like(x.o_a))  # Eq. 4
            a_know, mask = torch.cat([table[x.o_a], h_a], -1), x.mask_a  # Eq. 21, 23
        else:  # the default's departure: the aspect's rows of the sentence replace Eq. 4
            a_know, mask = s_know, x.aspect_mask
        score = apply_masked_softmax(a_know @ s_know.mT, x.mask_s[:, None, :])  # Eq. 24
        return pool_masked_rows(score @ h_s, mask)  # Eq. 25
