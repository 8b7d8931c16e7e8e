"""Plan jobs from Python, with the rules of the Snakefile."""

import gc
import os
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from snakemake.api import SnakemakeApi
from snakemake.settings.enums import Quietness
from snakemake.settings.types import OutputSettings, ResourceSettings

from kabsa.config.project import find_snakefile
from kabsa.workflow.params import ProjectSettings
from kabsa.workflow.steps import Planner


def create_planner(overrides: dict[str, Any] | None = None) -> Planner:
    return Planner(_load_rules(find_snakefile()), ProjectSettings(overrides or {}))


@cache
def _load_rules(snakefile: Path) -> list[Any]:
    """Parse in an empty directory, so that the current one is neither read nor locked."""
    with (
        patch.dict(os.environ),  # the Snakefile sets PYTHONPATH for its jobs
        TemporaryDirectory() as directory,
        SnakemakeApi(OutputSettings(quiet={Quietness.ALL})) as api,
    ):
        workflow = api.workflow(ResourceSettings(), snakefile=snakefile, workdir=Path(directory))
        rules = workflow._workflow.globals["dag"].rules
    gc.unfreeze()  # the Snakefile froze this process's objects, which would be reported as leaks
    return rules
