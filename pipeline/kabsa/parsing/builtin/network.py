"""A small encoder with biaffine heads for dependency arcs and AMR edges (Dozat and Manning)."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from kabsa.layers.encoder import Encoder
from kabsa.layers.ops import average_by_group

PROJECTION_SIZE = 256
MAX_DISTANCE = 16  # larger distances between words are clamped
MAX_WORD_PIECES = 6  # a word's later pieces are dropped
DROPOUT = 0.2


class Scores(NamedTuple):
    arcs: Tensor  # (sentences, dependent, head); the diagonal is the root score
    edges: Tensor  # (sentences, source, target)
    words: Tensor  # (sentences, words, hidden)
    pairs: Tensor  # like edges: true for two different words, false for padding


class Biaffine(nn.Module):
    """A score for each ordered pair of words, from their states and their distance."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.Linear(hidden, PROJECTION_SIZE), nn.GELU(), nn.Dropout(DROPOUT))
            for _ in range(2)
        )
        self.bilinear = nn.Linear(PROJECTION_SIZE, PROJECTION_SIZE)
        self.distance = nn.Linear(PROJECTION_SIZE, 2 * MAX_DISTANCE + 1)
        nn.init.zeros_(self.bilinear.weight)

    def forward(self, words: Tensor) -> Tensor:
        first = self.first(words)
        position = torch.arange(words.shape[1], device=words.device)
        distance = (position - position[:, None]).clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        distance_scores = self.distance(first).gather(2, distance.expand(len(words), -1, -1))
        return (self.bilinear(first) @ self.second(words).mT).float() + distance_scores


class Network(nn.Module):
    def __init__(self, encoder: Encoder, tokenizer: Tokenizer, relations: Sequence[str]) -> None:
        super().__init__()
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.relations = list(relations)
        hidden = encoder.hidden
        # The encoder is uncased, so lower case, title case and upper case get an embedding.
        self.case = nn.Embedding(3, hidden, _weight=torch.zeros(3, hidden))
        self.dropout = nn.Dropout(DROPOUT)
        self.arcs = Biaffine(hidden)
        self.edges = Biaffine(hidden)
        self.labels = nn.Sequential(
            nn.Linear(2 * hidden, PROJECTION_SIZE),
            nn.GELU(),
            nn.Dropout(DROPOUT),
            nn.Linear(PROJECTION_SIZE, len(relations)),
        )

    def forward(self, sentences: Sequence[Sequence[str]], autocast: torch.autocast) -> Scores:
        device = self.case.weight.device
        max_length = max(map(len, sentences))
        tokens, lengths = self._tokenize_sentences(sentences, max_length)
        ids, cases, slots = tokens.to(device).T
        embeddings = self.encoder.word_embeddings(ids) + self.case(cases)
        with autocast:
            states = self.encoder(embeddings, lengths, torch.zeros_like(ids))
        words = average_by_group(states, slots, len(sentences) * max_length + 1)[:-1]
        words = self.dropout(words.view(len(sentences), max_length, -1))
        word_counts = torch.tensor([len(sentence) for sentence in sentences])
        word_mask = (torch.arange(max_length) < word_counts[:, None]).to(device)
        arcs = self.arcs(words).masked_fill(~word_mask[:, None], -torch.inf)
        off_diagonal = ~torch.eye(max_length, dtype=torch.bool, device=device)
        return Scores(
            arcs,
            self.edges(words),
            words,
            word_mask[:, None] & word_mask[:, :, None] & off_diagonal,
        )

    def compute_label_logits(self, words: Tensor, edges: Tensor) -> Tensor:
        """Return (edges, relations) logits. Each row of `edges` is (sentence, source, target)."""
        sentence, source, target = edges.T
        return self.labels(torch.cat([words[sentence, source], words[sentence, target]], dim=1))

    def _tokenize_sentences(
        self, sentences: Sequence[Sequence[str]], max_length: int
    ) -> tuple[Tensor, list[int]]:
        """Return rows of (token id, letter case, index in the padded word grid), and lengths."""
        unique_words = list(set(chain.from_iterable(sentences)))
        encodings = self.tokenizer.encode_batch_fast(unique_words, add_special_tokens=False)
        pieces = {
            word: e.ids[:MAX_WORD_PIECES] for word, e in zip(unique_words, encodings, strict=True)
        }
        start, end = self.tokenizer.encode("").ids
        discard_slot = len(sentences) * max_length
        tokens: list[int] = []
        lengths = []
        for row, sentence in enumerate(sentences):
            start_index = len(tokens)
            tokens += (start, 0, discard_slot)
            for slot, word in enumerate(sentence, start=row * max_length):
                case = word[0].isupper() + (len(word) > 1 and word.isupper())
                for piece in pieces[word]:
                    tokens += (piece, case, slot)
            tokens += (end, 0, discard_slot)
            lengths.append((len(tokens) - start_index) // 3)
        return torch.tensor(tokens).view(-1, 3), lengths
