"""Hash what determines a job's output: its settings, input files, code and libraries."""

import ast
import hashlib
import json
import site
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from kabsa.config.plugins import find_import_root, find_source
from kabsa.models.manifest import MODEL_FILES, is_model_directory
from kabsa.utils.errors import KabsaError
from kabsa.utils.files import compute_sha256, read_json

MEMO_DIRECTORY = Path(".snakemake/kabsa")
# These change no output, or only declare values. The values that a job receives are hashed instead.
UNHASHED_MODULES = {
    *(f"kabsa.config.{name}" for name in ("params", "plugins", "registry", "settings")),
    *(f"kabsa.utils.{name}" for name in ("errors", "memory", "progress")),
}
# The libraries whose versions can change an output, by import name.
HASHED_LIBRARIES = {"sklearn": "scikit-learn"} | {
    name: name
    for name in (
        *("chardet", "jieba", "nltk", "opencc", "penman", "regex", "simplemma", "spacy", "stanza"),
        *("numpy", "pykeen", "scipy", "tokenizers", "torch", "transformers"),
    )
}


def compute_digest(path: Path) -> str:
    """A model directory counts without the user's own files and DVC's empty placeholders."""
    if not is_model_directory(path):
        return compute_sha256(path)
    files = filter(Path.exists, (path / name for name in MODEL_FILES))
    return hash_values([compute_sha256(file) for file in files if file.stat().st_size])


get_digest = cache(compute_digest)


def hash_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def hash_settings(settings: Any) -> str:
    """A Path counts by its content and extension, so a file can be renamed."""
    return hash_values(
        to_json(settings, lambda path: [get_digest(path.absolute()), path.suffix * path.is_file()])
    )


def to_json(value: Any, convert_path: Callable[[Path], Any]) -> Any:
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, BaseModel | dict):
        return {key: to_json(item, convert_path) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [to_json(item, convert_path) for item in value]
    return convert_path(value) if isinstance(value, Path) else value


def find_files(settings: Any) -> dict[str, str]:
    """Map each Path in `settings` to its sha256."""
    paths: list[Path] = []
    to_json(settings, paths.append)
    return {str(path): get_digest(path.absolute()) for path in paths}


def hash_code(modules: Iterable[str]) -> str:
    """Hash the syntax trees of `modules`, and of the kabsa and user modules that they import."""
    return hash_values({name: digest for name, digest in _walk_imports(*modules).items() if digest})


def get_library_versions(modules: Iterable[str]) -> dict[str, str]:
    packages = {name.partition(".")[0] for name in _walk_imports(*modules)}
    libraries = sorted(HASHED_LIBRARIES[name] for name in packages & HASHED_LIBRARIES.keys())
    return {library: _get_version(library) for library in libraries}


def memoize_on_disk(key: str, compute: Callable[[], Any]) -> Any:
    """Cache a JSON value between runs. Outside a workflow's directory, nothing is written."""
    path = MEMO_DIRECTORY / f"{hash_values(key)}.json"
    with suppress(OSError, ValueError):
        return read_json(path)
    value = compute()
    with suppress(OSError):
        MEMO_DIRECTORY.mkdir(exist_ok=True)
        replace_text(path, json.dumps(value))
    return value


def replace_text(path: Path, text: str) -> None:
    """Write atomically, also against concurrent writers, and without the cost of fsync."""
    temporary = path.with_name(f".{uuid.uuid4().hex}")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


@cache
def _walk_imports(*modules: str) -> dict[str, str | None]:
    """Map each reachable module to the hash of its syntax tree, or to None for a library."""
    digests: dict[str, str | None] = {}
    pending = [(module, "kabsa" if module.startswith("kabsa.") else module) for module in modules]
    while pending:
        module, entry_module = pending.pop()
        if module not in digests and module not in UNHASHED_MODULES:
            digests[module], imports = _inspect_module(module, entry_module)
            pending += [(name, entry_module) for name in imports]
    return digests


@cache
def _inspect_module(module: str, entry_module: str) -> tuple[str | None, list[str]]:
    root = None if entry_module == "kabsa" else find_import_root(entry_module)
    top_level, parent = module.partition(".")[0], module.rpartition(".")[0]
    if str(root) in site.getsitepackages() and top_level != entry_module.partition(".")[0]:
        root = None  # the siblings of an installed plug-in are libraries
    if not (source := find_source(module, root)):
        return None, []
    package = module if source.stem == "__init__" else parent
    key = package + compute_sha256(source)
    digest, imports = memoize_on_disk(key, lambda: _parse_module(source, package))
    # Importing a user's module also executes its package's __init__.py.
    return digest, [*imports, parent] if parent and top_level != "kabsa" else imports


def _parse_module(source: Path, package: str) -> tuple[str, list[str]]:
    try:
        tree = ast.parse(source.read_bytes(), source)
    except SyntaxError as error:
        raise KabsaError(f"{source}, line {error.lineno}: {error.msg}.") from error
    imports = set()
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports |= {alias.name for alias in node.names}
            case ast.ImportFrom():
                # A relative import outside a package is reported when the job imports it.
                parent = resolve_name("." * node.level + (node.module or ""), package or "_")
                imports |= {parent, *(f"{parent}.{alias.name}" for alias in node.names)}
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node, clean=False) is not None:
                    del node.body[0]
    return hash_values(ast.dump(tree)), sorted(imports)


@cache
def _get_version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"
