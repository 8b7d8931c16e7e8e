"""Read a result file with its per-seed test predictions."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, FiniteFloat, PositiveInt, ValidationError

from kabsa.utils.errors import KabsaError


class SplitScores(BaseModel):
    n: PositiveInt
    accuracy: float


class ResultFile(BaseModel):
    """The keys that a comparison validates. Other keys pass through unchanged."""

    model_config = ConfigDict(extra="allow")

    model: str
    dataset: str
    seeds: list[int]
    test: SplitScores | None
    settings: dict[str, Any] = {}
    runs: list[dict[str, Any]] = []


class PredictionLine(BaseModel):
    seed: int
    text: str
    aspect: str | None
    start: int | None
    end: int | None
    label: str
    sentiment: str
    confidence: FiniteFloat


class LabelledExample(NamedTuple):
    """Identifies a test example across results, whatever its position in the file."""

    text: str
    aspect: str | None
    start: int | None
    end: int | None
    label: str
    occurrence: int  # data sets can repeat an example exactly


class Prediction(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True)
class ResultPredictions:
    path: Path
    content: dict[str, Any]  # of the result file
    predictions: dict[LabelledExample, list[Prediction]]  # in the order of content["seeds"]


def read_result_predictions(path: Path) -> ResultPredictions:
    """Read results/X.json and X.predictions.jsonl, and check that they are from the same run."""
    try:
        result = ResultFile.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise KabsaError(
            f"{path} is not a training result: it must be JSON with the keys model, dataset, seeds "
            "and test. Pass a file such as results/kemff_rest14.json."
        ) from error
    if result.test is None:
        raise KabsaError(
            f"{path} has no test split, so it has no predictions to compare. Use a data set with "
            "a test file and corpus.test: true, or compare dev scores in a study (scores: dev)."
        )
    predictions_path = path.with_suffix(".predictions.jsonl")
    advice = "Build the result with `kabsa run results/NAME.json`, which writes both files."
    if not predictions_path.is_file():
        raise KabsaError(f"{predictions_path} is missing beside {path.name}. {advice}")
    by_seed = _read_predictions(predictions_path, advice)
    if not _is_consistent_with_result(by_seed, result.seeds, result.test):
        raise KabsaError(
            f"{predictions_path} does not match the seeds, test size and accuracy in {path.name}: "
            f"it is truncated, or from another run. {advice}"
        )
    predictions = {
        example: [by_seed[seed][example] for seed in result.seeds]
        for example in by_seed[result.seeds[0]]
    }
    return ResultPredictions(path, result.model_dump(), predictions)


def _read_predictions(path: Path, advice: str) -> dict[int, dict[LabelledExample, Prediction]]:
    by_seed: dict[int, dict[LabelledExample, Prediction]] = defaultdict(dict)
    occurrences: Counter[tuple[Any, ...]] = Counter()
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                row = PredictionLine.model_validate_json(line)
            except ValidationError as error:
                raise KabsaError(
                    f"{path}, line {line_number}: expected JSON with the keys "
                    f"{', '.join(PredictionLine.model_fields)}. {advice}"
                ) from error
            key = (row.text, row.aspect, row.start, row.end, row.label)
            example = LabelledExample(*key, occurrences[row.seed, key])
            occurrences[row.seed, key] += 1
            by_seed[row.seed][example] = Prediction(row.sentiment, row.confidence)
    return by_seed


def _is_consistent_with_result(
    by_seed: dict[int, dict[LabelledExample, Prediction]], seeds: list[int], test: SplitScores
) -> bool:
    if not seeds or by_seed.keys() != set(seeds):
        return False
    examples = by_seed[seeds[0]].keys()
    correct_count = sum(
        example.label == prediction.label
        for predictions in by_seed.values()
        for example, prediction in predictions.items()
    )
    return (
        len(examples) == test.n
        and all(predictions.keys() == examples for predictions in by_seed.values())
        and isclose(correct_count / (test.n * len(by_seed)), test.accuracy, abs_tol=1e-9)
    )
