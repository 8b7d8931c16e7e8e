"""Opening input files: decompression, encoding detection, and lines."""

import io
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from kabsa.utils.errors import KabsaError

SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
CHUNK_SIZE = 2**16
MAX_SAMPLE_LENGTH = 2**16
# Excel's code pages on Windows.
COMMON_CODE_PAGES = ("cp1252", "gb18030", "big5", "cp932", "cp949")
RARE_CODE_PAGES = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874")
UNICODE_ENCODINGS = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
RARE_CONFIDENCE_OFFSET, RARE_CONFIDENCE_DIVISOR = 0.02, 3

log = logging.getLogger(__name__)


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    """A command reads its input more than once."""
    log.warning(message)


def get_format_suffix(path: Path) -> str:
    """Return the lower-case extension before any compression's: ".json" for a.JSON.gz."""
    is_compressed = path.suffix.lower() in COMPRESSION_MODULES
    return (path.with_suffix("") if is_compressed else path).suffix.lower()


@contextmanager
def open_input(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for binary reading, and decompress it if its extension says so."""
    module = import_module(COMPRESSION_MODULES.get(path.suffix.lower(), "io"))
    try:
        file = module.open(path, "rb")
    except OSError as error:
        raise KabsaError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with file:
        try:
            yield file
        except Exception as error:
            if module is io or not _is_decompression_error(error):
                raise
            raise KabsaError(
                f"{path} is damaged or is not a {path.suffix} file ({error}). Download it again."
            ) from error


def _is_decompression_error(error: Exception) -> bool:
    error_modules = ("zlib", "_lzma", "compression.zstd")
    return isinstance(error, OSError | EOFError) or type(error).__module__ in error_modules


def resolve_encoding(path: Path, encoding: str | None) -> str:
    """Validate `encoding`, or detect the encoding of `path` if it is None."""
    if encoding is None:
        return _detect_encoding(path)
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError) as error:
        raise KabsaError(
            f'{path}: unknown encoding "{encoding}". Use a name such as utf-8, utf-16, cp1252 '
            "or gbk."
        ) from error
    return encoding


def _detect_encoding(path: Path) -> str:
    """Text that is mostly valid UTF-8 is UTF-8: its invalid bytes are errors, not a code page."""
    sample = _sample_non_ascii_lines(path)
    invalid_count = len(SURROGATE_PATTERN.findall(sample))
    valid_count = len(sample) - len(sample.encode("ascii", errors="ignore")) - invalid_count
    if valid_count >= invalid_count and sample.count("\0") <= len(sample) // 16:
        return "utf-8"

    import chardet

    content = sample.encode(errors="surrogateescape")
    results = chardet.detect_all(
        content,
        ignore_threshold=True,
        include_encodings=COMMON_CODE_PAGES + RARE_CODE_PAGES + UNICODE_ENCODINGS,
        compat_names=False,
    )
    encoding = max(results, key=_discount_confidence)["encoding"] or "utf-8"
    if not encoding.startswith(("utf", "ascii")):
        warn_once(
            f"{path} is not UTF-8, and is read as {encoding}. If that is wrong, set --encoding."
        )
    return encoding


def _discount_confidence(result: Mapping[str, Any]) -> float:
    """Undiscounted, a rare code page often wins on English text with an accent or a pound sign."""
    confidence: float = result["confidence"]
    if result["encoding"] in RARE_CODE_PAGES:
        return (confidence - RARE_CONFIDENCE_OFFSET) / RARE_CONFIDENCE_DIVISOR
    return confidence


def _sample_non_ascii_lines(path: Path) -> str:
    """Only these lines, from anywhere in the file, tell encodings apart. UTF-16 has NULs."""
    sample = ""
    with _open_text(path, "utf-8") as file:
        while len(sample) < MAX_SAMPLE_LENGTH and (chunk := file.read(CHUNK_SIZE)):
            if "\0" in chunk:
                sample += chunk
            elif not chunk.isascii():
                lines = (chunk + file.readline(CHUNK_SIZE)).split("\n")
                sample += "".join(f"{line}\n" for line in lines if not line.isascii())
    return sample


@contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Undecodable bytes become surrogates, which locates their line."""
    with (
        open_input(path) as binary_file,
        io.TextIOWrapper(binary_file, encoding, "surrogateescape", newline="") as file,
    ):
        yield file


def read_lines(path: Path, encoding: str | None = None, max_length: int = -1) -> Iterator[str]:
    """Stream the lines with their line terminators, in pieces of at most `max_length`."""
    encoding = resolve_encoding(path, encoding)
    with _open_text(path, encoding) as file:
        number = 1
        try:
            line = file.readline(max_length).removeprefix("\ufeff")
            if "\0" in line.rstrip("\0\r\n"):  # binary data, or UTF-16 read as another encoding
                raise UnicodeError
            while line:
                if not line.isascii() and SURROGATE_PATTERN.search(line):
                    raise UnicodeError
                yield line
                number += line[-1] in "\r\n"
                line = file.readline(max_length)
        except UnicodeError as error:
            raise KabsaError(
                f"{path}, line {number}: this is not {encoding.upper()} text. Set --encoding, or "
                'save the file as UTF-8 (in Excel, as "CSV UTF-8" or as .xlsx).'
            ) from error


def read_text(path: Path, encoding: str | None = None) -> str:
    return re.sub("\r\n?", "\n", "".join(read_lines(path, encoding)))
