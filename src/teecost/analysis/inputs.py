"""What notebooks read of a campaign: a table for each experiment, and the machines.

The workflow writes them as files, so that it knows which notebook a new run affects.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from teecost.analysis import testbed
from teecost.analysis.cautions import plans_of
from teecost.analysis.guests import without_emulated
from teecost.analysis.table import at_scale, holdings, tabulate
from teecost.config.model import Config
from teecost.files import appearing, write_json
from teecost.hosts import load_generator
from teecost.measure.gaps import shortfall
from teecost.measure.plan import plan
from teecost.store.runs import Run
from teecost.study import Study

# Of a manifest, these are large and say nothing that a figure's note needs.
BULKY = ("command", "services", "checksums", "tools", "guest", "identifying")


@dataclass(frozen=True)
class Table:
    """One experiment at one scale, without emulated runs."""

    rows: pd.DataFrame
    # The runs behind the rows, for the cautions that go with them.
    runs: list[Run]
    lacking: str

    def without_control(self) -> "Table":
        if not (names := controls(self.runs)):
            return self
        rows = self.rows[~self.rows["comparison"].isin(names)].reset_index(drop=True)
        kept = [run for run in self.runs if run.manifest["comparison"] not in names]
        return Table(rows, kept, self.lacking)


def controls(runs: list[Run]) -> set[str]:
    """Give the comparisons that are the small control of `comparisons: auto`."""
    return {run.manifest["comparison"] for run in runs if run.manifest.get("control")}


def _counted(study: Study, config: Config, experiment: str | None) -> list[Run]:
    held = holdings(study, config.campaign, experiment, config.comparisons)
    return without_emulated(held.counted)


def _of_grid(runs: list[Run], config: Config, experiment: str) -> list[Run]:
    """A campaign may hold several grids. Figures show the config's, or else the usual one."""
    if given := config.grids.get(experiment):
        planned = plan(replace(config, experiments={experiment: 1}))
        cases = [one.case for each in planned for one in (each, *each.fallbacks)]
        own = (run for run in runs if run.manifest["parameters"] in cases)
        return [replace(run, manifest=run.manifest | {"grid": list(given)}) for run in own]
    return [run for run in runs if not run.manifest.get("grid")] or runs


def build(study: Study, config: Config, experiment: str) -> Table:
    runs = _of_grid(at_scale(_counted(study, config, experiment), config.scale), config, experiment)
    return Table(tabulate(study, runs), runs, shortfall(study, config, experiment))


def _abridged(run: Run) -> list[Any]:
    manifest = {key: value for key, value in run.manifest.items() if key not in BULKY}
    evidence = {key: text for key, text in run.manifest["evidence"].items() if "\n" not in text}
    said = "".join(found[0] for found in load_generator.LINE.finditer(run.stdout))
    return [manifest | {"evidence": evidence, "plans": plans_of(run)}, said]


def write(table: Table, path: Path) -> None:
    """Write the rows as Parquet, and the rest as JSON beside them."""
    # A column of Parquet has one type, so one that mixes several is kept as JSON text.
    mixed = [name for name in table.rows if table.rows[name].dtype == object and len(table.rows)]
    rest = {"mixed": mixed, "lacking": table.lacking, "runs": list(map(_abridged, table.runs))}
    write_json(path.with_suffix(".json"), rest)
    with appearing(path) as partial:
        table.rows.assign(**{k: table.rows[k].map(json.dumps) for k in mixed}).to_parquet(partial)


def read(path: Path) -> Table:
    rows, rest = pd.read_parquet(path), json.loads(path.with_suffix(".json").read_bytes())
    for name in rest["mixed"]:
        rows[name] = pd.Series(list(map(json.loads, rows[name])), dtype=object)
    return Table(rows, [Run(path, *run) for run in rest["runs"]], rest["lacking"])


def hosts(study: Study, config: Config) -> list[testbed.Manifest]:
    """Give what `testbed.machines` needs of each target's latest run."""
    latest: dict[str, testbed.Manifest] = {}
    for manifest in sorted(
        (r.manifest for r in _counted(study, config, None)), key=testbed.started
    ):
        own = {
            key: manifest.get(key)
            for key in ("target", "side", "override", "host", "guest", "started")
        }
        latest[json.dumps([own["target"], own["side"], bool(own["override"])])] = own
    return list(latest.values())
