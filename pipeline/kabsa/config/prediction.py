"""The options of prediction, for the Python API, the command and `predictions` in params.yaml."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from kabsa.config.settings import COLUMNS, Device, File, Precision, Section, require_one_of

ColumnName = Annotated[str, require_one_of([name for name in COLUMNS if name != "label"])]
Strings = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class PredictOptions(Section):
    """The options that apply to every row."""

    aspects: Strings = ()  # the terms to search for in rows that name no aspect
    lexicon: File | None = None
    products: File | None = None
    explain: bool = False
    batch_size: PositiveInt | None = None


class FilePredictOptions(PredictOptions):
    """Adds the model, and how the input file is read."""

    model: Path
    model_class: str | None = None
    columns: dict[ColumnName, Annotated[Strings, Field(min_length=1)]] = Field({})
    encoding: str | None = None  # None: detected

    @field_validator("columns")
    @classmethod
    def _validate_columns(cls, columns: dict[str, Any]) -> dict[str, Any]:
        for name, headers in columns.items():
            if name != "text" and len(headers) > 1:
                raise ValueError(f"{name} lists {len(headers)} columns. Only text takes several")
        return columns


class PredictJob(FilePredictOptions):
    """Everything that determines a predictions file."""

    file: Path | None = None
    texts: Strings = ()  # instead of `file`
    device: Device = "auto"
    precision: Precision = "auto"
