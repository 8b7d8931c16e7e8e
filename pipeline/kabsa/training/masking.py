"""Mask some opinion words in training, so that the model learns to read their knowledge.

The masked words and their replacement tokens depend only on the seed and the list of opinion
words. So every control is trained on the same texts.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

from kabsa.config.settings import Language
from kabsa.features.batch import Batch
from kabsa.features.examples import Example
from kabsa.knowledge.matching import Matcher, get_word_forms
from kabsa.models.base import Model

MIN_OPINION_POLARITY = 0.25  # in absolute value
DECOY_RATE = 0.25  # the fraction of masked words that are replaced by another opinion word
VECTOR_DROP_RATE = 0.5  # the fraction that also lose their knowledge vector, like an unknown word


class OpinionMasker:
    def __init__(
        self,
        model: Model,
        lexicon: Mapping[str, float],
        examples: Sequence[Example],
        language: Language,
        rate: float,
    ) -> None:
        opinion_words = {w: True for w, p in lexicon.items() if abs(p) >= MIN_OPINION_POLARITY}
        self.matcher = Matcher(opinion_words)
        self.language = language
        self.rate = rate
        self.vocabulary_ids = range(model.encoder.word_embeddings.num_embeddings)
        self.has_token_rows = not (model.lookup and model.lookup.words)
        self.decoy_ids = sorted(
            {
                e.token_ids[word[0]]
                for e in examples
                for word in self.find_opinions(e)
                if len(word) == 1
            }
        )

    def find_opinions(self, example: Example) -> list[list[int]]:
        """Return the token indices of each opinion word or phrase outside the aspects."""
        if not self.matcher.entries:
            return []
        aspects = zip(example.record.aspects, example.aspect_tokens, strict=True)
        protected_tokens = {token for aspect, tokens in aspects if aspect.spans for token in tokens}
        starts = [-1] * len(example.record.words)
        for words, _ in self.matcher.iter_matches(get_word_forms(example.record, self.language)):
            starts[words.start : words.stop] = [words.start] * len(words)
        tokens_by_start: dict[int, list[int]] = {}
        for token, start in enumerate(example.broadcast_to_tokens(starts, -1)):
            if start >= 0:
                tokens_by_start.setdefault(start, []).append(token)
        return [
            tokens for tokens in tokens_by_start.values() if protected_tokens.isdisjoint(tokens)
        ]

    def mask_opinions(
        self, instance: Batch, opinions: Sequence[list[int]], rng: random.Random
    ) -> Batch:
        masked_words = [tokens for tokens in opinions if rng.random() < self.rate]
        if not masked_words:
            return instance
        ids, rows = instance.token_ids.clone(), instance.knowledge_rows.clone()
        user_polarity = instance.user_polarity.clone()
        for tokens in masked_words:
            use_decoy = rng.random() < DECOY_RATE and self.decoy_ids
            candidates = self.decoy_ids if use_decoy else self.vocabulary_ids
            ids[tokens] = ids.new_tensor(rng.choices(candidates, k=len(tokens)))
            if rng.random() < VECTOR_DROP_RATE:
                rows[tokens] = ids[tokens] if self.has_token_rows else 0
            user_polarity[tokens] = instance.polarity[tokens].sign()
        return replace(instance, token_ids=ids, knowledge_rows=rows, user_polarity=user_polarity)
