"""Measure how deleting a prediction's evidence changes it, against deleting random words.

python -m benchmarks.evidence [MODEL]
"""

import random
from pathlib import Path
from statistics import fmean

import click
import numpy as np

import kabsa
from benchmarks.common import RESULTS_DIRECTORY, read_aspect_rows
from kabsa.corpus.records import Aspect, Record, Span, find_overlapping
from kabsa.inference.evidence import delete_span, find_evidence
from kabsa.utils.files import write_json
from kabsa.utils.progress import show_progress

SAMPLE_SIZE = 200


@click.command(help=__doc__)
@click.argument("model", default="models/kemff_reviews", type=click.Path(path_type=Path))
def main(model: Path) -> None:
    predictor, rng = kabsa.load(model), random.Random(0)
    score = predictor.make_scorer().score_passages
    outcomes: dict[str, list[tuple[float, bool]]] = {"evidence": [], "random": []}
    for row in show_progress(
        rng.sample(read_aspect_rows("rest14-test"), SAMPLE_SIZE), "Deleting", "aspects"
    ):
        span = Span(row["start"], row["end"])
        (record,) = predictor.parser.add_words([Record(row["text"], (Aspect((span,)),))])
        ((before,),) = score([record])
        (evidence,) = find_evidence(record, before[None], score)
        aspect_indices = find_overlapping(record.words, span)
        context_words = [
            w
            for i, w in enumerate(record.words)
            if i not in aspect_indices and row["text"][w.start].isalnum()
        ]
        for name, spans in (
            ("evidence", evidence),
            ("random", rng.sample(context_words, len(evidence))),
        ):
            ablated = record
            for deleted_span in sorted(spans, reverse=True):
                ablated = delete_span(ablated, deleted_span)
            ((after,),) = score([ablated])
            drop = np.exp(before.max()) - np.exp(after[before.argmax()])
            outcomes[name].append((float(drop), after.argmax() != before.argmax()))
    summary = {
        name: {"drop": round(fmean(d for d, _ in pairs), 4), "changed": fmean(c for _, c in pairs)}
        for name, pairs in outcomes.items()
    }
    click.echo(summary)
    write_json(
        RESULTS_DIRECTORY / "evidence.json",
        {"model": model.name, "aspects": SAMPLE_SIZE, **summary},
    )


if __name__ == "__main__":
    main()
