"""The step that scores the built-in parser on held-out files."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from kabsa.parsing.builtin.parser import Builtin
from kabsa.parsing.gold import read_gold, score_parses
from kabsa.training.result import write_result
from kabsa.utils.files import compute_sha256, read_json, write_atomically


def write_parser_report(
    weights: Path,
    test_trees: Path,
    test_edges: Sequence[Path],
    result: Path,
    fingerprint: str,
    summary: Path | None = None,
    copy: Path | None = None,
) -> None:
    gold = read_gold(test_trees, test_edges)
    parser = Builtin("en", weights)
    content = {
        **score_parses(gold, parser.parse([record.get_word_texts() for record in gold])),
        "trees": sum(record.heads is not None for record in gold),
        "amr_sentences": sum(record.amr is not None for record in gold),
        "precision": parser.runtime.precision,
        "weights": {"sha256": compute_sha256(weights), "bytes": weights.stat().st_size},
    }
    if summary:
        content["training"] = read_json(summary)
    if copy:
        with write_atomically(copy) as partial_path:
            shutil.copyfile(weights, partial_path)
    write_result(result, content, fingerprint, [copy] if copy else [])
