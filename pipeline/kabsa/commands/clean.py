"""kabsa clean"""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from kabsa.utils.errors import KabsaError

# Only entries that are named by a key are ever removed, so a user's own files in data/ are safe.
KEY_PATTERN = re.compile(r"(?P<stem>.+-[0-9a-f]{12})(\.\w+)*")


@click.command()
@click.option("-n", "--dry-run", is_flag=True, help="List the paths, and remove nothing.")
def clean(dry_run: bool) -> None:
    """Remove the intermediates and logs that no result and no entry of `targets` needs."""
    from tqdm import tqdm

    from kabsa.utils.files import remove_path

    if not Path("data").is_dir():
        click.echo("There is no directory data/ here, so there is nothing to remove.")
        return
    with exclude_runs():
        paths, byte_count = find_unused_paths(), 0
        for path in paths:
            byte_count += sum(file.lstat().st_size for file in (path, *path.rglob("*")))
            if dry_run or path.is_dir():
                click.echo(path)
            if not dry_run:
                remove_path(path)
    verb = "Would remove" if dry_run else "Removed"
    click.echo(f"{verb} {len(paths):,} paths, {tqdm.format_sizeof(byte_count, 'B')}.")


def find_unused_paths() -> list[Path]:
    from kabsa.workflow.api import create_planner
    from kabsa.workflow.dag import get_data_directories
    from kabsa.workflow.job import iter_upstream, read_result_spec, read_spec

    planner = create_planner()
    jobs = [planner.plan_target(name) for name in planner.project.params.targets]
    for result in Path("results").glob("*.json"):
        if job := read_result_spec(result):
            jobs.append(job)
        else:  # it was pulled from another machine, or is not a result
            with suppress(KabsaError):
                jobs.append(planner.plan_target(result.stem))
    keys = [job.key for job in jobs if job]
    upstream = list(iter_upstream(keys, lambda key: planner.jobs.get(key) or read_spec(key)))
    required = {f"{job.name}-{job.fingerprint[:12]}" for job in upstream}
    # A setting can name an intermediate, as in `encoder.name: data/runs/KEY/model`.
    required |= {
        match["stem"]
        for job in upstream
        for file in job.files
        for match in filter(None, map(KEY_PATTERN.fullmatch, Path(file).resolve().parts))
    }
    log_directories = [Path("logs", rule.name) for rule in planner.rules]
    return sorted(
        path
        for directory in (*get_data_directories(planner.rules), *log_directories)
        for path in directory.glob("*")
        if (match := KEY_PATTERN.fullmatch(path.name)) and match["stem"] not in required
        if path.name == match["stem"] or not path.is_dir()  # KEY.bak is a user's copy
    )


@contextmanager
def exclude_runs() -> Iterator[None]:
    """Fail if the workflow is running here, and make new runs wait."""
    from kabsa.workflow.job import JOBS_DIRECTORY, RUN_LOCK

    JOBS_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with RUN_LOCK.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise KabsaError("The workflow is running in this directory. Wait for it.") from error
        yield
