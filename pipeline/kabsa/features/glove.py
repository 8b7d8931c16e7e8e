"""Static word vectors in GloVe's text format, or in word2vec's and fastText's."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from kabsa.tables.text import read_lines
from kabsa.utils.errors import KabsaError
from kabsa.utils.progress import show_progress

MAX_WORDS = 400_000  # these files are sorted by descending frequency
BOUNDARY, UNKNOWN = SPECIAL_TOKENS = ("<edge of text>", "<unknown word>")


def read_glove(path: Path) -> tuple[Tokenizer, np.ndarray]:
    """Return a word-level tokenizer and its vectors. The special tokens' vectors are zero."""
    word_vectors: dict[str, np.ndarray] = {}
    entries = islice(_iter_entries(path), MAX_WORDS)
    for word, vector in show_progress(entries, path.name, "words"):
        word_vectors.setdefault(word, vector)
    if not word_vectors:
        raise KabsaError(f"{path} has no vectors. Each line must have a word and its numbers.")
    vocabulary = {word: row for row, word in enumerate([*SPECIAL_TOKENS, *word_vectors])}
    vectors = np.pad(np.stack(list(word_vectors.values())), ((len(SPECIAL_TOKENS), 0), (0, 0)))
    return Tokenizer(WordLevel(vocabulary, UNKNOWN)), vectors


def _iter_entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    width = 0
    for line_number, line in enumerate(read_lines(path), start=1):
        cells = line.strip("\r\n\t ").replace("\t", " ").split(" ")
        if cells == [""] or (not width and len(cells) == 2 and all(map(str.isdecimal, cells))):
            continue  # word2vec's first line has the matrix's shape
        width = width or max(len(cells) - 1, 1)
        try:
            vector = np.array(cells[-width:], np.float32)
            if len(cells) <= width or not np.isfinite(vector).all():
                raise ValueError
        except ValueError:
            raise KabsaError(
                f"{path}, line {line_number}: this is not a word and {width} numbers, with a space "
                "between them. Correct the line, or download the file again."
            ) from None
        if len(cells) == width + 1:  # a phrase with spaces can match no word
            yield cells[0], vector


def get_word_ids(tokenizer: Tokenizer, words: list[str]) -> list[int]:
    """Look up each word as it is and then in lower case, and add the boundary tokens."""

    def get_word_id(word: str) -> int:
        forms = (word, word.lower().replace("’", "'"), UNKNOWN)
        return next(index for index in map(tokenizer.token_to_id, forms) if index is not None)

    return list(map(get_word_id, [BOUNDARY, *words, BOUNDARY]))
