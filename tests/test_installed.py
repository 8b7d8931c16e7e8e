"""The same workflow from an installed package, in any directory."""

import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support.project import ROOT, TARGET, Project, parse_rule_names, write_tiny_data


def install(directory, how):
    """Into a new environment, which borrows this one's libraries but not its kabsa."""
    source = directory / "source"
    source.mkdir()
    for name in (
        "pyproject.toml",
        "README.md",
        "Snakefile",
        "params.yaml",
        "dvc.yaml",
        ".gitignore",
    ):
        shutil.copy(ROOT / name, source)
    for name in ("pipeline", "profiles", "workflow"):
        shutil.copytree(ROOT / name, source / name)
    if how == "wheel":
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True
        )
        (requirement,) = source.glob("dist/*.whl")
    else:
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
            subprocess.run([*git, *command], cwd=source, check=True)
        requirement = f"git+{source.as_uri()}"
    environment = directory / "an environment"
    venv.create(environment, symlinks=True)
    (libraries,) = environment.glob("lib/python*/site-packages")
    (libraries / "borrowed.pth").write_text(site.getsitepackages()[0])
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    python = environment / "bin/python"
    subprocess.run([python, "-m", "pip", "install", *options, str(requirement)], check=True)
    shutil.rmtree(source)
    return environment / "bin/kabsa"


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_init_and_run(how, tmp_path, tiny_encoders, built):
    kabsa = install(tmp_path, how)
    project = Project(tmp_path / "my study")
    Project(tmp_path).call(kabsa, "init", "my study")
    assert "- kabsa run" in (project / "dvc.yaml").read_text()
    project.set(**write_tiny_data(project.directory, tiny_encoders["roberta"]))
    edited = (project / "params.yaml").read_text()
    assert "Nothing was changed" in project.call(kabsa, "init", fails=True)
    assert (project / "params.yaml").read_text() == edited

    where = project.call(kabsa.with_name("python"), "-c", "import kabsa; print(kabsa.__file__)")
    assert Path(where.strip()).is_relative_to(tmp_path)
    if how == "wheel":  # a second run from nothing, without the fork server, gives the same bytes
        project.call(kabsa, "run", "--cores", "1", TARGET, env={})
        assert project.read_published() == built.read_published()
    else:
        shutil.copytree(built / "data", project / "data")
        project.call("git", "init", "-q")
        project.call("dvc", "init")
        path = {"PATH": f"{kabsa.parent}{os.pathsep}{os.environ['PATH']}"}
        repro = project.call(Path(sys.executable).with_name("dvc"), "repro", env=path)
        assert parse_rule_names(repro) == ["publish"]
        assert project.read_published() == built.read_published()
