"""The tidy table without reading every run again. docs/data.md says what the index trusts."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from teecost.analysis import table
from teecost.experiments import EXPERIMENTS
from teecost.files import appearing, digest
from teecost.store import provenance
from teecost.store import runs as store
from teecost.store.pairs import PLACE, counting
from teecost.store.rows import rows_of
from teecost.store.runs import Damage, Run
from teecost.store.verified import SETTLE_NS, sign
from teecost.study import Study

# The columns in which repetitions differ.
_OWN = ("pair", "value", "cpus_busy", "started", "run")
# Taken on import: a notebook keeps running this code when the files change under it.
_CODE = digest([digest(p.read_bytes()) for p in sorted(Path(__file__).parents[1].rglob("*.py"))])


@dataclass(frozen=True, eq=False)
class _Shape:
    """What the repetitions on one side of a series have in common."""

    files: list[str]
    # The part of the manifest that decides whether a run counts.
    manifest: dict[str, Any]
    sides: int
    readable: bool
    # None if the index cannot hold them.
    rows: list[dict[str, Any]] | None


class _Entry(NamedTuple):
    """A run that matched its checksums."""

    shape: _Shape
    run: str
    signature: int | None
    pair: str
    started: str
    cpus_busy: float | None
    values: list[float]

    @property
    def manifest(self) -> dict[str, Any]:
        pair = {"id": self.pair, "sides": range(self.shape.sides)}
        return self.shape.manifest | {"pair": pair, "started": self.started}


def _rows(study: Study, run: Run) -> list[dict[str, Any]] | None:
    try:
        rows = rows_of(study, run, pair=0, reserved=_OWN)
        return rows if json.loads(json.dumps(rows)) == rows else None
    except Exception:
        # That matters only if the run counts, and then `tabulate` raises it again.
        return None


def _summarise(study: Study, run: Run, name: str, before: int, shapes: dict[str, _Shape]) -> _Entry:
    manifest = run.manifest
    rows = _rows(study, run) if manifest["status"] == "ok" else None
    values = [row["value"] for row in rows or ()]
    busy = rows[0]["cpus_busy"] if rows else None
    shape = _Shape(
        [store.MANIFEST, *manifest["checksums"]],
        {key: manifest[key] for key in (*PLACE, "series", "side", "status", "target")}
        | {"provenance": provenance.of_run(manifest)},
        len(manifest["pair"]["sides"]),
        rows is not None or table.is_readable(run),
        rows and [row | dict.fromkeys(_OWN) for row in rows],
    )
    shape = shapes.setdefault(repr(shape), shape)
    # `before` precedes the reading, so a change during or after it leaves no signature.
    signature = sign(str(run.folder), shape.files, before)
    return _Entry(shape, name, signature, manifest["pair"]["id"], manifest["started"], busy, values)


def _seal(body: bytes) -> bytes:
    """Ties the content to the code that made it."""
    parsers = {name: repr(type(one)) for name, one in EXPERIMENTS.items()}
    return digest([digest(body), _CODE, parsers, sys.version]).encode()


def _read(file: Path) -> dict[str, _Entry]:
    try:
        seal, _, body = file.read_bytes().partition(b"\n")
    except OSError:
        return {}
    if seal != _seal(body):
        return {}
    listed, numbers, runs, *columns = json.loads(body)
    shapes = [_Shape(**shape) for shape in listed]
    entries = map(_Entry._make, zip((shapes[n] for n in numbers), runs, *columns, strict=True))
    return dict(zip(runs, entries, strict=True))


def _write(file: Path, entries: list[_Entry]) -> None:
    shapes, *columns = ([entry[n] for entry in entries] for n in range(len(_Entry._fields)))
    known: dict[Any, int] = {}
    numbers = [known.setdefault(shape, len(known)) for shape in shapes]
    content = [[vars(shape) for shape in known], numbers, *columns]
    body = json.dumps(content, separators=(",", ":")).encode()
    with suppress(OSError), appearing(file) as partial:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(_seal(body) + b"\n" + body)


def _refresh(study: Study, folder: Path) -> Iterator[_Entry | Damage]:
    """The runs in an experiment's folder. Damage is never kept, so it is named every time."""
    file = study.derived / "index" / folder.parent.name / f"{folder.name}.index"
    known = _read(file)
    shapes = {repr(shape): shape for shape in {entry.shape for entry in known.values()}}
    root, relative = str(study.root), str(folder.relative_to(study.root))
    before = time.time_ns() - SETTLE_NS
    kept, added = [], False
    for name in store.run_names(folder):
        run = f"{relative}/{name}"
        entry = known.get(run)
        if not entry or entry.signature != sign(f"{root}/{run}", entry.shape.files, before):
            found = store.read(folder / name)
            if isinstance(found, Damage):
                yield found
                continue
            entry = _summarise(study, found, run, before, shapes)
            added |= entry.signature is not None
        if entry.signature is not None:
            kept.append(entry)
        yield entry
    if added or len(kept) != len(known):
        _write(file, kept)


def _tabulate(study: Study, entries: list[_Entry]) -> pd.DataFrame:
    """Builds each shape's rows once and repeats them."""
    if any(entry.shape.rows is None for entry in entries):
        found = (store.read(study.root / entry.run) for entry in entries)
        return table.tabulate(study, [run for run in found if isinstance(run, Run)])
    rows: list[dict[str, Any]] = []
    spans = {}
    for shape in dict.fromkeys(entry.shape for entry in entries):
        start = len(rows)
        rows += shape.rows or ()
        spans[shape] = list(range(start, len(rows)))
    if not rows:
        return table.frame([])
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    pairs = []
    for entry in entries:
        ids = numbers[entry.shape.manifest["series"]]
        pairs.append(ids.setdefault(entry.pair, len(ids) + 1))
    counts = np.array([len(entry.values) for entry in entries])
    own = {
        "pair": pd.Index(pairs),
        "cpus_busy": pd.Index([entry.cpus_busy for entry in entries]),
        "started": pd.to_datetime([entry.started for entry in entries], utc=True),
        "run": pd.Index([entry.run for entry in entries]),
    }
    result = table.frame(rows).take([row for entry in entries for row in spans[entry.shape]])
    result.index = pd.RangeIndex(len(result))
    for name, column in own.items():
        result[name] = column.repeat(counts)
    result["value"] = [value for entry in entries for value in entry.values]
    return result


def measured(
    study: Study,
    campaign: str | None = None,
    experiment: str | None = None,
    scale: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Give the tidy table of the runs that count, and a sentence for all that cannot be read.

    It brings the index up to date.
    """
    entries, damaged = [], []
    for folder in store.experiment_folders(study, campaign, experiment):
        for found in _refresh(study, folder):
            if isinstance(found, Damage):
                damaged.append(found)
            else:
                entries.append(found)
    entries = [one for one in entries if scale in (None, one.shape.manifest["scale"])]
    lost = (one.shape.manifest for one in entries if not one.shape.readable)
    unread = table.name_unread(one["experiment"] for one in lost if one["status"] == "ok")
    counted = counting(one for one in entries if one.shape.readable)
    return _tabulate(study, counted), [*map(str, damaged), *unread]
