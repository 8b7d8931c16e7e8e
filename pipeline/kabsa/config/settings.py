"""The schemas of one result's settings. Their defaults are in defaults.yaml."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from kabsa.config.registry import LEXICONS, PARSERS, PUBLISHED, SOURCES

Feature = Literal["dependency", "amr", "knowledge", "links", "lexicon", "attributes"]
Control = Literal["random", "shuffled"]
CONTROLS = get_args(Control)
Language = Literal["en", "zh"]
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "bf16", "fp32"]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _require_file(path: Path) -> Path:
    if not path.expanduser().is_file():
        raise ValueError(f"there is no file {path}. Use a path relative to the current directory")
    return path.expanduser()


def require_one_of(names: Collection[str]) -> PlainValidator:
    def validate(value: Any) -> str:
        if not (isinstance(value, str) and value in names):
            raise ValueError(f"{value!r} is not one of: {', '.join(names)}")
        return value

    return PlainValidator(validate)


def _require_name_or_file(names: Collection[str]) -> PlainValidator:
    def validate(value: Any) -> str | Path:
        if isinstance(value, str) and value in names:
            return value
        if (path := Path(str(value)).expanduser()).is_file():
            return path
        raise ValueError(f"{value!r} is neither a file nor one of: {', '.join(names)}")

    return PlainValidator(validate)


def _parse_name_or_directory(value: Any) -> str | Path:
    if not isinstance(value, str | Path) or not str(value):
        raise ValueError("expected a model name or a directory")
    path = Path(value).expanduser()
    if path.suffix.lower() in (".txt", ".vec"):  # word vectors
        return _require_file(path)
    return path if path.is_dir() else str(value)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _require_unique(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError("list each value once")
    return values


Item = TypeVar("Item")
UniqueList = Annotated[tuple[Item, ...], BeforeValidator(as_list), AfterValidator(_require_unique)]
Overlay = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
File = Annotated[Path, AfterValidator(_require_file)]
Lexicon = Annotated[
    Any,
    _require_name_or_file([*LEXICONS, "none"]),
    BeforeValidator(lambda v: "none" if v is None else v),
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. Choose from: {', '.join(cls.model_fields)}")
        return values


class DevSplit(Section):
    dev_fraction: Fraction
    split_seed: Seed


class CorpusSettings(DevSplit):
    clean: bool
    test: bool
    extra: UniqueList[Annotated[str, require_one_of(PUBLISHED)]]


class ParseSettings(Section):
    dependency: Annotated[str, require_one_of([*PARSERS, "aparn", "none"])]
    amr: Annotated[Any, _require_name_or_file(["builtin", "aparn", "none"])]
    model: Annotated[Any, PlainValidator(_parse_name_or_directory)] | None
    weights: File | None

    def get_backends(self, language: Language) -> dict[str, str]:
        """Map each graph to the parser for raw text: the built-in one where parses are imported."""
        fallback = "builtin" if language == "en" else "none"
        sources = {"dependency": self.dependency, "amr": self.amr}
        backends = {
            graph: source if source in (*PARSERS, "none") else fallback
            for graph, source in sources.items()
        }
        return {graph: backend for graph, backend in backends.items() if backend != "none"}

    def to_raw_text_settings(self, language: Language) -> Self:
        return self.model_copy(
            update={"dependency": "none", "amr": "none"} | self.get_backends(language)
        )


class DistMultSettings(Section):
    dimensions: PositiveInt
    epochs: PositiveInt
    batch_size: PositiveInt
    negatives: PositiveInt
    learning_rate: PositiveFloat
    held_out: NonNegativeInt
    seed: Seed


class KnowledgeSettings(Section):
    source: Annotated[
        UniqueList[Annotated[Any, _require_name_or_file([*SOURCES, *CONTROLS])]],
        Field(min_length=1),
    ]
    lexicon: Lexicon
    alignment: Literal["word", "vocabulary"]
    distmult: DistMultSettings

    @model_validator(mode="after")
    def _require_one_control(self) -> Self:
        if set(CONTROLS) <= set(self.source):
            raise ValueError("source lists both random and shuffled. Keep one control")
        return self

    @property
    def control(self) -> Control | None:
        return next((source for source in self.source if source in CONTROLS), None)

    @property
    def graphs(self) -> list[str | Path]:
        return [source for source in self.source if source not in CONTROLS]


class EncoderSettings(Section):
    name: Annotated[Any, PlainValidator(_parse_name_or_directory)]
    revision: str | None


class FeatureSettings(Section):
    input: Literal["sentence", "pair"]
    split: bool
    extract: bool


class ModelSettings(Section):
    """The base of a model's section in params.yaml. A subclass must not depend on torch."""

    labels: ClassVar[tuple[str, ...]] = ("aspects", "reviews")  # what the model can label
    takes_pairs: ClassVar[bool] = True

    @property
    def features(self) -> set[Feature]:
        """The features that the DAG must build for the model, beyond tokens and spans."""
        return {feature for feature, is_used in self.uses().items() if is_used}

    @property
    def uses_knowledge(self) -> bool:
        return bool(self.features & {"knowledge", "lexicon"})

    def uses(self) -> dict[Feature, bool]:
        """Map each feature to whether the model reads it with these settings."""
        return {}


