"""The base class of records whose tensors are concatenated over several texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


@dataclass(frozen=True)
class Columns:
    # For each tensor of indices, the attribute that counts what it indexes. `join` offsets by it.
    INDICES: ClassVar[dict[str, str]] = {}

    @classmethod
    def join(cls, instances: Sequence[Self]) -> Self:
        """Concatenate tensors and tuples, sum integers, and join nested `Columns`."""
        fields: dict[str, Any] = {}
        for name, first in vars(instances[0]).items():
            values = [getattr(instance, name) for instance in instances]
            if isinstance(first, Tensor):
                if count_name := cls.INDICES.get(name):
                    offsets = accumulate((getattr(i, count_name) for i in instances), initial=0)
                    values = [v + offset for v, offset in zip(values, offsets, strict=False)]
                fields[name] = torch.cat(values)
            elif isinstance(first, Columns):
                fields[name] = first.join(values)
            elif first is not None:
                fields[name] = sum(values) if isinstance(first, int) else tuple(chain(*values))
        return replace(instances[0], **fields)

    def to(self, device: str) -> Self:
        tensors = {k: v for k, v in vars(self).items() if isinstance(v, Tensor | Columns)}
        fields: dict[str, Any] = {name: value.to(device) for name, value in tensors.items()}
        return replace(self, **fields)


def to_long_tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.int64))


def to_float_tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array(values, dtype=np.float64))
