"""The step that gathers the runs of all seeds into a result file and a model directory."""

import logging
import shutil
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from statistics import fmean, mean, stdev
from typing import Any

from kabsa.models.manifest import MODEL_FILES
from kabsa.training.result import write_result
from kabsa.training.summary import get_constant_prediction
from kabsa.utils.files import read_json, write_atomically, write_json

SCORES = ("accuracy", "macro_f1", "macro_precision", "macro_recall", "calibration_error")
MAX_CHANGES_LENGTH = 42

log = logging.getLogger(__name__)


def publish_result(
    models: Sequence[Path],
    summaries: Sequence[Path],
    checks: Path,
    cleaning: Path,
    parse_counts: Sequence[Path],
    revision: Path,
    result: Path,
    predictions: Path,
    metrics: Path,
    model_directory: Path,
    fingerprint: str,
    description: dict[str, Any],
    changes: dict[str, Any],
    warnings: list[str],
    scores: Sequence[Path] = (),
    seed_predictions: Sequence[Path] = (),
    embedding: Path | None = None,
    coverage: Path | None = None,
    validation_run: Path | None = None,
    extra: Path | None = None,
) -> None:
    runs = [
        {**read_json(summary), "test": test and read_json(test)}
        for summary, test in zip_longest(summaries, scores)
    ]
    best = max(range(len(runs)), key=lambda run: runs[run]["epochs"][-1].get("dev_accuracy", 0))
    validation = read_json(validation_run) if validation_run else None
    with predictions.open("wb") as file:
        file.writelines(path.read_bytes() for path in seed_predictions)
    content = {
        **{key: description[key] for key in ("model", "dataset", "variants")},
        "seeds": [run["seed"] for run in runs],
        "test": average_over_seeds([run["test"] for run in runs]) if scores else None,
        "dev": _average_dev_scores(
            [run["epochs"][-1] for run in ([validation] if validation else runs)]
        ),
        "warnings": [*warnings, *(warning for run in runs for warning in get_warnings(run))],
        **read_json(checks),
        "cleaning": read_json(cleaning),
        "extra": extra and read_json(extra),
        "not_in_imported_parses": dict(
            zip(("train", "test"), map(read_json, parse_counts), strict=False)
        ),
        "knowledge": coverage and _read_knowledge_summary(embedding, coverage),
        "runs": runs,
        "rehearsal": validation,
        "encoder_revision": read_json(revision),
        **{
            key: description[key]
            for key in ("settings", "reading", "hidden_words", "files", "file_names", "versions")
        },
        "published_seed": runs[best]["seed"],
    }
    for warning in content["warnings"]:
        log.warning("kabsa: %s", warning)
    write_json(metrics, _summarize_for_dvc(content, changes))
    copies = {model_directory / path.name: path for path in _list_model_files(models[best])}
    write_result(result, content, fingerprint, [predictions, metrics], copies)
    install_model(models[best], model_directory)


def install_model(source: Path, directory: Path) -> None:
    """Replace the model's files once all are copied. Other files in `directory` stay."""
    with ExitStack() as stack:
        # The stack unwinds in reverse, so the largest file, most likely to fail, is flushed first.
        for path in sorted(_list_model_files(source), key=lambda path: path.stat().st_size):
            temporary_path = stack.enter_context(write_atomically(directory / path.name))
            shutil.copyfile(path, temporary_path)  # without its mode: safetensors writes 0600
    for name in MODEL_FILES:
        if not (source / name).exists():
            (directory / name).unlink(missing_ok=True)


def _list_model_files(directory: Path) -> list[Path]:
    return [directory / name for name in MODEL_FILES if (directory / name).exists()]


def _summarize_for_dvc(content: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return few enough values that DVC's tables fit a terminal."""
    split = "test" if content["test"] else "dev"
    scores = content[split] or {}
    sources = content["settings"].get("knowledge", {}).get("source", ["none"])
    return {
        split: {name: round(scores[name], 4) for name in SCORES[:2] if name in scores},
        "source": "+".join(content["file_names"].get(source, source) for source in sources),
        "changed": format_changes(changes),
    }


def format_changes(changes: dict[str, Any]) -> str | None:
    """A long list is cut, and ends with a hash so that different lists still differ."""
    text = " ".join(f"{key}={value}" for key, value in sorted(changes.items()))
    if len(text) <= MAX_CHANGES_LENGTH:
        return text or None
    suffix = f"... #{zlib.crc32(text.encode()):08x}"
    return text[: MAX_CHANGES_LENGTH - len(suffix)] + suffix


def average_over_seeds(tests: Sequence[dict[str, Any]]) -> dict[str, Any]:
    summary = {"n": tests[0]["n"]}
    for name in SCORES:
        values = [test[name] for test in tests]
        summary |= {name: fmean(values), f"{name}_std": stdev(values) if len(values) > 1 else None}
    counts = {label: scores["n"] for label, scores in tests[0]["classes"].items() if scores["n"]}
    summary["classes"] = {
        label: {"n": n}
        | {
            name: fmean(test["classes"][label][name] for test in tests)
            for name in ("precision", "recall", "f1")
        }
        for label, n in counts.items()
    }
    if extractions := [test["extraction"] for test in tests if "extraction" in test]:
        summary["extraction"] = {
            name: mean(e[name] for e in extractions) for name in extractions[0]
        }
    if pooled := [test["datasets"] for test in tests if "datasets" in test]:
        summary["datasets"] = {
            name: average_over_seeds([p[name] for p in pooled]) for name in pooled[0]
        }
    return summary


def _read_knowledge_summary(embedding: Path | None, coverage: Path) -> dict[str, Any]:
    coverages = {name: value for name, value in read_json(coverage).items() if name != "uncovered"}
    return (read_json(embedding) if embedding else {}) | coverages


def _average_dev_scores(last_epochs: Sequence[dict[str, float]]) -> dict[str, float] | None:
    names = [name for name in last_epochs[0] if name.startswith("dev_")]
    return {n.removeprefix("dev_"): fmean(e[n] for e in last_epochs) for n in names} or None


def get_warnings(run: dict[str, Any]) -> list[str]:
    warnings = list(run["warnings"])
    if run["test"] and (label := get_constant_prediction(run["test"])):
        warnings.append(f"Seed {run['seed']} predicts {label} for every test example.")
    return warnings
