"""What a rule declares, and the walk over those declarations that gives each job its key."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

from snakemake.io import apply_wildcards

from kabsa.config.pins import PinnedFile
from kabsa.config.settings import Settings, as_list
from kabsa.workflow.fingerprint import (
    find_files,
    get_digest,
    get_library_versions,
    hash_code,
    hash_settings,
    hash_values,
    to_json,
)
from kabsa.workflow.job import JobSpec, iter_upstream
from kabsa.workflow.params import ProjectSettings
from kabsa.workflow.target import Target

# A dotted attribute of the context, such as "settings.encoder", or a function of the context.
type Selector = str | Callable[[Context], Any]


@dataclass(frozen=True)
class Context:
    """The coordinates of a job. `expand` functions derive the contexts of its upstream jobs."""

    project: ProjectSettings
    name: str = ""  # of the file under results/, for a rule with the wildcard `target`
    target_name: str = ""  # the model's result that the job belongs to
    is_extra: bool = False  # the job belongs to that result's run over corpus.extra
    part: str = "train"  # "train" (with dev) or "test"
    seed: int = 0
    is_refit: bool = False
    source: str | Path | PinnedFile | None = None  # a knowledge source, lexicon or download
    shard: int = 0

    @property
    def target(self) -> Target:
        target = self.project.resolve_target(self.target_name)
        return target.extra if self.is_extra and target.extra else target

    @property
    def settings(self) -> Settings:
        return self.target.settings

    def copy(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def select(self, selector: Selector) -> Any:
        return attrgetter(selector)(self) if isinstance(selector, str) else selector(self)


@dataclass
class Dependency:
    """An edge of the DAG: an input that is an output of other jobs."""

    output: Any  # `rules.NAME.output.FILE`, or a function from the context to that
    expand: Callable[[Context], Context | list[Context] | None] | None = None
    when: Selector | None = None
    is_gate: bool = False  # it must succeed first, but is neither read nor hashed


@dataclass(frozen=True)
class Step:
    function: Selector  # "module:function", or a function of the context that returns that
    name: Selector = "name"  # the readable start of the job's key
    # A Path among the values is a user's file, and is hashed by its content.
    arguments: dict[str, Selector] | Callable[[Context], dict[str, Any]] | None = None
    plugins: Callable[[Context], Iterable[str]] | None = None  # import paths that it resolves
    pin: Callable[[Context], PinnedFile] | None = None  # fixes the output, whatever the code
    # For a rule with the wildcard `target`: complete and validate the context that has its name.
    resolve: Callable[[Context], Context] | None = None
    describes_target: bool = False  # the function receives `description`


class Planner:
    def __init__(self, rules: list[Any], project: ProjectSettings) -> None:
        self.rules = rules
        self.project = project
        self.jobs: dict[str, JobSpec] = {}  # by key
        self.conflicts: dict[str, None] = {}  # an ordered set of messages
        self._job_by_context: dict[tuple[str, Context], JobSpec] = {}

    def plan_target(self, name: str) -> JobSpec | None:
        """Plan results/{name}.json and its upstream jobs. Return None if no rule matches."""
        rule = next((rule for rule in self.rules if rule.is_producer(f"results/{name}.json")), None)
        return rule and self.plan_job(rule, Context(self.project, name))

    def plan_job(self, rule: Any, context: Context) -> JobSpec:
        if "target" in rule.wildcard_names:
            context = Context(self.project, context.name)
        if (rule.name, context) not in self._job_by_context:
            job = self._build_job(rule, context)
            self._job_by_context[rule.name, context] = self.jobs.setdefault(job.key, job)
        return self._job_by_context[rule.name, context]

    def _build_job(self, rule: Any, context: Context) -> JobSpec:
        step: Step = rule.params.step.declaration
        if step.resolve:
            context = step.resolve(context)
        if context.target_name:
            self.conflicts |= dict.fromkeys(context.target.conflicts)
        inputs, upstream, gates = self._plan_inputs(rule, context)
        function = step.function if isinstance(step.function, str) else step.function(context)
        import_paths = [function, *(step.plugins(context) if step.plugins else ())]
        modules = [import_path.partition(":")[0] for import_path in import_paths]
        if callable(step.arguments):
            arguments = step.arguments(context)
        else:
            arguments = {name: context.select(s) for name, s in (step.arguments or {}).items()}
        if step.describes_target:
            arguments["description"] = self._describe(context.target, upstream.values())
        pin = step.pin and step.pin(context)
        code, versions = hash_code(modules), get_library_versions(modules)
        upstream_fingerprints = {
            name: [self.jobs[key].fingerprint for key in keys]
            for name, keys in upstream.items()
            if name not in gates
        }
        fingerprint = (
            pin.sha256
            if pin
            else hash_values(
                import_paths, code, versions, hash_settings(arguments), upstream_fingerprints
            )
        )
        name = context.select(step.name)
        key = f"{name}-{fingerprint[:12]}{Path(pin.filename).suffix if pin else ''}"
        target = name if "target" in rule.wildcard_names else None
        return JobSpec(
            rule=rule.name,
            key=key,
            name=name,
            target=target,
            fingerprint=fingerprint,
            is_download=bool(pin),
            function=function,
            arguments=to_json(arguments, str),
            inputs=inputs,
            outputs={n: _format_path(path, key, target) for n, path in rule.output.items()},
            upstream=upstream,
            gates=gates,
            modules=modules,
            code=code,
            versions=versions,
            files=find_files(arguments),
        )

    def _plan_inputs(
        self, rule: Any, context: Context
    ) -> tuple[dict[str, str | list[str]], dict[str, list[str]], list[str]]:
        """Return the paths and the upstream keys of each input, and the names of the gates."""
        inputs: dict[str, str | list[str]] = {}
        upstream, gates = {}, []
        for name, input_function in rule.input.items():
            dependency: Dependency | None = getattr(input_function, "declaration", None)
            if not dependency or (dependency.when and not context.select(dependency.when)):
                continue
            if not (contexts := dependency.expand(context) if dependency.expand else context):
                continue
            is_fixed = isinstance(dependency.output, str)
            output = dependency.output if is_fixed else dependency.output(context)
            jobs = [self.plan_job(output.rule, each) for each in as_list(contexts)]
            paths = [_format_path(output, job.key, job.target) for job in jobs]
            inputs[name] = paths if isinstance(contexts, list) else paths[0]
            upstream[name] = [job.key for job in jobs]
            gates += [name] * dependency.is_gate
        return inputs, upstream, gates

    def _describe(self, target: Target, upstream: Iterable[list[str]]) -> dict[str, Any]:
        """A file appears as its sha256, and `file_names` maps that to the file's base name."""
        jobs = list(iter_upstream([key for keys in upstream for key in keys], self.jobs.get))
        file_names = {}

        def convert_path(path: Path) -> str:
            digest = f"sha256:{get_digest(path.absolute())}"
            file_names[digest] = path.resolve().name
            return digest

        description = to_json(target.describe(), convert_path)
        description["files"] |= {j.name: f"sha256:{j.fingerprint}" for j in jobs if j.is_download}
        versions = {library: version for job in jobs for library, version in job.versions.items()}
        versions["kabsa"] = metadata.version("kabsa")
        return description | {"file_names": file_names, "versions": dict(sorted(versions.items()))}


def _format_path(pattern: str, key: str, target: str | None) -> str:
    """Snakemake's wildcards may carry a constraint, as in {key,[^/]+}."""
    return apply_wildcards(pattern, {"key": key, "target": target})
