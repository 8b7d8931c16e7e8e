"""`kabsa compare`: planted differences, the null hypothesis, and invalid input."""

import json
import subprocess
import sys
from statistics import fmean

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from kabsa.cli import main
from kabsa.studies.comparison import (
    compare_results,
    compute_jackknife_accuracy,
    compute_jackknife_macro_f1,
)
from kabsa.studies.predictions import LabelledExample
from kabsa.studies.significance import estimate_difference
from kabsa.studies.slices import build_slices
from kabsa.training.metrics import score_labels
from kabsa.utils.files import write_json

OPPOSITE_LABELS = {"positive": "negative", "negative": "positive"}


def make_example(text, aspect, label):
    start = text.index(aspect) if aspect else None
    end = start + len(aspect) if aspect else None
    return {"text": text, "aspect": aspect, "start": start, "end": end, "label": label}


def make_examples():
    """Return 60 texts of each of three kinds: plain, negated, and with aspects that disagree."""
    examples = []
    for index in range(60):
        contrast = f"Good soup {index} but bad wine"
        examples += [
            make_example(f"The tea {index} is good", "tea", "positive"),
            make_example(f"The tea {index} isn't good", "tea", "negative"),
            make_example(contrast, "soup", "positive"),
            make_example(contrast, "wine", "negative"),
        ]
    return examples


def write_result_files(path, examples, is_error=lambda example, seed: False, seeds=(1,), **content):
    """Write a result and its predictions file, with the keys that format 1 has."""
    rows = [
        {"seed": seed, "row": index, **example, "confidence": example.get("confidence", 0.6)}
        | {"sentiment": OPPOSITE_LABELS[label] if is_error(example, seed) else label}
        for seed in seeds
        for index, example in enumerate(examples)
        for label in [example["label"]]
    ]
    test = {"n": len(examples), "accuracy": fmean(r["label"] == r["sentiment"] for r in rows)}
    write_json(path, {"model": "kemff", "dataset": "x", "seeds": seeds, "test": test} | content)
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    path.with_suffix(".predictions.jsonl").write_text(lines)
    return path


def run_compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)])


@pytest.fixture
def planted_results(tmp_path):
    """The candidate fixes all 60 negated texts, and breaks one other example."""
    examples = make_examples()
    examples[5]["confidence"] = 0.99
    baseline = write_result_files(
        tmp_path / "a.json",
        examples,
        lambda example, seed: "n't" in example["text"],
        seeds=[1, 2, 3],
        settings={"train": {"epochs": 6, "warmup": 0.1}},
        reading={"key": None},
        runs=[{"device": "cpu", "precision": "bf16"}],
    )
    candidate = write_result_files(
        tmp_path / "b.json",
        examples[::-1],
        lambda example, seed: example is examples[2] or (example is examples[0] and seed == 1),
        seeds=[1, 2, 3, 4, 5],
        settings={"train": {"epochs": 9, "warmup": 0.1}},
        reading={"key": None, "encoding": None},
        runs=[{"device": "cpu", "precision": "fp32"}],
    )
    return baseline, candidate


def test_planted_difference_is_attributed_to_its_slice(planted_results):
    actual = json.loads(run_compare(*planted_results, "--json").stdout)
    assert (actual["n"], actual["texts"]) == (240, 180)
    assert actual["settings"] == [
        {"key": "train.epochs", "baseline": 6, "candidate": 9},
        {"key": "precision", "baseline": "bf16", "candidate": "fp32"},
    ]
    assert actual["accuracy"]["difference"] == pytest.approx((60 - 1 - 1 / 5) / 240)
    assert actual["accuracy"]["verdict"] == actual["macro_f1"]["verdict"] == "better"
    slices = {
        entry["name"]: (entry["n"], entry["fixed"], entry["broken"], entry["verdict"])
        for entry in actual["slices"]
    }
    assert slices["negation"] == (60, 60, 0, "better")
    for name in ("contrast", "aspects disagree", "2 aspects"):
        assert slices[name] == (120, 0, 1, "no measurable effect")
    assert slices["label positive"] == (120, 0, 1, "no measurable effect")
    assert actual["fixed"][0]["text"] == "The tea 1 isn't good"  # it has the highest confidence
    assert [(e["aspect"], e["candidate"]["sentiment"]) for e in actual["broken"]] == [
        ("soup", "negative")
    ]


