"""A weighted graph over a text's words and any additional vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from kabsa.features.columns import Columns, to_float_tensor, to_long_tensor
from kabsa.layers.ops import sum_by_group

type EdgeWeights = Mapping[tuple[int, int], float]  # each undirected edge once


@dataclass(frozen=True)
class Graph(Columns):
    INDICES = dict.fromkeys(("targets", "sources", "word_vertices"), "vertex_count")

    sizes: tuple[int, ...]  # the vertex count of each text
    targets: Tensor  # (edges,) ascending, with both directions and the self-loops
    sources: Tensor
    weights: Tensor
    word_vertices: Tensor  # (words,)
    knowledge_rows: Tensor  # (vertices,) rows of the aligned table, or 0

    @property
    def vertex_count(self) -> int:
        return sum(self.sizes)

    @classmethod
    def from_edges(cls, word_count: int, extra_rows: Sequence[int], weights: EdgeWeights) -> Self:
        """The words are the first vertices, then one per `extra_rows`. Self-loops weigh 1."""
        size = word_count + len(extra_rows)
        edges = {(vertex, vertex): 1.0 for vertex in range(size)}
        for (first, second), weight in weights.items():
            edges[first, second] = edges[second, first] = weight
        pairs = sorted(edges)
        targets, sources = to_long_tensor(pairs).T.contiguous()
        values = to_float_tensor([edges[pair] for pair in pairs])
        rows = to_long_tensor([*[0] * word_count, *extra_rows])
        return cls((size,), targets, sources, values, torch.arange(word_count), rows)

    def get_vertex_text_ids(self) -> Tensor:
        """Return the index of each vertex's text: (vertices,)."""
        return torch.repeat_interleave(self.word_vertices.new_tensor(self.sizes))

    def compute_degrees(self, weights: Tensor) -> Tensor:
        return sum_by_group(weights, self.targets, self.vertex_count)

    def propagate(self, rows: Tensor, weights: Tensor) -> Tensor:
        """Multiply the adjacency matrix, with `weights` on its edges, by `rows`."""
        offsets = torch.searchsorted(self.targets, torch.arange(len(rows), device=rows.device))
        return functional.embedding_bag(
            self.sources, rows, offsets, mode="sum", per_sample_weights=weights.to(rows.dtype)
        )
