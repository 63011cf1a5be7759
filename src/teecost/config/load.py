"""From files and command-line settings to a checked `Config`."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from teecost.config import automatic, guests, plugins, rent, syntax, targets
from teecost.config.layers import Layers
from teecost.config.model import (
    DEFAULT_PAIRS,
    Config,
    HostSpec,
    Precision,
    sizes_of,
)
from teecost.config.syntax import Document, KeyPath
from teecost.errors import ConfigError, suggest
from teecost.experiments import grid
from teecost.experiments.base import with_settings
from teecost.experiments.registry import BUILT_IN, EXPERIMENTS, FROM_CONFIG
from teecost.files import read_yaml
from teecost.papers import catalog
from teecost.store import archive
from teecost.study import PROJECT, Study


def _spell(path: KeyPath) -> str:
    return " ".join(f"entry {key + 1}" if isinstance(key, int) else key for key in path)


@cache
def _read_schema() -> Any:
    return read_yaml(PROJECT / "workflow/schemas/config.schema.yaml")


def _schema() -> Any:
    """Give config.schema.yaml, with the keys that each experiment adds."""
    schema = deepcopy(_read_schema())
    listed = schema["properties"]["experiments"]
    shared = listed["additionalProperties"]
    listed["properties"] = {
        name: shared | {"properties": {**shared["properties"], **experiment.setting_schemas}}
        for name, experiment in EXPERIMENTS.items()
    }
    return schema


def _check_schema(layers: Layers) -> None:
    errors = list(jsonschema.Draft202012Validator(_schema()).iter_errors(layers.values))
    if not errors:
        return
    # A misspelt key is also a missing one, and the misspelling is the cause.
    error: Any = min(errors, key=lambda error: error.validator != "additionalProperties")
    path: KeyPath = tuple(error.absolute_path)
    where, given = _spell(path), error.instance
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        key = next(key for key in given if key not in known)
        inside = f" in {where}" if path else ""
        fix = "Put a space after the colon." if ":" in key else suggest(key, known)
        layers.fail((*path, key), f"unknown key '{key}'{inside}. {fix}")
    if error.validator == "required":
        key = next(key for key in error.validator_value if key not in given)
        wanted = error.schema["properties"][key]["description"]
        layers.fail(path, f"{where} has no {key}. Add `{key}:` with {wanted}.")
    if error.validator == "dependentRequired":
        key, other = next(
            (key, other)
            for key, (other,) in error.validator_value.items()
            if key in given and other not in given
        )
        wanted = "the destination" if other == "ssh" else "its value"
        layers.fail(path, f"{where} has {key} but no {other}. Add `{other}:` with {wanted}.")
    shown = "empty" if given in (None, "", [], {}) else repr(given)[:80]
    if error.validator == "enum":
        layers.fail(path, f"{where} is {shown}. {suggest(given, error.validator_value)}")
    if "propertyNames" in error.absolute_schema_path:
        path, where = (*path, given), f"a name in {where}"
    layers.fail(path, f"{where} is {shown}. It must be {error.schema['description']}.")


def _host(name: str, settings: dict[str, Any]) -> HostSpec:
    converters: dict[str, Any] = {"path": tuple, "patience": syntax.amount, "price": float}
    converters["attest_with_sudo"] = lambda text: text == "true"
    fields = {key: converters.get(key, str)(value) for key, value in settings.items()}
    return HostSpec(name, **fields)


def _precision(layers: Layers, experiments: Collection[str]) -> dict[str, Precision]:
    listed, precisions = layers.values.get("experiments"), {}
    for name in experiments:
        entry = (listed.get(name) if isinstance(listed, dict) else None) or {}
        asked: dict[str, Any] = {
            key: entry.get(key, layers.values.get(key)) for key in ("precision", "budget")
        }
        if all(asked.values()):
            precisions[name] = Precision(
                syntax.amount(asked["precision"]), syntax.amount(asked["budget"])
            )
        elif given := next((key for key, value in asked.items() if value), None):
            layers.fail(
                ("experiments", name, given) if given in entry else (given,),
                "precision and budget go together, as in `precision: 1%` and `budget: 30min`.",
            )
    return precisions


def _papers(layers: Layers) -> list[catalog.Paper]:
    known = catalog.papers()
    names = syntax.names(layers.values.get("papers", "all"))
    if not names:
        layers.fail(("papers",), f"papers names no paper. {suggest('', [*known, 'none'])}")
    for name in names if names not in (["all"], ["none"]) else ():
        layers.refer(("papers",), "paper", name, known)
    return [paper for paper in known.values() if paper.name in names or names == ["all"]]


@cache
def _shipped_experiments() -> list[str]:
    return list(syntax.read(PROJECT / "config/config.yaml").values["experiments"])


def _is_wanted(layers: Layers, experiment: str) -> bool:
    """Whether `papers` keeps a listed experiment.

    It narrows teecost's own list, and papers narrow that of an earlier file. Any other is kept.
    """
    names = syntax.names(layers.values.get("papers", "all"))
    listing, choosing = (layers.rank(key) for key in ("experiments", "papers"))
    is_shipped = listing < 0 or layers.values["experiments"] == _shipped_experiments()
    if names == ["none"] and listing >= 0:  # a checkout's own file may have been edited
        is_shipped &= set(layers.values["experiments"]) == BUILT_IN - set(FROM_CONFIG)
    is_listed = not is_shipped and experiment in layers.values["experiments"]
    if names == ["all"] or (is_listed and (listing >= choosing or names == ["none"])):
        return True
    return any(experiment in paper.experiments for paper in _papers(layers))


def _experiments(
    layers: Layers, of_papers: list[str]
) -> tuple[dict[str, int], dict[str, frozenset[str]]]:
    """Give each experiment's number of pairs, and the experiments of each size of guest.

    `of_papers` are those that papers add. They run even if the config does not list them.
    """
    values = layers.values
    pairs = values.get("pairs", DEFAULT_PAIRS[values["scale"]])
    usual = [name for name in EXPERIMENTS if name not in FROM_CONFIG]
    listed = values.get("experiments", usual)
    experiments = {}
    for index, name in enumerate(listed):
        key, settings = (name, listed[name] or {}) if isinstance(listed, dict) else (index, {})
        layers.refer(("experiments", key), "experiment", name, EXPERIMENTS)
        experiments[name] = settings.get("pairs", pairs)
    experiments |= {name: pairs for name in of_papers if name not in experiments and name in usual}
    by_size = guests.experiments(layers, experiments)
    named = [name for names in by_size.values() for name in names]
    if "only" not in values:
        wanted = [*(experiments if values.keys() & {"comparisons", "rent"} else ()), *named]
        wanted = [name for name in wanted if _is_wanted(layers, name)]
        return {name: experiments.get(name, pairs) for name in wanted}, guests.frozen(by_size)
    names = syntax.names(values["only"])
    if not names:
        layers.fail(("only",), f"only names no experiment. {suggest('', EXPERIMENTS)}")
    return {
        layers.refer(("only",), "experiment", name, EXPERIMENTS): experiments.get(name, pairs)
        for name in names
    }, guests.frozen(by_size, everywhere=set(names) - set(named))


def _settings(layers: Layers, wanted: Collection[str]) -> dict[str, dict[str, Any]]:
    listed = layers.values.get("experiments")
    listed = listed if isinstance(listed, dict) else {}
    named = _papers(layers) if syntax.names(layers.values.get("papers", "all")) != ["all"] else []
    for name, usual in (entry for paper in named for entry in paper.settings.items()):
        listed = listed | {name: usual | (listed.get(name) or {})} if name in wanted else listed
    settings = {}
    # A campaign from an archive is only drawn, and comes without the files of its workloads.
    is_archived = archive.holds(Study.find(), layers.values["campaign"])
    for name in dict.fromkeys([*listed, *wanted]):
        if is_archived and name in FROM_CONFIG:
            continue
        experiment, path = EXPERIMENTS[name], ("experiments", name)
        entry, find = listed.get(name) or {}, partial(layers.find, "experiments")
        given = {key: value for key, value in entry.items() if key in experiment.setting_schemas}
        if (key := FROM_CONFIG.get(name)) and key not in given:
            what = experiment.setting_schemas[key].get("description", "its value")
            layers.fail(
                path if "experiments" in layers.values else ("only",),
                f"{name} has no {key}. Under its name in `experiments:`, add `{key}:` with {what}.",
            )
        if name in listed:
            try:
                settings[name] = experiment.read_settings(given, find)
            except ConfigError as error:
                layers.fail(path, str(error))
    return settings


def _grids(layers: Layers, settings: dict[str, dict[str, Any]]) -> dict[str, dict[str, list[Any]]]:
    listed, grids = layers.values.get("experiments"), {}
    for name, entry in listed.items() if isinstance(listed, dict) else ():
        if given := (entry or {}).get("grid"):
            experiment = with_settings(EXPERIMENTS[name], settings.get(name, {}))
            try:
                grids[name] = grid.read(experiment, given)
                cases = experiment.cases(sizes_of(layers.values["scale"]))
                grid.changed(experiment, cases, grids[name])
            except ConfigError as error:
                layers.fail(("experiments", name, "grid"), f"{name}: {error}")
    return grids


def _add_plugins(layers: Layers) -> None:
    """Load the plugins, which add to the schema. Checking that schema reports a bad entry."""
    named = layers.values.get("plugins")
    for index, file in enumerate(named if isinstance(named, list) else [named]):
        try:
            if file and isinstance(file, str):
                plugins.add(layers.find("plugins", file))
        except ConfigError as error:
            layers.fail(("plugins", index), str(error))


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


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def load_config(
    files: Sequence[str | Path] = (), settings: Sequence[str] = (), root: Path | None = None
) -> Config:
    """Read config/config.yaml, overlaid by `files`, overlaid by `settings` such as key=value."""
    of_study = (root or Study.find().root) / "config" / "config.yaml"
    base = of_study if of_study.exists() else PROJECT / "config" / "config.yaml"
    documents = [syntax.read(Path(file)) for file in (base, *files)]
    return resolve([*documents, _command_line(settings)])


def resolve(documents: list[Document]) -> Config:
    """Check the base config, any further files and the command line, and join them."""
    base, *files, command_line = deepcopy(documents)
    # As in Snakemake, a mapping on the command line adds to that of a --configfile.
    for key, value in list(command_line.values.items()):
        file = next((document for document in reversed(files) if key in document.values), None)
        if file and isinstance(value, dict) and isinstance(file.values[key], dict):
            file.values[key] = _merged(file.values[key], command_line.values.pop(key))
    defaults = Document("defaults", {"campaign": "default", "scale": "quick"})
    layers = Layers([defaults, base, *files, command_line])
    of_papers = plugins.add_papers()
    _add_plugins(layers)
    _check_schema(layers)
    if not layers.values.keys() & {"comparisons", "guests", "rent"}:
        raise ConfigError(
            f"{documents[-2].name}: there is nothing to compare. "
            "Add `comparisons: [{target: NAME, baseline: NAME}]`."
        )
    values = layers.values
    if rented := rent.read(layers):
        comparisons = rent.comparisons(layers, rented)
        hosts = dict(sorted((host.name, host) for own in comparisons for host in own.hosts))
    else:
        hosts = {name: _host(name, host or {}) for name, host in values.get("hosts", {}).items()}
        comparisons = targets.comparisons(layers, hosts)
    experiments, by_size = _experiments(layers, of_papers)
    own_settings = _settings(layers, experiments)
    config = Config(
        values["campaign"],
        values["scale"],
        comparisons,
        experiments,
        values.get("authors_data"),
        _precision(layers, experiments),
        own_settings,
        by_size,
        tuple(paper.name for paper in _papers(layers)),
        _grids(layers, own_settings),
        (*(document.path for document in documents if document.path), *layers.found),
        values.get("export", {}).get("commands") == "true",
        tuple(values.get("export", {}).get("keep", ())),
        tuple(hosts.values()),
        tuple(path for path, key in layers.found.items() if key == "experiments"),
        tuple(documents),
    )
    if config.precision and any(comparison.replicates > 1 for comparison in comparisons):
        layers.fail(
            ("precision" if "precision" in values else "experiments",),
            "`precision` adds pairs of runs, and an interval over several machines narrows only "
            "with more machines. Remove it, and add replicates.",
        )
    if "latency_limit" in values:
        config = replace(config, latency_limit=1000 * syntax.amount(values["latency_limit"]))
    if values.get("comparisons") != automatic.AUTO:
        return config
    narrowed = "only" in values or syntax.names(values.get("papers", "all")) != ["all"]
    return automatic.paired(
        config, narrowed or values.get("experiments") != documents[0].values.get("experiments")
    )
