"""Compensate for what `dvc exp run` does before it calls Snakemake."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kabsa.config.loading import read_yaml
from kabsa.config.paths import STAMPS_DIRECTORY
from kabsa.config.settings import as_list
from kabsa.utils.files import compute_checksum, read_json, write_json

LOCK_FILE = Path("dvc.lock")


def link_intermediates(directories: Iterable[Path]) -> None:
    """In the temporary clone of `dvc exp run --temp` or `--queue`, use the workspace's data/."""
    workspace = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    if Path.cwd().is_relative_to(workspace / ".dvc/tmp"):
        for directory in directories:
            (workspace / directory).mkdir(parents=True, exist_ok=True)
            directory.parent.mkdir(exist_ok=True)
            if not directory.exists():
                directory.symlink_to(workspace / directory)


def record_publication(target: str, key: str) -> None:
    (STAMPS_DIRECTORY / target).mkdir(parents=True, exist_ok=True)
    write_json(STAMPS_DIRECTORY / target / "published.json", [key, _hash_lock_file()])


def iter_reverted_keys() -> Iterator[str]:
    """Yield the publish jobs that `dvc exp run` has undone.

    It resets the outputs to dvc.lock, which lacks what Snakemake published since the last DVC run.
    """
    if "DVC_EXP_BASELINE_REV" in os.environ:
        for target in as_list(read_yaml(Path("params.yaml")).get("targets")):
            with suppress(FileNotFoundError, ValueError):
                key, lock_hash = read_json(STAMPS_DIRECTORY / str(target) / "published.json")
                if lock_hash == _hash_lock_file():
                    yield key


def _hash_lock_file() -> str | None:
    return compute_checksum(LOCK_FILE) if LOCK_FILE.exists() else None
