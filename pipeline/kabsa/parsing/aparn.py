"""The parses released with APARN (Ma et al. 2023): CoreNLP heads and SPRING AMR edges."""

from dataclasses import replace
from pathlib import Path

from kabsa.corpus.records import Edge, Record, make_record_from_words
from kabsa.parsing.projection import ImportedParse, project_edges
from kabsa.utils.files import read_json


def read_aparn(file: Path) -> list[ImportedParse]:
    # Edges index `amr_tokens`, which differs from `token` after a no-break space.
    return [
        ImportedParse(
            entry["amr_tokens"],
            [Edge(*edge) for edge in entry["amr_edges"]],
            entry["token"],
            [head - 1 for head in entry["head"]],
        )
        for entry in read_json(file)
    ]


def read_release(file: Path) -> list[Record]:
    """Return the release's sentences, with its tokens as words and its AMR edges."""
    return [
        replace(
            make_record_from_words(tokens),
            amr=project_edges(edges, [[index] for index in range(len(tokens))]),
        )
        for tokens, edges, *_ in read_aparn(file)
    ]
