"""Time `kabsa predict` against the baseline, each as a whole command from CSV to CSV."""

import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.common import KABSA, PARAMS, measure_command, read_aspect_rows
from benchmarks.runs import build_targets
from kabsa.tables.writer import write_table
from kabsa.utils.device import Runtime

MODEL = "kemff_rest14"
REPEATS = 2


def compare_throughput(
    rows: list[dict[str, Any]], precision: str, repeats: int
) -> dict[str, float]:
    """Return aspects per second, with start-up. A one-row run first warms the page cache."""
    encoder = PARAMS.encoder.name
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "reviews.csv"), Path(directory, "scored.csv")
        options = ["-o", output_path, "--device", "cpu", "--precision", precision]
        commands = {
            "kabsa": [KABSA, "predict", f"models/{MODEL}", input_path, *options],
            "transformers": [
                sys.executable,
                "-m",
                "benchmarks.baseline",
                encoder,
                precision,
                input_path,
                output_path,
            ],
        }
        rounds = []
        for input_rows in [rows[:1], *[rows] * repeats]:
            write_table(input_path, list(rows[0]), input_rows)
            rounds.append({name: measure_command(c)["seconds"] for name, c in commands.items()})
    rates = {
        n: round(len(rows) / median(timings[n] for timings in rounds[1:]), 1) for n in commands
    }
    print(rates, flush=True)
    return {"aspects": len(rows), **rates}


def measure_cpu(seconds: float) -> dict[str, Any]:
    build_targets(f"results/{MODEL}.json")
    precision = Runtime.select("cpu").precision
    rest14_rates = compare_throughput(
        read_aspect_rows("rest14-train", "rest14-test"), precision, REPEATS
    )
    return {
        "predict_vs_transformers": round(rest14_rates["kabsa"] / rest14_rates["transformers"], 2),
        "prediction": {
            "rest14": rest14_rates,
            "twitter": compare_throughput(read_aspect_rows("twitter-train")[:2000], precision, 1),
            "rest14, fp32": compare_throughput(read_aspect_rows("rest14-test"), "fp32", 1),
        },
    }