class OptimizationConfig(Section):
    """The settings of the training loop."""

    epochs: PositiveInt
    batch_size: PositiveInt
    optimizer: Literal["adamw", "adam"]
    learning_rate: PositiveFloat
    head_learning_rate: PositiveFloat | None
    schedule: Literal["linear", "constant"]
    warmup: Fraction
    weight_decay: NonNegativeFloat
    clip_norm: PositiveFloat | None
    average_epochs: PositiveInt
    device: Device
    precision: Precision


class TrainingConfig(OptimizationConfig):
    freeze_embeddings: bool
    freeze_layers: NonNegativeInt
    hide_rate: Probability
    label_smoothing: Fraction
    balance: Probability
    r_drop: NonNegativeFloat


class ParserTraining(Section):
    encoder: EncoderSettings
    recipe: OptimizationConfig
    seed: Seed


class TrainSettings(TrainingConfig):
    hide_fallback: Lexicon
    extra_epochs: PositiveInt
    refit: bool
    seeds: Annotated[UniqueList[Seed], Field(min_length=1)]


class Settings(Section):
    """The settings of one result. `params.build_schema` adds a section for each model."""

    language: Language
    corpus: CorpusSettings
    parse: ParseSettings
    knowledge: KnowledgeSettings
    encoder: EncoderSettings
    features: FeatureSettings
    train: TrainSettings


def _as_mapping(value: Any, default: str | None = None) -> Any:
    """Convert a list to a mapping from each name to `default`, or to itself."""
    if isinstance(value, dict):
        return {str(key): str(item) for key, item in value.items()}
    return {str(name): default or str(name) for name in as_list(value)}


AttributeKind = Literal["auto", "category", "number"]
COLUMNS = ("text", "aspect", "start", "end", "label")


class ReaderOptions(Section):
    """How a data set's files are read."""

    columns: dict[Annotated[str, require_one_of(COLUMNS)], str] = {}
    labels: Annotated[dict[str, str], BeforeValidator(lambda v: _as_mapping(v))] = {}
    partial: bool = False
    encoding: str | None = None  # None: detected
    attributes: Annotated[
        dict[str, AttributeKind], BeforeValidator(lambda v: _as_mapping(v, "auto"))
    ] = {}
    products: File | None = None
    key: str | None = None
    product_key: str | None = None

    @model_validator(mode="after")
    def _validate_product_join(self) -> Self:
        if (self.products or self.key) and not (self.products and self.key and self.attributes):
            raise ValueError("a product table needs all of products, key and attributes")
        reserved = {self.columns.get(name, name).casefold() for name in ("text", "label")}
        if conflicts := [name for name in self.attributes if name.strip().casefold() in reserved]:
            raise ValueError(
                f"{conflicts[0]} is the text or the label, so it cannot be an attribute"
            )
        return self


class DatasetConfig(ReaderOptions):
    train: File | None = None  # None for a data set that is downloaded
    dev: File | None = None
    test: File | None = None
    settings: Overlay = {}

    @property
    def files(self) -> dict[str, Path]:
        return {s: path for s in ("train", "dev", "test") if (path := getattr(self, s))}

    @property
    def reader_options(self) -> ReaderOptions:
        return ReaderOptions(**{name: getattr(self, name) for name in ReaderOptions.model_fields})


class CaseStudy(Section):
    """A sentence whose attention weights are plotted."""

    text: str
    aspects: Annotated[UniqueList[str], Field(min_length=1)]
