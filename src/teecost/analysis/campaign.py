"""All that is known of a campaign: its inventories, tidy tables, overheads and problems.

A job of the workflow reads them from the files of earlier jobs. By hand they are computed from the
raw runs, by the same functions that write those files.
"""

import json
from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from teecost.analysis import inventory, overheads
from teecost.analysis.imported import find_problems, tabulate_imports
from teecost.analysis.inventory import Inventory
from teecost.analysis.table import frame, tabulate
from teecost.config.model import Config
from teecost.errors import Problem
from teecost.files import atomic_write, read_json, write_json
from teecost.measure import notices
from teecost.papers.strays import strays
from teecost.store import archive, imports, runs
from teecost.study import Study


def _write_rows(rows: pd.DataFrame, path: Path) -> None:
    # A column of Parquet has one type, so one that mixes several is kept as JSON text.
    mixed = [name for name in rows if rows[name].dtype == object and len(rows)]
    rows = rows.assign(**{str(name): rows[name].map(json.dumps) for name in mixed})
    rows.attrs["json"] = mixed
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial:
        rows.to_parquet(partial)


def _read_rows(path: Path) -> pd.DataFrame:
    rows = pd.read_parquet(path)
    for name in rows.attrs.pop("json"):
        rows[name] = pd.Series(list(map(json.loads, rows[name])), dtype=object)
    return rows


class Campaign:
    def __init__(self, study: Study, config: Config) -> None:
        self.study, self.config, self.name = study, config, config.campaign
        self.folder = study.derived_of(self.name)
        self._is_job = study.campaign == self.name
        # Those that have stored runs. A job knows only those that have been tabulated.
        self.experiments = runs.experiments_of(study, self.name)
        if self._is_job:
            self.experiments = [name for name in self.experiments if self.paths(name)[0].exists()]
        # By experiment, its inventory and all of its tidy rows.
        self.parts: dict[str, tuple[Inventory, pd.DataFrame]] = {}

    def paths(self, experiment: str) -> tuple[Path, Path]:
        """Give the files of an experiment's inventory and tidy table."""
        table = self.study.derived / "tables" / self.name / f"{experiment}.parquet"
        return self.folder / "inventories" / f"{experiment}.json", table

    def _compute(self, experiment: str) -> tuple[Inventory, pd.DataFrame]:
        taken, whole_pairs = inventory.take(self.study, self.config, experiment)
        return taken, tabulate(self.study, whole_pairs)

    def write_part(self, experiment: str) -> None:
        (taken, rows), (listing, table) = self._compute(experiment), self.paths(experiment)
        write_json(listing, taken.as_json())
        _write_rows(rows, table)

    def _part(self, experiment: str) -> tuple[Inventory, pd.DataFrame]:
        if experiment not in self.parts:
            listing, table = self.paths(experiment)
            if experiment not in self.experiments:
                self.parts[experiment] = Inventory(experiment), frame([])
            elif self._is_job:
                self.parts[experiment] = Inventory.from_json(read_json(listing)), _read_rows(table)
            else:
                self.parts[experiment] = self._compute(experiment)
        return self.parts[experiment]

    def inventory(self, experiment: str) -> Inventory:
        return self._part(experiment)[0]

    def all_rows(self, experiment: str) -> pd.DataFrame:
        """Give the tidy rows of all whole pairs: also of other scales and grids, and emulated."""
        return self._part(experiment)[1]

    def rows(self, experiment: str) -> pd.DataFrame:
        """Give the tidy rows that results come from."""
        taken, rows = self._part(experiment)
        rows = rows[rows["run"].isin(taken.runs)].reset_index(drop=True)
        # Weights change no run, so they are the config's. An archive has brought its own.
        weights = self.config.weights(experiment)
        if weights and "query" in rows and not archive.holds(self.study, self.name):
            rows = rows.assign(weight=rows["query"].map(weights))
        return rows

    @cached_property
    def _imports(self) -> tuple[list[imports.Import], list[runs.Damage]]:
        return imports.scan(self.study, self.name)

    @cached_property
    def imported_rows(self) -> pd.DataFrame:
        return tabulate_imports(self.study, self._imports[0])

    @property
    def sides(self) -> list[dict[str, Any]]:
        """Each side of each comparison in each experiment, as `Inventory.sides` has them."""
        return [side for name in self.experiments for side in self.inventory(name).sides]

    @property
    def period(self) -> list[str]:
        """When the first and the last run that counts began. It is empty without any."""
        times = sorted(time for name in self.experiments for time in self.inventory(name).period)
        return times[:1] + times[-1:]

    @property
    def controls(self) -> set[str]:
        """The comparisons that are the small control of `comparisons: auto`."""
        return {side["comparison"] for side in self.sides if side["control"]}

    @cached_property
    def _computed(self) -> tuple[pd.DataFrame, list[Problem]]:
        study, config = self.study, self.config
        problems = [one for name in self.experiments for one in self.inventory(name).problems]
        tried = (problem.experiment for problem in notices.read(study, self.name).values())
        for name in sorted({*config.experiments, *tried} - set(self.experiments)):
            problems += inventory.find_gaps(study, config, name, [])
        problems += [*(damage.problem(study) for damage in self._imports[1]), *strays(study)]
        problems += find_problems(self.imported_rows)
        imported = (rows for _, rows in self.imported_rows.groupby("experiment"))
        table = overheads.tabulate([*map(self.rows, self.experiments), *imported], problems)
        doubtful = table[(table["caution"] != "") & (table["level"] == "case")]
        reason = "Some overheads rest on tied values or on a side with two modes."
        fix = "The column `caution` of overheads.csv says which."
        places = doubtful[["experiment", "comparison"]].drop_duplicates().to_numpy()
        return table, problems + [Problem("values", reason, a, b, fix) for a, b in places]

    def write_overheads(self) -> None:
        """Work out `overheads` and `problems`, which any later job reads."""
        self.overheads, self.problems = self._computed
        write_json(self.folder / "problems.json", list(map(asdict, self.problems)))
        self.study.figures.mkdir(parents=True, exist_ok=True)
        self.overheads.to_parquet(self.study.figures / "overheads.parquet")

    @cached_property
    def overheads(self) -> pd.DataFrame:
        path = self.study.figures / "overheads.parquet"
        return pd.read_parquet(path) if self._is_job else self._computed[0]

    @cached_property
    def problems(self) -> list[Problem]:
        if not self._is_job:
            return self._computed[1]
        return [Problem(**one) for one in read_json(self.folder / "problems.json")]

    def problems_of(
        self, experiments: Collection[str], comparisons: Collection[str] | None = None
    ) -> list[Problem]:
        """Give the problems of some experiments, in some comparisons or in all."""
        return [
            problem
            for problem in self.problems
            if problem.experiment in experiments
            and (comparisons is None or problem.comparison in (*comparisons, ""))
        ]
