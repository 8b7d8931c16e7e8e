"""Time each command on a small and a large input, and write docs/results/paths.json.

It needs models/kemff_reviews, models/sigcn_rest14 and models/citsa_shopping. With PARTS, only
those sections are updated.
"""

import csv
import io
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZipFile

import click

import kabsa
from benchmarks.common import (
    KABSA,
    RESULTS_DIRECTORY,
    fetch_entry,
    measure_command,
    read_aspect_rows,
    write_measurement,
)
from kabsa.tables.writer import WRITERS, write_table
from kabsa.utils.files import read_json

OUTPUT_PATH = RESULTS_DIRECTORY / "paths.json"
TAGGER_MODEL = "models/kemff_reviews"
TEXT = "Great food, rude waiter."
Rows = list[dict[str, Any]]
Timings = Iterator[tuple[str, int, dict[str, float]]]  # (title, row count, time and memory)


def repeat_rows(rows: Rows, count: int) -> Rows:
    """Return `count` rows. Each repetition appends its number to the texts, so none is cached."""
    numbered = enumerate(islice(cycle(rows), count))
    return [row | {"text": f"{row['text']} {n // len(rows)}"} for n, row in numbered]


def write_input(path: Path, rows: Rows) -> Path:
    if path.suffix in WRITERS:
        write_table(path, list(rows[0]), rows)
    elif path.suffix == ".xml":
        term = '<aspectTerm term={} from="{start}" to="{end}" polarity="{label}"/>'
        sentences = (
            f"<sentence><text>{escape(r['text'])}</text>"
            f"{term.format(quoteattr(r['aspect']), **r)}</sentence>"
            for r in rows
        )
        path.write_text(f"<sentences>{''.join(sentences)}</sentences>", encoding="utf-8")
    else:
        marked = (
            f"{r['text'][: r['start']]}$T${r['text'][r['end'] :]}\n{r['aspect']}\n{r['label']}\n"
            for r in rows
        )
        lines = (f"{row['text']}\n" for row in rows)
        path.write_text("".join(marked if path.suffix == ".raw" else lines), encoding="utf-8")
    return path


def measure_predict(model: str, directory: Path, rows: Rows, *options: str) -> dict[str, float]:
    input_path = write_input(directory / "reviews.csv", rows)
    return measure_command(
        [KABSA, "predict", model, input_path, "-o", directory / "scored.csv", *options]
    )


def measure_startup(directory: Path) -> Timings:
    yield "--help", 0, measure_command([KABSA, "--help"])
    yield "predict --text", 1, measure_command([KABSA, "predict", TAGGER_MODEL, "--text", TEXT])
    model, seconds = kabsa.load(TAGGER_MODEL), []
    for _ in range(21):
        start = time.perf_counter()
        model.predict(TEXT)
        seconds.append(time.perf_counter() - start)
    yield "Predictor.predict", 1, {"seconds": round(median(seconds), 3)}


def measure_reviews(directory: Path) -> Timings:
    texts = {row["text"]: None for row in read_aspect_rows("lap14-train", "rest16-train")}
    short_rows = [{"text": t, "shop": n % 9} for n, t in enumerate(texts) if len(t.split()) <= 10]
    for count in (10_000, 100_000):
        yield (
            "predict kemff_reviews, short texts",
            count,
            measure_predict(TAGGER_MODEL, directory, repeat_rows(short_rows, count)),
        )
        command = [KABSA, "report", directory / "scored.csv", "-o", directory / "report.html"]
        yield "report", count, measure_command(command)


def measure_other_models(directory: Path) -> Timings:
    def read_shopping(path: Path) -> Rows:
        text = ZipFile(path).read("online_shopping_10_cats.csv").decode()
        return [
            {"text": r["review"], "category": r["cat"]} for r in csv.DictReader(io.StringIO(text))
        ]

    aspect_rows, chinese_rows = (
        read_aspect_rows("lap14-train"),
        fetch_entry("shopping", read_shopping),
    )
    for count in (200, 2000):
        yield (
            "predict sigcn_rest14",
            count,
            measure_predict("models/sigcn_rest14", directory, aspect_rows[:count]),
        )
    for count in (100, 1000):
        sample = chinese_rows[:: len(chinese_rows) // count][:count]
        yield (
            "predict citsa_shopping",
            count,
            measure_predict("models/citsa_shopping", directory, sample),
        )
    for count in (10, 100):
        yield (
            "predict --explain",
            count,
            measure_predict(TAGGER_MODEL, directory, aspect_rows[:count], "--explain"),
        )


def measure_readers(directory: Path) -> Timings:
    rows = read_aspect_rows("rest14-train")
    for suffix in (*WRITERS, ".txt", ".xml", ".raw"):
        for count in (3600, 36_000):
            input_path = write_input(directory / f"data{suffix}", repeat_rows(rows, count))
            yield f"check {suffix}", count, measure_command([KABSA, "check", input_path])


def measure_steps(directory: Path) -> Timings:
    # Without the final punctuation, the appended number makes a new sentence to parse.
    rows = [
        row | {"text": row["text"][: row["end"]] + row["text"][row["end"] :].rstrip(".!? ")}
        for row in read_aspect_rows("rest14-train")
    ]
    (directory / "params.yaml").write_text("datasets: {mine: {train: train.csv}}")
    command = [KABSA, "run", "results/kemff_mine.json", "--quiet", "all", "--until"]
    write_input(directory / "train.csv", rows)
    measure_command([*command, "encoder"], directory)
    for count in (3600, 36_000):
        write_input(directory / "train.csv", repeat_rows(rows, count))
        for rule in ("check_splits", "parse", "cache"):
            yield f"rule {rule}", count, measure_command([*command, rule], directory)


PARTS: dict[str, Callable[[Path], Timings]] = {
    "start_up": measure_startup,
    "reviews": measure_reviews,
    "other_models": measure_other_models,
    "readers": measure_readers,
    "steps": measure_steps,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: Sequence[str]) -> None:
    measurements = read_json(OUTPUT_PATH)["paths"] if parts and OUTPUT_PATH.exists() else {}
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory() as directory:
            for title, row_count, cost in PARTS[part](Path(directory)):
                click.echo(f"{title}, {row_count:,} rows: {cost}")
                measurements.setdefault(title, {})[str(row_count)] = cost
        write_measurement(OUTPUT_PATH, {"paths": measurements})


if __name__ == "__main__":
    main()
