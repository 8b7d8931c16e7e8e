"""Read the pre-1.6 torch file format, in which Stanza saves its models, without running code.

From 2.16, `torch.load(weights_only=True)` refuses that format, and `weights_only=False` would run
any code in the file. This reader pairs torch's own weights-only unpickler with bounds-checked
storage reads. The file is five pickles (magic number, version, system info, the object, its
storage keys), then for each key an 8-byte element count and the raw elements.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, BinaryIO, NamedTuple
from unittest.mock import patch

import torch
from torch import _weights_only_unpickler
from torch.serialization import MAGIC_NUMBER, PROTOCOL_VERSION

ZIP_SIGNATURE = b"PK\x03\x04"  # the first bytes of the current format


class StorageBuffer(NamedTuple):
    data: bytearray
    storage: torch.TypedStorage  # a view of `data`


class LegacyUnpickler(_weights_only_unpickler.Unpickler):
    """Allocates a zeroed buffer for each storage, for the caller to fill."""

    def __init__(self, file: BinaryIO, max_bytes: int) -> None:
        super().__init__(file, encoding="utf-8")
        self.remaining_bytes = max_bytes
        self.buffers: dict[str, StorageBuffer] = {}

    def persistent_load(self, pid: tuple[Any, ...]) -> torch.TypedStorage:
        _, storage_type, key, _, element_count, view = pid
        if view is not None:
            raise UnpicklingError("storage views (torch before 0.4) are unsupported")
        if key not in self.buffers:
            dtype = storage_type.dtype
            byte_count = element_count * dtype.itemsize
            if not 0 <= byte_count <= self.remaining_bytes:
                raise UnpicklingError("its tensors are larger than the file")
            self.remaining_bytes -= byte_count
            data = bytearray(byte_count)
            tensor = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
            storage = torch.TypedStorage(
                wrap_storage=tensor.untyped_storage(), dtype=dtype, _internal=True
            )
            self.buffers[key] = StorageBuffer(data, storage)
        return self.buffers[key].storage


def read_legacy_checkpoint(path: Path) -> Any:
    """Return the object in `path`, with its tensors on the CPU."""
    with path.open("rb") as file:
        magic_number, version, _ = (_weights_only_unpickler.load(file) for _ in range(3))
        if (magic_number, version) != (MAGIC_NUMBER, PROTOCOL_VERSION):
            raise UnpicklingError("it is not a torch checkpoint")
        unpickler = LegacyUnpickler(file, max_bytes=path.stat().st_size)
        checkpoint = unpickler.load()
        keys = _weights_only_unpickler.load(file)
        if sorted(keys) != sorted(unpickler.buffers):
            raise UnpicklingError("its storage keys do not match its tensors")
        for key in keys:
            data, storage = unpickler.buffers[key]
            byte_count = int.from_bytes(file.read(8), "little") * storage.dtype.itemsize
            if byte_count != len(data) or file.readinto(data) != byte_count:
                raise UnpicklingError("its tensor data is truncated")
    return checkpoint


@contextmanager
def accept_legacy_checkpoints() -> Iterator[None]:
    """Route legacy files that `torch.load` gets inside the block to `read_legacy_checkpoint`.

    Stanza has no hook for loading, and its cache cannot be converted in place, because it
    downloads a file again when the md5 differs.
    """
    load_with_torch = torch.load

    def load_checkpoint(filename: str | Path, *args: Any, **kwargs: Any) -> Any:
        with Path(filename).open("rb") as file:
            if file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE:
                return load_with_torch(filename, *args, **kwargs)
        try:
            return read_legacy_checkpoint(Path(filename))
        except Exception as error:  # malformed pickles raise arbitrary types
            raise ValueError(
                f"{filename} is damaged or not a weights-only checkpoint: {error!r}"
            ) from error

    with patch.object(torch, "load", load_checkpoint):
        yield
