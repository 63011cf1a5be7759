"""The user's Python files that add experiments and kinds of target."""

import inspect
import os
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from teecost.errors import ConfigError
from teecost.experiments.base import Experiment
from teecost.experiments.registry import EXPERIMENTS
from teecost.files import digest, read_json, write_json
from teecost.papers import catalog
from teecost.study import Study
from teecost.targets import TARGETS
from teecost.targets.base import Target

KINDS: tuple[tuple[type, str, dict[str, Any]], ...] = (
    (Experiment, "name", EXPERIMENTS),
    (Target, "kind", TARGETS),
)
# In data/raw, since runs cannot be read without the files that it lists.
KNOWN = ".plugins.json"
# The name of each file's module. It changes with the file, and so does what is cached by it.
LOADED: dict[Path, str] = {}


def _instances(module: ModuleType) -> list[tuple[dict[str, Any], str, Any]]:
    classes = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if member.__module__ == module.__name__
    ]
    return [
        (registry, vars(subclass)[key], subclass())
        for base, key, registry in KINDS
        for subclass in classes
        if issubclass(subclass, base) and key in vars(subclass)
    ]


def add(path: Path) -> None:
    """Runs the file, and lists each `Experiment` with a name and each `Target` with a kind."""
    try:
        source = path.read_bytes()
        name = f"teecost_plugin_{digest(source)[:16]}"
        if LOADED.get(path) == name:
            return
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        exec(compile(source, path, "exec"), vars(module))
        instances = _instances(module)
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise ConfigError(f"{place}: {type(error).__name__}: {error}") from None
    if not instances:
        raise ConfigError(f"{path} has no `Experiment` with a `name`, nor `Target` with a `kind`.")
    for registry, key, instance in instances:
        if not isinstance(key, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", key):
            raise ConfigError(
                f"{path}: write {key!r} in up to 32 small letters, digits and dashes."
            )
        taken = key in registry and type(registry[key]).__module__ not in (name, LOADED.get(path))
        if taken or key == catalog.HOSTS:
            raise ConfigError(f"{path}: the name '{key}' is taken. Choose another.")
        registry[key] = instance
    LOADED[path] = name


def _paper_files(study: Study | None) -> list[Path]:
    files = (paper.folder / "experiments.py" for paper in catalog.papers(study).values())
    return [file for file in files if file.is_file()]


def add_papers() -> list[str]:
    """Add each paper's experiments.py, and give the names of the experiments in those."""
    for file in (files := _paper_files(None)):
        add(file)
    modules = [LOADED[file] for file in files]
    return [
        name for name, experiment in EXPERIMENTS.items() if type(experiment).__module__ in modules
    ]


def _known(study: Study) -> list[Path]:
    """Give those that are still there. Their paths start at the study, unless they are absolute."""
    paths = (study.root / name for name in read_json(study.raw / KNOWN) or ())
    return [Path(os.path.normpath(path)) for path in paths if path.is_file()]


def remember(study: Study) -> None:
    """List the plugins for `teecost.load`, which has no config and needs their parsers."""
    names = {path.name for path in LOADED}
    paths = [*LOADED, *(path for path in _known(study) if path.name not in names)]
    listed = [str(p.relative_to(study.root) if p.is_relative_to(study.root) else p) for p in paths]
    if listed and listed != read_json(study.raw / KNOWN):
        write_json(study.raw / KNOWN, listed)


def recall(study: Study) -> list[str]:
    """Adds those that this study's workflow has used. Gives the errors of those that fail."""
    errors = []
    for path in [*_paper_files(study), *_known(study)]:
        try:
            add(path)
        except ConfigError as error:
            errors.append(str(error))
    return errors
