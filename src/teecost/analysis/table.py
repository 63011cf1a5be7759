"""The tidy table: a row for each quantity that each run measured."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import pandas as pd

from teecost.config.model import SCALES, Comparison
from teecost.experiments import EXPERIMENTS
from teecost.experiments.base import Sample
from teecost.hosts.record import hardware
from teecost.measure.plan import identity
from teecost.store import runs as store
from teecost.store.pairs import whole_pairs
from teecost.store.runs import Damage, Run
from teecost.study import Study

COLUMNS = [
    *("origin", "campaign", "scale", "experiment", "comparison", "side", "target", "kind", "host"),
    *("hardware", "override", "case", "pair", "order", "metric", "value", "unit", "cpus_busy"),
    *("started", "run", "fact", "guest_size", "emulated", "imported"),
]
PLACE = ("campaign", "experiment", "scale", "comparison", "parameters")


@dataclass(frozen=True)
class Holdings:
    """Every run folder that was looked at, in exactly one list."""

    counted: list[Run]
    failed: list[Run]
    # Half a pair, or a case that was measured again after its definition changed.
    unused: list[Run]
    damaged: list[Damage]


def holdings(
    study: Study,
    campaign: str | None = None,
    experiment: str | None = None,
    comparisons: Sequence[Comparison] = (),
) -> Holdings:
    """Of several series for one case, the newest counts that `comparisons` define as they ran."""
    defined = {
        (one.name, side): identity(getattr(one, side))
        for one in comparisons
        for side in ("baseline", "target")
    }

    def rank(pairs: list[list[Run]]) -> tuple[bool, str]:
        last = [run.manifest for run in pairs[-1]]
        current = all(
            defined.get((one["comparison"], one["side"])) == one["target"] for one in last
        )
        return current, last[0]["started"]

    found, damaged = store.scan(study, campaign, experiment)
    latest: dict[str, list[list[Run]]] = {}
    series = whole_pairs(run for run in found if run.manifest["experiment"] in EXPERIMENTS)
    for pairs in sorted(series.values(), key=rank):
        latest[place(pairs[0][0].manifest)] = pairs
    counted = [run for pairs in latest.values() for pair in pairs for run in pair]
    folders = {run.folder for run in counted}
    rest = [run for run in found if run.folder not in folders]
    failed = [run for run in rest if run.manifest["status"] != "ok"]
    unused = [run for run in rest if run.manifest["status"] == "ok"]
    return Holdings(sorted(counted, key=_grid_order), failed, unused, damaged)


def place(manifest: dict[str, Any]) -> str:
    """Of the series that share this, one counts."""
    return repr([manifest[key] for key in PLACE])


def case_order(manifest: dict[str, Any]) -> tuple[Any, ...]:
    names = [manifest[key] for key in ("campaign", "experiment", "scale", "comparison")]
    return (*names, [(name, isinstance(v, str), v) for name, v in manifest["parameters"].items()])


def _grid_order(run: Run) -> tuple[Any, ...]:
    return (*case_order(run.manifest), run.manifest["pair"]["id"], run.manifest["side"])


def samples(run: Run) -> Iterator[tuple[dict[str, Any], Sample]]:
    """Each sample of a run, with the parameters and labels that tell it from all others."""
    for sample in EXPERIMENTS[run.manifest["experiment"]].parse(run.stdout):
        yield run.manifest["parameters"] | sample.labels, sample


def case_name(parameters: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in parameters.items())


def rows_of(
    study: Study, run: Run, pair: int, reserved: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Raises `ValueError` if a parameter would take the place of a `reserved` column."""
    manifest = run.manifest
    target, usage = manifest["target"], manifest["usage"]
    shared = {
        "origin": "measured",
        "imported": False,
        **{key: manifest[key] for key in ("campaign", "scale", "experiment", "comparison")},
        "side": manifest["side"],
        "target": target["name"],
        "kind": target["kind"],
        "host": target["host"],
        "hardware": hardware(manifest["host"]),
        "override": manifest.get("override") or "",
        "guest_size": target.get("guest", {}).get("size", ""),
        "emulated": target.get("guest", {}).get("emulated", False),
        "pair": pair,
        "order": manifest["pair"]["sides"].index(manifest["side"]) + 1,
        "cpus_busy": usage["cpu_seconds"] / usage["wall_seconds"],
        "started": manifest["started"],
        "run": str(run.folder.relative_to(study.root)),
    }
    rows = []
    for parameters, sample in samples(run):
        if taken := parameters.keys() & reserved:
            raise ValueError(f"a parameter has the name of a column: {sorted(taken)}")
        measure = {"metric": sample.metric, "value": median(sample.values), "unit": sample.unit}
        rows.append(
            shared
            | {"case": case_name(parameters), "fact": sample.fact}
            | measure
            | parameters
            | sample.notes
        )
    return rows


def tabulate(study: Study, runs: list[Run]) -> pd.DataFrame:
    rows = []
    numbers: dict[str, dict[str, int]] = {}
    for run in runs:
        ids = numbers.setdefault(run.manifest["series"], {})
        rows += rows_of(study, run, ids.setdefault(run.manifest["pair"]["id"], len(ids) + 1))
    return frame(rows)


def frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    extra = dict.fromkeys(key for row in rows for key in row if key not in COLUMNS)
    table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    return table.assign(started=pd.to_datetime(table["started"], utc=True))


def at_scale(runs: list[Run], scale: str) -> list[Run]:
    """Each experiment's runs at `scale`, or at the largest scale that it has if not at that."""
    present: dict[str, set[str]] = {}
    for run in runs:
        present.setdefault(run.manifest["experiment"], set()).add(run.manifest["scale"])
    best = {
        experiment: next(one for one in (scale, *reversed(SCALES)) if one in scales)
        for experiment, scales in present.items()
    }
    return [run for run in runs if run.manifest["scale"] == best[run.manifest["experiment"]]]
