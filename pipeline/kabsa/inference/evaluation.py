"""Evaluate a model directory on a user's labelled file."""

from pathlib import Path
from typing import Any

from kabsa.config.settings import Device, Precision, ReaderOptions
from kabsa.corpus.formats import read_labelled
from kabsa.corpus.products import Products
from kabsa.models.manifest import read_manifest, require_model_class
from kabsa.utils.errors import KabsaError
from kabsa.utils.memory import optimize_startup


def evaluate_file(
    model_directory: Path,
    path: Path,
    reader_options: ReaderOptions,
    device: Device,
    precision: Precision,
    model_class: str | None = None,
) -> dict[str, Any]:
    manifest = read_manifest(model_directory)
    require_model_class(model_directory, manifest, model_class)
    records = read_labelled(path, reader_options, Products(**manifest.products))
    aspects = [aspect for record in records for aspect in record.aspects]
    if manifest.whole_reviews == any(aspect.spans for aspect in aspects):
        kinds = ("aspects", "whole reviews")
        raise KabsaError(
            f"{model_directory} labels {kinds[manifest.whole_reviews]}, but {path} labels "
            f"{kinds[not manifest.whole_reviews]}. Pass a model and a file of the same kind."
        )
    labels = manifest.inputs["labels"]
    if unknown := sorted({aspect.label for aspect in aspects if aspect.label} - set(labels)):
        raise KabsaError(
            f"{path} has the labels {', '.join(unknown)}, but the model only {', '.join(labels)}. "
            f"Map them with --labels, as in --labels {unknown[0]}={labels[0]},..."
        )

    # These take seconds to import, so the input is validated first.
    with optimize_startup():
        from kabsa.inference.predictor import Predictor
        from kabsa.training.evaluation import Evaluation

    with Predictor(model_directory, device, precision, model_class, manifest) as predictor:
        predictor.parser.quiet = False
        all_sentences = bool(predictor.model.tagger)
        examples = predictor.build_examples(predictor.clean_records(records), all_sentences)
        return Evaluation(predictor.model, records, examples, predictor.runtime).compute_scores()
