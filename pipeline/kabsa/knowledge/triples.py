"""The common representation of knowledge graphs, and the step that extracts it."""

import pkgutil
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

Triple = tuple[str, str, str]
SCHEMA = pa.schema([("head", pa.string()), ("relation", pa.string()), ("tail", pa.string())])

_SEPARATORS = re.compile(r"[\s_-]+")
_HAN = "[\u3400-\u9fff]"
_HAN_SEPARATOR = re.compile(f"(?<={_HAN})_|_(?={_HAN})")  # Chinese segmenters disagree


def word(text: str) -> str:
    """Return the entity of a word or phrase, normalized: `Top-notch` becomes `top_notch`."""
    entity = _SEPARATORS.sub("_", text.lower()).strip("_")
    if entity.isascii():
        return entity
    return _HAN_SEPARATOR.sub("", unicodedata.normalize("NFC", entity)).replace("’", "'")


def join_words(first: str, second: str, is_separated: bool) -> str:
    """Return the entity of the phrase that consists of the entities `first` and `second`."""
    if not (first and is_separated):
        return first + second
    phrase = f"{first}_{second}"
    return phrase if phrase.isascii() else word(phrase)


def concept(kind: str, name: str) -> str:
    """Return a non-word entity, such as a synset. The uppercase prefix distinguishes it."""
    return f"{kind.upper()}:{name}"


def is_word(entity: str) -> bool:
    return entity == entity.lower()


def extract_triples(reader: str, triples: Path, raw: Sequence[Path] = ()) -> None:
    write_triples(triples, pkgutil.resolve_name(reader)(*raw))


def write_triples(path: Path, triples: Iterable[Triple]) -> None:
    rows = sorted({triple for triple in triples if all(triple) and triple[0] != triple[2]})
    columns = [list(column) for column in zip(*rows, strict=True)]
    pq.write_table(pa.table(columns, schema=SCHEMA), path, compression="zstd")
