"""Tiny encoders with random weights, and hand-built parses."""

import csv
import random
from dataclasses import replace

from kabsa.config.paths import SAMPLE_DIRECTORY
from kabsa.corpus.records import Aspect, Attribute, Edge, Record, Span
from kabsa.parsing.words import split_words

MAX_POSITIONS = 64


def read_sample_rows():
    with (SAMPLE_DIRECTORY / "train.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_encoder(kind, directory):
    import torch
    from tokenizers.implementations import BertWordPieceTokenizer, ByteLevelBPETokenizer
    from tokenizers.processors import BertProcessing, RobertaProcessing
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    texts = [row["text"] for row in read_sample_rows()]
    if kind == "bert":
        tokenizer = BertWordPieceTokenizer()
        special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
        tokenizer.post_processor = BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    else:
        tokenizer = ByteLevelBPETokenizer()
        special = ["<s>", "<pad>", "</s>"]
        # ModernBERT's offsets include the space before a word.
        trim = kind != "modernbert"
        tokenizer.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0), trim, False)
    tokenizer.train_from_iterator(texts, 900, special_tokens=special, show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer).save_pretrained(directory)
    overrides = {
        "roberta": {"type_vocab_size": 1, "max_position_embeddings": MAX_POSITIONS + 2},
        "distilbert": {"hidden_dim": 48},
        "mpnet": {"max_position_embeddings": MAX_POSITIONS + 2},
        "modernbert": {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    }
    config = {
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": MAX_POSITIONS,
        "initializer_range": 0.2,
        "pad_token_id": 1,
        "bos_token_id": 0,
        "eos_token_id": 2,
    }
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(kind, **config | overrides.get(kind, {})))
    model.save_pretrained(directory)


def write_vectors(path):
    """Write static vectors for every second word of the sample."""
    words = sorted(
        {
            w
            for row in read_sample_rows()
            for w in make_tokenized_record(row["text"].lower()).get_word_texts()
        }
    )
    rng = random.Random(0)
    lines = (" ".join([w, *(f"{rng.gauss():.3f}" for _ in range(16))]) for w in words[::2])
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def make_tokenized_record(text, language="en"):
    return Record(text, words=split_words(text, language))


def make_aspect(text, term, label):
    starts = [i for i in range(len(text)) if text.startswith(term, i)] if term else []
    return Aspect(tuple(Span(start, start + len(term)) for start in starts), label)


def make_record(text, heads=None, amr=None, **labels):
    aspects = [make_aspect(text, t.replace("_", " ").strip(), label) for t, label in labels.items()]
    edges = amr and tuple(Edge(*edge) for edge in amr)
    return Record(text, tuple(aspects), words=split_words(text), heads=heads, amr=edges)


RECORDS = [
    make_record(
        "Great food but the service was dreadful!",
        (1, -1, 6, 4, 6, 6, 1, 1),
        [(1, ":mod", 0), (6, ":domain", 4), (2, ":ARG1", 1), (2, ":ARG2", 6), (4, ":mod", 6)],
        food="positive",
        service="negative",
    ),
    # Overlapping aspects, one that ends inside a word, and two roots.
    make_record(
        "The  battery life isn't bad-ish.",
        (2, 2, -1, 5, 5, -1, 7, 5, 5),
        [(2, ":mod", 1), (5, ":polarity", 4), (5, ":ARG1", 2)],
        battery_life="positive",
        batter="neutral",
    ),
    make_record("pho , oh pho 🍜", pho="positive"),  # two mentions, and no parse
    make_record("Never again.", (1, -1, 1), [(1, ":polarity", 0)], _="negative"),  # no span
    make_record("Great pho. Bad pho, bad tea.", (1, -1, 1, 4, 1, 7, 7, 4, 4), tea="negative"),
]
PRODUCTS = [("a", "3|30"), ("b", ""), ("a", "9|80"), ("new", "5"), ("", "1|2")]
RECORDS = [
    replace(record, attributes=(Attribute("shop", shop), Attribute("price", price)))
    for record, (shop, price) in zip(RECORDS, PRODUCTS, strict=True)
]
LONG_RECORD = replace(
    make_record("we waited and " * 60 + "the soup was cold", soup="negative"), heads=None
)
