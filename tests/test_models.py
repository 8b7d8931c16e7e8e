"""Saving, gradients and batching of every model, and agreement with its paper's equations."""

import copy
from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from benchmarks.literal import citsa, sigcn
from benchmarks.literal.kemff import LiteralKemff, densify
from benchmarks.literal.words import copy_with_stock_attention
from kabsa.config.paths import KNOWLEDGE_FILE, MANIFEST_FILE, WEIGHTS_FILE
from kabsa.config.registry import MODELS
from kabsa.features.batch import Batch
from kabsa.models.storage import load_model
from kabsa.training.loop import make_optimizer
from kabsa.utils.errors import KabsaError
from kabsa.workflow.params import ProjectSettings
from support.models import FIT_RECORDS, build_test_model
from support.tiny import LONG_RECORD, write_vectors

KEMFF_VARIANTS = [
    {},
    {"syntax": False},
    {"semantics": False},
    {"knowledge": False},
    {"syntax": False, "semantics": False},
    {"syntax": False, "knowledge": False},
    {"semantics": False, "knowledge": False},
    {"axial_attention": False},
    {"fusion": "mean"},
    {"gcn_layers": 1},
    {"gcn_layers": 3},
]
SIGCN_VARIANTS = [
    {"shortcut": False, "smooth_pmi": False},
    *[{switch: False} for switch in ("knowledge", "syntax", "context", "biaffine")],
    {"syntax": False, "context": False},
    {"gcn_layers": 1},
    {"gcn_layers": 3},
]
CITSA_VARIANTS = [
    {"shortcut": True},
    *[
        {switch: False}
        for switch in ("scaled", "attributes", "syntax", "sentiment", "cross_infusion")
    ],
    {"gcn_layers": 1},
    {"gcn_layers": 3},
]
WORD_MODELS = [
    {"name": name, **overrides}
    for name, variants in (("sigcn", SIGCN_VARIANTS), ("citsa", CITSA_VARIANTS))
    for overrides in [{}, *variants]
]
ENCODERS = ["roberta", "bert", "modernbert", "mpnet"]  # the last runs padded
CASES = [
    *[(kind, {"name": name}) for name in MODELS for kind in ENCODERS],
    *[("bert", {"name": name, "input": "pair"}) for name in ("kemff", "plain")],
    *[("roberta", overrides) for overrides in KEMFF_VARIANTS[1:]],
    *[("roberta", overrides) for overrides in WORD_MODELS if len(overrides) > 1],
    *[("static", {"name": name}) for name in MODELS],
]


