"""The keys of every file under results/, from which the workflow tells whether it is current."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from kabsa.utils.files import PARTIAL_PREFIX, compute_checksum, read_json, write_json

FORMAT = 1


def write_result(
    path: Path,
    content: dict[str, Any],
    fingerprint: str,
    outputs: Iterable[Path] = (),
    copies: Mapping[Path, Path] = {},
) -> None:
    """Record a checksum of each of the job's other `outputs`, which may have temporary names.

    `copies` maps each further file that is published with the result to its source.
    """
    sources = {file.with_name(file.name.removeprefix(PARTIAL_PREFIX)): file for file in outputs}
    published = {
        file.as_posix(): compute_checksum(source) for file, source in {**sources, **copies}.items()
    }
    write_json(
        path, {**content, "format": FORMAT, "fingerprint": fingerprint, "published": published}
    )


def read_current_result(path: Path, fingerprint: str) -> dict[str, Any] | None:
    """Return None if the result is missing or has another fingerprint, or a file has changed."""
    try:
        result = read_json(path)
        is_current = result["fingerprint"] == fingerprint and all(
            compute_checksum(Path(file)) == checksum
            for file, checksum in result["published"].items()
        )
    except OSError, ValueError, KeyError, TypeError:
        return None
    return result if is_current else None
