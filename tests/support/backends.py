"""Sentences and assertions for the tests of the external parsers.

`.ci/backends` installs what those tests need. A test skips if a dependency is missing, or fails if
KABSA_REQUIRE_BACKENDS=1.
"""

import os
import shutil
from importlib.util import find_spec

import networkx as nx
import pytest

from kabsa.corpus.records import NO_HEAD
from kabsa.utils.errors import KabsaError

# word/tag/head/relation, with heads from 1. Model-labelled.
TREEBANK = [
    [token.split("/") for token in sentence.split()]
    for sentence in [
        "我/PRON/2/nsubj 喜欢/VERB/0/root 米饭/NOUN/2/obj 。/PUNCT/2/punct",
        "服务/NOUN/3/nsubj 很/ADV/3/advmod 好/ADJ/0/root 。/PUNCT/3/punct",
        "他/PRON/2/nsubj 讨厌/VERB/0/root 面条/NOUN/2/obj 。/PUNCT/2/punct",
        "房间/NOUN/3/nsubj 太/ADV/3/advmod 小/ADJ/0/root 。/PUNCT/3/punct",
    ]
]
CHINESE = [[word for word, *_ in sentence] for sentence in TREEBANK]
CHINESE_HEADS = [tuple(int(head) - 1 for _, _, head, _ in sentence) for sentence in TREEBANK]
ENGLISH = [["We", "ate", "the", "soup", "."], ["She", "likes", "cold", "beer"]]
ENGLISH_HEADS = [(1, NO_HEAD, 3, 1, 1), (1, NO_HEAD, 3, 1)]
UNUSUAL_WORDS = [
    *"😀 👨‍👩‍👧 ( ) [ -LRB- <b> </p> <!-- &amp; https://example.org/a?b=c%20d+e 100% a/b".split(),  # noqa: SIM905
    *"*NL* _ # | \\ \" can't e\u0301 \x00 \x7f \u200b \ufeff \ud83d 服务态度 <PAD> <ROOT>".split(),  # noqa: SIM905
    "x" * 300,
]
EDGE_CASE_SENTENCES = [
    UNUSUAL_WORDS,
    *([word] for word in UNUSUAL_WORDS),
    ["Good", "food", ".", "Bad", "service", "!", "We", "left", "."],
    [word for words in CHINESE for word in words],
    ENGLISH[0] * 24,
    ["."] * 120,
]


def require_dependencies(*, modules=(), programs=()):
    missing = [name for name in modules if not find_spec(name)]
    missing += [name for name in programs if not shutil.which(name)]
    if missing:
        skip_or_fail(f"not installed: {', '.join(missing)}")


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("KABSA_REQUIRE_BACKENDS") == "1" else pytest.skip)(reason)


def parse_heads(backend, sentences):
    return [parse.heads for parse in backend.parse(sentences)]


def get_error_message(function, *arguments):
    with pytest.raises(KabsaError) as raised:
        function(*arguments)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def write_treebank(directory):
    blocks = [
        "".join(
            f"{index}\t{word}\t{word}\t{tag}\t{tag}\t_\t{head}\t{relation}\t_\t_\n"
            for index, (word, tag, head, relation) in enumerate(sentence, 1)
        )
        for sentence in TREEBANK * 8
    ]
    path = directory / "train.conllu"
    path.write_text("\n".join(blocks) + "\n", encoding="utf-8")
    return path


def assert_expected_heads(backend, language, monkeypatch):
    """Check simple sentences that span several batches, and no sentences."""
    monkeypatch.setattr(f"{type(backend).__module__}.BATCH_SENTENCES", 3)
    sentences, expected = (ENGLISH, ENGLISH_HEADS) if language == "en" else (CHINESE, CHINESE_HEADS)
    assert parse_heads(backend, sentences * 2) == expected * 2
    assert parse_heads(backend, []) == []


def assert_one_tree_per_sentence(backend):
    trees = parse_heads(backend, EDGE_CASE_SENTENCES)
    assert list(map(len, trees)) == list(map(len, EDGE_CASE_SENTENCES))
    for tree in trees:
        assert tree.count(NO_HEAD) == 1
        assert nx.is_arborescence(nx.DiGraph([(head, word) for word, head in enumerate(tree)]))
