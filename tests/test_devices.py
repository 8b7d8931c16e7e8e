"""Device selection, bf16 layers, and agreement of CUDA with the CPU (skipped without a GPU)."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import kabsa
from kabsa.config.paths import PARSER_FILE, SHIPPED_PARSER
from kabsa.config.registry import MODELS
from kabsa.layers.bfloat16 import Bfloat16Linear, prepare_for_prediction
from kabsa.models.base import Model, pool_aspect_states
from kabsa.models.scoring import predict_examples
from kabsa.parsing.builtin.parser import parse_sentences
from kabsa.parsing.builtin.weights import load_network
from kabsa.training.evaluation import score_model
from kabsa.training.loop import fit_model
from kabsa.training.parser import add_parser_gradients
from kabsa.training.train import train_model
from kabsa.utils import device as device_module
from kabsa.utils.device import Runtime, has_native_bf16, resolve_device
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import read_json
from support.models import (
    NO_PARSING,
    build_test_model,
    compute_gradients,
    isolate_determinism,
    make_training_config,
    requires_cuda,
    write_training_job,
)
from support.tiny import (
    LONG_RECORD,
    RECORDS,
    make_tokenized_record,
    read_sample_rows,
    write_vectors,
)

CPU, CUDA = Runtime("cpu", "fp32"), Runtime("cuda", "fp32")
NO_KERNEL_ERROR = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call."
)


@pytest.fixture
def unsupported_gpu(monkeypatch):
    def raise_kernel_error():
        raise torch.AcceleratorError(NO_KERNEL_ERROR)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device_module, "launch_test_kernel", raise_kernel_error)
    resolve_device.cache_clear()
    yield
    resolve_device.cache_clear()


def test_auto_falls_back_to_the_cpu_with_one_log_line(unsupported_gpu, monkeypatch):
    lines = []
    monkeypatch.setattr(device_module.log, "warning", lambda text, *args: lines.append(text % args))
    assert [Runtime.select("auto").device for _ in range(2)] == ["cpu", "cpu"]
    (line,) = lines
    assert "Using the CPU" in line and "no kernel image" in line and "\n" not in line


def test_explicit_cuda_on_an_unsupported_gpu_is_an_error(unsupported_gpu):
    with pytest.raises(KabsaError, match=r"cannot run on the GPU \(.*no kernel image.*device\)"):
        Runtime.select("cuda")
    assert Runtime.select("cpu").device == "cpu"


def test_explicit_cuda_without_a_gpu_is_an_error(unsupported_gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(KabsaError, match="finds no GPU"):
        Runtime.select("cuda")


@pytest.mark.parametrize("row_count", [0, 5])
@pytest.mark.parametrize("has_onednn", [True, False])
@torch.no_grad()
def test_bfloat16_linear_approximates_fp32(has_onednn, row_count, monkeypatch):
    if not has_onednn:
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
        monkeypatch.setattr(torch.ops, "mkldnn", None)
    torch.manual_seed(0)
    linear, rows = nn.Linear(16, 8), torch.randn(row_count, 16)
    actual = Bfloat16Linear(linear, torch.float32)(rows)
    torch.testing.assert_close(actual, linear(rows), rtol=0, atol=0.02)


def test_auto_precision_needs_onednn_for_bf16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    for has_onednn in (True, False):
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda h=has_onednn: h)
        assert has_native_bf16("cpu") == has_onednn


def test_bf16_prediction_supports_a_custom_head_that_reads_weights(tiny_encoders, tmp_path):
    class CustomModel(Model):
        def build(self):
            self.head = nn.Linear(self.encoder.hidden, len(self.inputs.labels))

        def classify(self, states, batch):
            return pool_aspect_states(states, batch) @ self.head.weight.T

    case = build_test_model(tiny_encoders["roberta"], tmp_path, "plain")
    model = CustomModel(case.model.encoder, case.model.inputs, case.model.settings)
    expected = predict_probabilities(model, case.examples, CPU)
    actual = predict_probabilities(model, case.examples, Runtime("cpu", "bf16"))
    np.testing.assert_allclose(actual, expected, atol=0.03)


def predict_probabilities(model, examples, runtime):
    model = copy.deepcopy(model)
    prepare_for_prediction(model, runtime)
    predictions = predict_examples(model, examples, runtime)
    return np.exp([row for scores in predictions for row in scores.aspect_scores])


@requires_cuda
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("kind", ["roberta", "bert", "modernbert", "mpnet", "static"])
@pytest.mark.parametrize(("name", "input"), [("kemff", "pair"), *((n, "sentence") for n in MODELS)])
def test_cuda_losses_and_gradients_match_the_cpu(
    kind, name, input, deterministic, tiny_encoders, tmp_path
):
    encoder = tiny_encoders.get(kind) or write_vectors(tmp_path / "vectors.txt")
    case = build_test_model(encoder, tmp_path, name, input=input, extract=input == "sentence")
    if hasattr(case.model, "lstm"):
        case.model.lstm.train()  # cuDNN has no backward pass in eval mode
    instances = case.build_instances()
    long_instances = case.build_instances(case.make_examples(LONG_RECORD))
    batches = [instances[:1], instances, instances[-2:], long_instances, instances[::-1]]
    expected = compute_gradients(case.model, CPU, *batches)
    with isolate_determinism():
        if deterministic:
            CUDA.enable_determinism()
        actual = compute_gradients(case.model, CUDA, *batches)
    torch.testing.assert_close(actual, expected, check_device=False, rtol=1e-3, atol=1e-4)


@requires_cuda
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.05)])
@pytest.mark.parametrize("kind", ["roberta", "bert", "modernbert", "mpnet"])
@pytest.mark.parametrize("name", MODELS)
def test_cuda_probabilities_match_the_cpu(
    name, kind, precision, tolerance, tiny_encoders, tmp_path
):
    case = build_test_model(tiny_encoders[kind], tmp_path, name)
    examples = case.examples + case.make_examples(LONG_RECORD)
    actual = predict_probabilities(case.model, examples, Runtime("cuda", precision))
    expected = predict_probabilities(case.model, examples, CPU)
    np.testing.assert_allclose(actual, expected, atol=tolerance)


@requires_cuda
@pytest.mark.parametrize("name", MODELS)
def test_model_trained_on_cuda_predicts_raw_text_on_both_devices(name, tiny_encoders, tmp_path):
    whole_reviews = name == "citsa"
    case = build_test_model(tiny_encoders["roberta"], tmp_path, name, extract=not whole_reviews)
    case.fit(Runtime.select("cuda"), tmp_path / "checkpoint")
    parse = NO_PARSING.model_copy(update={"dependency": "builtin", "amr": "builtin"})
    updates = {"parse": parse, "whole_reviews": whole_reviews}
    case.manifest = case.manifest.model_copy(update=updates)
    case.save(tmp_path / "model", {PARSER_FILE: SHIPPED_PARSER})

    def predict_texts(device, precision):
        predictor = kabsa.load(tmp_path / "model", device, precision)
        assert predictor.model.encoder.word_embeddings.weight.device.type == device
        rows = predictor.predict([RECORDS[0].text, RECORDS[3].text])
        return [row.pop("confidence") or 0 for row in rows], rows

    expected_confidences, expected_rows = predict_texts("cpu", "fp32")
    assert expected_rows[0]["status"] == "ok"
    for precision, tolerance in (("fp32", 1e-3), ("bf16", 0.05)):
        confidences, rows = predict_texts("cuda", precision)
        assert rows == expected_rows
        assert confidences == pytest.approx(expected_confidences, abs=tolerance)


@requires_cuda
def test_train_and_score_steps_are_deterministic_on_cuda(tiny_encoders, tmp_path):
    outputs = []
    options = {"r_drop": 1, "balance": 0.5, "average_epochs": 2, "device": "cuda"}
    for directory in (tmp_path / "first", tmp_path / "second"):
        directory.mkdir()
        job = write_training_job(tiny_encoders["roberta"], directory, **options)
        inputs = (job[name] for name in ("model", "records", "examples"))
        predictions, scores = directory / "predictions", directory / "scores"
        with isolate_determinism():
            train_model(**job)
            score_model(*inputs, predictions, scores, 1, "cuda", "auto")
        assert read_json(job["summary"])["device"] == "cuda"
        assert read_json(scores)["extraction"]["f1"] > 0.5
        files = [job["summary"], predictions, *sorted(job["model"].iterdir())]
        outputs.append([file.read_bytes() for file in files])
    assert outputs[0] == outputs[1]


@requires_cuda
@pytest.mark.parametrize(("precision", "min_agreement"), [("fp32", 1), ("bf16", 0.9)])
def test_cuda_parses_match_the_cpu(precision, min_agreement):
    texts = sorted({row["text"] for row in read_sample_rows()})
    sentences = [make_tokenized_record(text).get_word_texts() for text in texts]
    network, runtime = load_network(SHIPPED_PARSER), Runtime("cuda", precision)
    expected = list(parse_sentences(network, CPU, sentences))
    prepare_for_prediction(network, runtime)
    pairs = zip(parse_sentences(network, runtime, sentences), expected, strict=True)
    assert np.mean([first == second for first, second in pairs]) >= min_agreement


@requires_cuda
def test_parser_trains_deterministically_on_cuda(tmp_path):
    runtime, config = Runtime.select("cuda"), make_training_config(epochs=8, learning_rate=1e-4)
    records = [RECORDS[0], RECORDS[1], replace(RECORDS[3], heads=None), RECORDS[4]]

    def train_network(checkpoint):
        network = load_network(SHIPPED_PARSER)

        def backward(batch, rng):
            return add_parser_gradients(network, runtime, batch, rng)

        return fit_model(network, records, backward, dict, config, 1, runtime, checkpoint)

    with isolate_determinism():
        runtime.enable_determinism()
        history = train_network(tmp_path / "first")
        assert train_network(tmp_path / "second") == history
    assert history[-1]["loss"] < history[0]["loss"]
