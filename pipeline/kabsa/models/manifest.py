"""The metadata of a model directory. Reading it imports no heavy library."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, PositiveFloat

from kabsa.config.paths import (
    KNOWLEDGE_FILE,
    MANIFEST_FILE,
    PARSER_FILE,
    TOKENIZER_FILE,
    WEIGHTS_FILE,
)
from kabsa.config.registry import MODELS
from kabsa.config.settings import Language, ParseSettings, require_one_of
from kabsa.utils.errors import KabsaError, format_one_line
from kabsa.utils.files import compute_checksum, read_json

FORMAT = 1
MODEL_FILES = (MANIFEST_FILE, WEIGHTS_FILE, TOKENIZER_FILE, KNOWLEDGE_FILE, PARSER_FILE)


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    model: str
    model_class: str | None = None  # of a custom model. It is quoted in errors, never imported
    settings: dict[str, Any]  # the model's section of params.yaml
    language: Language
    parse: ParseSettings  # for raw text
    whole_reviews: bool = False  # it labels reviews, not aspects
    clean: bool = False
    reads_lexicon: bool = False
    temperature: PositiveFloat = 1
    inputs: dict[str, Any]
    encoder: dict[str, Any]  # the encoder's configuration
    products: dict[str, Any] = {}
    fitted: Any = None  # statistics of the training split
    checksums: dict[Annotated[str, require_one_of(MODEL_FILES)], str] = {}

    @property
    def needs_aspects(self) -> bool:
        """Whether the model scores aspects but cannot extract them."""
        return not (self.whole_reviews or self.inputs["extract"])


def is_model_directory(path: object) -> bool:
    return isinstance(path, Path) and (path / MANIFEST_FILE).is_file()


def read_manifest(directory: Path) -> Manifest:
    for name in (MANIFEST_FILE, WEIGHTS_FILE, TOKENIZER_FILE):
        if not (directory / name).is_file():
            raise KabsaError(
                f"{directory} is not a complete kabsa model: it has no {name}. "
                "Pass a directory that kabsa wrote, such as models/kemff_reviews."
            )
    with report_corruption(directory):
        content = read_json(directory / MANIFEST_FILE)
        if content["format"] > FORMAT:
            raise KabsaError(f"{directory} was written by a newer kabsa. Upgrade to open it.")
        return Manifest(**content)


def require_model_class(directory: Path, manifest: Manifest, model_class: str | None) -> None:
    if not model_class and manifest.model not in MODELS:
        example = manifest.model_class or "my_file:MyModel"
        raise KabsaError(
            f"The class of the custom model {manifest.model!r} in {directory} is missing: kabsa "
            f"imports only code that you name. Pass --model-class {example}, or in Python "
            f"model_class={example!r}."
        )


def verify_checksums(directory: Path, manifest: Manifest) -> None:
    for name, expected in manifest.checksums.items():
        if compute_checksum(directory / name) != expected:
            raise KabsaError(
                f"{directory} is damaged: {name} does not match its checksum in {MANIFEST_FILE}. "
                "Copy or train it again."
            )


@contextmanager
def report_corruption(
    directory: Path, *extra_types: type[Exception], model_class: str | None = None
) -> Iterator[None]:
    types: tuple[type[Exception], ...] = (
        FileNotFoundError,
        ValueError,
        KeyError,
        TypeError,
        *extra_types,
    )
    try:
        yield
    except types as error:
        cause = format_one_line(error)
        raise KabsaError(
            f"{directory} does not match the class {model_class} ({cause}). "
            "Name the class that it was trained with."
            if model_class
            else f"{directory} is damaged ({cause}). Copy or train it again."
        ) from error
