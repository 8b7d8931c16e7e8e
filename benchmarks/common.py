"""Helpers that several benchmarks use: pinned data, process measurement, and result files."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import psutil

from kabsa.config.pins import PinnedFile
from kabsa.corpus.catalog import resolve_pin
from kabsa.corpus.download import download_file
from kabsa.corpus.formats import read_labelled
from kabsa.utils.device import get_processor_name
from kabsa.utils.files import write_atomically, write_json
from kabsa.workflow.params import ProjectSettings

ROOT = Path(__file__).parents[1]
PARAMS = ProjectSettings({}).params
RESULTS_DIRECTORY = ROOT / (PARAMS.published or "docs/results")
KABSA = Path(sys.executable).with_name("kabsa")


def fetch_entry[Content](entry: str | PinnedFile, reader: Callable[[Path], Content]) -> Content:
    """Download a catalog entry to a temporary directory, and return `reader`'s result for it."""
    pin = resolve_pin(entry)
    with tempfile.TemporaryDirectory() as directory:
        download_file(pin, path := Path(directory, pin.filename))
        return reader(path)


def read_aspect_rows(*entries: str) -> list[dict[str, Any]]:
    """Return one row per labelled aspect in the distinct texts of the catalog `entries`."""
    records = {
        record.text: record for entry in entries for record in fetch_entry(entry, read_labelled)
    }
    return [
        {
            "text": text,
            "aspect": record.get_term(aspect),
            **aspect.spans[0]._asdict(),
            "label": aspect.label,
        }
        for text, record in records.items()
        for aspect in record.aspects
        if aspect.label and aspect.spans
    ]


def measure_command(command: Sequence[Any], directory: Path | None = None) -> dict[str, float]:
    """Return the wall time of `command`, and the peak total RSS of its process tree."""
    start, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=directory, stdout=subprocess.DEVNULL)
    while process.returncode is None:
        with suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(p.memory_info().rss for p in process_tree))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": round(time.perf_counter() - start, 2), "peak_gb": round(peak_bytes / 1e9, 2)}


def write_measurement(path: Path, content: dict[str, Any]) -> None:
    """Write `content` as JSON, with this machine's CPU name and core count."""
    hardware = {"cpu": get_processor_name(), "cores": joblib.cpu_count()}
    with write_atomically(path) as partial_path:
        write_json(partial_path, content | hardware)
