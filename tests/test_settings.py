"""Validation of the settings, and the order of their layers."""

from contextlib import suppress

import pytest
import yaml

from kabsa.config.loading import deep_merge, read_yaml
from kabsa.config.paths import DEFAULTS_FILE
from kabsa.config.registry import MODELS
from kabsa.utils.errors import KabsaError
from kabsa.workflow.api import create_planner
from kabsa.workflow.params import ProjectSettings
from support.planning import plan
from support.project import ROOT, write_csv

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def resolve(name, **overrides):
    return ProjectSettings(overrides).resolve_target(name)


@pytest.fixture(params=["partial", "complete"])
def write_params(request, tmp_path):
    """Write params.yaml with only the changed keys, or as an edited copy of the defaults."""

    def write(**changes):
        base = read_yaml(DEFAULTS_FILE) if request.param == "complete" else {}
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(deep_merge(base, changes)))

    return write


def test_the_checkouts_params_are_the_packaged_defaults():
    assert (ROOT / "params.yaml").read_text() == DEFAULTS_FILE.read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trian": {}}, "unknown key 'trian'. Choose from: .*train"),
        ({"train": {"epochs": 0}}, "train.epochs: it should be greater than 0, not 0"),
        ({"train": {"seeds": [1, 1]}}, "train.seeds: list each value once"),
        ({"train": 3}, "train: it takes keys with values, not 3"),
        ({"knowledge": {"source": "wordnt"}}, "neither a file nor one of: wordnet, sentiwordnet"),
        ({"knowledge": {"source": []}}, "knowledge.source"),
        ({"parse": {"dependency": "lal"}}, "not one of: builtin, stanza, spacy, corenlp, aparn"),
        ({"kemff": {"fusion": "sum"}}, "'concat' or 'mean', not 'sum'"),
        ({"kemff": dict.fromkeys(["syntax", "semantics", "knowledge"], False)}, "Keep one"),
        ({"model_defaults": {"kemf": {}}}, "the models are: kemff, sigcn"),
        ({"model_defaults": {"kemff": {"knowledge": 3}}}, "knowledge: it takes keys"),
        ({"datasets": {"rest14": {"settings": {"knowledge": 3}}}}, "knowledge: it takes keys"),
        ({"parse": {"amr": "none"}}, "kemff needs parse.amr"),
        ({"language": "zh", "parse": {"dependency": "builtin"}}, "none for the language zh"),
        (
            {"language": "zh", "parse": {"dependency": "spacy", "model": "en_core_web_sm"}},
            "does not parse the language zh",
        ),
        (
            {"datasets": {"rest14": {"train": "no.xml", "test": "no.xml"}}},
            "there is no file no.xml",
        ),
    ],
)
def test_an_invalid_setting_is_reported_with_its_choices(settings, message):
    with pytest.raises(KabsaError, match=message):
        resolve("kemff_rest14", **settings)


