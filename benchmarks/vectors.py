"""Write a spaCy pipeline's static vectors in GloVe's format.

python -m benchmarks.vectors en_core_web_lg vectors.txt
"""

import sys
from pathlib import Path

import spacy

from kabsa.utils.progress import show_progress


def main(pipeline: str, output_path: str) -> None:
    """Write only the lower-case entries that contain no whitespace."""
    vocabulary = spacy.load(pipeline).vocab
    words = [(row, vocabulary.strings[key]) for key, row in vocabulary.vectors.key2row.items()]
    selected = [(row, w) for row, w in words if w == w.lower() and w.split() == [w]]
    vector_texts = [" ".join(f"{value:.4f}" for value in row) for row in vocabulary.vectors.data]
    with Path(output_path).open("w", encoding="utf-8") as file:
        file.writelines(
            f"{word} {vector_texts[row]}\n"
            for row, word in show_progress(selected, output_path, "words")
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
