"""The docs' examples of a custom knowledge source and a custom model."""

import re
import shlex
import shutil
import sys

import pytest
import yaml

from kabsa.utils.errors import KabsaError
from kabsa.workflow import fingerprint
from kabsa.workflow.params import ProjectSettings
from support.planning import plan
from support.project import ROOT, Project, parse_rule_names


def test_adding_a_source_as_the_docs_show(project):
    page = (ROOT / "docs/knowledge.md").read_text().partition("## Adding a source")[2]
    module, line = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (project / "pipeline/kabsa/knowledge/colours.py").write_text(module)
    registry = project / "pipeline/kabsa/config/registry.py"
    opening = "SOURCES: Readers = {\n"
    registry.write_text(registry.read_text().replace(opening, opening + line))
    assert project.dry_run() == []
    project.set(knowledge={"source": ["triples.csv", "colours"]})
    project.run(target="results/knowledge_tiny.json")
    sources = project.read_result("knowledge_tiny")["sources"]
    assert {"name": "colours", "triples": 2, "relations": {"tone": 2}} in sources


@pytest.fixture
def example():
    """The code blocks of docs/plugins.md, by language."""
    page = (ROOT / "docs/plugins.md").read_text()
    return dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))


def test_a_custom_model_as_the_docs_show(example, built, tiny_encoders, tmp_path):
    project = Project(tmp_path / "study")
    Project(tmp_path).call("kabsa", "init", "study")
    shutil.copytree(built / "data/encoders", project / "data/encoders")
    (project / "my_file.py").write_text(example["python"] + "\nimport my_helpers\n")
    (project / "my_helpers.py").write_text("open('imported', 'w').close()\n")
    settings = {"encoder": {"name": str(tiny_encoders["roberta"])}, "train": {"epochs": 1}}
    project.set(**yaml.safe_load(example["yaml"]), **settings)
    train, predict = map(shlex.split, example["sh"].splitlines())
    project.call(*train)
    assert project.read_result("mine_sample")["settings"]["mine"] == {"width": 128}
    assert ",soup,5,9," in project.call(*predict)

    (project / "imported").unlink()
    output = project.call(*predict[:3], *predict[5:], fails=True)
    assert "is missing" in output and "--model-class my_file:Mine" in output
    assert parse_rule_names(project.call(*train)) == []
    assert not (project / "imported").exists()

    project.append("my_helpers.py", "EDITED = True\n")
    assert parse_rule_names(project.call(*train, "--dry-run")) == ["publish", "score", "train"]


@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize(
    ("module", "code", "overrides", "message"),
    [
        ("absent", None, {}, "Cannot import absent:Mine: ModuleNotFoundError"),
        ("broken", "class Mine(:", {}, "Cannot import broken:Mine: SyntaxError"),
        ("unrelated", "class Mine: ...", {}, "must subclass kabsa.models.base.Model"),
        ("valid", "", {"mine": {"widht": 1}}, "unknown key 'widht'. Choose from: width"),
        ("valid", "", {"models": {"train": "valid:Mine"}}, "'train' is reserved"),
    ],
)
def test_an_invalid_custom_model_is_reported(example, tmp_path, module, code, overrides, message):
    if code is not None:
        (tmp_path / f"{module}.py").write_text(code or example["python"])
    with pytest.raises(KabsaError, match=message):
        ProjectSettings({"models": {"mine": f"{module}:Mine"}} | overrides)


@pytest.fixture
def write_modules(tmp_path, monkeypatch):
    """Write Python files into the current directory. Module names must differ between tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(files):
        for name, code in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(code)

    return write


def test_a_subclass_has_the_shipped_values_of_its_built_in_model(write_modules):
    code = """
from kabsa.models.sigcn import SiGcn, SiGcnSettings
class Same(SiGcn): ...
class DeeperSettings(SiGcnSettings):
    gcn_layers: int = 3
class Deeper(SiGcn):
    settings: DeeperSettings
"""
    write_modules({"subclasses.py": code})
    models = {"same": "subclasses:Same", "deeper": "subclasses:Deeper"}
    project = ProjectSettings({"models": models, "same": None, "deeper": {"hidden": 10}})
    base, same, deeper = (project.resolve_target(f"{name}_lap14") for name in ("sigcn", *models))
    assert dict(same.model_settings) == dict(base.model_settings)
    assert dict(deeper.model_settings) == dict(base.model_settings) | {
        "gcn_layers": 3,
        "hidden": 10,
    }
    assert same.settings.train == base.settings.train
    assert same.settings.knowledge == base.settings.knowledge


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("future", "import torch", "from __future__ import annotations\nimport torch"),
        ("quoted", "settings: MineSettings", "settings: 'MineSettings'"),
        ("byte_order_mark", "import torch", "\ufeffimport torch"),
    ],
)
def test_a_custom_model_in_another_style_is_planned(example, write_modules, module, old, new):
    write_modules({f"{module}.py": example["python"].replace(old, new)})
    (run,) = plan("mine_lap14", models={"mine": f"{module}:Mine"})["models"]
    assert run.spec.arguments["settings"] == {"width": 64}


def test_a_package_is_hashed_with_its_relative_imports_and_its_init(write_modules):
    files = {
        "nets/__init__.py": "",
        "nets/options.py": "from kabsa.config.settings import ModelSettings as Options",
        "nets/mine.py": "from .options import Options\nclass Mine:\n    settings: Options",
    }
    fingerprints = set()
    for edit in ({}, *({name: f"{code}\nEDITED = True"} for name, code in files.items())):
        write_modules(files | edit)
        fingerprint._walk_imports.cache_clear()
        fingerprint._inspect_module.cache_clear()
        fingerprints.add(plan("mine_lap14", models={"mine": "nets.mine:Mine"}).fingerprint)
    assert len(fingerprints) == len(files) + 1
    assert "nets.mine" not in sys.modules
