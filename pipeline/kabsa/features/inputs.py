"""Convert examples to tensors, identically in training and in prediction."""

from collections.abc import Sequence
from itertools import count
from typing import Self

from kabsa.config.settings import FeatureSettings
from kabsa.features.batch import NO_LABEL, Batch, flatten_groups
from kabsa.features.columns import to_float_tensor, to_long_tensor
from kabsa.features.examples import NO_WORD, Example
from kabsa.features.lookup import WordFeatures

NO_RELATION, SELF_RELATION = 0, 1  # the AMR labels of unrelated words, and of a word with itself


class Inputs(FeatureSettings):
    """The feature settings, with the vocabularies of the training split."""

    labels: tuple[str, ...]
    relations: tuple[str, ...]

    @classmethod
    def fit(cls, examples: Sequence[Example], settings: FeatureSettings) -> Self:
        records = [example.record for example in examples]
        labels = {aspect.label for record in records for aspect in record.aspects if aspect.label}
        relations = {edge.label for record in records for edge in record.amr or ()}
        return cls(
            **dict(settings),
            labels=tuple(sorted(labels)),
            relations=("none", "self", *sorted(relations)),
        )

    def build_instances(
        self, example: Example, aspect_indices: Sequence[int], word_features: WordFeatures
    ) -> list[Batch]:
        """Return one instance for all `aspect_indices` or, if `input` is pair, one for each."""
        if self.input == "pair":
            return [
                self._build_instance(example, [index], word_features, example.aspect_ids[index])
                for index in aspect_indices
            ]
        return [self._build_instance(example, aspect_indices, word_features)]

    def _build_instance(
        self,
        example: Example,
        aspect_indices: Sequence[int],
        word_features: WordFeatures,
        query_ids: Sequence[int] = (),  # the token ids of a pair's aspect, tokenized alone
    ) -> Batch:
        record = example.record
        suffix_ids = query_ids[1:]  # Eq. 1 is <s> S </s> A </s>, and Eq. 2 is <s> A </s>
        token_ids = to_long_tensor([*example.token_ids, *suffix_ids, *query_ids])
        query_start = len(example.token_ids) + len(suffix_ids)
        token_words = [*example.token_words, *[NO_WORD] * (len(suffix_ids) + len(query_ids))]

        def expand_to_tokens(word_values: Sequence[float]) -> list[float]:
            return [0 if word == NO_WORD else word_values[word] for word in token_words]

        extra_nodes = count(len(record.words))
        token_node = [next(extra_nodes) if word == NO_WORD else word for word in token_words]
        dependencies = record.get_dependencies()
        amr = [edge for edge in record.amr or () if edge.label in self.relations]
        rows = word_features.rows
        segments = [0] * len(example.token_ids) + [1] * len(suffix_ids) + [0] * len(query_ids)
        labels = [self._get_label_id(record.aspects[index].label) for index in aspect_indices]

        aspect_tokens, aspect_owner = flatten_groups(
            example.aspect_tokens[index] for index in aspect_indices
        )
        query_tokens, query_owner = (
            flatten_groups([range(query_start, query_start + len(query_ids))])
            if query_ids
            else (aspect_tokens, aspect_owner)
        )
        return Batch(
            lengths=(query_start, len(query_ids)) if query_ids else (query_start,),
            word_counts=(len(record.words) or 1,),
            node_count=next(extra_nodes),
            token_ids=token_ids,
            token_segment=to_long_tensor(segments),
            token_sequence=to_long_tensor([0] * query_start + [1] * len(query_ids)),
            token_node=to_long_tensor(token_node),
            word_nodes=to_long_tensor(range(len(record.words) or 1)),
            dependencies=to_long_tensor(dependencies).view(len(dependencies), 2),
            amr=to_long_tensor([(edge.source, edge.target) for edge in amr]).view(len(amr), 2),
            amr_labels=to_long_tensor([self.relations.index(edge.label) for edge in amr]),
            knowledge_rows=token_ids if rows is None else to_long_tensor(expand_to_tokens(rows)),
            polarity=to_float_tensor(expand_to_tokens(word_features.polarity)).float(),
            user_polarity=to_float_tensor(expand_to_tokens(word_features.user_polarity)).float(),
            tags=to_long_tensor([NO_LABEL] * len(token_words)),
            labels=to_long_tensor(labels),
            aspect_sequence=to_long_tensor([0] * len(aspect_indices)),
            aspect_tokens=aspect_tokens,
            aspect_owner=aspect_owner,
            query_tokens=query_tokens,
            query_owner=query_owner,
        )

    def _get_label_id(self, label: str | None) -> int:
        return self.labels.index(label) if label in self.labels else NO_LABEL


def get_labelled_aspects(example: Example) -> list[int]:
    return [index for index, aspect in enumerate(example.record.aspects) if aspect.label]
