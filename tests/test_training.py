"""The training loop, the run summary and batched scoring."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import log_softmax

from kabsa.config.registry import MODELS
from kabsa.layers.bfloat16 import prepare_for_prediction
from kabsa.layers.dropout import apply_dropout
from kabsa.models.plain import Plain
from kabsa.models.scoring import decode_label, predict_examples
from kabsa.training.gradients import MICRO_BATCH_TOKENS, add_gradients
from kabsa.training.metrics import compute_calibration_error, fit_temperature
from kabsa.training.train import sample_labelled_records, train_model
from kabsa.utils.device import Runtime
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import read_json
from support.models import (
    build_test_model,
    compute_gradients,
    isolate_determinism,
    requires_cuda,
    write_training_job,
)
from support.tiny import make_tokenized_record

CPU = Runtime("cpu", "fp32")
DEVICES = ["cpu", pytest.param("cuda", marks=requires_cuda)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", MODELS)
@isolate_determinism()
def test_model_learns_and_resumes_to_identical_weights(name, device, tiny_encoders, tmp_path):
    runtime = Runtime.select(device)
    runtime.enable_determinism()
    uninterrupted, interrupted, resumed = (
        build_test_model(tiny_encoders["roberta"], tmp_path, name) for _ in range(3)
    )
    history = uninterrupted.fit(runtime, tmp_path / "uninterrupted")

    evaluate_three_times = iter([{}] * 3).__next__
    with pytest.raises(StopIteration):
        interrupted.fit(runtime, tmp_path / "interrupted", evaluate_three_times)
    assert resumed.fit(runtime, tmp_path / "interrupted") == history
    torch.testing.assert_close(
        resumed.model.state_dict(), uninterrupted.model.state_dict(), rtol=0, atol=0
    )

    prepare_for_prediction(resumed.model, runtime)
    predictions = predict_examples(resumed.model, resumed.examples[2:4], runtime)
    labels = [decode_label(resumed.model, scores.aspect_scores[0])[0] for scores in predictions]
    assert labels == ["positive", "negative"]


@pytest.mark.parametrize("device", DEVICES)
def test_divergence_raises_before_a_checkpoint_is_saved(device, tiny_encoders, tmp_path):
    case = build_test_model(tiny_encoders["bert"], tmp_path, "plain")
    torch.nn.init.constant_(case.model.classifier.bias, torch.nan)
    with pytest.raises(KabsaError, match="Training diverged"):
        case.fit(Runtime.select(device), tmp_path / "checkpoint")
    assert not (tmp_path / "checkpoint").exists()


@pytest.mark.parametrize("name", ["kemff", "sigcn", "plain"])
def test_extracted_aspects_get_the_scores_of_input_aspects(name, tiny_encoders, tmp_path):
    case = build_test_model(tiny_encoders["roberta"], tmp_path, name, extract=True)
    case.fit(CPU, tmp_path / "checkpoint")
    first, *_, spanless, _ = predict_examples(case.model, case.examples, CPU, extract=True)
    assert list(first.extracted_scores) == [
        aspect.spans[0] for aspect in case.examples[0].record.aspects
    ]
    torch.testing.assert_close(list(first.extracted_scores.values()), first.aspect_scores)
    assert spanless.extracted_scores == {}


def test_partial_records_do_not_train_the_tagger(tiny_encoders, tmp_path):
    case = build_test_model(tiny_encoders["roberta"], tmp_path, extract=True)
    partial = [replace(e, record=replace(e.record, complete=False)) for e in case.examples]
    add_gradients(case.model, CPU, case.build_instances(partial))
    assert case.model.tagger.weight.grad is None and case.model.classifier.weight.grad.any()
    without_aspects = case.make_examples(make_tokenized_record("We left."))
    add_gradients(case.model, CPU, case.build_instances(without_aspects))
    assert case.model.tagger.weight.grad.any()


def test_summary_of_a_converged_run_has_threads_and_no_warnings(tiny_encoders, tmp_path):
    job = write_training_job(tiny_encoders["bert"], tmp_path, device="cpu")
    train_model(**job)
    summary = read_json(job["summary"])
    assert summary["warnings"] == []
    assert summary["threads"] == torch.get_num_threads()


@pytest.mark.parametrize(("has_dev", "split_name"), [(True, "dev"), (False, "sampled train")])
def test_summary_warns_of_a_degenerate_model(
    has_dev, split_name, tiny_encoders, tmp_path, monkeypatch
):
    def init_constant_outputs(model, _):
        model.classifier.bias.data[0] = model.tagger.bias.data[0] = 100

    monkeypatch.setattr(Plain, "init_weights", init_constant_outputs)
    job = write_training_job(tiny_encoders["bert"], tmp_path, has_dev, device="cpu", epochs=1)
    for _ in range(2):  # the second run resumes after the last epoch
        train_model(**job)
        classifier_warning, tagger_warning = read_json(job["summary"])["warnings"]
        assert f"Seed 1 predicts negative for every {split_name} example." in classifier_warning
        assert f"none of the {split_name} aspects: its tagger's F1 is 0" in tagger_warning


def test_train_sample_has_all_passages_of_its_records(tiny_encoders, tmp_path):
    example = build_test_model(tiny_encoders["bert"], tmp_path, "plain").examples[0]
    passages = [replace(example, record=replace(example.record, row=i // 2)) for i in range(20)]
    rows = [passage.record.row for passage in sample_labelled_records(passages, 3)]
    assert len(rows) == 6 and len(set(rows)) == 3


def test_parallel_batches_match_sequential_batches(tiny_encoders, tmp_path):
    case = build_test_model(tiny_encoders["bert"], tmp_path)
    original_thread_count, outputs = torch.get_num_threads(), []
    try:
        for thread_count in (1, 2):
            torch.set_num_threads(thread_count)
            predictions = predict_examples(case.model, case.examples, CPU, batch_size=1)
            outputs.append([scores.aspect_scores for scores in predictions])
            assert torch.get_num_threads() == thread_count
    finally:
        torch.set_num_threads(original_thread_count)
    torch.testing.assert_close(*outputs)


def test_micro_batches_accumulate_the_same_gradients(tiny_encoders, tmp_path, monkeypatch):
    case = build_test_model(tiny_encoders["bert"], tmp_path)
    expected = compute_gradients(case.model, CPU, case.build_instances())
    monkeypatch.setitem(MICRO_BATCH_TOKENS, "cpu", 20)
    torch.testing.assert_close(compute_gradients(case.model, CPU, case.build_instances()), expected)


def test_temperature_scaling_corrects_overconfidence():
    rng = np.random.default_rng(0)
    log_probabilities = log_softmax(rng.normal(size=(5000, 3)) * 1.5, axis=1)
    labels = [rng.choice(3, p=row) for row in np.exp(log_probabilities)]
    assert fit_temperature(log_probabilities * 3, labels) == pytest.approx(3, rel=0.05)
    # Eight correct predictions out of eight are smoothed to a probability of 9/10.
    temperature = fit_temperature(np.tile([4.0, 0], (8, 1)), [0] * 8)
    assert 1 / (1 + np.exp(-4 / temperature)) == pytest.approx(0.9, abs=0.001)
    # Two bins: confidence 0.95 with accuracy 0.5, and confidence 0.55 with accuracy 1.
    error = compute_calibration_error([0.95, 0.95, 0.55], [True, False, True])
    assert error == pytest.approx(2 / 3 * 0.45 + 1 / 3 * 0.45)


def test_pooled_dropout_masks_are_independent_and_preserve_the_mean():
    torch.manual_seed(0)
    first, second = (apply_dropout(torch.ones(400, 500), 0.1) for _ in range(2))
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.01, abs=0.002)
