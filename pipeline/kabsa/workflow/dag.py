"""Connect the rules' declarations to Snakemake. docs/workflow.md explains the design."""

import fcntl
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.utils import available_cpu_count

from kabsa.config.loading import iter_leaves, read_yaml
from kabsa.config.paths import STAMPS_DIRECTORY
from kabsa.config.settings import as_list
from kabsa.training.result import read_current_result
from kabsa.utils import gpus
from kabsa.utils.errors import KabsaError, describe_error
from kabsa.workflow import dvc
from kabsa.workflow.fingerprint import replace_text
from kabsa.workflow.job import (
    ERROR_SUFFIX,
    JOBS_DIRECTORY,
    RUN_LOCK,
    JobSpec,
    get_spec_path,
    lock_job,
    read_spec,
    run_job,
)
from kabsa.workflow.params import ProjectSettings
from kabsa.workflow.steps import Dependency, Planner, Step

MAX_THREADS = 8
# A cluster job knows only its wildcards. This variable passes it the key of each `target`.
KEYS_VARIABLE = "KABSA_TARGET_KEYS"


class Dag:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.start_time = time.time()
        self.targets: tuple[str, ...] = ()
        self.jobs: dict[str, JobSpec] = {}  # by the value of the wildcard `key` or `target`
        self.results: dict[str, Any] = {}  # by key: the result if it is current, or None
        self.messages: set[str] = set()

    def load(self, overrides: dict[str, Any]) -> None:
        """Call this once the rules are defined."""
        self.rules = [rule for rule in self.workflow.rules if hasattr(rule.params, "step")]
        for rule in self.rules:
            for name, input_function in rule.input.items():
                input_function.name = name
        if not self.workflow.is_main_process:
            for key in filter(None, os.environ[KEYS_VARIABLE].split(",")):
                job = self._read_job(key)
                self.jobs[job.name] = job
            return
        with exit_on_error():
            dvc.link_intermediates(get_data_directories(self.rules))
            self._release_stale_locks()
            for job in filter(None, map(read_spec, dvc.iter_reverted_keys())):
                with suppress(KabsaError, OSError):  # its code changed, or its inputs are gone
                    run_job(job)
            for path in self.workflow.overwrite_configfiles:
                read_yaml(Path(path))  # Snakemake accepts repeated keys
            self.planner = Planner(self.rules, ProjectSettings(overrides))
            self.targets = self.planner.project.params.targets

    def _release_stale_locks(self) -> None:
        """Each run holds a shared lock. If none is held, Snakemake's own locks are stale."""
        JOBS_DIRECTORY.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(RUN_LOCK, os.O_RDWR | os.O_CREAT, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(".snakemake/locks", ignore_errors=True)
        fcntl.flock(descriptor, fcntl.LOCK_SH)

    # What the rules declare

    def depend_on(self, output: Any, **options: Any) -> Callable[[Any], Any]:
        """An input: `output` of the jobs that the options of `Dependency` select."""

        def get_paths(wildcards: Any) -> Any:
            job, name = self.get_job(wildcards), input_function.name
            paths, flags = as_list(job.inputs.get(name, [])), self.workflow.dag_settings
            if not self.workflow.is_main_process:
                return [ancient(path) for path in paths]
            if flags.forceall or flags.forcetargets or flags.forcerun:
                return paths
            # Snakemake reruns a job along with any upstream job, unless that input is ancient and
            # exists. So a finished job omits unfinished ones, and an unfinished job waits for them.
            inputs = []
            for key, path in zip(job.upstream.get(name, ()), paths, strict=True):
                if self._is_finished(self.jobs[key]):
                    inputs.append(ancient(path))
                elif not self._is_finished(job):
                    inputs.append(path)
            return inputs

        input_function: Any = get_paths
        input_function.declaration = Dependency(output, **options)
        return get_paths

    def declare_step(self, function: Any, **options: Any) -> Callable[[Any, Any], list[str]]:
        """The param `step`, from the options of `Step`. Its value is the end of the command."""

        def get_arguments(wildcards: Any, resources: Any) -> list[str]:
            return [self.get_job(wildcards).key, str(getattr(resources, "gpu", "none"))]

        get_arguments.declaration = Step(function, **options)  # type: ignore[attr-defined]
        return get_arguments

    def depend_on_stamp(self) -> Callable[[Any], Any]:
        """An input that is newer than the result whenever that is not the planned one.

        Snakemake ignores missing intermediates as long as the target exists.
        """

        def get_stamp(wildcards: Any) -> Any:
            # Snakemake lists a directory once and misses later files, so each stamp has its own.
            stamp = STAMPS_DIRECTORY / wildcards.target / "stamp"
            if not self.workflow.is_main_process:
                return ancient(str(stamp))
            job = self.get_job(wildcards)
            is_current = self._is_finished(job)
            if not (is_current and stamp.exists()):
                with exit_on_error():
                    stamp.parent.mkdir(parents=True, exist_ok=True)
                    stamp.write_text(uuid.uuid4().hex)
                    for path in filter(Path.exists, map(Path, job.outputs.values())):
                        if path.stat().st_mtime > self.start_time:  # from a clock that is ahead
                            os.utime(path, (self.start_time - 1,) * 2)
            if is_current:
                for warning in self.results[job.key].get("warnings", ()):
                    self._print_once(f"{job.name}: {warning}")
            return ancient(str(stamp)) if is_current else str(stamp)

        return get_stamp

    def count_gpus(self, wildcards: Any) -> int:
        can_autodetect = not (self.workflow.non_local_exec and gpus.is_cpu_only_cluster())
        arguments = iter_leaves(self.get_job(wildcards).arguments)
        devices = {value for key, value in arguments if key.rpartition(".")[2] == "device"}
        return int("cuda" in devices or ("auto" in devices and can_autodetect))

    def count_torch_threads(self, wildcards: Any) -> int:
        """On a cluster, the allocation. With GPUs, an equal part of the cores for each.

        Otherwise all of --cores on a small machine, so that no other job runs concurrently.
        """
        if not self.workflow.is_main_process:
            return int(os.environ.get("SLURM_CPUS_PER_TASK", MAX_THREADS))
        if self.workflow.non_local_exec:
            return MAX_THREADS
        if self.count_gpus(wildcards) and (devices := gpus.list_gpus()):
            return min(self.workflow.cores // len(devices) or 1, MAX_THREADS)
        return self.workflow.cores if available_cpu_count() <= MAX_THREADS else MAX_THREADS

    def count_all_threads(self, wildcards: Any) -> int:
        is_local = self.workflow.is_main_process and not self.workflow.non_local_exec
        return self.workflow.cores if is_local else self.count_torch_threads(wildcards)

    # Job lookup

    def get_job(self, wildcards: Any) -> JobSpec:
        with exit_on_error():
            if name := wildcards.get("target"):
                return self.jobs.get(name) or self.plan_target(name)
            if self.workflow.is_main_process and wildcards.key not in self.jobs:
                # An intermediate that is requested by its path belongs to a listed or built target.
                for name in (*self.targets, *(path.name for path in STAMPS_DIRECTORY.glob("*"))):
                    with suppress(KabsaError):
                        self.plan_target(name)
            return self._read_job(wildcards.key)

    def plan_target(self, name: str) -> JobSpec:
        if not (target_job := self.planner.plan_target(name)):
            raise KabsaError(f"No rule builds results/{name}.json.")
        for key in self.planner.jobs.keys() - self.jobs.keys():
            self.jobs[key] = job = self.planner.jobs[key]
            if read_spec(key) != job:
                replace_text(get_spec_path(key), job.model_dump_json())
            # If a running job finished after planning, Snakemake would delete its outputs.
            if not (self.workflow.dryrun or job.has_outputs) and job.lock_path.is_file():
                with lock_job(job):
                    pass
        for conflict in self.planner.conflicts:
            self._print_once(conflict)
        self.jobs[name] = target_job
        return target_job

    def _read_job(self, key: str) -> JobSpec:
        job = self.jobs.get(key) if self.workflow.is_main_process else read_spec(key)
        if not job:
            raise KabsaError(f"No target needs {key} with the current settings.")
        return job

    def _is_finished(self, job: JobSpec) -> bool:
        if job.target and job.key not in self.results:
            self.results[job.key] = read_current_result(
                Path(job.outputs["result"]), job.fingerprint
            )
        return job.has_outputs and (not job.target or self.results[job.key] is not None)

    # Handlers

    def export_keys(self) -> None:
        keys = {job.key for job in self.jobs.values() if job.target}
        os.environ[KEYS_VARIABLE] = ",".join(sorted(keys))
        self.workflow.register_envvars(KEYS_VARIABLE)

    def report_errors(self) -> None:
        """Repeat the cause of each failure below Snakemake's own report."""
        paths = Path("logs").glob(f"*/*{ERROR_SUFFIX}")
        for path in sorted(path for path in paths if path.stat().st_mtime >= self.start_time):
            if message := path.read_text(encoding="utf-8"):
                self._print_once(message, "\n")

    def _print_once(self, message: str, prefix: str = "") -> None:
        if message not in self.messages:
            self.messages.add(message)
            print(f"{prefix}kabsa: {message}", file=sys.stderr)


def get_data_directories(rules: list[Any]) -> set[Path]:
    """Return the directories whose entries are named by a job's key."""
    patterns = (path for rule in rules if "key" in rule.wildcard_names for path in rule.output)
    return {JOBS_DIRECTORY, *(Path(pattern.partition("{")[0]) for pattern in patterns)}


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback."""
    try:
        yield
    except (KabsaError, OSError, KeyboardInterrupt) as error:
        print(f"kabsa: {describe_error(error)}", file=sys.stderr)
        sys.exit(1)
