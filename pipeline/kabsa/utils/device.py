"""Select the device and the precision that a network runs with."""

import logging
import os
import platform
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Self

import torch

from kabsa.utils.errors import KabsaError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runtime:
    device: str
    precision: str

    @classmethod
    def select(cls, device: str = "auto", precision: str = "auto") -> Self:
        # oneDNN caches a kernel for each input shape, which would add 40 MB per training step.
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "64")
        device = resolve_device(device)
        if precision == "auto":
            precision = "bf16" if has_native_bf16(device) else "fp32"
        return cls(device, precision)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.precision == "bf16")

    def enable_determinism(self) -> None:
        """Select deterministic CUDA kernels. The CPU kernels in use are deterministic already."""
        if self.device == "cuda":
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True)
            torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


@cache  # so that the fallback is logged once per process
def resolve_device(device: str) -> str:
    """Return "cpu" or "cuda". "auto" selects a GPU only if torch can run a kernel on it."""
    if device not in ("auto", "cuda"):
        return device
    if not torch.cuda.is_available():
        if device == "cuda":
            raise KabsaError("The device is cuda, but torch finds no GPU. Set it to auto or cpu.")
        return "cpu"
    try:
        launch_test_kernel()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")  # the rest is debugging advice
        problem = f"torch {torch.__version__} cannot run on the GPU ({cause})"
        if device == "cuda":
            raise KabsaError(
                f"The device is cuda, but {problem}. Install a torch build that supports this "
                "GPU, or set the device to cpu."
            ) from error
        log.warning("Using the CPU, because %s.", problem)
        return "cpu"
    return "cuda"


def launch_test_kernel() -> None:
    """`torch.cuda.is_available()` is true also for an architecture that torch has no code for."""
    with warnings.catch_warnings(action="ignore"):  # torch's multi-line warning about that case
        torch.ones(1, device="cuda").item()


def has_native_bf16(device: str) -> bool:
    """Emulated bf16 is slower than fp32. On a CPU, the bf16 matrix kernels are oneDNN's."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    has_instructions = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return has_instructions and torch.backends.mkldnn.is_available()


def get_processor_name() -> str:
    return torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
