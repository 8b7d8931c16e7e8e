"""Process-wide memory settings. kabsa's commands apply them; the Python API does not."""

import atexit
import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def tune_allocator() -> None:
    """Stop glibc from unmapping each freed large tensor, which makes the next one page-fault."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def optimize_startup() -> Iterator[None]:
    """Exclude the long-lived objects of imports and model loading from garbage collection."""
    tune_allocator()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.unfreeze)  # otherwise extension modules report them as leaks
