import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from kabsa.config.settings import DistMultSettings
from kabsa.knowledge.align import align_vectors
from kabsa.knowledge.distmult import (
    CoreTriplesFactory,
    DistMult,
    SharedNegativesLoop,
    SparseDistMult,
    hold_out_triples,
    train_embeddings,
)
from kabsa.knowledge.matching import Matcher, get_word_forms
from kabsa.knowledge.triples import concept, word, write_triples
from kabsa.knowledge.vectors import read_vectors, write_vectors
from kabsa.training.masking import OpinionMasker
from kabsa.utils.files import read_json, write_json
from support.models import POLARITY, build_test_model, fetch_tokenizer
from support.tiny import make_tokenized_record

LEXICON = {f"zq{number}": (-1) ** number * 0.5 for number in range(20)}
SETTINGS = DistMultSettings(
    dimensions=32, epochs=30, batch_size=128, negatives=16, learning_rate=0.05, held_out=20, seed=0
)


def find_matches(entries, text, language="en"):
    record = make_tokenized_record(text, language)
    matches = Matcher({word(entry): word(entry) for entry in entries}).iter_matches(
        get_word_forms(record, language)
    )
    return [
        (text[record.words[w[0]].start : record.words[w[-1]].end], entry) for w, entry in matches
    ]


def test_words_lemmas_and_phrases_match():
    entries = ["battery", "battery life", "top_notch", "waiter", "give up", "gave", "doesn't work"]
    assert find_matches(
        entries, "Battery  life, it is Top-notch; waiters gave up, it doesn’t work. Batteries, life"
    ) == [
        ("Battery  life", "battery_life"),
        ("Top-notch", "top_notch"),
        ("waiters", "waiter"),
        ("gave up", "give_up"),
        ("doesn’t work", "doesn't_work"),
        ("Batteries", "battery"),
    ]
    assert find_matches(["great", "greater"], "greater") == [("greater", "greater")]
    assert find_matches(["服务_很好"], "服务很好", "zh") == [("服务很好", "服务很好")]


@given(
    st.lists(st.from_regex(r"zq[a-c]{1,2}", fullmatch=True), min_size=1, max_size=4),
    st.sampled_from(" -"),
)
def test_phrase_matches_with_any_separator(words, separator):
    phrase = separator.join(words).upper()
    assert find_matches([" ".join(words)], f"so {phrase}!") == [(phrase, "_".join(words))]


def test_distmult_learns_structure_and_merges_sources_on_words(tmp_path):
    groups = [[f"w{group}x{member}" for member in range(8)] for group in range(12)]
    write_triples(tmp_path / "a", ((a, "like", b) for g in groups for a in g for b in g))
    write_triples(tmp_path / "b", ((a, "in", concept("set", g[0])) for g in groups for a in g))
    train_embeddings(
        [tmp_path / "a", tmp_path / "b"], tmp_path / "vectors", tmp_path / "scores", SETTINGS
    )
    scores = read_json(tmp_path / "scores")
    words, vectors = read_vectors(tmp_path / "vectors")
    assert (scores["entities"], scores["relations"], len(words)) == (96 + 12, 2, 96)
    assert scores["threads"] == torch.get_num_threads()
    assert scores["link_prediction"]["hits_at_10"] > 0.9  # a random ranking scores 0.1
    nearest = np.argsort(-vectors.astype(float) @ vectors[words.index("w3x0")])[:8]
    assert {words[row] for row in nearest} == set(groups[3])


def test_sparse_distmult_scores_equal_pykeen_scores():
    mapped = torch.tensor([[0, 0, 1], [1, 1, 2], [2, 0, 3]])
    triples = CoreTriplesFactory(mapped, 50, 2)
    model = SparseDistMult(triples, SETTINGS)
    torch.nn.init.normal_(model.relation_representations[0]._embeddings.weight)
    SharedNegativesLoop(model, triples, SETTINGS)._process_batch(
        {"positives": mapped}, 0, 3
    ).backward()
    assert model.entities._embeddings.weight.grad.is_sparse
    torch.testing.assert_close(model.score_t(mapped[:, :2]), DistMult.score_t(model, mapped[:, :2]))
    torch.testing.assert_close(model.score_h(mapped[:, 1:]), DistMult.score_h(model, mapped[:, 1:]))


