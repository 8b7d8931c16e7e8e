"""Lists of dataclasses as Parquet files with explicit schemas."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter


def write_rows[Row](
    path: Path, rows: Sequence[Row], row_type: type[Row], schema: pa.Schema
) -> None:
    dictionaries = _make_list_adapter(row_type).dump_python(list(rows))
    pq.write_table(pa.Table.from_pylist(dictionaries, schema), path, compression="zstd")


def read_rows[Row](path: Path, row_type: type[Row]) -> list[Row]:
    return _make_list_adapter(row_type).validate_python(pq.ParquetFile(path).read().to_pylist())


def _make_list_adapter(row_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[row_type])
