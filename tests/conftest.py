import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import HealthCheck, settings

from kabsa.cli import main
from support.project import Project
from support.tiny import write_encoder

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in a process for each core
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # each job would compile its imports again
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory):
    """One directory for all test processes."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base


@pytest.fixture(scope="session")
def tiny_encoders(shared_directory):
    directories = {
        kind: shared_directory / f"tiny-{kind}"
        for kind in ("bert", "roberta", "modernbert", "mpnet")
    }
    with FileLock(shared_directory / "encoders.lock"):
        for kind, directory in directories.items():
            if not directory.exists():
                write_encoder(kind, directory)
    return directories


@pytest.fixture(scope="session")
def built(shared_directory, tiny_encoders):
    """A checkout in which results/kemff_tiny.json has been built once. Do not modify it."""
    project = Project(shared_directory / "built")
    with FileLock(shared_directory / "built.lock"):
        if not project.get_result_path().exists():
            shutil.rmtree(project.directory, ignore_errors=True)
            project.create(tiny_encoders["roberta"])
            project.run()
    return project


@pytest.fixture
def project(built, tmp_path):
    """A copy of that checkout to change, in a directory with a space in its name."""
    return Project(Path(shutil.copytree(built.directory, tmp_path / "my project")))


@pytest.fixture(scope="session")
def public_file(shared_directory):
    """Return the path of a catalog entry."""
    from kabsa.config.pins import GitHubFile, NltkFile
    from kabsa.corpus.catalog import CATALOG
    from kabsa.corpus.download import download_file
    from kabsa.utils.files import write_atomically

    def fetch(entry):
        pinned = CATALOG.get(entry, entry)
        for kind, variable in ((GitHubFile, "KABSA_MIRROR"), (NltkFile, "NLTK_DATA")):
            if isinstance(pinned, kind) and not os.environ.get(variable):
                pytest.skip(f"needs public data: set {variable}")
        path = shared_directory / "public" / pinned.sha256[:12] / pinned.filename
        with FileLock(shared_directory / "public.lock"):
            if not path.exists():
                with write_atomically(path) as partial:
                    download_file(pinned, partial)
        return path

    return fetch


@pytest.fixture
def kabsa(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.output if fails else result.stdout

    return run


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
