"""A packed batch: sequences concatenated without padding."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import torch
from more_itertools import constrained_batches
from torch import Tensor

from kabsa.features.columns import Columns, to_long_tensor

NO_LABEL = -100  # cross_entropy's ignore_index


@dataclass(frozen=True)
class Batch(Columns):
    """Tensors over the tokens, nodes, edges and aspects of some sequences.

    A node is a word, or a token that belongs to no word. An instance is the batch of one text.
    """

    INDICES = {  # noqa: RUF012
        **dict.fromkeys(("token_sequence", "aspect_sequence"), "sequence_count"),
        **dict.fromkeys(("token_node", "word_nodes", "dependencies", "amr"), "node_count"),
        **dict.fromkeys(("aspect_tokens", "query_tokens"), "token_count"),
        **dict.fromkeys(("aspect_owner", "query_owner"), "aspect_count"),
    }

    lengths: tuple[int, ...]  # tokens in each sequence
    word_counts: tuple[int, ...]  # words in each text; without words, its first token counts as one
    node_count: int
    token_ids: Tensor  # (tokens,)
    token_segment: Tensor  # (tokens,) 1 for the aspect that follows the sentence in a pair
    token_sequence: Tensor  # (tokens,)
    token_node: Tensor  # (tokens,)
    word_nodes: Tensor  # (words,)
    dependencies: Tensor  # (edges, 2) head and dependent
    amr: Tensor  # (edges, 2) source and target
    amr_labels: Tensor  # (edges,)
    knowledge_rows: Tensor  # (tokens,) rows of the aligned table
    polarity: Tensor  # (tokens,) from -1 to 1
    user_polarity: Tensor  # (tokens,) from the user's lexicon; it overrides the token's sentiment
    tags: Tensor  # (tokens,) the tagger's targets, or NO_LABEL
    labels: Tensor  # (aspects,)
    aspect_sequence: Tensor  # (aspects,)
    aspect_tokens: Tensor  # the token indices of all aspects, in their sentences
    aspect_owner: Tensor  # the aspect index of each of aspect_tokens
    query_tokens: Tensor  # aspect_tokens or, for pairs, the tokens of the aspects encoded alone
    query_owner: Tensor
    graphs: Any = None  # the result of `Model.build_graphs`

    @property
    def token_count(self) -> int:
        return len(self.token_ids)

    @property
    def sequence_count(self) -> int:
        return len(self.lengths)

    @property
    def aspect_count(self) -> int:
        return len(self.labels)

    def get_sentence_mask(self, aspect_indices: Tensor) -> Tensor:
        """Return which tokens are in each aspect's sentence: (len(aspect_indices), tokens)."""
        return self.aspect_sequence[aspect_indices, None] == self.token_sequence

    def get_word_text_ids(self) -> Tensor:
        """Return the index of each word's text: (words,)."""
        return torch.repeat_interleave(self.word_nodes.new_tensor(self.word_counts))

    def replace_aspects(self, aspects: Sequence[Sequence[int]]) -> Self:
        """Return the same sentences with other aspects, each a sequence of token indices."""
        device = self.token_ids.device
        tokens, owner = (column.to(device) for column in flatten_groups(aspects))
        return replace(
            self,
            labels=torch.full((len(aspects),), NO_LABEL, device=device),
            aspect_sequence=self.token_sequence[[aspect[0] for aspect in aspects]],
            aspect_tokens=tokens,
            aspect_owner=owner,
            query_tokens=tokens,
            query_owner=owner,
        )


def flatten_groups(groups: Iterable[Sequence[int]]) -> tuple[Tensor, Tensor]:
    """Return the members of all groups, and the group index of each member."""
    pairs = [(member, index) for index, group in enumerate(groups) for member in group]
    members, group_ids = [member for member, _ in pairs], [index for _, index in pairs]
    return to_long_tensor(members), to_long_tensor(group_ids)


def iter_batches(instances: Sequence[Batch], max_tokens: int) -> Iterator[Batch]:
    """Join consecutive instances. One that exceeds `max_tokens` is a batch by itself."""
    get_size = attrgetter("token_count")
    groups = constrained_batches(instances, max_tokens, get_len=get_size, strict=False)
    return map(Batch.join, groups)
