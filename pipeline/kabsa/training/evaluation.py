"""A model's scores on labelled records, and the step that computes them on the test split."""

import json
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from kabsa.config.settings import Device, Precision
from kabsa.corpus.records import Record, Span, read_records
from kabsa.features.examples import Example, read_examples
from kabsa.layers.bfloat16 import prepare_for_prediction
from kabsa.models.base import Model
from kabsa.models.scoring import decode_label, predict_examples
from kabsa.models.storage import load_model
from kabsa.training.metrics import (
    compute_calibration_error,
    compute_log_loss,
    fit_temperature,
    score_extraction,
    score_labels,
)
from kabsa.utils.device import Runtime
from kabsa.utils.files import write_json


class Evaluation:
    """The model's predictions for `examples`, paired with the labels of their source records."""

    def __init__(
        self, model: Model, records: Sequence[Record], examples: Sequence[Example], runtime: Runtime
    ) -> None:
        self.model = model
        self.records = {e.record.row: records[e.record.row] for e in examples}
        self.extracted_labels: dict[int, dict[Span, str]] = defaultdict(dict)
        scores_by_aspect = {}
        predictions = predict_examples(
            model, examples, runtime, extract=bool(model.tagger), quiet=False
        )
        for example, prediction in zip(examples, predictions, strict=True):
            passage, row = example.record, example.record.row
            for aspect, scores in zip(passage.aspects, prediction.aspect_scores, strict=True):
                scores_by_aspect[row, passage.get_source_spans(aspect)] = scores
            for span, scores in prediction.extracted_scores.items() if passage.complete else ():
                label, _ = decode_label(model, scores)
                self.extracted_labels[row][passage.get_source_span(span)] = label
        self.labelled_aspects = [
            (row, aspect, scores_by_aspect[row, aspect.spans])
            for row, record in self.records.items()
            for aspect in record.aspects
            if aspect.label
        ]

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One prediction for each labelled aspect."""
        return [
            {
                "row": row,
                "text": self.records[row].text,
                "aspect": self.records[row].get_term(aspect) or None,
                **(aspect.spans[0]._asdict() if aspect.spans else {"start": None, "end": None}),
                "label": aspect.label,
                **dict(
                    zip(("sentiment", "confidence"), decode_label(self.model, scores), strict=True)
                ),
            }
            for row, aspect, scores in self.labelled_aspects
        ]

    def compute_scores(self) -> dict[str, Any]:
        """Return the metrics of all records and, if data sets were pooled, of each data set."""
        sources = dict.fromkeys(record.source for record in self.records.values() if record.source)
        by_dataset = {name: self._score_dataset(name) for name in sources}
        return self._score_dataset(None) | ({"datasets": by_dataset} if by_dataset else {})

    def _score_dataset(self, source: str | None) -> dict[str, Any]:
        records = {row: r for row, r in self.records.items() if source in (None, r.source)}
        rows = [row for row in self.rows if row["row"] in records]
        if not rows:
            return {"n": 0}
        scores = score_labels([row["label"] for row in rows], [row["sentiment"] for row in rows])
        scores["calibration_error"] = compute_calibration_error(
            [row["confidence"] for row in rows], [row["label"] == row["sentiment"] for row in rows]
        )
        gold: dict[Hashable, str | None] = {
            (row, span): aspect.label
            for row, record in records.items()
            for aspect in (record.aspects if record.complete else ())
            for span in aspect.spans
        }
        if self.model.tagger and gold:
            predicted: dict[Hashable, str] = {
                (row, span): label
                for row in records
                for span, label in self.extracted_labels[row].items()
            }
            scores["extraction"] = score_extraction(gold, predicted)
        return scores

    def fit_calibration(self) -> tuple[float, float]:
        """Return the fitted temperature, and the log loss at that temperature."""
        labels = [self.model.inputs.labels.index(str(a.label)) for _, a, _ in self.labelled_aspects]
        scores = np.stack([scores for *_, scores in self.labelled_aspects])
        temperature = fit_temperature(scores, labels)
        return temperature, compute_log_loss(scores / temperature, labels)


def score_model(
    model: Path,
    records: Path,
    examples: Path,
    predictions: Path,
    scores: Path,
    seed: int,
    device: Device,
    precision: Precision,
    model_class: str | None = None,
) -> None:
    runtime = Runtime.select(device, precision)
    runtime.enable_determinism()
    network, _ = load_model(model, model_class)
    prepare_for_prediction(network, runtime)
    evaluation = Evaluation(network, read_records(records), read_examples(examples), runtime)
    with predictions.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"seed": seed, **row}) + "\n" for row in evaluation.rows)
    write_json(scores, evaluation.compute_scores())
