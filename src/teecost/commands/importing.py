"""`teecost import`: numbers from elsewhere, into a campaign."""

import argparse
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from teecost.analysis import overheads
from teecost.analysis.imported import find_problems, tabulate_imports
from teecost.config import plugins
from teecost.config.load import load_config
from teecost.errors import LEFT_OUT, ConfigError, TeecostError, columns, describe, suggest
from teecost.experiments.tools import reading
from teecost.store import archive, imports
from teecost.store.importing import formats, likeness
from teecost.store.importing.options import ROLES, Options
from teecost.store.importing.spreadsheet import plain
from teecost.store.imports import SIDES, Source
from teecost.store.selection import list_unreadable
from teecost.study import Study

MOST_BYTES = 256 << 20


def _name(option: str, text: str) -> str:
    if not (name := plain(text)) or not name.isprintable():
        raise TeecostError(f"{option} needs printable text, not {text!r}.")
    return name


def _columns(words: list[str]) -> tuple[tuple[str, str], ...]:
    pairs = [(role, plain(column)) for role, _, column in (word.partition("=") for word in words)]
    for word, (role, column) in zip(words, pairs, strict=True):
        if role not in ROLES or not column:
            raise TeecostError(
                f"--columns takes ROLE=COLUMN, such as value=result, and not '{word}'. The roles "
                f"are {', '.join(ROLES)}."
            )
    if len({column.casefold() for column in dict(pairs).values()}) < len(pairs):
        raise TeecostError("--columns names a role or a column twice. Give each once.")
    return tuple(pairs)


def _options(given: argparse.Namespace) -> Options:
    if given.format not in (None, *formats.FORMATS):
        raise TeecostError(
            f"there is no format '{given.format}'. {suggest(given.format, formats.FORMATS)} "
            f"For another tool, {reading.MAKE_A_CSV}."
        )
    baseline, target = (_name("--names", name) for name in given.names)
    if {baseline.casefold(), "baseline"} & {target.casefold(), "target"}:
        raise TeecostError("--names needs two different names, the baseline's first.")
    return Options(
        given.format,
        (baseline, target),
        given.unit and _name("--unit", given.unit),
        {"point": ".", "comma": ","}.get(given.decimal),
        tuple(map(plain, given.by)),
        tuple(map(plain, given.ignore)),
        _columns(given.columns),
    )


def _sources(files: list[tuple[str, str | None]], options: Options) -> list[Source]:
    sources: dict[bytes, Source] = {}
    for name, side in files:
        data = reading.read_bytes(name)
        if data in sources:
            raise TeecostError(f"{name} is a copy of {sources[data].name}. Give each run once.")
        if sum(map(len, [*sources, data])) > MOST_BYTES:
            raise TeecostError(f"the files of one import may have {MOST_BYTES >> 20} MiB in all.")
        try:
            numbers, setups = formats.read(data, side, options), formats.identify(data, options)
            sources[data] = Source(Path(name).name, side, data, numbers, *setups)
        except TeecostError as error:
            raise TeecostError(f"cannot import {name}: {str(error).rstrip('.')}.") from None
    return list(sources.values())


def _check(sources: list[Source]) -> None:
    units, sides = defaultdict(set), defaultdict(set)
    kinds = {(n.case, n.metric, n.unit, n.side) for source in sources for n in source.numbers}
    for case, metric, unit, side in sorted(kinds):
        units[case, metric].add(unit)
        sides[case, metric].add(side)
    for key, found in units.items():
        if len(found) > 1:
            raise TeecostError(
                f"'{' '.join(key).strip()}' is in {' and '.join(sorted(found))}. Use one unit."
            )
    if not any(len(found) == len(SIDES) for found in sides.values()):
        held = ({" ".join(key).strip() for key in sides if side in sides[key]} for side in SIDES)
        first, second = (", ".join(sorted(names)[:3]) or "none" for names in held)
        raise TeecostError(
            f"no case has numbers of both a baseline and a target ({first} against {second}). "
            "Give both, and name their cases and metrics alike."
        )


def _unpack(study: Study, given: argparse.Namespace) -> int:
    if _options(given) != Options() or given.name or given.config or given.configfile:
        raise TeecostError("an archive is imported as it is. Give no option but --campaign.")
    plugins.recall(study)
    with suppress(ConfigError):  # it only adds the plugins that the study's config names
        load_config()
    print(unpacked := archive.unpack(study, Path(given.file), given.campaign))
    for text in describe(list_unreadable(unpacked.unknown)).get(LEFT_OUT, ()):
        print(text)
    return 0


def run(study: Study, given: argparse.Namespace) -> int:
    if (given.file and (given.baseline or given.target)) or not (
        given.file or (given.baseline and given.target)
    ):
        raise TeecostError("give one FILE with both sides, or --baseline FILE... --target FILE...")
    if given.file and given.file.lower().endswith((".tar.gz", ".tgz")):
        return _unpack(study, given)
    chosen = [] if given.campaign is None else [f"campaign={given.campaign}"]
    campaign = load_config(given.configfile, [*given.config, *chosen]).campaign
    options = _options(given)
    files: list[tuple[str, str | None]] = [(given.file, None)] if given.file else []
    files += [(name, side) for side in SIDES for name in getattr(given, side)]
    sources, separated_by, unlike = likeness.align(
        _sources(files, options), given.allow_unlike, options.ignore
    )
    _check(sources)
    name = _name("--name", "numbers" if given.name is None else given.name)
    try:
        stored, new = imports.write(study, campaign, name, sources, asdict(options), unlike)
    except OSError as error:
        raise TeecostError(f"cannot store the import in {study.raw}: {error.strerror}.") from None
    del sources  # a large import needs their memory
    table = overheads.tabulate([numbers := tabulate_imports(study, [stored])])
    rows = [["case", "metric", "baseline", "target", "unit", "runs", "extra time"]]
    for row in table.to_dict("records"):
        means = [f"{row[side]:.6g}".replace("nan", "missing") for side in SIDES]
        rows.append([row["case"], row["metric"], *means, row["unit"], row["n"], row["reading"]])
    print("\n".join(columns(rows)))
    for row in table[table["caution"] != ""].to_dict("records"):
        print(f"Caution, {row['case']} {row['metric']}: {row['caution']}.".replace("  ", " "))
    print(*(problem.text for problem in find_problems(numbers)), sep="\n")
    if separated_by:
        print(f"The runs differ in {', '.join(separated_by)}, so each value is a case of its own.")
    where = f"campaign '{campaign}' as '{name}'"
    print(f"Stored in {where}: {stored.folder}" if new else f"Already in {where}; nothing changed.")
    return 0
