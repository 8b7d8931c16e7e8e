"""The base class of built-in and custom models, and helpers for pooling encoder states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from torch import Tensor, nn

from kabsa.config.settings import AttributeKind, ModelSettings
from kabsa.corpus.records import Record
from kabsa.features.batch import Batch
from kabsa.features.columns import Columns, to_long_tensor
from kabsa.features.examples import Example
from kabsa.features.inputs import Inputs, get_labelled_aspects
from kabsa.features.lookup import KnowledgeLookup, WordFeatures
from kabsa.features.tags import TAGS, encode_tags
from kabsa.layers.encoder import Encoder, StaticEncoder
from kabsa.layers.ops import average_by_group, sum_by_group

KNOWLEDGE_BUFFERS = ("table", "links")


class Model(nn.Module):
    """Map a `Batch` to logits of the shape (aspects, labels). A whole review is one aspect.

    A subclass annotates `settings` with its settings class, creates its layers in `build`, and
    implements `classify`. The other methods have defaults. It does not override `__init__`.

    Attributes, all set before `build` is called:
        settings: the model's section of params.yaml. Its `uses` selects what the workflow builds.
        encoder: the pretrained encoder. `encoder.hidden` is the size of its states.
        inputs: the training split's vocabularies. `inputs.labels` orders the logits.
        fitted: the result of `fit`.
        table: frozen knowledge vectors, indexed by `Batch.knowledge_rows`, or None if unused.
        links: for each row of `table`, the rows that it links to, or None if unused.
    """

    settings: ModelSettings
    table: Tensor
    links: Tensor
    # Whether bf16 prediction also replaces the nn.Linear layers outside the encoder. That is safe
    # only if they are called, and no code reads their `weight`.
    has_bf16_head: ClassVar[bool] = False

    def __init__(
        self,
        encoder: Encoder | StaticEncoder,
        inputs: Inputs,
        settings: Any,
        tables: Mapping[str, Tensor] = {},
        lookup: KnowledgeLookup | None = None,
        fitted: Any = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.inputs = inputs
        self.settings = settings
        self.lookup = lookup
        self.fitted = fitted
        self.temperature = 1.0  # divides the logits in prediction, to calibrate the probabilities
        for name in KNOWLEDGE_BUFFERS:
            self.register_buffer(name, tables.get(name))
        self.build()
        self.tagger = nn.Linear(encoder.hidden, len(TAGS)) if inputs.extract else None

    @staticmethod
    def fit(records: Sequence[Record], attributes: Mapping[str, AttributeKind]) -> Any:
        """Return JSON-serialisable statistics of the training split. They become `self.fitted`."""

    def build(self) -> None:
        """Create the layers. This runs before training, and before saved weights are loaded."""
        raise NotImplementedError

    def classify(self, states: Tensor, batch: Batch) -> Tensor:
        """Return logits (aspects, labels) from the encoder's `states` (tokens, hidden).

        The sequences of `batch` are concatenated without padding. `pool_aspect_states` and
        `pool_word_states` reduce their tokens to aspects and words.
        """
        raise NotImplementedError

    def init_weights(self, train_batch: Batch) -> None:
        """Initialise weights that depend on the training split, all of which is `train_batch`."""

    def get_row_names(self) -> dict[str, Sequence[str]]:
        """Return a name for each row of the parameters whose rows depend on the training split.

        Training from an initial model matches these rows by name. Absent parameters are ignored.
        Override this if the output layer is not `self.classifier`.
        """
        return dict.fromkeys(("classifier.weight", "classifier.bias"), self.inputs.labels)

    def build_graphs(self, record: Record, word_features: WordFeatures) -> Columns | None:
        """Return additional tensors for one text. `Batch.graphs` has them joined over texts."""
        return None

    def embed_tokens(self, batch: Batch) -> Tensor:
        """Return the encoder's input: (tokens, embedding size)."""
        return self.encoder.word_embeddings(batch.token_ids)

    def compute_attention(self, states: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Return attention weights to plot, by name, each of the shape (aspects, words)."""
        return {}

    def encode(self, batch: Batch) -> Tensor:
        """Return the encoder's states: (tokens, hidden)."""
        return self.encoder(self.embed_tokens(batch), batch.lengths, batch.token_segment)

    def forward(self, batch: Batch) -> Tensor:
        return self.classify(self.encode(batch), batch)

    def build_instances(
        self, example: Example, aspect_indices: Sequence[int], lookup: KnowledgeLookup | None = None
    ) -> list[Batch]:
        lookup, record = lookup or self.lookup, example.record
        word_features = lookup(record) if lookup else WordFeatures.make_empty(record)
        instances = self.inputs.build_instances(example, aspect_indices, word_features)
        graphs = self.build_graphs(record, word_features)
        return [replace(instance, graphs=graphs) for instance in instances] if graphs else instances

    def build_training_instances(
        self, example: Example, lookup: KnowledgeLookup | None = None
    ) -> list[Batch]:
        """Cover the labelled aspects, and add tags if the record marks all its aspects."""
        aspect_indices = get_labelled_aspects(example)
        if self.tagger and example.record.complete:
            tags = to_long_tensor(encode_tags(example))
            instances = self.build_instances(example, aspect_indices, lookup)
            return [replace(instance, tags=tags) for instance in instances]
        return self.build_instances(example, aspect_indices, lookup) if aspect_indices else []


def pool_aspect_states(states: Tensor, batch: Batch) -> Tensor:
    """Return the mean of each aspect's token states: (aspects, hidden)."""
    token_states = states.index_select(0, batch.aspect_tokens)
    return average_by_group(token_states, batch.aspect_owner, batch.aspect_count)


def pool_word_states(states: Tensor, batch: Batch) -> Tensor:
    """Return the mean of each word's token states: (words, hidden)."""
    node_states = average_by_group(states, batch.token_node, batch.node_count)
    return node_states.index_select(0, batch.word_nodes)


def sum_by_word(weights: Tensor, batch: Batch) -> Tensor:
    """Reduce `weights` from (rows, tokens) to (rows, words)."""
    return sum_by_group(weights.T, batch.token_node, batch.node_count)[batch.word_nodes].T
