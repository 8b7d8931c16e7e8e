"""Writing Parquet from rows whose column types may be unknown in advance."""

import pickle
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked

from kabsa.tables.cells import Formatted, format_cell, is_missing

BATCH_SIZE = 4096
EMPTY_COLUMN_TYPES = {
    "row": pa.int64(),
    "start": pa.int64(),
    "end": pa.int64(),
    "confidence": pa.float64(),
}


def write_parquet(
    path: Path,
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    column_types: Mapping[str, pa.DataType],
) -> None:
    """The last row can still change a column's type, so rows are spooled to a temporary file."""
    columns = [
        DeclaredColumn(name, column_types[name]) if name in column_types else InferredColumn(name)
        for name in names
    ]
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        for batch in chunked(rows, BATCH_SIZE):
            pairs = zip(columns, zip(*batch, strict=True), strict=True)
            pickle.dump([column.add_values(values) for column, values in pairs], spool)
        spool_size = spool.tell()
        spool.seek(0)
        schema = pa.schema([(column.name, column.get_type()) for column in columns])
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            while spool.tell() < spool_size:
                arrays = list(map(_build_array, pickle.load(spool), schema.types, strict=True))
                writer.write_table(pa.table(arrays, schema=schema))


def _build_array(values: Sequence[Any], data_type: pa.DataType) -> pa.Array:
    if data_type == pa.string():
        values = [None if value is None else format_cell(value) for value in values]
    return pa.array(values, data_type)


class DeclaredColumn:
    """A column that keeps its input type. It becomes text if a value does not fit."""

    def __init__(self, name: str, data_type: pa.DataType) -> None:
        self.name = name
        self.data_type = data_type

    def add_values(self, values: Sequence[Any]) -> Sequence[Any]:
        try:
            pa.array(values, self.data_type)
        except pa.ArrowException, OverflowError, TypeError:
            self.data_type = pa.string()
        return values

    def get_type(self) -> pa.DataType:
        return self.data_type


class InferredColumn:
    """A column of the narrowest type that holds all its values, or else of text."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.data_type = pa.null()
        self.python_types: set[type] = set()
        self.fits_float = True

    def add_values(self, values: Sequence[Any]) -> Sequence[Any]:
        """Widen the type, and return `values` with None for each missing one."""
        values = [None if is_missing(value) else value for value in values]
        self.python_types |= {
            python_type.__bases__[-1] if issubclass(python_type, Formatted) else python_type
            for python_type in set(map(type, values)) - {type(None)}
        }
        self.fits_float &= all(abs(value) <= 2**53 for value in values if isinstance(value, int))
        is_numeric = self.python_types == {int, float} and self.fits_float
        if len(self.python_types) > 1 and not is_numeric:
            self.data_type = pa.string()  # Arrow would cast True to 1.0, and a datetime to a date
            return values
        try:
            schemas = [pa.schema({"": t}) for t in (self.data_type, pa.infer_type(values))]
            self.data_type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
            pa.array(values, self.data_type)
        except pa.ArrowException, OverflowError:
            self.data_type = pa.string()
        return values

    def get_type(self) -> pa.DataType:
        if not self.python_types:
            return EMPTY_COLUMN_TYPES.get(self.name, pa.string())
        return pa.string() if "struct<>" in str(self.data_type) else self.data_type
