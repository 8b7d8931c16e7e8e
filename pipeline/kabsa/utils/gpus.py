"""Exclusive use of one GPU for each job. Claim it before torch is imported."""

import fcntl
import logging
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import quote

VISIBLE_DEVICES_VARIABLE = "CUDA_VISIBLE_DEVICES"
POLL_INTERVAL_SECONDS = 0.5

log = logging.getLogger("kabsa")


def list_gpus() -> list[str]:
    """Return the GPUs that this process may use. As in CUDA, an invalid entry ends the list."""
    device_list = os.environ.get(VISIBLE_DEVICES_VARIABLE)
    if device_list is None:
        device_list = _capture_output("nvidia-smi", "--query-gpu=index", "--format=csv,noheader")
    entries = device_list.replace(",", " ").split()
    return list(takewhile(re.compile(r"\d+|(GPU|MIG)-.+").fullmatch, entries))


def is_cpu_only_cluster() -> bool:
    resources = _capture_output("sinfo", "--noheader", "--format=%G")
    return bool(resources) and "gpu" not in resources


@contextmanager
def claim_gpu(use_gpu: bool | None) -> Iterator[None]:
    """True makes one unlocked GPU visible, False hides all, and None changes nothing."""
    if use_gpu and (devices := list_gpus()):
        with _lock_first_available(devices) as device:
            log.info("Using GPU %s", device)
            os.environ[VISIBLE_DEVICES_VARIABLE] = device
            yield
    else:
        if use_gpu is False:
            os.environ[VISIBLE_DEVICES_VARIABLE] = ""
        yield


@contextmanager
def _lock_first_available(devices: list[str]) -> Iterator[str]:
    """A lock is released when its process exits, and applies to all of a user's workflows."""
    lock_directory = Path(tempfile.gettempdir(), f"kabsa-gpus-{os.getuid()}")
    lock_directory.mkdir(exist_ok=True)
    allocation = os.environ.get("SLURM_JOB_ID", "local")  # each may number its GPUs from 0
    for attempt in count():
        for device in devices:
            with (lock_directory / f"{allocation}-{quote(device, safe='')}").open("a") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield device
                return
        if not attempt:
            log.info("Waiting for a free GPU among %s", ", ".join(devices))
        time.sleep(POLL_INTERVAL_SECONDS)


@cache
def _capture_output(*command: str) -> str:
    """Return the stdout of `command`, or an empty string if it is missing or fails."""
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    except OSError, subprocess.CalledProcessError:
        return ""
