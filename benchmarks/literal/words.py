"""The first layers of SI-GCN and CITSA as written, for one text at a time."""

import copy
from typing import Any

import torch
from torch import Tensor

from kabsa.features.examples import Example


def copy_with_stock_attention(model: Any) -> Any:
    """Copy the parameters, and use the attention of `transformers` instead of the packed one."""
    model_copy = copy.deepcopy(model)
    model_copy.encoder.model.set_attn_implementation("sdpa")
    return model_copy


def encode_tokens(model: Any, example: Example) -> Tensor:
    return model.encoder.model(input_ids=torch.tensor([example.token_ids])).last_hidden_state[0]


def encode_words(lstm: Any, tokens: Tensor, example: Example) -> Tensor:
    """SI-GCN's Eq. 1 and CITSA's Eq. 1-3, on the mean of each word's tokens."""
    owner = torch.tensor(example.token_words)
    x = [
        tokens[owner == word].sum(dim=0) / (owner == word).sum().clamp(min=1)
        for word in range(len(example.record.words))
    ]

    def run_direction(inputs: list[Tensor], suffix: str) -> list[Tensor]:
        w_x, w_h, b_x, b_h = (
            getattr(lstm, f"{name}_l0{suffix}")
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        h = c = tokens.new_zeros(lstm.hidden_size)
        states = []
        for x_i in inputs:
            i, f, g, o = (w_x @ x_i + b_x + w_h @ h + b_h).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            states.append(h)
        return states

    return torch.cat(
        [torch.stack(run_direction(x, "")), torch.stack(run_direction(x[::-1], "_reverse")[::-1])],
        dim=1,
    )