@pytest.mark.parametrize(
    "text", ["train: {epochs: 2}\n\ntrain:\n  batch_size: 16", "train:\n  epochs: 2\n  epochs: 3"]
)
def test_a_repeated_key_is_rejected_with_its_line(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(KabsaError, match=r"params.yaml, line 3: the key '\w+' is already on line"):
        resolve("kemff_rest14")


def test_an_empty_section_has_the_defaults(tmp_path):
    expected = resolve("kemff_reviews_short").settings
    (tmp_path / "params.yaml").write_text(
        "train:\n  # epochs: 2\nknowledge:\n  distmult:\nmodels:\nvariants:\n  short:\n"
        "datasets:\n  reviews:\n    settings:\n  lap14:\n"
    )
    target = resolve("kemff_reviews_short", encoder=None)
    assert (target.settings, target.changes) == (expected, {})


def test_every_shipped_variant_changes_the_run_of_each_model_that_takes_it(tmp_path):
    (tmp_path / "vectors.txt").touch()
    planner, effective = create_planner(), set()
    for name in ("kemff_rest14", "sigcn_rest14", "citsa_shopping"):
        default_runs = planner.plan_target(name).upstream["models"]
        for variant in planner.project.params.variants:
            with suppress(KabsaError):
                if planner.plan_target(f"{name}_{variant}").upstream["models"] != default_runs:
                    effective.add((name[:5], variant))
    assert {variant for _, variant in effective} == planner.project.params.variants.keys()
    ablations = {
        "sigcn": ["no-knowledge", "no-syntax", "no-context", "only-knowledge", "no-biaffine"],
        "citsa": ["no-attributes", "no-syntax", "no-sentiment", "no-cross", "hidden150", "dutir"],
    }
    expected = {(m, v) for m, variants in ablations.items() for v in [*variants, "paper", "gcn3"]}
    assert expected <= effective


def get_source(name, **overrides):
    return resolve(name, **overrides).settings.knowledge.source


def test_a_model_has_its_papers_source_unless_one_is_set():
    assert (get_source("kemff_rest14"), get_source("sigcn_rest14")) == (
        ("wordnet",),
        ("senticnet",),
    )
    assert get_source("sigcn_rest14", knowledge={"source": "wordnet"}) == ("wordnet",)
    assert get_source("sigcn_rest14_random") == ("senticnet", "random")
    assert get_source("sigcn_camera_shuffled") == ("babelsenticnet", "shuffled")


@pytest.mark.parametrize("control", ["random", "shuffled"])
def test_a_control_applies_to_the_chosen_source(write_params, control):
    for name in (f"kemff_rest14_senticnet_{control}", f"kemff_rest14_{control}_senticnet"):
        assert get_source(name) == ("senticnet", control)
    write_params(knowledge={"source": ["senticnet", "sentiwordnet"]})
    expected = ("senticnet", "sentiwordnet", control)
    assert get_source(f"kemff_rest14_{control}") == expected
    assert get_source("kemff_rest14", knowledge={"source": control}) == expected
    assert resolve(f"kemff_rest14_{control}").conflicts == ()


def test_a_changed_value_overrides_the_defaults_of_a_data_set_language_or_model(write_params):
    write_params()
    assert resolve("kemff_reviews").settings.train.epochs == 4
    assert resolve("kemff_camera").settings.encoder.name == "google-bert/bert-base-chinese"
    write_params(
        train={"epochs": 1, "hide_rate": 0.5},
        encoder={"name": "hfl/chinese-roberta-wwm-ext"},
        model_defaults={"kemff": {"knowledge": {"source": "senticnet"}}},
    )
    reviews, camera = resolve("kemff_reviews"), resolve("kemff_camera")
    assert (reviews.settings.train.epochs, reviews.settings.features.extract) == (1, True)
    assert camera.settings.encoder.name == "hfl/chinese-roberta-wwm-ext"
    assert camera.settings.knowledge.source == ("senticnet",)
    assert camera.settings.parse.dependency == "corenlp"
    assert resolve("citsa_shopping").settings.train.hide_rate == 0.5
    assert reviews.conflicts == camera.conflicts == ()


def test_conflicting_user_values_are_reported_with_the_winner(write_params):
    write_params(
        train={"epochs": 9, "batch_size": 5, "learning_rate": 1e-4},
        datasets={"lap14": {"settings": {"train": {"epochs": 7}}}},
    )
    target = resolve("kemff_lap14_short_no-syntax", train={"batch_size": 3})
    train = target.settings.train
    assert (train.epochs, train.batch_size, train.learning_rate) == (3, 3, 1e-4)
    assert not target.settings.kemff.syntax
    assert target.conflicts == (
        "train.epochs is 7 from datasets.lap14.settings, which overrides 9 from params.yaml.",
        "train.batch_size is 3 from the command line, which overrides 5 from params.yaml.",
        "train.epochs is 3 from the variant short, which overrides 7 from datasets.lap14.settings.",
    )


def test_the_same_value_from_the_command_line_is_no_conflict(write_params):
    write_params(train={"epochs": 9})
    assert resolve("kemff_lap14", train={"epochs": "9"}).conflicts == ()


def test_a_data_set_may_have_an_underscore_and_a_language(tmp_path):
    write_csv(tmp_path / "a.csv", ["text", "aspect", "label"], [("茶很好", "茶", "positive")])
    dataset = {"train": "a.csv", "settings": {"language": "zh"}}
    target = resolve("kemff_my_shop_gcn1", datasets={"my_shop": dataset})
    assert (target.dataset, target.variants) == ("my_shop", ("gcn1",))
    assert target.settings.parse.dependency == "corenlp"
    assert "amr" not in target.features


@pytest.mark.parametrize("model", MODELS)
def test_the_test_labels_cannot_reach_training(model, tmp_path):
    aspect = "" if model == "citsa" else "tea"
    rows = [("Hot tea.", aspect, "positive"), ("Cold tea.", aspect, "negative")]
    write_csv(tmp_path / "train.csv", ["text", "aspect", "label"], rows)

    def plan_with_label(label):
        rows = [("Cold tea!", aspect, label), (f"{label} tea", aspect, label)]
        write_csv(tmp_path / f"{label}.csv", ["text", "aspect", "label"], rows)
        return plan(f"{model}_x", datasets={"x": {"train": "train.csv", "test": f"{label}.csv"}})

    first, second = plan_with_label("positive"), plan_with_label("negative")
    assert first["models"][0].fingerprint == second["models"][0].fingerprint
    assert first["scores"][0].fingerprint != second["scores"][0].fingerprint


def test_every_control_masks_the_same_words():
    def get_masked_lexicon(name, **knowledge):
        return plan(name, knowledge=knowledge)["models"][0]["opinions"][0].fingerprint

    variants = ["random", "shuffled", "no-knowledge"]
    controls = [*(f"kemff_rest14_{variant}" for variant in variants), "plain_rest14"]
    actual = {
        *map(get_masked_lexicon, controls),
        get_masked_lexicon("kemff_rest14", lexicon="none"),
    }
    assert actual == {get_masked_lexicon("kemff_rest14")}
