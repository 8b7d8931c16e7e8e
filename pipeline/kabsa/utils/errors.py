"""The errors that a user can fix, and their one-line messages."""

import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path

# Native libraries report these conditions under many exception types, so their text is matched.
DISK_FULL_PATTERN = re.compile(
    "|".join(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
)
GPU_MEMORY_PATTERN = re.compile(r"CUDA (error: )?out of memory|CU\w+_STATUS_ALLOC_FAILED")
HOST_MEMORY_PATTERN = re.compile(
    r"DefaultCPUAllocator|std::bad_alloc|[Cc]annot allocate memory|can't start new thread"
    r"|failed to map segment from shared object|cannot map zero-fill pages"
)
TEMPORARY_PREFIX_PATTERN = re.compile(r"(?<![\w.-])\.(partial|previous)-")  # see write_atomically


class KabsaError(Exception):
    """An error that the user can fix. The message names the location, the cause and the fix."""


def format_one_line(error: object) -> str:
    """Return another program's error message as one short line, for quoting in a KabsaError."""
    return " ".join(str(error).split())[:300].rstrip(".")


def describe_error(error: BaseException) -> str | None:
    """Return the message for an error that the user can fix, or None for a bug.

    An interrupt or an exhausted resource anywhere in the exception chain takes precedence, since
    a caller may have wrapped it in an error that blames an intact file.
    """
    message = next(filter(None, map(_describe_resource_error, _iter_error_chain(error))), None)
    if message is None and isinstance(error, KabsaError):
        message = str(error)
    if message is None and isinstance(error, OSError):
        message = _describe_os_error(error)
    return message and TEMPORARY_PREFIX_PATTERN.sub("", message)


def is_interrupt(error: BaseException) -> bool:
    """Detect Ctrl-C, also where an extension module's import wrapped it in an ImportError."""
    return any(isinstance(cause, KeyboardInterrupt) for cause in _iter_error_chain(error))


def _iter_error_chain(error: BaseException | None) -> Iterator[BaseException]:
    visited_ids = set()
    while error is not None and id(error) not in visited_ids:
        visited_ids.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _describe_resource_error(error: BaseException) -> str | None:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    # These types quote input data, and a laptop review can contain any of the patterns.
    text = "" if isinstance(error, KabsaError | ValueError | LookupError) else str(error)
    if match := DISK_FULL_PATTERN.search(text):
        filename = getattr(error, "filename", None)
        location = f" at {filename}" if filename else ""
        return (
            f"The disk is full{location} ({match[0]}). Free some space, "
            "for example with `kabsa clean`, and run the same command again."
        )
    if GPU_MEMORY_PATTERN.search(text):
        return (
            "Out of GPU memory. Lower --batch-size or train.batch_size, "
            "or set --device or train.device to cpu."
        )
    if isinstance(error, MemoryError) or HOST_MEMORY_PATTERN.search(text):
        return (
            "Out of memory. Free some or raise the memory limit, "
            "or lower --batch-size, train.batch_size or --cores."
        )
    return None


def _describe_os_error(error: OSError) -> str:
    if not (error.strerror and isinstance(error.filename, str | Path)):
        return f"{format_one_line(error)}."
    path = Path(error.filename)
    if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
        return f"{error.filename2 or path}: {error.strerror}."
    if not os.path.lexists(path) and os.access(path.parent, os.X_OK):  # a file was being created
        return (
            f"Cannot write to the directory {path.parent.absolute()}: {error.strerror}. "
            "Make it writable, or use another directory."
        )
    return f"{path}: {error.strerror}. Change its permissions, or use another path."
