"""The step that draws a result's plots and writes its error and attention pages."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from kabsa.config.settings import CaseStudy
from kabsa.corpus.records import Aspect, Record, Span
from kabsa.features.batch import Batch
from kabsa.inference.predictor import Predictor
from kabsa.studies.plots import charts
from kabsa.studies.rendering import create_figure
from kabsa.training.result import write_result
from kabsa.utils.files import read_json

MAX_ERRORS = 30


def write_plots(
    source: Path,
    predictions: Path,
    result: Path,
    curves: Path,
    confusion: Path,
    aspects: Path,
    errors: Path,
    attention: Path,
    fingerprint: str,
    model_directory: Path,
    cases: Sequence[CaseStudy],
    template: Path,
    model_class: str | None = None,
) -> None:
    source_result = read_json(source)
    with predictions.open("rb") as file:
        rows = list(map(json.loads, file))
    with create_figure(curves, 9, 3) as figure:
        charts.draw_learning_curves(figure, source_result)
    test_charts = {
        confusion: charts.draw_confusion_matrix,
        aspects: charts.draw_accuracy_by_aspect_count,
    }
    for path, draw_chart in test_charts.items():
        with create_figure(path, 5, 4) as figure:
            if rows:
                draw_chart(figure, rows)
            else:
                figure.suptitle("This result has no test split.")

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages: Any = jinja.from_string(template.read_text(encoding="utf-8")).module
    seed = source_result["published_seed"]
    error_rows = [row for row in rows if row["seed"] == seed and row["label"] != row["sentiment"]]
    top_errors = sorted(error_rows, key=lambda row: -row["confidence"])[:MAX_ERRORS]
    errors.write_text(pages.errors(top_errors, seed).strip(), encoding="utf-8")
    mentions = []
    if cases:
        with Predictor(
            model_directory, device="cpu", precision="fp32", model_class=model_class
        ) as predictor:
            mentions = list(compute_attention(predictor, cases))
    attention.write_text(pages.attention(mentions).strip(), encoding="utf-8")
    content = {"errors": top_errors, "cases": mentions}
    write_result(result, content, fingerprint, [curves, confusion, aspects, errors, attention])


def compute_attention(predictor: Predictor, cases: Sequence[CaseStudy]) -> Iterator[dict[str, Any]]:
    """Yield each mention's prediction, with the per-word weights of each attention layer."""
    model = predictor.model
    for case in cases:
        for row in predictor.predict(case.text, case.aspects):
            start, end = row["start"], row["end"]
            if row["status"] != "ok" or start is None or end is None:
                continue
            record = Record(case.text, (Aspect((Span(start, end),)),))
            (example,) = predictor.build_examples([record], all_sentences=False)
            batch = Batch.join(model.build_instances(example, [0]))
            words = example.record.get_word_texts()
            attention = {
                name: list(zip(words, weights[0].tolist(), strict=True))
                for name, weights in model.compute_attention(model.encode(batch), batch).items()
            }
            yield {**row, "attention": attention}
