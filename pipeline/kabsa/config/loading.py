"""Read, merge and validate nested settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from kabsa.utils.errors import KabsaError

type Values = dict[str, Any]


class UniqueKeyLoader(yaml.CSafeLoader):
    """Rejects a repeated key, whose first value PyYAML would drop."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        line_by_key: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                line = key.start_mark.line + 1
                if key.value in line_by_key:
                    raise KabsaError(
                        f"{key.start_mark.name}, line {line}: the key {key.value!r} is already "
                        f"on line {line_by_key[key.value]}. Merge the two entries."
                    )
                line_by_key[key.value] = line
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Values:
    try:
        with path.open("rb") as stream:
            values = yaml.load(stream, UniqueKeyLoader) or {}
    except yaml.YAMLError as error:
        raise KabsaError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(values, dict):
        raise KabsaError(f"{path} must be a mapping, such as `train: {{epochs: 2}}`.")
    return values


def deep_merge(*layers: Mapping[str, Any]) -> Values:
    """Later layers win. A null section, as when all its keys are commented out, changes nothing."""
    merged: Values = {}
    for key, value in (item for layer in layers for item in layer.items()):
        is_section = isinstance(merged.get(key), dict) and isinstance(value, dict | None)
        merged[key] = deep_merge(merged[key], value or {}) if is_section else value
    return merged


def apply_defaults(values: Values, defaults: Values) -> Values:
    """Return `values` with each missing or null value taken from `defaults`."""
    merged = dict(values)
    for key, default in defaults.items():
        if merged.get(key) is None:
            merged[key] = default
        elif isinstance(default, dict) and isinstance(merged[key], dict):
            merged[key] = apply_defaults(merged[key], default)
    return merged


def get_changes(values: Values, defaults: Values) -> Values:
    """Return the entries of `values` that differ from `defaults`."""
    changes = {}
    for key, value in values.items():
        if isinstance(defaults.get(key), dict) and isinstance(value, dict | None):
            if nested_changes := get_changes(value or {}, defaults[key]):
                changes[key] = nested_changes
        elif key not in defaults or value != defaults[key]:
            changes[key] = value
    return changes


def iter_leaves(values: Values, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each dotted key, such as `train.epochs`, with its value."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from iter_leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def get_nested(values: Any, *keys: str) -> Any:
    """Return None where a key is missing."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def validate_settings[Schema: BaseModel](
    schema: type[Schema], values: Values, location: str
) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        details = "".join(f"\n  {_format_error(detail)}" for detail in error.errors())
        raise KabsaError(f"Correct {location}:{details}") from error


def validate_entry[Schema: BaseModel](
    schema: type[Schema], params: BaseModel, section: str, name: str
) -> Schema:
    """Validate the entry `name` of a section of params.yaml, such as `studies`."""
    entries = getattr(params, section)
    if name not in entries:
        names = ", ".join(entries) or "none"
        raise KabsaError(f"Declare {name} under {section} in params.yaml. It has: {names}")
    return validate_settings(schema, entries[name], f"{section}.{name}")


def _format_error(detail: Any) -> str:
    key = ".".join(map(str, detail["loc"]))
    match detail["type"]:
        case "value_error":
            message = str(detail["ctx"]["error"])
        case "missing":
            message = "it is missing"
        case "model_type":
            message = f"it takes keys with values, not {detail['input']!r}"
        case _:
            message = f"{detail['msg'].replace('Input', 'it', 1)}, not {detail['input']!r}"
    return f"{key}: {message}" if key else message