def test_swapping_the_results_negates_the_difference(planted_results):
    actual, swapped = compare_results(*planted_results), compare_results(*planted_results[::-1])
    low, high = actual["macro_f1"]["interval"]
    assert swapped["macro_f1"]["interval"] == pytest.approx((-high, -low))
    assert swapped["macro_f1"]["verdict"] == "worse"
    assert len(swapped["broken"]) == len(actual["fixed"]) == 60


def test_text_output_has_scores_settings_and_examples(planted_results):
    output = run_compare(*planted_results, "--examples", 2).stdout
    lines = [line.split() for line in output.splitlines()]
    assert ["train.epochs", "6", "9"] in lines and ["60", "fixed"] in lines
    assert next(line for line in lines if line[:1] == ["accuracy"])[1] == "75.0"
    assert output.count("[tea]") == 2 and "Good [soup] 0 but bad wine" in output
    assert "one seed" not in output


def test_result_does_not_differ_from_itself(planted_results):
    actual = compare_results(planted_results[0], planted_results[0])
    assert actual["settings"] == actual["fixed"] == actual["broken"] == []
    for scores in (actual["accuracy"], actual["macro_f1"], *actual["slices"]):
        assert (scores["difference"], scores["p"]) == (0, pytest.approx(1))


def test_text_output_fits_100_columns_and_keeps_text_literal(tmp_path):
    examples = [
        make_example("很好" * 300 + "服务" + "不好" * 300, "服务", "negative"),
        make_example("[bold]x\x1b[2J\r\n:smile: " + "w" * 500, None, "positive"),
    ]
    directory = tmp_path / ("d" * 120)
    directory.mkdir()
    baseline = write_result_files(directory / "a.json", examples, settings={"k" * 80: "v" * 150})
    candidate = write_result_files(directory / "b.json", examples, lambda example, seed: True)
    output = run_compare(baseline, candidate).stdout
    assert max(map(cell_len, output.splitlines())) <= 100
    assert "[bold]x [2J :smile:" in output and "With one seed each" in output


def test_one_text_has_no_p_value(tmp_path):
    examples = make_examples()[2:4]
    baseline = write_result_files(tmp_path / "a.json", examples)
    candidate = write_result_files(tmp_path / "b.json", examples, lambda example, seed: True)
    assert run_compare(baseline, candidate).stdout.count("too few texts") == 2


def test_repeated_examples_and_seeds_are_not_independent_evidence(tmp_path):
    def compute_p_value(repeat_count, seeds):
        examples = make_examples()[:80] * repeat_count
        error_texts = {"The tea 0 is good", "The tea 1 is good", "The tea 2 is good"}
        baseline = write_result_files(
            tmp_path / "a.json", examples, lambda e, seed: e["text"] in error_texts, seeds
        )
        candidate = write_result_files(tmp_path / "b.json", examples, seeds=seeds)
        return compare_results(baseline, candidate)["accuracy"]["p"]

    assert 0.05 < compute_p_value(1, [1]) == pytest.approx(compute_p_value(6, [1, 2, 3, 4, 5]))


def compute_rejection_rate(seed_counts, seed_deviation, effect, trial_count=300):
    """Simulate 200 texts of three aspects, whose errors are correlated within a text."""
    rng, text_ids = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    rejection_count = 0
    for _ in range(trial_count):
        text_margins = rng.normal(1.5, 1, 200)
        results = []
        for seed_count, offset in zip(seed_counts, (0, effect), strict=True):
            margins = text_margins + offset + rng.normal(0, 0.7, 200)  # text-by-model effect
            margins = margins + rng.normal(0, seed_deviation, (seed_count, 1))
            correct = margins[:, text_ids] + rng.normal(0, 0.5, (seed_count, 600)) > 0
            results.append(compute_jackknife_accuracy(correct, text_ids))
        rejection_count += estimate_difference(*results).p < 0.05
    return rejection_count / trial_count


