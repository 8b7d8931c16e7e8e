import os
from itertools import accumulate, pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from kabsa.features.examples import make_examples
from kabsa.features.pretrained import locate_encoder
from kabsa.layers.encoder import PACKABLE, Encoder, split_windows
from support.models import build_test_model, fetch_tokenizer
from support.tiny import LONG_RECORD, RECORDS, write_encoder

LENGTHS = st.lists(st.integers(2, 90), min_size=1, max_size=5)


@given(LENGTHS, st.integers(8, 40))
def test_windows_keep_every_token_once_and_fit(lengths, size):
    input_indices, window_lengths, output_indices = split_windows(lengths, size)
    assert [input_indices[index] for index in output_indices] == list(range(sum(lengths)))
    assert max(window_lengths) <= size
    assert sum(window_lengths) == len(input_indices)
    sequences = {(a, b - 1) for a, b in pairwise(accumulate(lengths, initial=0))}
    for start, stop in pairwise(accumulate(window_lengths, initial=0)):
        assert (input_indices[start], input_indices[stop - 1]) in sequences


@pytest.mark.skipif(
    not os.environ.get("KABSA_TEST_HUB"), reason="downloads 1.5 GB: set KABSA_TEST_HUB=1"
)
@pytest.mark.parametrize(
    "name",
    ["FacebookAI/roberta-base", "google-bert/bert-base-uncased", "answerdotai/ModernBERT-base"],
)
@torch.no_grad()
def test_packed_states_match_a_published_encoder(name, tmp_path):
    examples = make_examples([*RECORDS, LONG_RECORD], fetch_tokenizer(name, tmp_path))
    directory = locate_encoder(name, None)
    ids = [torch.tensor(example.token_ids) for example in examples]
    reference = AutoModel.from_pretrained(directory, dtype=torch.float32)
    expected = torch.cat([reference(sequence[None]).last_hidden_state[0] for sequence in ids])
    encoder, joined = Encoder.from_pretrained(directory), torch.cat(ids)
    embeddings, lengths = encoder.word_embeddings(joined), list(map(len, ids))
    states = encoder(embeddings, lengths, torch.zeros_like(joined))
    torch.testing.assert_close(states, expected, rtol=1e-3, atol=1e-3)
    start, end = examples[0].token_spans[examples[0].aspect_tokens[1][0]]
    assert examples[0].record.text[start:end].strip() == "service"


@pytest.mark.parametrize("kind", sorted(PACKABLE | {"albert", "deberta-v2", "mpnet"}))
def test_each_architecture_matches_transformers_and_trains(kind, tmp_path):
    write_encoder(kind, tmp_path / "encoder")
    reference = AutoModel.from_pretrained(tmp_path / "encoder")
    if kind == "albert":  # as older encoders are published
        (tmp_path / "encoder/model.safetensors").unlink()
        torch.save(reference.state_dict(), tmp_path / "encoder/pytorch_model.bin")
    case = build_test_model(tmp_path / "encoder", tmp_path)
    expected = [
        reference(instance.token_ids[None]).last_hidden_state[0]
        for instance in case.build_instances()
    ]
    torch.testing.assert_close(
        case.model.encode(case.build_batch()), torch.cat(expected), rtol=0, atol=1e-4
    )
    case.model.train()(case.build_batch()).sum().backward()
    assert case.model.infusion.graph.grad.any()
