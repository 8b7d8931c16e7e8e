"""Dropout with precomputed masks, for the CPU.

Sampling a random number for each activation is slow there. So one long mask is sampled once, and
each call takes a slice of it at a random offset. benchmarks/optimizations.py measures the gain.
"""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

POOL_SIZE = 2**23


def apply_dropout(rows: Tensor, rate: float) -> Tensor:
    if rows.device.type != "cpu" or rows.numel() > POOL_SIZE // 2:
        return functional.dropout(rows, rate)
    offset = int(torch.randint(POOL_SIZE // 2, ()))
    return rows * _get_mask_pool(rate, rows.dtype)[offset : offset + rows.numel()].view(rows.shape)


@cache
def _get_mask_pool(rate: float, dtype: torch.dtype) -> Tensor:
    mask = torch.rand(POOL_SIZE, generator=torch.Generator().manual_seed(0)) >= rate
    return mask.to(dtype) / (1 - rate)


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return apply_dropout(input, self.p) if self.training and self.p else input


def use_pooled_dropout(network: nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p).train(module.training))
