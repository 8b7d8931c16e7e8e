"""The study, cost and plots targets."""

import json
import shutil

import pytest

from kabsa.config.params import Study
from kabsa.config.paths import PAPERS_FILE
from kabsa.studies.grid import read_paper_table
from kabsa.utils.errors import KabsaError
from kabsa.workflow.api import create_planner
from support.planning import plan

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_every_shipped_study_can_be_planned(tmp_path):
    (tmp_path / "vectors.txt").touch()
    planner = create_planner()
    for name in planner.project.params.studies:
        job = planner.plan_target(f"study_{name}")
        study = Study(**job.arguments["study"])
        assert len(job.inputs["results"]) == len(study.rows) * len(study.datasets)
        assert read_paper_table(PAPERS_FILE, study.paper).get("rows", {}).keys() <= set(study.rows)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"rows": []}, "studies.x:\n  rows"),
        ({"rows": ["kemff_no-syntx"]}, "there is no variant 'no-syntx'"),
        ({"variants": "trial"}, "has no test split"),
        ({"variants": "refit", "scores": "dev"}, "trains on dev"),
        ({"variants": "no-dev", "scores": "dev"}, "has no dev split"),
        ({"paper": "table4"}, "Choose from: kemff-main"),
    ],
)
def test_a_study_that_cannot_work_is_refused_before_it_runs(study, message):
    studies = {"x": {"rows": "kemff", "datasets": "lap14"} | study}
    with pytest.raises(KabsaError, match=message):
        plan("study_x", studies=studies, variants={"no-dev": {"corpus": {"dev_fraction": 0}}})


def test_a_study_builds_each_cell_from_the_users_runs(project):
    project.set(studies={"x": {"rows": ["plain", "kemff"], "datasets": "tiny", "seeds": 2}})
    assert project.run(target="results/study_x.md").count("train") == 3  # one is there already
    page = (project / "results/study_x.md").read_text()
    cell = project.read_result("study_x")["cells"][1]["accuracy"]
    kemff, plain = (project.read_result(f"{m}_tiny_seeds2")["test"] for m in ("kemff", "plain"))
    difference = 100 * (kemff["accuracy"] - plain["accuracy"])
    assert cell["comparison"]["difference"] == pytest.approx(difference)
    assert f"| tiny | kemff | 2 | {difference:+.2f}" in page
    assert "points from plain" in (project / "results/study_x.svg").read_text()
    assert project.dry_run(target="results/study_x.md") == []

    # Results of other code are never taken, from the directory in `published` or from results/.
    shutil.copytree(project / "results", project / "docs/results")
    project.append("pipeline/kabsa/models/kemff.py", "EDITED = True\n")
    expected = ["publish", "score", "score", "study", "train", "train"]
    assert project.dry_run(target="results/study_x.md") == expected


def test_the_cost_profile(project):
    project.set(studies={"cost": {"datasets": "tiny"}})
    assert project.run(target="results/study_cost.md") == ["cost", "study"]
    cost = project.read_result("cost_kemff_tiny")["cost"]
    trained = project.read_result()["runs"][0]["trained_parameters"]
    assert cost["trained_millions"] == round(trained / 1e6, 2)
    assert len(cost) == 10 and min(cost[key] for key in ("epoch_seconds", "parse_gb")) > 0
    assert (
        f"| an epoch, s | {cost['epoch_seconds']:.1f} |"
        in (project / "results/study_cost.md").read_text()
    )


def test_snakemakes_report_gathers_the_plots_of_a_result(project):
    target = "results/plots_kemff_tiny.json"
    project.set(case_studies={"en": [{"text": "Good soup <script>", "aspects": ["soup", "tea"]}]})
    assert project.run("--report", "run.html", "--report-after-run", target=target) == ["plots"]
    report = (project / "run.html").read_text()
    for title in ("Learning curves", "Confusion matrix", "number of aspects", "confident errors"):
        assert title in report
    page = (project / "results/plots_kemff_tiny/attention.html").read_text()
    assert "soup</span>" in page and "<script" not in page
    plots = project.read_result("plots_kemff_tiny")
    assert [list(case["attention"]) for case in plots["cases"]] == [["semantics", "knowledge"]]
    lines = (project / "results/kemff_tiny.predictions.jsonl").read_text().splitlines()
    error_confidences = [
        row["confidence"] for row in map(json.loads, lines) if row["label"] != row["sentiment"]
    ]
    assert error_confidences and [row["confidence"] for row in plots["errors"]] == sorted(
        error_confidences, reverse=True
    )
    project.set(train={"epochs": 3})
    assert project.dry_run(target=target) == ["plots", "publish", "score", "train"]
