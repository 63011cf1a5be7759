"""From files and command-line settings to a checked `Config`."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn

import jsonschema
import yaml

from teecost.config import syntax
from teecost.config.model import Comparison, Config, HostSpec, Precision, TargetSpec
from teecost.config.syntax import Document, KeyPath
from teecost.errors import ConfigError, suggest
from teecost.experiments import EXPERIMENTS
from teecost.study import PROJECT, Study
from teecost.targets import TARGETS

DEFAULT_PAIRS = {"smoke": 6, "quick": 6, "paper": 10}


class _Layers:
    """Documents of which a later one replaces an earlier one's top-level keys."""

    def __init__(self, documents: list[Document]) -> None:
        self.source = {key: document for document in documents for key in document.values}
        self.values: dict[str, Any] = {
            key: document.values[key] for key, document in self.source.items()
        }

    def fail(self, path: KeyPath, message: str) -> NoReturn:
        raise ConfigError(f"{self.source[str(path[0])].place(path)}: {message}")

    def refer(self, path: KeyPath, what: str, name: str, known: Collection[str]) -> str:
        if name not in known:
            self.fail(path, f"there is no {what} '{name}'. {suggest(name, known)}")
        return name


def _spell(path: KeyPath) -> str:
    return " ".join(f"entry {key + 1}" if isinstance(key, int) else key for key in path)


def _schema() -> Any:
    """The file's, with the keys that experiments add."""
    schema = yaml.safe_load((PROJECT / "workflow/schemas/config.schema.yaml").read_bytes())
    listed = schema["properties"]["experiments"]
    shared = listed["additionalProperties"]
    listed["properties"] = {
        name: shared | {"properties": {**shared["properties"], **experiment.setting_schemas}}
        for name, experiment in EXPERIMENTS.items()
    }
    return schema


def _check_schema(layers: _Layers) -> None:
    errors = list(jsonschema.Draft202012Validator(_schema()).iter_errors(layers.values))
    if not errors:
        return
    # A misspelt key is also a missing one, and the misspelling is the cause.
    error: Any = min(errors, key=lambda error: error.validator != "additionalProperties")
    path: KeyPath = tuple(error.absolute_path)
    where, found = _spell(path), error.instance
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        key = next(key for key in found if key not in known)
        inside = f" in {where}" if path else ""
        fix = "Put a space after the colon." if ":" in key else suggest(key, known)
        layers.fail((*path, key), f"unknown key '{key}'{inside}. {fix}")
    if error.validator == "required":
        key = next(key for key in error.validator_value if key not in found)
        wanted = error.schema["properties"][key]["description"]
        layers.fail(path, f"{where} has no {key}. Add `{key}:` with {wanted}.")
    if error.validator == "dependentRequired":
        layers.fail(path, f"{where} has ssh_config but no ssh. Add `ssh:` with the destination.")
    shown = "empty" if found in (None, "", [], {}) else repr(found)[:80]
    if error.validator == "enum":
        layers.fail(path, f"{where} is {shown}. {suggest(found, error.validator_value)}")
    if "propertyNames" in error.absolute_schema_path:
        path, where = (*path, found), f"a name in {where}"
    layers.fail(path, f"{where} is {shown}. It must be {error.schema['description']}.")


def _amount(text: str) -> float:
    """A percentage or a time in seconds, from text that the schema has passed."""
    number, unit = re.findall(r"[\d.]+|[a-z]*$", text)[:2]
    return float(number) * {"min": 60, "h": 3600}.get(unit, 1)


def _host(name: str, settings: dict[str, Any]) -> HostSpec:
    converters = {"path": tuple, "patience": _amount}
    fields: dict[str, Any] = {k: converters.get(k, str)(v) for k, v in settings.items()}  # type: ignore[operator]
    return HostSpec(name, **fields)


def _targets(layers: _Layers) -> dict[str, TargetSpec]:
    hosts = {name: _host(name, host or {}) for name, host in layers.values.get("hosts", {}).items()}

    def host(name: str, *path: str) -> HostSpec:
        return hosts[layers.refer(("targets", *path), "host", name, hosts)]

    return {
        name: TargetSpec(
            name,
            layers.refer(("targets", name, "kind"), "target kind", target["kind"], TARGETS),
            host(target["host"], name, "host"),
            tuple(
                (role, host(on, name, "roles", role))
                for role, on in sorted(target.get("roles", {}).items())
            ),
            target.get("override"),
        )
        for name, target in layers.values.get("targets", {}).items()
    }


