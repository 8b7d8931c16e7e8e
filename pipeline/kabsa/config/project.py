"""The workflow's files, in the wheel or around the package in a checkout, and how to run them."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from kabsa.config.paths import DEFAULTS_FILE, PACKAGE_DIRECTORY
from kabsa.utils.errors import KabsaError

IGNORED_PATHS = {
    ".gitignore": ("/.snakemake/", "/data/", "/logs/", "/models/", "/results/", "/run.html"),
    # DVC then shows only the keys that dvc.yaml lists, instead of a column for each key.
    ".dvcignore": ("/params.yaml",),
}
PATH_VARIABLES = ("KABSA_MIRROR", "NLTK_DATA", "PIP_FIND_LINKS", "HF_HOME")


def get_project_root() -> Path:
    packaged = PACKAGE_DIRECTORY / "project"
    return packaged if packaged.is_dir() else PACKAGE_DIRECTORY.parents[1]


def find_snakefile() -> Path:
    """A checkout in the current directory takes precedence over the installed copy."""
    is_checkout = Path("Snakefile").is_file() and Path("pipeline/kabsa").is_dir()
    return (Path.cwd() if is_checkout else get_project_root()) / "Snakefile"


def build_snakemake_command(arguments: Sequence[str]) -> list[str]:
    """Use all cores, unless `arguments` sets --cores."""
    options = ["--snakefile", str(find_snakefile()), "--cores=all"]
    return [sys.executable, "-P", "-m", "snakemake", *options, *arguments]


def get_subprocess_environment() -> dict[str, str]:
    """Return the environment with absolute paths, for a subprocess in another directory."""
    paths = {name: Path(os.environ[name]) for name in PATH_VARIABLES if os.environ.get(name)}
    return os.environ | {name: str(path.resolve()) for name, path in paths.items() if path.is_dir()}


def init_project(directory: Path) -> list[Path]:
    """Write whichever of params.yaml and dvc.yaml is missing, and extend the ignore files."""
    templates = {"params.yaml": DEFAULTS_FILE, "dvc.yaml": get_project_root() / "dvc.yaml"}
    new_paths = [directory / name for name in templates if not (directory / name).exists()]
    if not new_paths:
        raise KabsaError(
            f"{directory} has a params.yaml and a dvc.yaml already. Nothing was changed."
        )
    directory.mkdir(parents=True, exist_ok=True)
    for path in new_paths:
        text = templates[path.name].read_text(encoding="utf-8")
        path.write_text(text.replace("- snakemake", "- kabsa run"), encoding="utf-8")
    for name, patterns in IGNORED_PATHS.items():
        with (directory / name).open("a+", encoding="utf-8") as file:
            file.seek(0)
            lines = file.read().splitlines()
            missing = [f"{pattern}\n" for pattern in patterns if pattern not in lines]
            file.writelines(["\n"] * bool(lines and missing) + missing)
    return new_paths
