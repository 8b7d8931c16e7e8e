"""The step that trains the built-in parser."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from kabsa.config.settings import DevSplit, ParserTraining
from kabsa.corpus.records import NO_HEAD, Record
from kabsa.corpus.splits import hold_out_dev
from kabsa.features.batch import NO_LABEL
from kabsa.features.pretrained import locate_encoder
from kabsa.layers.encoder import Encoder
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.parsing.aparn import read_release
from kabsa.parsing.builtin.network import Network
from kabsa.parsing.builtin.parser import parse_sentences
from kabsa.parsing.builtin.weights import EMBEDDING_LEVELS, quantize_matrix, save_network
from kabsa.parsing.gold import read_gold, read_treebank, score_parses
from kabsa.parsing.projection import ImportedParse, make_join_key
from kabsa.parsing.words import split_words
from kabsa.training.loop import fit_model
from kabsa.utils.device import Runtime
from kabsa.utils.files import read_json, write_json

AMR_DEV_SPLIT = DevSplit(dev_fraction=0.05, split_seed=0)


def train_parser(
    trees: Path,
    dev_trees: Path,
    edges: Sequence[Path],
    test_trees: Path,
    test_edges: Sequence[Path],
    tokenizer: Path,
    revision: Path,
    weights: Path,
    summary: Path,
    checkpoint: Path,
    settings: ParserTraining,
) -> None:
    """The test files are read only to exclude their sentences from training."""
    runtime = Runtime.select(settings.recipe.device, settings.recipe.precision)
    runtime.enable_determinism()
    test_keys = {make_join_key([record.text]) for record in read_gold(test_trees, test_edges)}
    amr_records = hold_out_dev(
        [record for file in edges for record in read_release(file)], AMR_DEV_SPLIT
    )
    dev = read_treebank(dev_trees) + [record for record in amr_records if record.split == "dev"]
    amr_records = [record for record in amr_records if record.split == "train"]
    # Each AMR sentence occurs twice per epoch: with the release's tokenization, and with kabsa's.
    train_records = [*read_treebank(trees), *amr_records, *map(_retokenize_record, amr_records)]
    train_records = [
        record for record in train_records if make_join_key([record.text]) not in test_keys
    ]

    torch.manual_seed(settings.seed)
    encoder = Encoder.from_pretrained(locate_encoder(settings.encoder.name, read_json(revision)))
    embeddings = encoder.word_embeddings.weight.requires_grad_(False)
    embeddings.copy_(torch.mul(*quantize_matrix(embeddings, EMBEDDING_LEVELS)))
    relations = sorted({edge.label for record in train_records for edge in record.amr or ()})
    network = Network(encoder, load_tokenizer(tokenizer), relations)

    def evaluate_dev() -> dict[str, float]:
        parses = parse_sentences(network, runtime, [record.get_word_texts() for record in dev])
        return {f"dev_{name}": score for name, score in score_parses(dev, parses).items()}

    backward = partial(add_parser_gradients, network, runtime)
    history = fit_model(
        network,
        train_records,
        backward,
        evaluate_dev,
        settings.recipe,
        settings.seed,
        runtime,
        checkpoint,
    )
    save_network(weights, network)
    write_json(summary, {**vars(runtime), "sentences": len(train_records), "epochs": history})


def _retokenize_record(record: Record) -> Record:
    retokenized = replace(record, words=split_words(record.text))
    release_parse = ImportedParse(record.get_word_texts(), record.amr or ())
    return replace(retokenized, amr=release_parse.get_word_edges(retokenized.get_word_texts()))


def add_parser_gradients(
    network: Network, runtime: Runtime, records: list[Record], _: Random
) -> Tensor:
    """The loss covers the heads of sentences with a tree, and the edges of those with AMR."""
    max_length = max(len(record.words) for record in records)
    heads = [
        [word if head == NO_HEAD else head for word, head in enumerate(record.heads or ())]
        for record in records
    ]
    edges = [
        (row, edge.source, edge.target, network.relations.index(edge.label))
        for row, record in enumerate(records)
        for edge in record.amr or ()
    ]
    to_tensor = partial(torch.tensor, device=runtime.device)
    gold_heads = to_tensor([row + [NO_LABEL] * (max_length - len(row)) for row in heads])
    gold_edges, gold_labels = to_tensor(edges, dtype=torch.long).view(-1, 4).split(3, dim=1)
    has_amr = to_tensor([record.amr is not None for record in records])
    with runtime.autocast():
        scores = network([record.get_word_texts() for record in records], runtime.autocast())
        labels = network.compute_label_logits(scores.words, gold_edges).float()
    edge_targets = torch.zeros_like(scores.edges).index_put(tuple(gold_edges.T), to_tensor(1.0))
    edge_mask = (scores.pairs & has_amr[:, None, None]).float()
    loss_sum = (
        functional.cross_entropy(scores.arcs.flatten(0, 1), gold_heads.flatten(), reduction="sum")
        + functional.binary_cross_entropy_with_logits(
            scores.edges, edge_targets, edge_mask, reduction="sum"
        )
        + functional.cross_entropy(labels, gold_labels[:, 0], reduction="sum")
    )
    loss = loss_sum / sum(len(record.words) for record in records)
    loss.backward()
    return loss.detach()
