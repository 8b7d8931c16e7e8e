"""Resolve import paths such as `my_file:Mine`, and read a model's settings class without torch."""

import ast
import importlib
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from kabsa.config.paths import PACKAGE_DIRECTORY
from kabsa.config.settings import ModelSettings
from kabsa.utils.errors import KabsaError, format_one_line


def find_source(module: str, search_directory: Path | None = None) -> Path | None:
    """The file of a kabsa module, or of a module under `search_directory`. Nothing is imported."""
    package, *parts = module.split(".")
    root = PACKAGE_DIRECTORY.parent if package == "kabsa" else search_directory
    if root is None:
        return None
    stem = root.joinpath(package, *parts)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


def find_import_root(module: str) -> Path:
    """The directory that a custom model's module is imported from: `sys.path`, then the cwd."""
    directories = (Path(directory) for directory in sys.path if directory)
    return next((path for path in directories if find_source(module, path)), Path.cwd())


def _extend_search_path(module: str) -> None:
    if not module.startswith("kabsa.") and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_class(import_path: str) -> type[Any]:
    module, _, name = import_path.partition(":")
    _extend_search_path(module)
    try:
        imported = getattr(importlib.import_module(module), name)
    except Exception as error:  # importing runs the user's code, which can raise anything
        raise _describe_import_error(import_path, error) from error
    if not isinstance(imported, type):
        raise KabsaError(f"{import_path} is not a class. Write it as module:Class.")
    return imported


@cache
def load_settings_class(import_path: str) -> type[ModelSettings]:
    """The class in the model's `settings:` annotation.

    Importing a model's module imports torch, which takes seconds. So only the top-level statements
    that the settings class depends on are executed, unless the annotation is inherited or
    is a string.
    """
    module, _, name = import_path.partition(":")
    _extend_search_path(module)
    source = find_source(module, find_import_root(module))
    try:
        tree = ast.parse(source.read_bytes(), source) if source else ast.Module()
        annotation = _find_settings_annotation(tree, name)
        settings_class = annotation and _evaluate_in_isolation(tree, annotation, module)
    except NameError, ImportError:  # it depends on more than top-level definitions
        settings_class = None
    except Exception as error:
        raise _describe_import_error(import_path, error) from error
    settings_class = settings_class or get_type_hints(import_class(import_path)).get("settings")
    if not (isinstance(settings_class, type) and issubclass(settings_class, ModelSettings)):
        raise KabsaError(
            f"{import_path} must subclass kabsa.models.base.Model, and its `settings` annotation "
            "must be a subclass of kabsa.config.settings.ModelSettings."
        )
    return settings_class


def _find_settings_annotation(tree: ast.Module, class_name: str) -> ast.expr | None:
    for definition in tree.body:
        if isinstance(definition, ast.ClassDef) and definition.name == class_name:
            for statement in definition.body:
                match statement:
                    case ast.AnnAssign(target=ast.Name(id="settings"), annotation=annotation):
                        return None if isinstance(annotation, ast.Constant) else annotation
    return None


def _evaluate_in_isolation(tree: ast.Module, expression: ast.expr, module: str) -> Any:
    required_names = _get_names(expression, ast.Load)
    statements: list[ast.stmt] = []
    for statement in reversed(tree.body):
        if _get_bound_names(statement) & required_names:
            statements.insert(0, statement)
            required_names |= _get_names(statement, ast.Load)
    # pydantic resolves annotations through sys.modules.
    namespace = sys.modules[f"{module}[settings]"] = ModuleType(f"{module}[settings]")
    namespace.__package__ = module.rpartition(".")[0]
    exec(compile(ast.Module(statements), module, "exec"), vars(namespace))
    return eval(compile(ast.Expression(expression), module, "eval"), vars(namespace))


def _get_bound_names(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        case ast.ClassDef() | ast.FunctionDef():
            return {statement.name}
    return _get_names(statement, ast.Store)


def _get_names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    names = (child for child in ast.walk(node) if isinstance(child, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def _describe_import_error(import_path: str, error: Exception) -> KabsaError:
    return KabsaError(
        f"Cannot import {import_path}: {type(error).__name__}: {format_one_line(error)}. Write it "
        "as module:Class, where module.py is in the current directory or is installed."
    )
