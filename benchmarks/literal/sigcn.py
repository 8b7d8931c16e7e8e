"""SI-GCN's Eq. 1-19 as written: dense matrices, for one sentence and aspect at a time.

It uses the package's parameters, but none of its counting, graph building or batching.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from benchmarks.literal.words import encode_tokens, encode_words
from kabsa.corpus.records import Record
from kabsa.features.examples import NO_WORD, Example
from kabsa.parsing.words import split_sentences


def get_lowercase_words(record: Record) -> list[str]:
    return [word.lower() for word in record.get_word_texts()]


def compute_tf_idf(word: str, sentence: list[str], train_records: Sequence[Record]) -> float:
    corpus = [
        [get_lowercase_words(r)[i] for i in s]
        for r in train_records
        for s in split_sentences(r.text, r.words)
    ]
    df = sum(word in other for other in corpus)
    return sentence.count(word) / len(sentence) * (math.log((1 + len(corpus)) / (1 + df)) + 1)


def compute_pmi(a: str, b: str, train_records: Sequence[Record], smooth: bool) -> float:
    """Eq. 5-6."""
    arcs = [
        (get_lowercase_words(r)[i], get_lowercase_words(r)[j])
        for r in train_records
        for i, j in r.get_dependencies()
    ]
    pairs = arcs + [(j, i) for i, j in arcs]
    if sum(arc in ((a, b), (b, a)) for arc in arcs) < (2 if smooth else 1):
        return float(smooth)
    p_a, p_b = (sum(first == word for first, _ in pairs) / len(pairs) for word in (a, b))
    return max(math.log(pairs.count((a, b)) / len(pairs) / (p_a * p_b)), float(smooth))


def build_context_syntax_graph(
    h: Tensor, record: Record, train_records: Sequence[Record], settings: Any
) -> tuple[Tensor, Tensor]:
    """Eq. 3-7, and the vertices' features."""
    words, n = get_lowercase_words(record), len(record.words)
    sentences = split_sentences(record.text, record.words) if settings.context else []
    a = torch.eye(n + len(sentences), dtype=h.dtype)
    texts = [[words[i] for i in sentence] for sentence in sentences]
    s = [
        h.new_tensor([compute_tf_idf(w, text, train_records) for w in sorted(set(words))])
        for text in texts
    ]
    for i, sentence in enumerate(sentences):
        for j in sentence:
            a[n + i, j] = a[j, n + i] = compute_tf_idf(words[j], texts[i], train_records)
        for j in range(i):
            a[n + i, n + j] = a[n + j, n + i] = s[i] @ s[j] / (s[i].norm() * s[j].norm())  # Eq. 4
    for i, j in record.get_dependencies() if settings.syntax else ():
        a[i, j] = a[j, i] = compute_pmi(words[i], words[j], train_records, settings.smooth_pmi)
    return a, torch.cat([h, *(h[list(sentence)].mean(dim=0)[None] for sentence in sentences)])


def build_knowledge_graph(h: Tensor, record: Record, model: Any) -> tuple[Tensor, Tensor]:
    """Eq. 9, and the vertices' features."""
    word_nodes = [set(model.links[row].tolist()) - {0} for row in model.lookup(record).rows]
    nodes, n = sorted(set().union(*word_nodes)), len(word_nodes)
    a = torch.eye(n + len(nodes), dtype=h.dtype)
    for i, node in enumerate(nodes, start=n):
        for word in range(n):
            a[word, i] = a[i, word] = float(node in word_nodes[word])
        for j, other in enumerate(nodes, start=n):
            a[i, j] = float(any({node, other} <= linked for linked in word_nodes))
    return a, torch.cat([h, model.table[nodes].to(h.dtype) @ model.knowledge.weight.T])


def apply_gcn(a: Tensor, h: Tensor, layers: Any) -> Tensor:
    """Eq. 2, 8 and 10."""
    d = torch.diag(a.sum(dim=1) ** -0.5)
    for layer in layers:
        h = (d @ a @ d @ h @ layer.weight.T).relu()
    return h


def compute_probabilities(
    model: Any, example: Example, aspect: int, train_records: Sequence[Record]
) -> Tensor:
    settings, record = model.settings, example.record
    tokens = encode_tokens(model, example)
    h_c = encode_words(model.lstm, tokens, example)
    z_cs = z_k = None
    if settings.context or settings.syntax:
        z_cs = apply_gcn(
            *build_context_syntax_graph(h_c, record, train_records, settings),
            model.gcns["specific"],
        )
    if settings.knowledge:
        z_k = apply_gcn(*build_knowledge_graph(h_c, record, model), model.gcns["inter"])
    if z_cs is None or z_k is None:
        z_cs = z_k = z_k if z_cs is None else z_cs
    elif settings.biaffine:
        w_1, w_2 = model.biaffine["specific"].weight.T, model.biaffine["inter"].weight.T
        z_cs, z_k = (
            (z_cs @ w_1 @ z_k.T).softmax(dim=1) @ z_k,  # Eq. 11
            (z_k @ w_2 @ z_cs.T).softmax(dim=1) @ z_cs,  # Eq. 12
        )
    assert z_cs is not None and z_k is not None, "every ablation keeps a graph"
    aspect_tokens = list(example.aspect_tokens[aspect])
    words = sorted({example.token_words[token] for token in aspect_tokens} - {NO_WORD})
    r = torch.cat([z_cs[words].mean(dim=0), z_k[words].mean(dim=0)])  # Eq. 13-15
    alpha = (h_c @ r).softmax(dim=0)  # Eq. 16-17
    p = alpha @ h_c  # Eq. 19
    if settings.shortcut:
        p = torch.cat([p, tokens[aspect_tokens].mean(dim=0)])
    return (model.classifier.weight @ p + model.classifier.bias).softmax(dim=0)  # Eq. 18
