"""Resolve a target's name against params.yaml, the defaults and the command line."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kabsa.config.loading import (
    Values,
    apply_defaults,
    deep_merge,
    get_changes,
    get_nested,
    iter_leaves,
    read_yaml,
    validate_settings,
)
from kabsa.config.params import CustomModels, Params, build_schema
from kabsa.config.paths import DEFAULTS_FILE, PARSER_FILE
from kabsa.config.plugins import load_settings_class
from kabsa.config.registry import DATASETS, DEFAULT_MODELS, MODELS, BuiltinDataset
from kabsa.config.settings import CONTROLS, DatasetConfig, ModelSettings, Settings, as_list
from kabsa.models.manifest import is_model_directory, read_manifest
from kabsa.utils.errors import KabsaError
from kabsa.workflow.target import Target

VARIANT_ORIGIN = "the variant"
SEEDS_VARIANT = re.compile("seeds[1-9][0-9]?")
# The entry in model_defaults of a custom model that extends no built-in one.
FALLBACK_DEFAULTS = {"knowledge": {"source": "wordnet"}, "train": {"hide_rate": 0}}


class Layer(NamedTuple):
    origin: str | None  # where the user set these values; None for the shipped defaults
    values: Values


class ProjectSettings:
    """docs/settings.md lists the layers. Every value that the user set beats every default."""

    def __init__(self, overrides: Values, extra_defaults: Values | None = None) -> None:
        self.defaults = deep_merge(read_yaml(DEFAULTS_FILE), extra_defaults or {})
        params_file = Path("params.yaml")
        stored = read_yaml(params_file) if params_file.exists() else {}
        values = deep_merge(self.defaults, stored, overrides)
        custom_models = validate_settings(CustomModels, values, "the settings").models
        for name, import_path in custom_models.items():
            self._inherit_defaults(name, load_settings_class(import_path))
        self.models = MODELS | custom_models
        self.file_changes = get_changes(stored, self.defaults)
        self.overrides = overrides
        values = deep_merge(self.defaults, self.file_changes, overrides)
        self.changes = get_changes(values, self.defaults)
        usual_defaults = self.defaults["model_defaults"][DEFAULT_MODELS["aspects"]]
        self.params = validate_settings(
            build_schema(Params, **self.models),
            apply_defaults(values, usual_defaults),
            "the settings",
        )
        self._require_models(self.params.model_defaults, "model_defaults")
        self.resolve_target = cache(self._resolve_target)

    def _inherit_defaults(self, name: str, settings_class: type[ModelSettings]) -> None:
        """A custom model has the shipped values of the built-in model whose settings it extends."""
        modules = {parent.__module__ for parent in settings_class.__mro__}
        base = next((m for m, path in MODELS.items() if path.partition(":")[0] in modules), None)
        self.defaults[name] = {
            key: value
            for key, value in self.defaults.get(base or "", {}).items()
            if settings_class.model_fields[key].is_required()
        }
        model_defaults = self.defaults["model_defaults"]
        model_defaults[name] = model_defaults.get(base, FALLBACK_DEFAULTS)

    def _resolve_target(self, name: str) -> Target:
        model, rest = _split_prefix(name, self.models, "model", name)
        dataset, rest = _split_prefix(rest, DATASETS | self.params.datasets, "data set", name)
        variants = []
        while rest:
            seeds = filter(SEEDS_VARIANT.fullmatch, [rest.partition("_")[0]])
            variant, rest = _split_prefix(rest, [*self.params.variants, *seeds], "variant", name)
            variants.append(variant)
        data = self._read_dataset(dataset)
        layers = self._get_layers(model, dataset, variants)
        settings = self._merge_layers(layers, model, name)
        builtin = BuiltinDataset() if data.train else DATASETS[dataset]
        other_datasets = (*builtin.pooled, *settings.corpus.extra)
        target = Target(
            name=name,
            model=model,
            model_class=self.models[model],
            dataset=dataset,
            variants=tuple(variants),
            settings=settings,
            data=data,
            builtin=builtin,
            reader_options={n: self._read_dataset(n).reader_options for n in other_datasets},
            **self._describe_layers(layers, model),
        )
        target.validate()
        return target

    def _get_layers(self, model: str, dataset: str, variants: list[str]) -> list[Layer]:
        def select_settings(values: Values) -> Values:
            names = {*Settings.model_fields, *self.models}
            return {key: value for key, value in values.items() if key in names}

        def get_layer_pair(*keys: str) -> tuple[Layer, Layer]:
            return (
                Layer(None, get_nested(self.defaults, *keys) or {}),
                Layer(".".join(keys), get_nested(self.changes, *keys) or {}),
            )

        defaults = Layer(None, select_settings(self.defaults))
        params_file = Layer("params.yaml", select_settings(self.file_changes))
        dataset_defaults, dataset_changes = get_layer_pair("datasets", dataset, "settings")
        last_layers = [
            dataset_changes,
            Layer("the command line", select_settings(self.overrides)),
            *(
                Layer(f"{VARIANT_ORIGIN} {name}", self._read_variant(name, model))
                for name in variants
            ),
        ]
        other_layers = (defaults, dataset_defaults, params_file, *last_layers)
        values = deep_merge(*(layer.values for layer in other_layers))
        inherited = _read_inherited_settings(values, model)
        language = str((values | inherited)["language"])
        language_defaults, language_changes = get_layer_pair("languages", language)
        model_changes = get_layer_pair("model_defaults", model)[1]
        return [
            defaults,
            language_defaults,
            dataset_defaults,
            model_changes,
            params_file,
            language_changes,
            *last_layers,
            Layer("the model in encoder.name", inherited),
        ]

    def _merge_layers(self, layers: list[Layer], model: str, name: str) -> Settings:
        model_defaults = self.params.model_defaults[model]
        values = apply_defaults(deep_merge(*(layer.values for layer in layers)), model_defaults)
        # A control on its own modifies the graphs that the other layers chose, in either order.
        graphs = as_list(get_nested(model_defaults, "knowledge", "source"))
        controls: list[str] = []
        for origin, layer_values in layers:
            if sources := as_list(get_nested(layer_values, "knowledge", "source") or []):
                graphs = [source for source in sources if source not in CONTROLS] or graphs
                is_variant = str(origin).startswith(VARIANT_ORIGIN)
                controls = [s for s in sources if s in CONTROLS] or controls * is_variant
        if controls:
            values = deep_merge(values, {"knowledge": {"source": [*graphs, *controls]}})
        schema = build_schema(Settings, **self.models)
        return validate_settings(schema, values, f"the settings of {name}")

    def _describe_layers(self, layers: list[Layer], model: str) -> Values:
        """Return the values that the user set, and a message for each conflict between them."""
        other_models = self.models.keys() - {model}
        assignments: dict[str, tuple[str, object]] = {}
        conflicts = []
        for origin, values in layers:
            for key, value in iter_leaves(values) if origin else ():
                is_section = isinstance(get_nested(self.defaults, *key.split(".")), dict)
                if is_section or key.partition(".")[0] in other_models or value in CONTROLS:
                    continue
                previous_origin, previous_value = assignments.get(key, (origin, value))
                if str(previous_value) != str(value):  # --config passes numbers as strings
                    conflicts.append(
                        f"{key} is {value} from {origin}, which overrides {previous_value} "
                        f"from {previous_origin}."
                    )
                assignments[key] = str(origin), value
        changes = {
            key: Path(value).name if isinstance(value, str) and "/" in value else value
            for key, (origin, value) in assignments.items()
            if not origin.startswith(VARIANT_ORIGIN) and key != "knowledge.source"
        }
        return {"changes": changes, "conflicts": tuple(conflicts)}

    def _read_dataset(self, name: str) -> DatasetConfig:
        values = self.params.datasets.get(name, {})
        if (directory := DATASETS.get(name, BuiltinDataset()).directory) and "train" not in values:
            values = values | {split: directory / f"{split}.csv" for split in ("train", "test")}
        data = validate_settings(DatasetConfig, values, f"datasets.{name}")
        if not data.train and (data.files or name not in DATASETS):
            raise KabsaError(f"Correct datasets.{name}:\n  train: it is missing")
        return data

    def _read_variant(self, name: str, model: str) -> Values:
        """Return a variant's settings for `model`, including its entry under `for`."""
        if name not in self.params.variants:
            return {"train": {"seeds": list(range(1, int(name.removeprefix("seeds")) + 1))}}
        common = dict(self.params.variants[name])
        by_model = common.pop("for", None) or {}
        self._require_models(by_model, f"variants.{name}.for")
        values = deep_merge(common, by_model.get(model) or {})
        if (values or by_model) and values.keys() <= self.models.keys() - {model}:
            models = ", ".join([*values, *by_model])
            raise KabsaError(f"The variant {name} changes nothing in {model}. It is for: {models}")
        return values

    def _require_models(self, by_model: object, location: str) -> None:
        if not isinstance(by_model, dict) or not all(
            name in self.models and isinstance(values, dict | None)
            for name, values in by_model.items()
        ):
            raise KabsaError(
                f"Correct {location}:\n  it maps models to settings, and the models are: "
                f"{', '.join(self.models)}"
            )


def _read_inherited_settings(values: Values, model: str) -> Values:
    """If encoder.name is a model directory, return the settings that its weights require."""
    directory = Path(str(get_nested(values, "encoder", "name"))).expanduser()
    if not is_model_directory(directory):
        return {}
    manifest = read_manifest(directory)
    if manifest.model != model:
        raise KabsaError(
            f"{directory} is a {manifest.model} model, so {model} cannot start from it."
        )
    has_parser = "builtin" in manifest.parse.get_backends(manifest.language).values()
    parse = dict(manifest.parse) | {"weights": directory / PARSER_FILE if has_parser else None}
    return {"language": manifest.language, model: manifest.settings, "parse": parse}


def _split_prefix(rest: str, choices: Collection[str], kind: str, name: str) -> tuple[str, str]:
    """Split off the longest choice that is a prefix of `rest`: names may contain underscores."""
    matches = [choice for choice in choices if f"{rest}_".startswith(f"{choice}_")]
    if not matches:
        raise KabsaError(
            f"{name} is not model_dataset[_variant]: there is no {kind} "
            f"{rest.partition('_')[0]!r}. Choose from: {', '.join(choices)}"
        )
    choice = max(matches, key=len)
    return choice, rest[len(choice) + 1 :]
