"""A run's cached splits and aligned table, for a researcher's own code."""

import shlex
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from kabsa.features.examples import Example, read_examples
from kabsa.features.lookup import KnowledgeLookup
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.utils.errors import KabsaError
from kabsa.workflow.job import iter_upstream, read_result_spec, read_spec


@dataclass(frozen=True)
class Artifacts:
    splits: dict[str, pd.DataFrame]  # train, dev and test, with a row for each passage
    table: np.ndarray | None  # (rows, dimensions); None for a model without knowledge vectors
    tokenizer: Tokenizer
    paths: dict[str, Path]  # the files that these were read from


def load_artifacts(result: Path) -> Artifacts:
    root = result.absolute().parent.parent
    if not result.is_file():
        raise KabsaError(f"There is no {result}. Build it with: kabsa run {result}")
    publish = read_result_spec(result, root)
    if not (publish and "models" in publish.upstream):
        raise KabsaError(
            f"{result} is not a model's result that was built in {root}. Pass "
            "results/MODEL_DATASET.json, after running the workflow on it there."
        )
    keys = [publish.upstream["models"][0], *publish.upstream.get("scores", ())[:1]]
    train, *score = list(iter_upstream(keys, partial(read_spec, root=root)))[: len(keys)]
    names = ("examples", "table", "knowledge", "tokenizer")
    inputs = {name: str(train.inputs[name]) for name in names if name in train.inputs}
    if score:
        inputs["test_examples"] = str(score[0].inputs["examples"])
    paths = {name: root / path for name, path in inputs.items()}
    if missing := [inputs[name] for name, path in paths.items() if not path.exists()]:
        raise KabsaError(
            f"The intermediates of {result} were deleted. Rebuild them, without training, with: "
            f"kabsa run {shlex.join(missing)}"
        )
    lookup = None
    if "knowledge" in paths:
        lookup = KnowledgeLookup.read(paths["knowledge"], train.arguments["language"])
    examples = [
        e for name in paths if name.endswith("examples") for e in read_examples(paths[name])
    ]
    frame = pd.DataFrame([_to_row(example, lookup) for example in examples])
    splits = frame.groupby("split", sort=False)
    return Artifacts(
        {str(split): rows.reset_index(drop=True) for split, rows in splits},
        load_file(paths["table"]).get("table") if "table" in paths else None,
        load_tokenizer(paths["tokenizer"]),
        paths,
    )


def _to_row(example: Example, lookup: KnowledgeLookup | None) -> dict[str, object]:
    row = asdict(example)
    row = row.pop("record") | row
    if lookup:
        features = lookup(example.record)
        rows = (
            example.token_ids
            if features.rows is None
            else example.broadcast_to_tokens(features.rows, 0)
        )
        row |= {
            "knowledge_rows": list(rows),
            "polarity": example.broadcast_to_tokens(features.polarity, 0.0),
        }
    return row
