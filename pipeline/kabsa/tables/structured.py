"""Reading the formats with named, typed and nested fields: JSON and Parquet."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kabsa.tables.header import ColumnSpec, Row, Table, normalize_column_name
from kabsa.tables.text import (
    CHUNK_SIZE,
    SURROGATE_PATTERN,
    open_input,
    read_lines,
    resolve_encoding,
)
from kabsa.utils.errors import KabsaError

MAX_LISTED_DEPTH = 3  # of the dotted names in an error message
SURROGATE_ESCAPE_PATTERN = re.compile(r"\\u[dD][89a-fA-F]")
WHITESPACE_PATTERN = re.compile(r"\s*")
ABSENT = object()


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return values


DECODER = json.JSONDecoder(object_pairs_hook=_build_object)


def read_json_lines(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    encoding = resolve_encoding(path, encoding)
    if next(read_lines(path, encoding, CHUNK_SIZE), "").lstrip().startswith("["):
        return read_json_document(path, spec, encoding)
    return _build_json_table(path, spec, lambda: _parse_json_lines(path, encoding))


def read_json_document(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    """Read an array of objects, a sequence of objects, or one object that wraps such an array."""
    encoding = resolve_encoding(path, encoding)

    def read_objects() -> Iterator[Row]:
        return JsonScanner(path, encoding).parse_objects()

    first_rows = list(islice(read_objects(), 2))
    is_object = len(first_rows) == 1 and not JsonScanner(path, encoding).accept_token("[")
    if is_object and not _has_columns(spec, [first_rows[0].values]):
        line, wrapper = first_rows[0]
        arrays = {
            name: value
            for name, value in _flatten_object(wrapper)
            if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
        }
        matches = [name for name, objects in arrays.items() if _has_columns(spec, objects)]
        if len(matches) > 1:
            raise KabsaError(
                f"{path}: the arrays {', '.join(matches)} each contain such a table. "
                "Put all rows in one array."
            )
        if arrays:
            objects = arrays[matches[0]] if matches else max(arrays.values(), key=len)
            return _build_json_table(path, spec, lambda: (Row(line, item) for item in objects))
    return _build_json_table(path, spec, read_objects)


def _build_json_table(
    path: Path, spec: ColumnSpec, read_objects: Callable[[], Iterator[Row]]
) -> Table:
    keys, nested_names = _collect_keys(spec, (row.values for row in read_objects()))
    columns = _resolve_columns(path, spec, keys + nested_names, read_objects())
    return Table(columns, _select_fields(read_objects(), columns, keys, nested_names))


def _collect_keys(
    spec: ColumnSpec, objects: Iterable[dict[str, Any]]
) -> tuple[list[str], list[str]]:
    """Return the keys of all `objects`, and the dotted names of `spec` that any of them has."""
    keys: dict[str, Any] = {}
    unresolved = [name for name in spec.canonical_names if "." in name]
    nested_names = []
    for values in objects:
        keys.update(values)
        for name in unresolved:
            if name not in nested_names and _get_nested(values, name) is not ABSENT:
                nested_names.append(name)
    top_level_names = set(map(normalize_column_name, keys))
    return list(keys), [name for name in nested_names if name not in top_level_names]


def _has_columns(spec: ColumnSpec, objects: list[dict[str, Any]]) -> bool:
    keys, nested_names = _collect_keys(spec, objects)
    return not spec.get_missing_columns(keys + nested_names)


def _resolve_columns(
    path: Path, spec: ColumnSpec, keys: list[str], objects: Iterator[Row]
) -> list[str]:
    if spec.get_missing_columns(keys):
        names = [name for row in islice(objects, 1) for name, _ in _flatten_object(row.values)]
        raise spec.make_header_error(str(path), [list(dict.fromkeys(keys + names))])
    header = [key.strip() or f"column {number}" for number, key in enumerate(keys, start=1)]
    return spec.resolve_columns(str(path), header)


def _select_fields(
    objects: Iterator[Row], columns: list[str], keys: list[str], nested_names: list[str]
) -> Iterator[Row]:
    for line, values in objects:
        cells = list(map(values.get, keys))
        for name in nested_names:
            cells.append(None if (value := _get_nested(values, name)) is ABSENT else value)
        yield Row(line, dict(zip(columns, cells, strict=False)))


def _get_nested(value: Any, dotted_name: str) -> Any:
    """Return the value at a normalised name such as `content.label` or `answers.0`, or ABSENT."""
    if not isinstance(value, dict | list):
        return ABSENT
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = normalize_column_name(str(key))
        if name == dotted_name:
            return item
        if dotted_name.startswith(f"{name}."):
            nested_value = _get_nested(item, dotted_name[len(name) + 1 :])
            if nested_value is not ABSENT:
                return nested_value
    return ABSENT


def _flatten_object(
    values: dict[str, Any], prefix: str = "", depth: int = MAX_LISTED_DEPTH
) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and depth > 1:
            yield from _flatten_object(value, f"{prefix}{key}.", depth - 1)
        else:
            yield f"{prefix}{key}", value


def _parse_json_lines(path: Path, encoding: str) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            values = DECODER.decode(line)
            _validate_object(values, line)
        except (ValueError, RecursionError) as error:
            raise KabsaError(
                f"{path}, line {number}: bad JSON ({getattr(error, 'msg', error)}). "
                'Write one whole object on each line, such as {"text": "Good soup."}.'
            ) from error
        yield Row(number, values)


def _validate_object(values: Any, source: str) -> None:
    if not isinstance(values, dict):
        raise ValueError("it is not an object")
    if SURROGATE_ESCAPE_PATTERN.search(source) and SURROGATE_PATTERN.search(
        json.dumps(values, ensure_ascii=False)
    ):
        raise ValueError("a \\u escape is half of a character")


class JsonScanner:
    """Streams the objects of a JSON file with their line numbers, buffering about one object."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.pieces = read_lines(path, encoding, CHUNK_SIZE)
        self.buffer = ""
        self.offset = 0
        self.line = 1

    def parse_objects(self) -> Iterator[Row]:
        try:
            while self._skip_whitespace():
                if not self.accept_token("["):
                    yield self._parse_object()
                elif not self.accept_token("]"):
                    yield self._parse_object()
                    while self.accept_token(","):
                        yield self._parse_object()
                    if not self.accept_token("]"):
                        raise ValueError("expecting , or ]")
        except (ValueError, RecursionError) as error:
            if isinstance(error, json.JSONDecodeError):
                self._advance_to(error.pos)
            raise KabsaError(
                f"{self.path}, line {self.line}: bad JSON ({getattr(error, 'msg', error)}). Write "
                'an array of objects, such as [{"text": "Good soup."}], or an object on each line.'
            ) from error

    def _parse_object(self) -> Row:
        self._skip_whitespace()
        while True:
            try:
                values, end = DECODER.raw_decode(self.buffer, self.offset)
                break
            except json.JSONDecodeError as error:
                # The buffer can end inside a string, or inside a token as long as -Infinity.
                is_truncated = "Unterminated" in error.msg or len(self.buffer) - error.pos < 16
                if not is_truncated or not self._extend_buffer():
                    raise
        _validate_object(values, self.buffer[self.offset : end])
        row = Row(self.line, values)
        self._advance_to(end)
        return row

    def accept_token(self, token: str) -> bool:
        is_present = self._skip_whitespace() and self.buffer[self.offset] == token
        self.offset += is_present
        return is_present

    def _skip_whitespace(self) -> bool:
        """Return False at the end of the file."""
        while True:
            whitespace = WHITESPACE_PATTERN.match(self.buffer, self.offset)
            self._advance_to(whitespace.end() if whitespace else self.offset)
            if self.offset < len(self.buffer):
                return True
            if not self._extend_buffer():
                return False

    def _advance_to(self, offset: int) -> None:
        self.line += self.buffer.count("\n", self.offset, offset)
        self.offset = offset

    def _extend_buffer(self) -> bool:
        """At least double the unparsed text, so that parsing a large object takes linear time."""
        pieces = [self.buffer[self.offset :]]
        missing_length = max(CHUNK_SIZE, len(pieces[0]))
        while missing_length > 0 and (piece := next(self.pieces, "")):
            pieces.append(piece)
            missing_length -= len(piece)
        if len(pieces) > 1:
            self.buffer, self.offset = "".join(pieces), 0
        return len(pieces) > 1


def read_parquet(path: Path, spec: ColumnSpec, encoding: str | None) -> Table:
    def read_objects(names: list[str]) -> Iterator[Row]:
        with open_parquet(path) as file:
            batches = file.iter_batches(batch_size=1024, use_threads=False)
            tuples = chain.from_iterable(
                zip(*(array.to_pylist() for array in batch.columns), strict=True)
                for batch in batches
            )
            for number, cells in enumerate(tuples, start=1):
                yield Row(number, dict(zip(names, cells, strict=False)))

    with open_parquet(path) as file:
        keys = file.schema_arrow.names
    nested_names: list[str] = []
    if any("." in name for name in spec.canonical_names):
        _, nested_names = _collect_keys(spec, (row.values for row in read_objects(keys)))
    columns = _resolve_columns(path, spec, keys + nested_names, read_objects(keys))
    if nested_names:
        return Table(columns, _select_fields(read_objects(keys), columns, keys, nested_names))
    return Table(columns, read_objects(columns))


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_input(path) as file:
            yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise KabsaError(
            f"{path} is damaged or is not Parquet ({error}). Export it again."
        ) from error
