"""Hashing files, and writing them atomically."""

import hashlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash

from kabsa.utils.errors import KabsaError

PARTIAL_PREFIX = ".partial-"


def compute_sha256(path: Path) -> str:
    """Return the digest of a file, or of a directory's non-hidden contents."""
    if path.is_dir():
        listing = [(entry.name, compute_sha256(entry)) for entry in sorted(path.glob("[!.]*"))]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_checksum(path: Path) -> str:
    """Return a non-cryptographic hash that detects corruption, at the speed of reading the file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def remove_path(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def make_write_error(target: Path, error: OSError) -> KabsaError:
    """Name `target`, because `error` names a temporary path."""
    reason = os.strerror(error.errno) if error.errno else str(error).replace(PARTIAL_PREFIX, "")
    return KabsaError(
        f"Cannot write {target}: {reason}. Check the directory's permissions and free space, "
        "or choose another path."
    )


@contextmanager
def _translate_write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise make_write_error(target, error) from error


def validate_writable(target: Path) -> None:
    """Refuse a `target` that `write_atomically` could not replace. This creates nothing."""
    with _translate_write_errors(target):
        destination = target.resolve()
        if destination.exists() and not (destination.is_file() or destination.is_dir()):
            raise KabsaError(f"Cannot write {target}: it is not a regular file.")
        for path in {target.absolute(), destination}:
            tempfile.TemporaryFile(dir=next(filter(Path.exists, path.parents))).close()


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which replaces `target` on success.

    An existing target keeps its mode and group. If it is a symlink, its destination is replaced,
    unless that is read-only, as the files in DVC's cache are.
    """
    partial = target.with_name(PARTIAL_PREFIX + target.name)
    validate_writable(target)
    with _translate_write_errors(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_path(partial)
        if target.is_file():
            partial.touch(0o600)  # a private file's new content is private from the start
    try:
        yield partial
        with _translate_write_errors(target):
            if (
                target.is_symlink()
                and target.is_file()
                and not target.stat().st_mode & stat.S_IWUSR
            ):
                target.unlink()
            _replace_path(partial, target.resolve())
    finally:
        remove_path(partial)


def _replace_path(partial: Path, destination: Path) -> None:
    # A rename is atomic only within a file system, and a symlink can point to another one.
    staged = destination.with_name(PARTIAL_PREFIX + destination.name)
    previous = destination.with_name(f".previous-{destination.name}")
    try:
        if staged != partial.resolve():
            destination.parent.mkdir(parents=True, exist_ok=True)
            remove_path(staged)
            shutil.move(partial, staged)
        for path in [*staged.rglob("*"), staged]:
            _sync_path(path)
        if destination.exists() and destination.is_dir() == staged.is_dir():
            _copy_permissions(destination, staged)
        if destination.is_dir():  # a rename cannot replace a non-empty directory
            remove_path(previous)
            destination.rename(previous)
        staged.replace(destination)
        remove_path(previous)
    finally:
        remove_path(staged)


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    with suppress(OSError):  # the user is not in that group, or the file system has no owners
        os.chown(destination, -1, status.st_gid)
    if destination.stat().st_mode != status.st_mode:
        destination.chmod(stat.S_IMODE(status.st_mode))


def _sync_path(path: Path) -> None:
    """Some file systems report a full disk only on fsync."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
