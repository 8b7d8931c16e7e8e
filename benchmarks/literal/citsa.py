"""CITSA's Eq. 1-13 as written: dense matrices, for one review at a time.

It uses the package's parameters and its parsing of attribute cells, but no graph or batching.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from benchmarks.literal.words import encode_tokens, encode_words
from kabsa.corpus.records import Record
from kabsa.features.examples import Example


def embed_attributes(model: Any, record: Record) -> list[Tensor]:
    vectors = []
    for column in model.columns:
        weights = dict(column.encode_cell(dict(record.attributes).get(column.name, "")))
        features = model.attributes.table.new_tensor([weights.get(name, 0) for name in model.rows])
        vectors.append(model.attributes.mlp(features @ model.attributes.table)[None])
    return vectors


def apply_gcn(model: Any, e: Tensor, record: Record) -> Tensor:
    s = model.lookup(record).polarity if model.settings.sentiment else [0] * len(e)
    a, d = torch.eye(len(e), dtype=e.dtype), e.new_zeros(len(e))
    for i, j in record.get_dependencies():
        a[i, j] = a[j, i] = 1 + s[i] + s[j]  # Eq. 8
        d[[i, j]] += 1
    for layer in model.gcn:
        e = torch.stack(
            [
                sum(a[i, j] / (d[i] + 1) * layer.weight @ e[j] for j in range(len(e))) + layer.bias
                for i in range(len(e))
            ]
        ).relu()  # Eq. 9
    return e


def compute_probabilities(
    model: Any, example: Example, aspect: int, train_records: Sequence[Record]
) -> Tensor:
    settings = model.settings
    tokens = encode_tokens(model, example)
    e_f = encode_words(model.lstm, tokens, example)
    e_c = e_f.mean(dim=0, keepdim=True)
    e_fuse = e_g = torch.cat([e_f, *embed_attributes(model, example.record), e_c])  # Eq. 4
    scale = math.sqrt(settings.hidden) if settings.scaled else 1
    if settings.cross_infusion:
        query, key, value = (e_g @ layer.weight.T for layer in model.cross.children())
        beta = (query @ key.T / scale).softmax(dim=1)  # Eq. 5
        e_fuse = beta @ value + e_g  # Eq. 6-7
    if settings.syntax:
        h = apply_gcn(model, e_f, example.record)
        scores = torch.stack([(h @ e_v).sum() for e_v in e_fuse])  # Eq. 10
        gamma = (scores / (scale * len(h) if settings.scaled else 1)).softmax(dim=0)  # Eq. 11
        z = gamma @ e_fuse  # Eq. 12
    else:
        z = e_fuse.mean(dim=0)
    if settings.shortcut:
        z = torch.cat([z, tokens[list(example.aspect_tokens[aspect])].mean(dim=0)])
    return (model.classifier.weight @ z + model.classifier.bias).softmax(dim=0)  # Eq. 13
