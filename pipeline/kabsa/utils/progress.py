"""Progress bars that stay readable in a log file."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def get_progress_options(description: str, unit: str) -> dict[str, Any]:
    interval = 0.2 if sys.stderr.isatty() else 15
    return {
        "desc": description,
        "unit": f" {unit}",
        "mininterval": interval,
        "maxinterval": 2 * interval,
        "delay": 1,
    }


def show_progress(items: Iterable[Any] | None, description: str, unit: str, **options: Any) -> tqdm:
    return tqdm(items, **get_progress_options(description, unit), **options)
