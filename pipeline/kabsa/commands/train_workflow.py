"""`kabsa train`: run the workflow on a user's file, and install the model directory."""

import logging
import os
import subprocess
from pathlib import Path
from typing import Any

from kabsa.config.loading import deep_merge, validate_settings
from kabsa.config.paths import MANIFEST_FILE
from kabsa.config.project import build_snakemake_command, get_subprocess_environment
from kabsa.config.registry import DEFAULT_MODELS
from kabsa.config.settings import DatasetConfig
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.language import is_mostly_chinese
from kabsa.corpus.records import Record
from kabsa.training.publish import install_model
from kabsa.training.summary import describe_scores
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import (
    read_json,
    remove_path,
    validate_writable,
    write_atomically,
    write_json,
)
from kabsa.workflow.fingerprint import to_json
from kabsa.workflow.params import ProjectSettings

WORK_DIRECTORY = Path(".kabsa")
DATASET = "own"
RESULT_FILE = "result.json"
# A small file gets smaller batches, for this many steps in an epoch.
MIN_STEPS, MIN_BATCH_SIZE = 25, 4

log = logging.getLogger(__name__)


def train_from_file(
    dataset: dict[str, Any], model: str | None, overrides: dict[str, Any], output_directory: Path
) -> str:
    """Return a summary of the scores."""
    _validate_output_directory(output_directory)
    data = validate_settings(DatasetConfig, dataset, "the options")
    records, *_ = [read_labelled(path, data.reader_options) for path in data.files.values()]
    has_aspects = any(aspect.spans for record in records for aspect in record.aspects)
    name = f"{model or DEFAULT_MODELS['aspects' if has_aspects else 'reviews']}_{DATASET}"
    inferred = _infer_settings(records, extract=has_aspects and not data.partial)
    project = ProjectSettings(
        deep_merge(overrides, {"datasets": {DATASET: dataset}}),
        extra_defaults={"datasets": {DATASET: {"settings": inferred}}},
    )
    if model and model not in project.models:
        raise KabsaError(
            f"There is no model {model!r}. Choose from: {', '.join(project.models)}; or name a "
            f'custom model\'s class in params.yaml, as in models: {{{model}: "my_file:MyModel"}}.'
        )
    target = project.resolve_target(name)
    for conflict in target.conflicts:
        log.warning(conflict)

    WORK_DIRECTORY.mkdir(exist_ok=True)
    (WORK_DIRECTORY / ".gitignore").write_text("*\n")
    config = {**dict(target.settings), "models": project.params.models, "datasets": {DATASET: data}}
    write_json(WORK_DIRECTORY / f"{name}.json", to_json(config, lambda path: str(path.resolve())))
    environment = get_subprocess_environment()
    if project.params.models:  # their modules are in the current directory
        search_path = filter(None, [environment.get("PYTHONPATH"), str(Path.cwd())])
        environment["PYTHONPATH"] = os.pathsep.join(search_path)
    arguments = [f"results/{name}.json", "--configfile", f"{name}.json", "--quiet", "all"]
    command = build_snakemake_command(arguments)
    if subprocess.run(command, cwd=WORK_DIRECTORY, env=environment).returncode:
        raise KabsaError(f"Training failed with the error above. {output_directory} is unchanged.")

    result = read_json(WORK_DIRECTORY / f"results/{name}.json")
    del result["published"]
    _validate_output_directory(output_directory)
    with write_atomically(output_directory / RESULT_FILE) as result_path:
        write_json(result_path, result)
        install_model(WORK_DIRECTORY / "models" / name, output_directory)
    remove_path(WORK_DIRECTORY / "models" / name)
    return "\n".join([*_format_scores(result), f"Wrote {output_directory}"])


def _infer_settings(records: list[Record], extract: bool) -> dict[str, Any]:
    """Return the defaults that follow from the file."""
    batch_size = max(len(records) // MIN_STEPS, MIN_BATCH_SIZE)
    chinese_count = sum(is_mostly_chinese(record.text) for record in records)
    return {
        "language": "zh" if chinese_count > len(records) / 2 else "en",
        "features": {"extract": extract},
        "train": {"batch_size": min(batch_size, ProjectSettings({}).params.train.batch_size)},
    }


def _validate_output_directory(directory: Path) -> None:
    if directory.is_file():
        raise KabsaError(f"{directory} is a file. Set --out to a directory.")
    validate_writable(directory / MANIFEST_FILE)
    names = sorted(path.name for path in directory.glob("*"))
    if names and MANIFEST_FILE not in names:
        raise KabsaError(
            f"{directory} contains files that are no part of a model, such as {names[0]}. "
            "Set --out to a new or empty directory, or to a model directory."
        )


def _format_scores(result: dict[str, Any]) -> list[str]:
    scores = {name: value for name, value in (result["dev"] or {}).items() if name != "loss"}
    lines = [f"Dev {name.replace('_', ' ')}: {value:.1%}" for name, value in scores.items()]
    run = next(run for run in result["runs"] if run["seed"] == result["published_seed"])
    return lines + (["", "Test:", describe_scores(run["test"]), ""] if run["test"] else [])
