"""Studies: the paired t-test, the tables, and the step that writes them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kabsa.config.params import Study
from kabsa.config.paths import PAPERS_FILE
from kabsa.studies.grid import ResultGrid
from kabsa.studies.rendering import format_table
from kabsa.studies.report import format_study, write_study
from kabsa.studies.significance import run_paired_t_test
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import read_json, write_json


def make_result(accuracy_by_seed):
    runs = [
        {"seed": seed, "test": {"accuracy": accuracy, "macro_f1": 0.5}}
        for seed, accuracy in accuracy_by_seed.items()
    ]
    return {"runs": runs, "test": runs[0]["test"], "dev": None}


def run_study(directory, study, results):
    paths = [directory / f"cell{index}.json" for index in range(len(results))]
    for path, result in zip(paths, results, strict=True):
        write_json(path, result)
    outputs = [directory / f"study_x{suffix}" for suffix in (".json", ".md", ".svg")]
    write_study(*outputs, "fingerprint", "x", study, paths, PAPERS_FILE)
    return read_json(outputs[0])


def test_paired_t_test_matches_the_closed_form():
    # The differences 1, 2, 3 have t = 2√3 on two degrees of freedom, whose 97.5% quantile is 4.303.
    actual = run_paired_t_test([81, 92, 73], [80, 90, 70])
    assert (actual.difference, actual.verdict) == (2, "no measurable effect")
    assert actual.p == pytest.approx(1 - (12 / 14) ** 0.5)
    assert actual.interval == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=0.001)
    scores = [82, 92.1, 71.9], [80, 90, 70]  # an unpaired test would find no difference
    assert run_paired_t_test(*scores).verdict == "better"
    assert run_paired_t_test(*scores, lower_is_better=True).verdict == "worse"


@pytest.mark.parametrize("candidate", [[90], [90.1, 80.1]])
def test_one_pair_or_zero_variance_has_no_p_value(candidate):
    actual = run_paired_t_test(candidate, [70, 60][: len(candidate)])
    assert (actual.verdict, actual.p, actual.interval) == ("too few seeds", None, None)


@given(st.lists(st.tuples(st.integers(0, 100), st.integers(0, 100)), min_size=1, max_size=6))
def test_verdict_agrees_with_its_interval_and_is_antisymmetric(pairs):
    candidate, baseline = zip(*pairs, strict=True)
    actual, swapped = run_paired_t_test(candidate, baseline), run_paired_t_test(baseline, candidate)
    low, high = actual.interval or (0, 0)
    assert (actual.verdict == "better", actual.verdict == "worse") == (low > 0, high < 0)
    assert (actual.verdict == "better") == (swapped.verdict == "worse")


def test_table_pairs_equal_seeds_and_includes_paper_scores():
    results = {
        ("plain", "a"): make_result({1: 0.1, 2: 0.7, 3: 0.8, 4: 0.6}),
        ("kemff", "a"): make_result({4: 0.62, 3: 0.821, 2: 0.719}),
        ("plain", "b"): make_result({1: 0.5}),
    }
    paper = {"source": "T.", "rows": {"plain": {"a": [80, 70]}, "kemff": {"any": [85, 75, 1, 2]}}}
    page = format_study(ResultGrid("test", ("plain", "kemff"), ("a", "b"), results, paper))
    assert "| a | kemff | 3 | 72.00 ± 10.05 | 50.00 ± 0.00 | 85.00 ± 1.00 / 75.00 ± 2.00 |" in page
    assert (
        "| a | kemff | 3 | +2.00 (+1.75 to +2.25), p 0.001 | +0.00 | better accuracy | +5.00 |"
        in page
    )
    assert "| b | kemff" not in page and "| all |" not in page


def test_write_study_assigns_results_in_the_order_of_cells(tmp_path):
    study = Study(rows=["plain", "kemff"], datasets=["lap14", "rest14"], paper="kemff-main")
    summary = run_study(tmp_path, study, [make_result({1: n / 8}) for n in range(1, 5)])
    assert [(c["row"], c["dataset"], c["accuracy"]["mean"]) for c in summary["cells"]] == [
        ("plain", "lap14", 12.5),
        ("kemff", "lap14", 25),
        ("plain", "rest14", 37.5),
        ("kemff", "rest14", 50),
    ]
    assert summary["cells"][1]["paper"] == [83.23, 80.74]
    assert "cell3.json" in (tmp_path / "study_x.md").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"scores": "dev"}, "cell0.json has no dev scores"), ({"paper": "x"}, "Choose from: kemff")],
)
def test_write_study_rejects_missing_scores_and_unknown_papers(tmp_path, settings, message):
    with pytest.raises(KabsaError, match=message):
        run_study(tmp_path, Study(rows="kemff", datasets="a", **settings), [make_result({1: 0.5})])


def test_markdown_table_escapes_cells():
    assert r"| \<b\>\| | 1,200 |" in format_table(["a", "b"], [("<b>|", 1200)])