@given(st.integers(0, 99))
def test_held_out_triples_have_no_inverse_in_training_and_no_unseen_entity(seed):
    mapped = torch.from_numpy(np.random.default_rng(seed).integers(0, 40, (300, 3)))
    mapped = mapped[mapped[:, 0] != mapped[:, 2]]
    training, held_out = hold_out_triples(mapped, 10, seed)
    pairs = [
        {frozenset(ends) for ends in split[:, [0, 2]].tolist()} for split in (training, held_out)
    ]
    assert (len(held_out), len(training)) == (10, len(mapped) - 10)
    assert not pairs[0] & pairs[1]
    assert frozenset.union(*pairs[1]) <= frozenset.union(*pairs[0])


@pytest.fixture
def run_alignment(tmp_path):
    words = ["food", "the", *(f"zq{number}" for number in range(200))]
    vectors = np.arange(len(words) * 2).reshape(-1, 2) + 1.0
    write_vectors(tmp_path / "vectors", words, vectors)
    write_json(tmp_path / "lexicon", LEXICON)

    def align_table(control=None, tokenizer=None):
        files = [tmp_path / name for name in ("vectors", "table", "knowledge")]
        align_vectors(*files[1:], 0, control, files[0], (), tokenizer, tmp_path / "lexicon")
        return load_file(tmp_path / "table")["table"], read_json(tmp_path / "knowledge")

    return align_table


@pytest.mark.parametrize("encoder_type", ["roberta", "bert"])
def test_vocabulary_alignment_maps_tokens_to_their_words(
    encoder_type, run_alignment, tiny_encoders, tmp_path
):
    tokenizer = fetch_tokenizer(tiny_encoders[encoder_type], tmp_path)
    table, _ = run_alignment(tokenizer=tmp_path / "tokenizer.json")
    start, the, food, was, _ = table[tokenizer.encode("The food was").ids]
    assert (the.tolist(), food.tolist()) == ([3, 4], [1, 2])
    assert all(0 < np.abs(unmatched).max() <= 0.25 for unmatched in (start, was))


def test_controls_randomize_both_vectors_and_polarity(run_alignment):
    original, _ = run_alignment()
    assert original[:2].tolist() == [[0, 0], [1, 2]]
    shuffled, shuffled_knowledge = run_alignment("shuffled")
    assert sorted(shuffled.tolist()) == original.tolist() != shuffled.tolist()
    assert sorted(shuffled_knowledge["polarity"].values()) == sorted(LEXICON.values())
    random_table, random_knowledge = run_alignment("random")
    assert np.abs(random_table).max() <= 0.25
    for control in (shuffled_knowledge, random_knowledge):  # the expected overlap is 10%
        assert len(control["polarity"]) == len(LEXICON)
        assert len(control["polarity"].keys() & LEXICON.keys()) < len(LEXICON) / 3


def test_all_subwords_get_the_features_of_their_word(tiny_encoders, tmp_path):
    fixture = build_test_model(tiny_encoders["roberta"], tmp_path)
    example, instance = fixture.examples[0], fixture.build_instances()[0]
    subwords = [token for token, word in enumerate(example.token_words) if word == 6]  # dreadful
    assert len(subwords) > 1
    assert instance.polarity[subwords].tolist() == pytest.approx(
        [POLARITY["dreadful"]] * len(subwords)
    )
    phrase = list(fixture.examples[1].aspect_tokens[0])
    assert fixture.build_instances()[1].knowledge_rows[phrase].tolist() == [1] * len(phrase)


def test_masking_is_independent_of_knowledge_and_skips_aspects(tiny_encoders, tmp_path):
    masked = []
    for name in ("kemff", "plain"):
        fixture = build_test_model(tiny_encoders["roberta"], tmp_path, name)
        masker = OpinionMasker(
            fixture.model, POLARITY | {"food": 1}, fixture.examples, "en", rate=1
        )
        example, instance = fixture.examples[0], fixture.build_instances()[0]
        opinions = masker.find_opinions(example)
        assert [example.token_words[tokens[0]] for tokens in opinions] == [0, 6]
        masked.append(masker.mask_opinions(instance, opinions, random.Random(0)))
        changed = (masked[-1].token_ids != instance.token_ids).nonzero()[:, 0].tolist()
        assert changed and set(changed) <= {token for tokens in opinions for token in tokens}
    assert torch.equal(masked[0].token_ids, masked[1].token_ids)
    assert set(masked[0].user_polarity.tolist()) == {-1, 0, 1}
    assert not masked[1].user_polarity.any()