@pytest.mark.parametrize(
    ("seed_counts", "seed_deviation"), [((1, 1), 0), ((5, 5), 0), ((3, 3), 0.4), ((1, 5), 0.4)]
)
def test_false_positive_rate_is_nominal_under_the_null(seed_counts, seed_deviation):
    # 0.08 is the 99th percentile of the rate in 300 trials of an exact 5% test.
    assert compute_rejection_rate(seed_counts, seed_deviation, effect=0) <= 0.08


@pytest.mark.parametrize("seed_counts", [(1, 1), (3, 3)])
def test_real_effect_is_detected(seed_counts):
    assert compute_rejection_rate(seed_counts, 0, effect=0.7, trial_count=50) >= 0.8


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=12))
def test_jackknife_equals_rescoring_without_each_text(rows):
    gold, predicted, texts = np.array([*rows, (0, 0, 4)]).T
    text_ids = np.unique(texts, return_inverse=True)[1]
    metrics = {
        "accuracy": compute_jackknife_accuracy((predicted == gold)[None], text_ids),
        "macro_f1": compute_jackknife_macro_f1(predicted[None], gold, text_ids),
    }
    masks = [text_ids != text_id for text_id in range(-1, text_ids.max() + 1)]
    expected = [score_labels(gold[mask].tolist(), predicted[mask].tolist()) for mask in masks]
    for name, ((score,), (influences,)) in metrics.items():
        assert [score, *(score - influences)] == pytest.approx([e[name] for e in expected])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It doesn’t work", {"negation"}),
        ("I DONT like it", {"negation"}),
        ("A notebook with buttons, nothingness aside", set()),
        ("Cheap, but not good", {"negation", "contrast"}),
        ("味道不错，不过很贵", {"contrast"}),
        ("服务不好", {"negation"}),
    ],
)
def test_cue_slices_match_whole_words(text, expected):
    examples = [LabelledExample(t, None, None, None, "positive", 0) for t in (text, "Fine")]
    assert build_slices(examples).keys() & {"negation", "contrast"} == expected


def rewrite_predictions(path, transform):
    predictions = path.with_suffix(".predictions.jsonl")
    predictions.write_text(transform(predictions.read_text()))


def relabel_example(path):
    first, *others = make_examples()
    write_result_files(path, [first | {"label": "negative"}, *others])


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda p: write_result_files(p, make_examples()[:8]), "different test sets"),
        (relabel_example, "with 239 equal in text, aspect and label"),
        (lambda p: write_result_files(p, make_examples(), test=None), "b.json has no test split"),
        (lambda p: p.with_suffix(".predictions.jsonl").unlink(), "b.predictions.jsonl is missing"),
        (lambda p: write_json(p, {"study": "main"}), "b.json is not a training result"),
        (lambda p: p.write_bytes(b"\xff{"), "b.json is not a training result"),
        (lambda p: rewrite_predictions(p, lambda t: ""), "truncated"),
        (lambda p: rewrite_predictions(p, lambda t: t[: t.rindex("{")]), "truncated"),
        (lambda p: rewrite_predictions(p, lambda t: t[:-9]), "line 1200: expected JSON"),
        (
            lambda p: rewrite_predictions(p, lambda t: t.replace('nt": "neg', 'nt": "x')),
            "from another run",
        ),
    ],
)
def test_invalid_input_gets_one_message(planted_results, modify, message):
    modify(planted_results[1])
    result = run_compare(*planted_results)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_compare_does_not_import_torch(planted_results):
    program = (
        "import sys; from kabsa.cli import main; main(standalone_mode=False); "
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", program, "compare", *planted_results]
    subprocess.run(command, check=True, capture_output=True)
