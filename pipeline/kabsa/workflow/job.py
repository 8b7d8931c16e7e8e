"""Run one job: `python -m kabsa.workflow.job THREADS LOG KEY GPUS`.

The step's function receives its arguments, its inputs and temporary paths for its outputs, by name.
If it has these parameters, it also receives `fingerprint`, and a `checkpoint` path that survives a
kill.
"""

import fcntl
import inspect
import logging
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

if __name__ == "__main__":  # the imports below are most of a short job, and Ctrl-C can hit them
    sys.excepthook = lambda *info: (
        None if info[0] is KeyboardInterrupt else sys.__excepthook__(*info)
    )

from pydantic import BaseModel, validate_call

from kabsa.utils.errors import KabsaError, describe_error, is_interrupt
from kabsa.utils.files import read_json, remove_path, write_atomically
from kabsa.utils.gpus import claim_gpu
from kabsa.utils.memory import optimize_startup
from kabsa.workflow.dvc import record_publication
from kabsa.workflow.fingerprint import compute_digest, hash_code

JOBS_DIRECTORY = Path("data/jobs")
RUN_LOCK = JOBS_DIRECTORY / ".lock"  # each run holds it shared
ERROR_SUFFIX = ".error"
# A killed process cannot report, so this is written first and removed on success.
KILLED_MESSAGE = (
    "The job {key} was killed, most often for lack of memory. Run the same command again: "
    "it resumes. If it recurs, lower --cores or train.batch_size."
)

log = logging.getLogger("kabsa")


class JobSpec(BaseModel):
    """The content of data/jobs/{key}.json: everything that running a job requires."""

    rule: str
    key: str
    name: str
    target: str | None  # for a job whose outputs are under results/
    fingerprint: str
    is_download: bool
    function: str
    arguments: dict[str, Any]
    inputs: dict[str, str | list[str]]
    outputs: dict[str, str]
    upstream: dict[str, list[str]]  # for each input, the keys of the jobs that write it
    gates: list[str]  # the inputs that the function does not receive
    modules: list[str]
    code: str
    versions: dict[str, str]
    files: dict[str, str]  # the sha256 of each user's file in `arguments`

    @property
    def lock_path(self) -> Path:
        return JOBS_DIRECTORY / f"{self.target or self.key}.lock"

    @property
    def has_outputs(self) -> bool:
        return all(map(os.path.exists, self.outputs.values()))


def get_spec_path(key: str) -> Path:
    return JOBS_DIRECTORY / f"{key}.json"


def read_spec(key: str, root: Path = Path()) -> JobSpec | None:
    with suppress(FileNotFoundError, ValueError):
        return JobSpec.model_validate_json((root / get_spec_path(key)).read_bytes())
    return None


def read_result_spec(result: Path, root: Path = Path()) -> JobSpec | None:
    """Return the job that wrote a file under results/."""
    with suppress(ValueError, KeyError, TypeError):
        return read_spec(f"{result.stem}-{read_json(result)['fingerprint'][:12]}", root)
    return None


def iter_upstream(
    keys: Iterable[str], get_job: Callable[[str], JobSpec | None]
) -> Iterator[JobSpec]:
    """Yield the jobs of `keys` and every job whose output they read, each once."""
    pending, visited = list(keys), set()
    for key in pending:
        if key not in visited and (job := get_job(key)):
            visited.add(key)
            pending += [k for name, ks in job.upstream.items() if name not in job.gates for k in ks]
            yield job


def run_job(job: JobSpec) -> None:
    if hash_code(job.modules) != job.code:
        raise KabsaError(
            f"The code of the rule {job.rule} changed after the job was planned. "
            "Build the result again."
        )
    with optimize_startup():
        function = pkgutil.resolve_name(job.function)
    checkpoint = Path(next(iter(job.outputs.values()))).with_name("checkpoint.safetensors")
    optional = {"fingerprint": job.fingerprint, "checkpoint": checkpoint}
    parameters = inspect.signature(function).parameters
    arguments = job.arguments | {name: v for name, v in optional.items() if name in parameters}
    arguments |= {name: paths for name, paths in job.inputs.items() if name not in job.gates}
    with ExitStack() as stack:
        for name, path in job.outputs.items():
            arguments[name] = stack.enter_context(write_atomically(Path(path)))
        validate_call(function)(**arguments)
        for file, digest in job.files.items():
            if compute_digest(Path(file)) != digest:
                remove_path(checkpoint)
                raise KabsaError(f"{file} changed while the workflow ran. Run it again.")
    remove_path(checkpoint)
    if job.target:
        record_publication(job.target, job.key)


@contextmanager
def lock_job(job: JobSpec) -> Iterator[bool]:
    """Yield whether another process was running the job: one can outlive a killed Snakemake."""
    with job.lock_path.open("a") as lock:
        was_running = False
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            was_running = True
            log.warning("Waiting for the job %s in another process", job.key)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield was_running


def run_exclusively(job: JobSpec, uses_gpu: bool | None) -> None:
    with lock_job(job) as was_running:
        if job.target or not (was_running and job.has_outputs):
            with claim_gpu(uses_gpu):
                run_job(job)


def main(threads: str, log_file: str, key: str, gpu_count: str) -> None:
    from joblib import cpu_count  # it respects a container's CPU quota

    thread_count = str(min(int(threads), cpu_count()))
    for library in ("OMP", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = thread_count
    logging.raiseExceptions = False  # a log on a full disk must not hide the message below
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(logging.StreamHandler())
    error_file = Path(log_file).with_suffix(ERROR_SUFFIX)
    try:
        error_file.write_text(KILLED_MESSAGE.format(key=key), encoding="utf-8")
        log.addHandler(logging.FileHandler(log_file, mode="w", encoding="utf-8"))
        if not (job := read_spec(key)):
            raise KabsaError(f"{get_spec_path(key)} was deleted. Run the same command again.")
        run_exclusively(job, None if gpu_count == "none" else bool(int(gpu_count)))
    except (Exception, KeyboardInterrupt) as error:
        message = describe_error(error)
        if not is_interrupt(error):  # each running job would repeat it
            log.error("kabsa: %s", message or "This job failed.", exc_info=message is None)
        with suppress(OSError):
            error_file.write_text(message or "", encoding="utf-8")
        sys.exit(130 if is_interrupt(error) else 1)
    error_file.unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
