"""Read and write entity embeddings as Parquet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kabsa.knowledge.triples import is_word


def write_vectors(path: Path, words: Sequence[str], vectors: np.ndarray) -> None:
    width = vectors.shape[1]
    schema = pa.schema([("word", pa.string()), ("vector", pa.list_(pa.float16(), width))])
    column = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float16).ravel(), width)
    table = pa.table([words, column], schema=schema)
    pq.write_table(table, path, compression="none", use_dictionary=False)


def read_vectors(path: Path, include_concepts: bool = False) -> tuple[list[str], np.ndarray]:
    """Return the words and their vectors, followed by other entities if `include_concepts`."""
    table = pq.ParquetFile(path).read()
    column = table["vector"].combine_chunks()
    vectors = column.flatten().to_numpy().reshape(len(table), column.type.list_size)
    entities = table["word"].to_pylist()
    rows = [row for row, entity in enumerate(entities) if is_word(entity)]
    rows += [row for row, entity in enumerate(entities) if include_concepts and not is_word(entity)]
    return [entities[row] for row in rows], vectors[rows]
