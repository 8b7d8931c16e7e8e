"""Build a model's knowledge lookup tables, or their random and shuffled controls."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from kabsa.config.settings import Control
from kabsa.knowledge.triples import concept, is_word, word
from kabsa.knowledge.vectors import read_vectors
from kabsa.layers.tokenizer import load_tokenizer
from kabsa.utils.files import read_json, write_json

RANDOM_RANGE = 0.25
MAX_LINKS = 7  # a SenticNet entry has five related words and two moods
LINKED_CONCEPTS = (concept("mood", ""), concept("synset", ""))


def align_vectors(
    table: Path,
    knowledge: Path,
    seed: int,
    control: Control | None,
    vectors: Path | None = None,
    triples: Sequence[Path] = (),
    tokenizer: Path | None = None,
    lexicon: Path | None = None,
) -> None:
    """Write the embedding table to `table`, and its words and the polarities to `knowledge`.

    With `tokenizer`, the table has one row per token id (KEMFF, section 3.4). Otherwise row 0 is
    the zero vector for unknown words, followed by one row per word of the source. With `triples`,
    the other entities follow, and the tensor `links` has the rows adjacent to each word.
    """
    rng = np.random.default_rng(seed)
    entities, rows = read_vectors(vectors, bool(triples)) if vectors else ([], np.zeros((0, 0)))
    words = list(filter(is_word, entities))
    if tokenizer:
        token_rows = get_vocabulary_rows(load_tokenizer(tokenizer), words)
        random_rows = rng.uniform(-RANDOM_RANGE, RANDOM_RANGE, (len(token_rows), rows.shape[1]))
        rows = np.where(token_rows[:, None] >= 0, rows[token_rows], random_rows)
    polarity = read_json(lexicon) if lexicon else {}
    if control == "random":
        rows = rng.uniform(-RANDOM_RANGE, RANDOM_RANGE, rows.shape)
        polarity = scatter_polarities(rng.uniform(-1, 1, len(polarity)), [*words, *polarity], rng)
    elif control == "shuffled":
        rows = rng.permutation(rows)
        polarity = scatter_polarities(np.array(list(polarity.values())), [*words, *polarity], rng)
    rows = rows.astype(np.float16)
    tables = {"table": rows if tokenizer else np.pad(rows, ((1, 0), (0, 0)))} if vectors else {}
    save_file(tables | ({"links": build_links(triples, entities)} if triples else {}), table)
    write_json(knowledge, {"words": None if tokenizer else words, "polarity": polarity})


def build_links(triples: Sequence[Path], entities: Sequence[str]) -> np.ndarray:
    """Return the rows of each word's related words, moods and senses, padded with zeros."""
    row_by_entity = {entity: row for row, entity in enumerate(entities, start=1)}
    neighbors_by_row: dict[int, dict[int, None]] = defaultdict(dict)
    for file in triples:
        columns = pq.ParquetFile(file).read(["head", "tail"]).to_pydict()
        for head, tail in zip(columns["head"], columns["tail"], strict=True):
            if is_word(head) and (is_word(tail) or tail.startswith(LINKED_CONCEPTS)):
                neighbors_by_row[row_by_entity[head]][row_by_entity[tail]] = None
    table = np.zeros((sum(map(is_word, entities)) + 1, MAX_LINKS), np.int32)
    for row, neighbors in neighbors_by_row.items():
        table[row, : len(neighbors)] = list(neighbors)[:MAX_LINKS]
    return table


def get_vocabulary_rows(tokenizer: Tokenizer, words: list[str]) -> np.ndarray:
    """Return each token id's index in `words`, ignoring subword markers, or -1 if it is absent."""
    index_by_word = {entry: index for index, entry in enumerate(words)}
    ids = [[token] for token in range(max(tokenizer.get_vocab().values()) + 1)]
    token_words = (word(text.strip().removeprefix("##")) for text in tokenizer.decode_batch(ids))
    return np.array([index_by_word.get(text, -1) for text in token_words])


def scatter_polarities(
    values: np.ndarray, words: list[str], rng: np.random.Generator
) -> dict[str, float]:
    """Assign `values` to a random subset of `words`: membership in a lexicon is information too."""
    vocabulary = sorted(set(words))
    indices = rng.permutation(len(vocabulary))[: len(values)]
    return {vocabulary[i]: round(float(v), 3) for i, v in zip(indices, values, strict=True)}
