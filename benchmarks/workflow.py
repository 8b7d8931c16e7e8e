"""Time the workflow from an empty directory: python -m benchmarks.workflow [JOB]...

The encoder should be in the Hugging Face cache already, so that the download is not timed.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.common import KABSA, RESULTS_DIRECTORY, measure_command, write_measurement
from kabsa.config.registry import SOURCES
from kabsa.utils.files import read_json

OUTPUT_PATH = RESULTS_DIRECTORY / "workflow.json"
JOBS = {
    "kemff_rest14": ["results/kemff_rest14.json"],
    "kemff_sample": ["results/kemff_sample.json"],
    **{
        source: [
            *("results/kemff_sample.json", "--until", "align"),
            *("--config", f"knowledge={{source: {source}}}"),
        ]
        for source in SOURCES
    },
}


@click.command(help=__doc__)
@click.argument("jobs", nargs=-1, type=click.Choice(list(JOBS)))
@click.option(
    "--keep", type=click.Path(path_type=Path), help="Build in KEEP/JOB, and keep that directory."
)
def main(jobs: Sequence[str], keep: Path | None) -> None:
    measurements = read_json(OUTPUT_PATH)["jobs"] if OUTPUT_PATH.exists() else {}
    for job in jobs or JOBS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            directory = Path(keep or temporary_directory, job)
            directory.mkdir(parents=True)
            command = [KABSA, "run", "--cores=8", *JOBS[job]]
            measurements[job] = measure_command(command, directory)
            measurements[job]["again_seconds"] = measure_command(command, directory)["seconds"]
        write_measurement(OUTPUT_PATH, {"jobs": measurements})


if __name__ == "__main__":
    main()
