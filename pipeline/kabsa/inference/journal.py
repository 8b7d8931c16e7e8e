"""Store the results of finished chunks, one JSON line each, so that no chunk is scored twice."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import xxhash
from filelock import FileLock, Timeout

from kabsa.inference.rows import Result, Row
from kabsa.utils.errors import KabsaError


def encode_chunk(rows: Sequence[Row], results: Sequence[Sequence[Result]]) -> bytes:
    return f"{json.dumps([_hash_rows(rows), results])}\n".encode()


def decode_chunk(rows: Sequence[Row], line: bytes) -> list[list[Result]] | None:
    """Return the results in `line`, or None if it is damaged or was computed from other rows."""
    with suppress(ValueError, TypeError):
        digest, results = json.loads(line)
        if line.endswith(b"\n") and digest == _hash_rows(rows):
            return [[Result(*fields) for fields in row_results] for row_results in results]
    return None


def _hash_rows(rows: Sequence[Row]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(rows, default=str).encode())


class Journal:
    """A header line that identifies the model and the options, then a line for each chunk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def start_job(self, job_key: str) -> None:
        """Discard the chunks of any other job."""
        header = f"{job_key}\n".encode()
        self._file.seek(0)
        if self._file.readline() != header:
            self._file.truncate(0)
            self._file.write(header)

    def read_chunk(self, rows: Sequence[Row]) -> list[list[Result]] | None:
        """Return the next chunk's results, or else discard the journal from this chunk on."""
        offset = self._file.tell()
        results = decode_chunk(rows, self._file.readline())
        if results is None:
            self._file.truncate(offset)
            self._file.seek(offset)
        return results

    def append_chunk(self, rows: Sequence[Row], results: Sequence[Sequence[Result]]) -> None:
        self._file.write(encode_chunk(rows, results))
        self._file.flush()


@contextmanager
def open_journal(output_path: Path) -> Iterator[Journal]:
    """Lock `output_path`, and open a hidden journal beside it, which a failure leaves on disk."""
    path = output_path.with_name(f".{output_path.name}.journal")
    lock_path = path.with_suffix(".lock")
    with ExitStack() as stack:
        try:
            output_path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock_path, blocking=False))
            stack.callback(lock_path.unlink, missing_ok=True)
            file = stack.enter_context(path.open("a+b"))
        except Timeout as error:
            raise KabsaError(
                f"Another kabsa is writing {output_path}. Wait, or choose another --out."
            ) from error
        except OSError as error:
            raise KabsaError(
                f"Cannot write {output_path}: {error.strerror}. Choose another --out."
            ) from error
        try:
            yield Journal(file)
            file.truncate(0)
        finally:
            if not path.stat().st_size:
                path.unlink()
