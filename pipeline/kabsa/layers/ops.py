"""Pooling, attention and a BiLSTM over packed rows: sequences concatenated without padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence


def promote_to_fp32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def sum_by_group(rows: Tensor, group_ids: Tensor, group_count: int) -> Tensor:
    rows = promote_to_fp32(rows)
    return rows.new_zeros(group_count, *rows.shape[1:]).index_add(0, group_ids, rows)


def average_by_group(rows: Tensor, group_ids: Tensor, group_count: int) -> Tensor:
    sizes = sum_by_group(rows.new_ones(len(rows), 1), group_ids, group_count)
    return sum_by_group(rows, group_ids, group_count) / sizes.clamp(min=1)


def apply_masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Positions where `mask` is false get the probability 0."""
    return promote_to_fp32(scores).masked_fill(~mask, -torch.inf).softmax(dim=-1)


def disable_autocast(tensor: Tensor) -> torch.autocast:
    """For large scores, which lose precision in bf16, and for products too small to gain."""
    return torch.autocast(tensor.device.type, enabled=False)


class BiLstm(nn.LSTM):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, bidirectional=True)

    def encode_packed(self, rows: Tensor, lengths: Sequence[int]) -> Tensor:
        """Return the shape (rows, 2 × hidden_size)."""
        indices = torch.arange(len(rows), device=rows.device).split(list(lengths))
        time_major = pack_sequence(list(indices), enforce_sorted=False)
        states, _ = self(time_major._replace(data=rows.index_select(0, time_major.data)))
        return states.data.index_select(0, time_major.data.argsort())
