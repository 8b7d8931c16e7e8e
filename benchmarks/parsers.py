"""Score and time every dependency back end: python -m benchmarks.parsers"""

import pkgutil
import time
from collections.abc import Sequence
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.common import RESULTS_DIRECTORY, fetch_entry, write_measurement
from kabsa.config.registry import PARSERS
from kabsa.corpus.records import Record
from kabsa.corpus.semeval import read_semeval
from kabsa.parsing import corenlp_jars
from kabsa.parsing.gold import read_treebank, score_parses
from kabsa.parsing.words import split_words
from kabsa.utils.errors import KabsaError
from kabsa.utils.memory import tune_allocator

# A back end that is not listed runs with its default model in each language.
MODELS: dict[str, list[tuple[str, str | None]]] = {
    "builtin": [("en", None)],
    "spacy": [("en", "en_core_web_sm"), ("en", "en_core_web_md"), ("zh", "zh_core_web_sm")],
    "corenlp": [("en", "english_UD"), ("zh", "UD_Chinese")],
}


class Task(NamedTuple):
    gold_entry: str
    gold: list[Record]
    timing_entry: str
    sentences: list[list[str]]


def load_tasks(limit: int | None) -> dict[str, Task]:
    english = fetch_entry("ewt-test", read_treebank)[:limit]
    chinese = fetch_entry("gsdsimp-test", read_treebank)[:limit]
    reviews = [
        [review.text[start:end] for start, end in split_words(review.text)]
        for review in fetch_entry("rest14-test", read_semeval)[:limit]
    ]
    return {
        "en": Task("ewt-test", english, "rest14-test", reviews),
        "zh": Task("gsdsimp-test", chinese, "gsdsimp-test", [r.get_word_texts() for r in chinese]),
    }


def measure_backend(name: str, language: str, model: str | None, task: Task) -> dict[str, Any]:
    with closing(pkgutil.resolve_name(PARSERS[name])(language, model)) as backend:
        # Scoring runs first, and serves as the warm-up.
        scores = score_parses(task.gold, backend.parse([r.get_word_texts() for r in task.gold]))
        start = time.perf_counter()
        sentence_count = sum(1 for _ in backend.parse(task.sentences))
        seconds = time.perf_counter() - start
    return {
        "uas": round(scores["uas"], 4),
        "sentences_per_second": round(sentence_count / seconds, 1),
        "versions": get_versions(name, model),
    }


def get_versions(name: str, model: str | None) -> dict[str, str]:
    if name == "corenlp":
        return {"stanford-corenlp": corenlp_jars.VERSION}
    packages = {"spacy": ["spacy", str(model)], "stanza": ["stanza", "torch"]}
    return {package: metadata.version(package) for package in packages.get(name, ["torch"])}


def describe_failure(error: BaseException) -> str:
    """Return only the error type, since the message can contain paths and host names."""
    cause = error.__cause__
    return f"could not be loaded ({type(cause).__name__})" if cause else "is not installed"


@click.command(help=__doc__)
@click.option("--limit", type=click.IntRange(1), help="Use only each file's first N sentences.")
@click.option("--parser", "names", type=click.Choice(list(PARSERS)), multiple=True)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=RESULTS_DIRECTORY / "backends.json",
)
def main(limit: int | None, names: Sequence[str], out: Path) -> None:
    tune_allocator()
    tasks = load_tasks(limit)
    runs = []
    for name in names or PARSERS:
        for language, model in MODELS.get(name, [(language, None) for language in tasks]):
            try:
                measurement = measure_backend(name, language, model, tasks[language])
            except KabsaError as error:
                click.echo(error, err=True)
                measurement = {"not_run": describe_failure(error)}
            runs.append({"backend": name, "language": language, "model": model, **measurement})
            click.echo(runs[-1])
    data = {
        language: {
            "uas": {"file": task.gold_entry, "sentences": len(task.gold)},
            "speed": {"file": task.timing_entry, "sentences": len(task.sentences)},
        }
        for language, task in tasks.items()
    }
    write_measurement(out, {"data": data, "runs": runs})


if __name__ == "__main__":
    main()
