"""Knowledge-enhanced aspect-based sentiment analysis."""

from pathlib import Path
from typing import TYPE_CHECKING

from kabsa.utils.errors import KabsaError

if TYPE_CHECKING:
    from kabsa.config.settings import Device, Precision
    from kabsa.inference.predictor import Predictor
    from kabsa.workflow.artifacts import Artifacts

__all__ = ["KabsaError", "artifacts", "load"]


def load(
    folder: str | Path,
    device: Device = "auto",
    precision: Precision = "auto",
    model_class: str | None = None,
) -> Predictor:
    """Load a model directory, such as models/kemff_reviews.

    A custom model needs `model_class`, such as "my_file:Mine". No other user code is imported.
    """
    from kabsa.models.manifest import read_manifest, require_model_class

    directory = Path(folder)
    manifest = read_manifest(directory)
    require_model_class(directory, manifest, model_class)

    from kabsa.inference.predictor import Predictor  # imports torch

    return Predictor(directory, device, precision, model_class, manifest)


def artifacts(result: str | Path) -> Artifacts:
    """Return the cached splits and aligned table of a run, such as results/kemff_rest14.json."""
    from kabsa.workflow.artifacts import load_artifacts

    return load_artifacts(Path(result))