@pytest.fixture(scope="module", params=CASES, ids=str)
def cached_case(request, tiny_encoders, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("case")
    kind, overrides = request.param
    encoder = tiny_encoders.get(kind) or write_vectors(tmp_path / "vectors.txt")
    fixture = build_test_model(encoder, tmp_path, **overrides)
    for parameter in fixture.model.parameters():  # those that start at zero would hide errors
        if not parameter.any():
            torch.nn.init.normal_(parameter, std=0.01)
    return fixture


@pytest.fixture
def case(cached_case):
    return replace(cached_case, model=copy.deepcopy(cached_case.model))


def test_saves_and_reloads_to_the_same_output(case, tmp_path):
    case.save(tmp_path / "model")
    expected = case.model(case.build_batch())
    case.model, manifest = load_model(tmp_path / "model")
    assert torch.equal(case.model(case.build_batch()), expected)
    assert (
        manifest.model_copy(update={"checksums": {}}).model_dump_json()
        == case.manifest.model_dump_json()
    )


def test_every_parameter_gets_a_gradient(case):
    batch = case.build_batch()
    functional.cross_entropy(case.model(batch), batch.labels).backward()
    for name, parameter in case.model.named_parameters():
        assert parameter.grad is not None and parameter.grad.any(), name
        assert parameter.grad.isfinite().all(), name


def test_batch_matches_single_instances(case):
    long_examples = case.make_examples(LONG_RECORD)
    instances = case.build_instances(case.examples + long_examples)
    model = case.model.double()
    torch.testing.assert_close(
        model(Batch.join(instances)), torch.cat([model(instance) for instance in instances])
    )


@pytest.mark.parametrize("input", ["pair", "sentence"])
@pytest.mark.parametrize(
    ("kind", "overrides"),
    [*[("roberta", overrides) for overrides in KEMFF_VARIANTS], ("bert", {}), ("modernbert", {})],
    ids=str,
)
def test_kemff_matches_the_papers_equations(kind, overrides, input, tiny_encoders, tmp_path):
    case = build_test_model(
        tiny_encoders[kind], tmp_path, input=input, by_word=False, infusion=False, **overrides
    )
    model = case.model.double()
    literal = LiteralKemff(model, attention="sdpa")  # eager attention rounds to float32
    pairs = [(e, aspect) for e in case.examples for aspect in range(len(e.record.aspects))]
    dense, batch = densify(pairs, model.inputs, n=40), case.build_batch()
    # ModernBERT rotates its queries and keys in float32, whatever the model's type.
    tolerances = (
        {"rtol": 1e-6, "atol": 1e-8} if kind == "modernbert" else {"rtol": 1e-9, "atol": 1e-11}
    )
    torch.testing.assert_close(model(batch).softmax(dim=1), literal(dense), **tolerances)
    functional.cross_entropy(model(batch), batch.labels).backward()
    literal.loss(dense).backward()
    gradients = [{n: p.grad for n, p in m.named_parameters()} for m in (model, literal.copy)]
    torch.testing.assert_close(*gradients, **tolerances)


@pytest.mark.parametrize("overrides", WORD_MODELS, ids=str)
def test_sigcn_and_citsa_match_the_papers_equations(overrides, tiny_encoders, tmp_path):
    case = build_test_model(tiny_encoders["roberta"], tmp_path, **overrides)
    model = case.model.double()
    literal = copy_with_stock_attention(model)
    equations = {"sigcn": sigcn, "citsa": citsa}[overrides["name"]].compute_probabilities
    queries = [(example, range(len(example.record.aspects))) for example in case.examples]
    batch = Batch.join(
        [instance for query in queries for instance in model.build_instances(*query)]
    )
    expected = torch.stack(
        [equations(literal, e, index, FIT_RECORDS) for e, indices in queries for index in indices]
    )
    tolerances = {"rtol": 1e-9, "atol": 1e-11}
    torch.testing.assert_close(model(batch).softmax(dim=1), expected, **tolerances)
    functional.cross_entropy(model(batch), batch.labels).backward()
    functional.nll_loss(expected.log(), batch.labels).backward()
    gradients = [{n: p.grad for n, p in m.named_parameters()} for m in (model, literal)]
    torch.testing.assert_close(*gradients, **tolerances)


def test_paper_variant_optimizer_minimises_eq_30(tiny_encoders, tmp_path):
    case = build_test_model(
        tiny_encoders["bert"], tmp_path, input="pair", by_word=False, infusion=False
    )
    config = ProjectSettings({}).resolve_target("kemff_rest14_paper").settings.train
    model = case.model.double()
    literal = LiteralKemff(model, attention="sdpa")
    pairs = [(e, aspect) for e in case.examples for aspect in range(len(e.record.aspects))]
    functional.cross_entropy(model(case.build_batch()), case.build_batch().labels).backward()
    make_optimizer(model, config).step()
    literal.loss(densify(pairs, model.inputs, n=40), l2=config.weight_decay / 2).backward()
    torch.optim.Adam(literal.parameters(), config.learning_rate).step()
    torch.testing.assert_close(model.state_dict(), literal.copy.state_dict(), rtol=0, atol=1e-10)


@pytest.mark.parametrize("file", [MANIFEST_FILE, WEIGHTS_FILE, KNOWLEDGE_FILE])
def test_truncated_model_file_is_rejected(file, tiny_encoders, tmp_path):
    directory = tmp_path / "model"
    build_test_model(tiny_encoders["bert"], tmp_path).save(directory)
    (directory / file).write_bytes((directory / file).read_bytes()[:40])
    with pytest.raises(KabsaError, match="is damaged"):
        load_model(directory)


def test_encoder_directory_is_rejected_as_a_model(tiny_encoders):
    with pytest.raises(KabsaError, match=r"it has no kabsa\.json"):
        load_model(tiny_encoders["bert"])


@pytest.mark.parametrize(
    ("name", "input", "count"),
    [("kemff", "sentence", 2), ("kemff", "pair", 2), ("sigcn", "sentence", 1)],
)
def test_attention_covers_the_words_of_the_aspects_text(
    name, input, count, tiny_encoders, tmp_path
):
    case = build_test_model(tiny_encoders["roberta"], tmp_path, name, input=input)
    for example in case.examples[:4]:
        batch = Batch.join(case.model.build_instances(example, [0]))
        attentions = case.model.compute_attention(case.model.encode(batch), batch)
        assert [w.shape for w in attentions.values()] == [(1, len(example.record.words))] * count
        assert all(w.min() >= 0 and 0 < w.sum() < 1.0001 for w in attentions.values())
