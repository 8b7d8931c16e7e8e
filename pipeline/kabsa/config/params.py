"""The schemas of what params.yaml declares beside one result's settings."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, PositiveInt, create_model

from kabsa.config.plugins import load_settings_class
from kabsa.config.prediction import FilePredictOptions
from kabsa.config.registry import MODELS
from kabsa.config.settings import (
    CaseStudy,
    File,
    Language,
    Overlay,
    ParserTraining,
    Section,
    Settings,
    UniqueList,
)

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")]
# A target with one of these prefixes is not a model's result.
TARGET_PREFIXES = ("cost", "knowledge", "parser", "plots", "predictions", "study")


class ShardedPrediction(FilePredictOptions):
    input: File
    shards: PositiveInt = 8


class Study(Section):
    rows: Annotated[UniqueList[Name], Field(min_length=1)]
    datasets: Annotated[UniqueList[Name], Field(min_length=1)]
    variants: UniqueList[Name] = ()
    seeds: Annotated[int, Field(gt=0, lt=100)] = 1
    scores: Literal["test", "dev", "cost"] = "test"
    paper: str | None = None

    @property
    def cells(self) -> list[tuple[str, str]]:
        return [(row, dataset) for dataset in self.datasets for row in self.rows]

    def get_result_name(self, row: str, dataset: str) -> str:
        """Return the name of a cell's result, without the variant for its seeds."""
        model, *row_variants = row.split("_", 1)
        prefix = ["cost"] if self.scores == "cost" else []
        return "_".join([*prefix, model, dataset, *self.variants, *row_variants])


class Params(Settings):
    """The whole of params.yaml. `build_schema` adds a section for each model."""

    targets: UniqueList[str]
    models: dict[str, str]
    model_defaults: dict[str, Overlay]
    parser_training: ParserTraining
    predictions: dict[Name, Overlay]
    studies: dict[Name, Overlay]
    published: Path | None
    case_studies: dict[Language, tuple[CaseStudy, ...]]
    languages: dict[Language, Overlay]
    datasets: dict[Name, Overlay]
    variants: dict[Name, Overlay]


def _validate_model_name(name: str) -> str:
    if name in {*MODELS, *Params.model_fields} or name.partition("_")[0] in TARGET_PREFIXES:
        raise ValueError(f"the name {name!r} is reserved. Choose another")
    return name


class CustomModels(BaseModel):
    models: dict[
        Annotated[Name, AfterValidator(_validate_model_name)],
        Annotated[str, Field(pattern=r"^\w+(\.\w+)*:\w+$")],
    ]


@cache
def build_schema[Schema: Settings](base: type[Schema], /, **import_paths: str) -> type[Schema]:
    """Extend `base` with a section for each model, typed by that model's settings class."""
    sections: dict[str, Any] = {
        name: (load_settings_class(import_path), Field(default={}, validate_default=True))
        for name, import_path in import_paths.items()
    }
    return create_model(base.__name__, __base__=base, **sections)