def _precision(layers: _Layers, experiments: Collection[str]) -> dict[str, Precision]:
    listed, found = layers.values.get("experiments"), {}
    for name in experiments:
        own = (listed.get(name) if isinstance(listed, dict) else None) or {}
        asked: dict[str, Any] = {
            key: own.get(key, layers.values.get(key)) for key in ("precision", "budget")
        }
        if all(asked.values()):
            found[name] = Precision(_amount(asked["precision"]), _amount(asked["budget"]))
        elif given := next((key for key, value in asked.items() if value), None):
            layers.fail(
                ("experiments", name, given) if given in own else (given,),
                "precision and budget go together, as in `precision: 1%` and `budget: 30min`.",
            )
    return found


def _comparisons(layers: _Layers) -> tuple[Comparison, ...]:
    targets = _targets(layers)
    plain = [name for name, target in targets.items() if target.kind == "plain"]
    comparisons: dict[str, Comparison] = {}
    for index, entry in enumerate(layers.values["comparisons"]):
        path: KeyPath = ("comparisons", index)
        target = layers.refer((*path, "target"), "target", entry["target"], targets)
        baseline = entry["baseline"]
        if baseline not in plain:
            fault = "is not of kind plain" if baseline in targets else "is not among the targets"
            fix = suggest(baseline, plain) if plain else "Add a target with `kind: plain`."
            layers.fail((*path, "baseline"), f"the baseline '{baseline}' {fault}. {fix}")
        if target == baseline:
            layers.fail(
                path,
                f"'{target}' is its own baseline. To compare a machine with itself, "
                "add a second target of kind plain.",
            )
        comparison = Comparison(targets[target], targets[baseline])
        if comparison.name in comparisons:
            layers.fail(path, f"{comparison.name} is listed twice. Remove one.")
        comparisons[comparison.name] = comparison
    return tuple(comparisons.values())


def _experiments(layers: _Layers) -> dict[str, int]:
    values = layers.values
    pairs = values.get("pairs", DEFAULT_PAIRS[values["scale"]])
    listed = values.get("experiments", list(EXPERIMENTS))
    experiments = {}
    for index, name in enumerate(listed):
        key, settings = (name, listed[name] or {}) if isinstance(listed, dict) else (index, {})
        layers.refer(("experiments", key), "experiment", name, EXPERIMENTS)
        experiments[name] = settings.get("pairs", pairs)
    if "only" not in values:
        return experiments
    only = values["only"]
    names = only.replace(",", " ").split() if isinstance(only, str) else only
    if not names:
        layers.fail(("only",), f"only names no experiment. {suggest('', EXPERIMENTS)}")
    return {
        layers.refer(("only",), "experiment", name, EXPERIMENTS): experiments.get(name, pairs)
        for name in names
    }


def _settings(layers: _Layers) -> dict[str, dict[str, Any]]:
    listed = layers.values.get("experiments")
    return {
        name: {k: v for k, v in (given or {}).items() if k in EXPERIMENTS[name].setting_schemas}
        for name, given in (listed if isinstance(listed, dict) else {}).items()
    }


def _command_line(settings: Sequence[str]) -> Document:
    document = Document("--config")
    for setting in settings:
        key, _, text = setting.partition("=")
        try:
            nested = text.startswith(("{", "["))
            document.values[key] = syntax.inline(key, text) if nested else syntax.scalar(key, text)
        except yaml.YAMLError:
            raise ConfigError(f"--config: {key} is not valid YAML. Close its brackets.") from None
    return document


def load_config(files: Sequence[str | Path] = (), settings: Sequence[str] = ()) -> Config:
    """config/config.yaml, overlaid by `files`, overlaid by `settings` of the form key=value."""
    own = Study.find().root / "config" / "config.yaml"
    base = own if own.exists() else PROJECT / "config" / "config.yaml"
    defaults = Document("defaults", {"campaign": "default", "scale": "quick"})
    documents = [syntax.read(Path(file)) for file in (base, *files)]
    layers = _Layers([defaults, *documents, _command_line(settings)])
    _check_schema(layers)
    if "comparisons" not in layers.values:
        raise ConfigError(
            f"{documents[-1].name}: there is nothing to compare. "
            "Add `comparisons: [{target: NAME, baseline: NAME}]`."
        )
    values = layers.values
    return Config(
        values["campaign"],
        values["scale"],
        _comparisons(layers),
        experiments := _experiments(layers),
        values.get("authors_data"),
        _precision(layers, experiments),
        _settings(layers),
    )
