"""Save and load a model directory: JSON and safetensors, with everything that prediction needs."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import get_type_hints

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from kabsa.config.paths import KNOWLEDGE_FILE, MANIFEST_FILE, WEIGHTS_FILE
from kabsa.config.plugins import import_class
from kabsa.config.registry import MODELS
from kabsa.config.settings import ModelSettings
from kabsa.features.inputs import Inputs
from kabsa.features.lookup import KnowledgeLookup
from kabsa.layers.encoder import STATIC, Encoder, StaticEncoder
from kabsa.models.base import Model
from kabsa.models.manifest import (
    Manifest,
    read_manifest,
    report_corruption,
    require_model_class,
    verify_checksums,
)
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import compute_checksum, write_json


def load_model_class(name: str, model_class: str | None = None) -> type[Model]:
    """Import `model_class`, or else the built-in model `name`."""
    imported = import_class(model_class or MODELS[name])
    if not issubclass(imported, Model):
        raise KabsaError(f"{model_class} is not a subclass of kabsa.models.base.Model.")
    return imported


def parse_settings(manifest: Manifest, model_class: type[Model]) -> ModelSettings:
    return get_type_hints(model_class)["settings"](**manifest.settings)


def build_model(
    manifest: Manifest,
    encoder: Encoder | StaticEncoder,
    tables: Mapping[str, Tensor],
    knowledge: Path | None,
    model_class: str | None = None,
) -> Model:
    lookup = KnowledgeLookup.read(knowledge, manifest.language) if knowledge else None
    network_class = load_model_class(manifest.model, model_class)
    settings = parse_settings(manifest, network_class)
    model = network_class(
        encoder, Inputs(**manifest.inputs), settings, tables, lookup, manifest.fitted
    )
    model.temperature = manifest.temperature
    return model


def save_model(
    directory: Path, model: Model, manifest: Manifest, extra_files: dict[str, Path | None]
) -> None:
    """`extra_files` maps a name in `directory` to the file to copy there."""
    directory.mkdir(exist_ok=True)
    save_file(model.state_dict(), directory / WEIGHTS_FILE)
    sources = {name: source for name, source in extra_files.items() if source}
    for name, source in sources.items():
        shutil.copyfile(source, directory / name)
    checksums = {name: compute_checksum(directory / name) for name in (WEIGHTS_FILE, *sources)}
    updates = {"temperature": model.temperature, "checksums": checksums}
    write_json(directory / MANIFEST_FILE, manifest.model_dump(mode="json") | updates)


def load_model(
    directory: Path, model_class: str | None = None, manifest: Manifest | None = None
) -> tuple[Model, Manifest]:
    """Import no code but the built-in models and the caller's `model_class`.

    Pass `manifest` if it has been read already.
    """
    manifest = manifest or read_manifest(directory)
    require_model_class(directory, manifest, model_class)
    network_class = load_model_class(manifest.model, model_class)
    with report_corruption(directory, SafetensorError, RuntimeError, model_class=model_class):
        verify_checksums(directory, manifest)
        weights = load_file(directory / WEIGHTS_FILE)
        uses_knowledge = parse_settings(manifest, network_class).uses_knowledge
        knowledge = directory / KNOWLEDGE_FILE if uses_knowledge else None
        encoder_class = StaticEncoder if manifest.encoder["model_type"] == STATIC else Encoder
        encoder = encoder_class.from_config(manifest.encoder)
        model = build_model(manifest, encoder, weights, knowledge, model_class)
        model.load_state_dict(weights, assign=True)
    return model.eval(), manifest


def transfer_weights(source: Model, target: Model) -> None:
    """Copy the weights of `source`. Rows for new labels or categories keep their initial values."""
    weights = source.state_dict()
    source_rows, target_rows = source.get_row_names(), target.get_row_names()
    for name, tensor in target.state_dict().items():
        if name in weights and name in target_rows:
            indices = {key: row for row, key in enumerate(source_rows[name])}
            for row, key in enumerate(target_rows[name]):
                if key in indices:
                    tensor[row] = weights[name][indices[key]]
        elif name in weights and weights[name].shape == tensor.shape:
            tensor.copy_(weights[name])
