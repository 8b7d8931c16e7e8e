"""Encoders over concatenated sequences: a Hugging Face model, or static word vectors."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
import transformers
from more_itertools import constrained_batches
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence, unpad_sequence
from transformers import AttentionInterface, AutoConfig, AutoModel
from transformers.initialization import no_init_weights

from kabsa.layers.dropout import Dropout, apply_dropout, use_pooled_dropout
from kabsa.layers.ops import apply_masked_softmax, disable_autocast, promote_to_fp32
from kabsa.utils.errors import KabsaError

# Architectures that accept position ids and a custom attention function. Others run padded.
PACKABLE = {"bert", "camembert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta"}
MAX_WINDOW_TOKENS = 512
# Tokens per attention call. Masked scores are the overhead on a CPU, kernel launches on a GPU.
BLOCK_TOKENS = {"cpu": 64, "cuda": 2048}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class AttentionBlock(NamedTuple):
    """The tokens of one attention call, as a batch of rows of equal length."""

    batch_size: int
    length: int
    mask: Tensor | None  # block-diagonal, if a row contains several sequences


def compute_packed_attention(
    module: nn.Module,
    query: Tensor,  # (1, heads, tokens, head size)
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    blocks: Sequence[AttentionBlock],
    dropout: float,
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attend in blocks of whole sequences. A token attends only to its sequence."""
    sizes = [block.batch_size * block.length for block in blocks]
    chunks = (states.transpose(1, 2)[0].split(sizes) for states in (query, key, value))
    outputs = []
    for (batch_size, length, mask), *states in zip(blocks, *chunks, strict=True):
        if sliding_window and length > sliding_window:
            mask = query.new_ones(length, length, dtype=torch.bool) if mask is None else mask
            mask = mask.tril(sliding_window - 1).triu(1 - sliding_window)
        q, k, v = (state.unflatten(0, (batch_size, length)).transpose(1, 2) for state in states)
        output = _compute_attention(q, k, v, mask, dropout, scaling)
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)[None], None  # (1, tokens, heads, head size)


def _compute_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_rate: float, scaling: float
) -> Tensor:
    if not q.is_cpu:
        return functional.scaled_dot_product_attention(q, k, v, mask, dropout_rate, scale=scaling)
    dtype = v.dtype
    with disable_autocast(q):  # in bf16, oneDNN would compile a kernel for each shape
        q, k, v = map(promote_to_fp32, (q, k, v))
        if dropout_rate and mask is not None:  # the fused CPU kernel has no dropout
            weights = apply_masked_softmax(q * scaling @ k.mT, mask)
            return (apply_dropout(weights, dropout_rate) @ v).to(dtype)
        return functional.scaled_dot_product_attention(q, k, v, mask, scale=scaling).to(dtype)


AttentionInterface.register("packed", compute_packed_attention)


class Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        model.pooler = None
        use_pooled_dropout(model)
        self.is_packed = model.config.model_type in PACKABLE
        if self.is_packed:
            model.set_attn_implementation("packed")
        self.hidden: int = model.config.hidden_size
        self.first_position: int = getattr(model.embeddings, "padding_idx", -1) + 1  # RoBERTa: 2
        position_count = model.config.max_position_embeddings - self.first_position
        self.window_size = min(position_count, MAX_WINDOW_TOKENS)

    @classmethod
    def from_pretrained(cls, directory: Path) -> Self:
        model, loading_info = AutoModel.from_pretrained(
            directory, dtype=torch.float32, output_loading_info=True
        )
        missing_keys = sorted(key for key in loading_info["missing_keys"] if "pooler" not in key)
        if missing_keys or not hasattr(model, "embeddings"):
            raise KabsaError(
                f"{directory} is not a complete BERT-like encoder: it lacks "
                f"{missing_keys[0] if missing_keys else 'embeddings'}. "
                "Set encoder.name to another encoder."
            )
        return cls(model)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Build the architecture with uninitialised weights, for `load_state_dict`."""
        # A stored configuration must not select attention code, which transformers would download.
        config = {key: value for key, value in config.items() if "_implementation" not in key}
        with no_init_weights():
            return cls(AutoModel.from_config(AutoConfig.for_model(**config), dtype=torch.float32))

    @property
    def config(self) -> dict[str, Any]:
        return {k: v for k, v in self.model.config.to_dict().items() if not k.startswith("_")}

    @property
    def word_embeddings(self) -> nn.Embedding:
        return self.model.get_input_embeddings()

    def freeze(self, embeddings: bool, layer_count: int) -> None:
        """Freeze the word embeddings, and the lowest layers with the other embeddings.

        At most half of the layers are frozen, whatever `layer_count` is.
        """
        depth = self.model.config.num_hidden_layers
        module_lists = (m for m in self.model.modules() if isinstance(m, nn.ModuleList))
        layers = next((m for m in module_lists if len(m) == depth), nn.ModuleList())
        frozen_layers = layers[: min(layer_count, depth // 2)]
        for module in [self.model.embeddings, *frozen_layers] if frozen_layers else []:
            module.requires_grad_(False)
        self.word_embeddings.requires_grad_(not embeddings)

    def forward(self, embeddings: Tensor, lengths: Sequence[int], segments: Tensor) -> Tensor:
        """Map word embeddings to states, both (tokens, hidden), for sequences of any length."""
        if max(lengths) > self.window_size:
            input_indices, lengths, output_indices = split_windows(lengths, self.window_size)
            return self(embeddings[input_indices], lengths, segments[input_indices])[output_indices]
        inputs = {"inputs_embeds": embeddings}
        if getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = segments
        encode = self._encode_packed if self.is_packed else self._encode_padded
        return encode(inputs, list(lengths))

    def _encode_packed(self, inputs: dict[str, Tensor], lengths: list[int]) -> Tensor:
        device = inputs["inputs_embeds"].device
        sequence_ids = torch.repeat_interleave(torch.tensor(lengths)).to(device)
        starts = torch.searchsorted(sequence_ids, sequence_ids)
        token_indices = torch.arange(len(sequence_ids), device=device)
        inputs["position_ids"] = token_indices - starts + self.first_position
        if self.training or device.type != "cpu":
            max_tokens = BLOCK_TOKENS[device.type]
            groups = constrained_batches(lengths, max_tokens, get_len=int, strict=False)
            block_ids = sequence_ids.split(list(map(sum, groups)))
            blocks = [AttentionBlock(1, len(ids), ids[:, None] == ids) for ids in block_ids]
            return self._encode_blocks(inputs, blocks)
        # Without masks, a sequence's rounding does not depend on the rest of its batch.
        permutation = torch.tensor(lengths)[sequence_ids].argsort(stable=True)
        blocks = [AttentionBlock(len(list(g)), n, None) for n, g in groupby(sorted(lengths))]
        sorted_inputs = {name: tensor[permutation] for name, tensor in inputs.items()}
        return self._encode_blocks(sorted_inputs, blocks)[permutation.argsort()]

    def _encode_blocks(self, inputs: dict[str, Tensor], blocks: list[AttentionBlock]) -> Tensor:
        batched_inputs = {name: tensor[None] for name, tensor in inputs.items()}
        return self.model(**batched_inputs, blocks=blocks).last_hidden_state[0]

    def _encode_padded(self, inputs: dict[str, Tensor], lengths: list[int]) -> Tensor:
        embeddings = inputs["inputs_embeds"]
        inputs["attention_mask"] = embeddings.new_ones(len(embeddings), dtype=torch.long)
        padded_inputs = {
            name: pad_sequence(list(tensor.split(lengths)), batch_first=True)
            for name, tensor in inputs.items()
        }
        states = self.model(**padded_inputs).last_hidden_state
        return torch.cat(unpad_sequence(states, torch.tensor(lengths), batch_first=True))


def split_windows(lengths: Sequence[int], size: int) -> tuple[list[int], list[int], list[int]]:
    """Split sequences into overlapping windows, each with its sequence's start and end tokens.

    Return the original index of each window token, the windows' lengths, and for each original
    token its index among the window tokens, in the window where it has the most context.
    """
    input_indices: list[int] = []
    window_lengths = []
    output_indices: list[int] = []
    inner_size, margin = size - 2, size // 8
    for length in lengths:
        first, last = len(output_indices), len(output_indices) + length - 1
        while (next_token := len(output_indices)) <= last:
            start = max(first + 1, min(next_token - margin, last - inner_size))
            stop = min(start + inner_size, last)
            output_stop = last + 1 if stop == last else stop - margin
            offset = len(input_indices) + 1 - start
            output_indices += range(offset + next_token, offset + output_stop)
            input_indices += [first, *range(start, stop), last]
            window_lengths.append(stop - start + 2)
    return input_indices, window_lengths, output_indices


STATIC = "static"  # the `model_type` in its configuration
DROPOUT_RATE = 0.3


class StaticEncoder(nn.Module):
    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding.from_pretrained(vectors, freeze=False)
        self.hidden: int = vectors.shape[1]
        self.dropout = Dropout(DROPOUT_RATE)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(torch.empty(config["shape"]))

    @property
    def config(self) -> dict[str, Any]:
        return {"model_type": STATIC, "shape": list(self.word_embeddings.weight.shape)}

    def freeze(self, embeddings: bool, layer_count: int) -> None:
        self.requires_grad_(not embeddings)

    def forward(self, embeddings: Tensor, lengths: Sequence[int], segments: Tensor) -> Tensor:
        return self.dropout(embeddings)
