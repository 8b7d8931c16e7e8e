"""Generate the figures in README.md and docs/*.md: python -m benchmarks.tables

The figures come from the directory that `published` names in params.yaml. Nothing else reads that
directory. Each block replaces the text between `<!-- table: NAME -->` and `<!-- end -->`.
"""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import studies
from benchmarks.common import RESULTS_DIRECTORY, ROOT
from kabsa.studies.grid import ACCURACY
from kabsa.studies.rendering import format_table
from kabsa.studies.scores import format_paper_scores
from kabsa.studies.significance import PairedTest
from kabsa.utils.files import read_json

BLOCK_PATTERN = re.compile(r"(<!-- table: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
HEADLINE_DATASETS = {"rest14": "Rest14", "lap14": "Laptop14"}


def read_published(name: str) -> Any:
    return read_json(RESULTS_DIRECTORY / f"{name}.json")


def format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"


def format_test_scores(test: dict[str, Any]) -> str:
    return f"{100 * test['accuracy']:.2f} / {100 * test['macro_f1']:.2f}"


def format_paragraph(text: str) -> str:
    return textwrap.fill(text, 110, break_on_hyphens=False) + "\n"


def format_headline() -> str:
    grid, rows = studies.load_grid("main"), []
    for row in grid.rows:
        seed_counts = [len(grid.get_seed_scores(row, d, ACCURACY)) for d in HEADLINE_DATASETS]
        if all(seed_counts):
            tests = (grid.results[row, dataset]["test"] for dataset in HEADLINE_DATASETS)
            seeds = " and ".join(dict.fromkeys(map(str, seed_counts)))
            rows.append((row, seeds, *map(format_test_scores, tests)))
    stability = studies.load_grid("stability")
    paper_scores = (stability.get_paper_scores("kemff", d)[:2] for d in HEADLINE_DATASETS)
    rows.append(("KEMFF paper", "5", *map(format_paper_scores, paper_scores)))
    return format_table(("model", "seeds", *HEADLINE_DATASETS.values()), rows)


def compare_accuracy(study: str, row: str, *datasets: str) -> PairedTest:
    if not (test := studies.load_grid(study).compare_with_baseline(row, ACCURACY, *datasets)):
        raise ValueError(f"The study {study} has no published {row} on {', '.join(datasets)}.")
    return test


def format_findings() -> str:
    """The README's prose. Its verdicts are computed, like its numbers."""
    main = compare_accuracy("main", "kemff", *HEADLINE_DATASETS)
    syntax, amr, knowledge = ablations = [
        compare_accuracy("ablations", f"kemff_no-{part}", "lap14")
        for part in ("syntax", "semantics", "knowledge")
    ]
    verdicts = " or ".join(dict.fromkeys(test.verdict for test in ablations))
    lexicon = read_published("unknown_words")["accuracy"]["kemff_lap14"]
    workflow, speed = read_published("workflow"), read_published("speed")
    job = workflow["jobs"]["kemff_rest14"]
    tests = read_published("kemff_reviews")["test"]["datasets"]
    extraction = " and ".join(
        f"{format_percent(tests[dataset]['extraction']['f1'])} on {title}"
        for dataset, title in HEADLINE_DATASETS.items()
    )
    paragraphs = (
        f"`kemff` differs from `plain` by {main.difference:+.1f} points of accuracy: "
        f"{main.verdict}. On Laptop14, syntax changes it by {-syntax.difference:+.1f}, AMR by "
        f"{-amr.difference:+.1f} and knowledge by {-knowledge.difference:+.1f}: "
        f"[{verdicts}](docs/results.md#ablations). With invented opinion words, your lexicon "
        f"raises accuracy from {format_percent(lexicon['made_up'])} to "
        f"{format_percent(lexicon['made_up_with_lexicon'])}. `kemff_reviews` extracts aspects "
        f"with an F1 of {extraction}.",
        f"From an empty directory, the Rest14 run takes {job['seconds'] / 60:.1f} minutes and "
        f"{job['peak_gb']:.1f} GB on {workflow['cores']} {workflow['cpu']} cores with native "
        f"{speed['precision']}. There, KEMFF trains {speed['train_vs_transformers']:.1f} times as "
        "fast as a tuned `transformers` classifier, and predicts "
        f"{speed['predict_vs_transformers']:.1f} times as fast, parsing included.",
    )
    return "\n".join(map(format_paragraph, paragraphs))


def format_workflow() -> str:
    rows = [
        (
            job if job.startswith("kemff") else f"{job} table",
            f"{cost['seconds'] / 60:.1f}",
            round(cost["peak_gb"], 1),
        )
        for job, cost in read_published("workflow")["jobs"].items()
    ]
    return format_table(("target", "minutes", "peak GB"), rows)


def format_camera() -> str:
    test = read_published("kemff_camera")["test"]
    return f"On Chinese aspects, `kemff_camera` scores {format_test_scores(test)} with one seed.\n"


def format_extraction() -> str:
    pooled, rows = read_published("kemff_reviews")["test"], []
    for name, test in (pooled["datasets"] | {"pooled": pooled}).items():
        f1_scores = (test.get("extraction", {}).get(key) for key in ("f1", "end_to_end_f1"))
        calibration_error = f"{test['calibration_error']:.3f}"
        rows.append(
            (name, *map(format_percent, f1_scores), format_test_scores(test), calibration_error)
        )
    header = ("test set", "extraction F1", "end-to-end F1", "gold aspects", "calibration error")
    return format_table(header, rows)


def format_evidence() -> str:
    result = read_published("evidence")
    rows = [
        (title, format_percent(result[key]["drop"]), format_percent(result[key]["changed"]))
        for key, title in (("evidence", "the evidence"), ("random", "as many random words"))
    ]
    return format_table(("deleted", "probability drop, points", "predictions changed, %"), rows)


def format_speed() -> str:
    result, rows = read_published("speed"), []
    for section, verb in (("training", "train"), ("models", "train"), ("prediction", "predict")):
        for name, rates in result[section].items():
            speedups = ", ".join(
                f"{rates['kabsa'] / rate:.2f}× {baseline}"
                for baseline, rate in rates.items()
                if baseline not in ("kabsa", "aspects")
            )
            rows.append((f"{verb} {name}", rates["kabsa"], speedups))
    rates = result["distmult"]
    baselines = {"pykeen": "PyKEEN", "pykeen_with_our_allocator": "tuned PyKEEN"}
    speedups = ", ".join(f"{rates['kabsa'] / rates[k]:.1f}× {n}" for k, n in baselines.items())
    rows.append(("DistMult, WordNet", rates["kabsa"], speedups))
    notes = format_paragraph(
        f"After {rates['seconds']:.0f} s, DistMult's MRR is {rates['mrr']['kabsa']:.3f}, and "
        f"PyKEEN's at most {max(rates['mrr'][key] for key in baselines):.3f}. "
        f"A no-op workflow run takes {result['noop_seconds']:.1f} s."
    )
    return format_table(("task", "items/s", "relative speed"), rows) + "\n" + notes


def format_paths() -> str:
    """Each command on its largest input. `check` shows CSV and its slowest format."""
    largest = {
        command: max((int(row_count), cost) for row_count, cost in costs.items())
        for command, costs in read_published("paths")["paths"].items()
    }
    checks = [command for command in largest if command.startswith("check")]
    slowest_check = max(checks, key=lambda command: largest[command][1]["seconds"])
    rows = [
        (
            command,
            row_count,
            f"{cost['seconds']:.{1 if cost['seconds'] >= 1 else 2}f}",
            f"{cost['peak_gb']:.1f}" if cost.get("peak_gb") else "",
        )
        for command, (row_count, cost) in largest.items()
        if command not in checks or command in ("check .csv", slowest_check)
    ]
    return format_table(("command", "rows", "seconds", "peak GB"), rows)


def format_parser() -> str:
    result = read_published("parser")
    scores = (result[key] for key in ("uas", "amr_unlabelled_f1", "amr_labelled_f1"))
    header = ("UAS", "unlabelled AMR F1", "labelled AMR F1", "MB")
    size = f"{result['weights']['bytes'] / 1e6:.1f}"
    return format_table(header, [(*map(format_percent, scores), size)])


def format_backends() -> str:
    runs = read_published("backends")["runs"]
    rows = [
        (
            run["backend"],
            run["language"],
            run["model"] or "default",
            format_percent(run["uas"]),
            round(run["sentences_per_second"]),
        )
        for run in runs
        if "not_run" not in run
    ]
    table = format_table(("back end", "language", "model", "UAS", "sentences/s"), rows)
    unmeasured = ", ".join(dict.fromkeys(run["backend"] for run in runs if "not_run" in run))
    return f"{table}\nNot measured: {unmeasured}.\n" if unmeasured else table


def format_sources() -> str:
    rows = []
    for suffix in ("", "_sentiwordnet", "_senticnet"):
        report = read_published(f"knowledge_rest14{suffix}")
        rows.append(
            (
                report["sources"][0]["name"],
                *(report[key] for key in ("triples", "entities", "components")),
                *(f"{report['link_prediction'][key]:.3f}" for key in ("mrr", "hits_at_10")),
                *(format_percent(report[key]) for key in ("source_coverage", "matching_ratio")),
            )
        )
    header = ("source", "triples", "entities", "components", "MRR", "hits@10")
    return format_table((*header, "coverage, %", "matching ratio, %"), rows)


def format_unknown_words() -> str:
    keys = ("ordinary", "made_up", "made_up_with_lexicon")
    rows = [
        (model, *(format_percent(scores.get(key)) for key in keys))
        for model, scores in read_published("unknown_words")["accuracy"].items()
    ]
    return format_table(("model", "ordinary text", "made-up words", "with their polarities"), rows)


def format_optimizations() -> str:
    measurement = read_published("optimizations")
    rows = [
        (name, workload, f"{ratio['median']:.2f}", f"{ratio['q1']:.2f} to {ratio['q3']:.2f}")
        for name, workloads in measurement["speedups"].items()
        for workload, ratio in workloads.items()
    ]
    table = format_table(("optimization", "workload", "median speedup", "quartiles"), rows)
    hardware = f"{measurement['cores']} {measurement['cpu']} cores in {measurement['precision']}"
    return f"{table}\nOver {measurement['rounds']} paired rounds, on {hardware}.\n"


FORMATTERS: dict[str, Callable[[], str]] = {
    formatter.__name__.removeprefix("format_"): formatter
    for formatter in (
        format_headline,
        format_findings,
        studies.format_kemff,
        studies.format_kemff_variants,
        studies.format_cost,
        studies.format_sigcn,
        studies.format_sigcn_ablations,
        studies.format_citsa,
        format_camera,
        format_extraction,
        format_workflow,
        format_speed,
        format_optimizations,
        format_paths,
        format_evidence,
        format_parser,
        format_backends,
        format_sources,
        format_unknown_words,
    )
}


def list_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def render_page(page: Path) -> str:
    """Return the text of `page` with every generated block up to date."""
    text = page.read_text(encoding="utf-8")
    return BLOCK_PATTERN.sub(lambda match: match[1] + FORMATTERS[match[2]]() + match[3], text)


def main() -> None:
    studies.write_plots()
    for page in list_pages():
        page.write_text(render_page(page), encoding="utf-8")


if __name__ == "__main__":
    main()
