"""The points that an item plots."""

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from teecost.analysis import inputs, side_by_side, testbed
from teecost.analysis.cautions import overrides, stamps
from teecost.analysis.evidence import TRACE, trace
from teecost.analysis.guests import client_is_own_host
from teecost.analysis.marking import changed_by_grid
from teecost.analysis.stats import (
    MIN_PAIRS,
    are_facts,
    geometric_interval,
    mean_interval,
    overhead,
    percent,
)
from teecost.analysis.views import placed, views_of
from teecost.config import options
from teecost.config.load import load_config
from teecost.config.model import sizes_of
from teecost.errors import TeecostError
from teecost.experiments import EXPERIMENTS
from teecost.hosts.record import describe, hardware
from teecost.papers import catalog
from teecost.papers.catalog import OVERHEAD
from teecost.published import shipped
from teecost.store.runs import Run, experiment_folders
from teecost.study import Study

COLUMNS = [
    *("origin", "panel", "series", "x", "value", "unit", "n", "low", "high"),
    # docs/data.md explains these.
    *("form", "interval", "min", "max", "text", "source", "hardware", "style", "setting"),
    *("kinds", "file", "formula", "section", TRACE),
]
# Ends the `source`, which is the title above a figure's panels.
OVERRIDDEN = " [OVERRIDE]"
NOT_THE_PAPERS = ", not the paper's grid"


class Results:
    """One campaign as a notebook sees it. Without arguments, that of config/config.yaml."""

    def __init__(self, campaign: str | None = None, scale: str | None = None) -> None:
        self.study = Study.find()
        files, settings = options.current()
        chosen = {"campaign": campaign, "scale": scale}
        settings += [f"{key}={value}" for key, value in chosen.items() if value]
        self._config = load_config(files, settings)
        self.campaign, self.scale = self._config.campaign, self._config.scale
        self.papers = self._config.papers
        self._tables: dict[str, inputs.Table] = {}
        self._whole: dict[str, inputs.Table] = {}
        self._caches: dict[str, dict[str, int]] = {}

    def _input(self, name: str, ending: str = ".parquet") -> Path | None:
        """Give the file that the workflow wrote for this job, if there is one."""
        if options.INPUTS not in os.environ:
            return None
        path = self.study.table(self.campaign, name).with_suffix(ending)
        if [self.scale, str(path)] in json.loads(os.environ[options.INPUTS]):
            return path
        if name == catalog.HOSTS or experiment_folders(self.study, self.campaign, name):
            warnings.warn(
                f"{name} is no input of this notebook, so new runs will not draw it again. "
                f"Name it under `reads` in {catalog.FILE}.",
                stacklevel=4,
            )
        return None

    def _table(self, experiment: str) -> inputs.Table:
        if experiment not in self._tables:
            self._tables[experiment] = self.with_control(experiment).without_control()
        return self._tables[experiment]

    def with_control(self, experiment: str) -> inputs.Table:
        """Give all of an experiment's table. The papers' items leave out the small control."""
        if experiment not in self._whole:
            path = self._input(experiment)
            found = (
                inputs.read(path) if path else inputs.build(self.study, self._config, experiment)
            )
            self._whole[experiment] = found
        return self._whole[experiment]

    def runs(self, experiment: str) -> pd.DataFrame:
        """Give the experiment's rows of the tidy table, at one scale and without emulated runs."""
        return self._table(experiment).rows

    def views(self, name: str) -> list[pd.DataFrame]:
        """Give each comparison's runs with their places in the item."""
        item = catalog.item(name)
        paper = catalog.paper(item.paper)
        tables = [table for table in map(self.runs, item.experiments) if len(table)]
        if not tables or not (place := views_of(paper).get(item.name)):
            return []
        cases = (
            case
            for one in item.experiments
            for case in EXPERIMENTS[one].cases(sizes_of(self.scale))
        )
        table = pd.concat(tables, ignore_index=True)
        table = table.reindex(columns=list(dict.fromkeys(chain(table, *cases))))
        if "link" in table:
            shown = (run for one in item.experiments for run in self._table(one).runs)
            inside = {run.manifest["comparison"] for run in shown if client_is_own_host(run)}
            table["own_host"] = table["comparison"].isin(inside)
        return [
            view for _, runs in table.groupby("comparison") for view in placed(paper, place, runs)
        ]

    def _blocks(self, item: catalog.Item) -> list[pd.DataFrame]:
        """The drawn rows of each block of panels."""
        drawn = [view[view["drawn"]] for view in self.views(item.id) if view["drawn"].any()]
        if not item.side_by_side:
            return drawn
        return [side_by_side.joined(group) for group in side_by_side.groups(drawn)]

    def _runs_of(self, view: pd.DataFrame) -> list[Run]:
        comparisons = set(view["comparison"])
        shown = (run for one in view["experiment"].unique() for run in self._table(one).runs)
        return [run for run in shown if run.manifest["comparison"] in comparisons]

    def points(self, name: str) -> pd.DataFrame:
        """A row for each point of an item "PAPER/NAME": the paper's, then the campaign's."""
        item = catalog.item(name)
        rows = shipped.points(item).to_dict("records")
        for drawn in self._blocks(item):
            about = self.about(drawn, item.experiments)
            # A block's title is also what tells it from the others.
            if any(row["source"] == about["source"] for row in rows):
                about["source"] += f", with {drawn['comparison'].iloc[0]}"
            self._caches[about["source"]] = self.caches_of(drawn)
            rows += [about | row for row in _measured(drawn, item.boxes)]
        return pd.DataFrame(rows, columns=COLUMNS)

    def about(self, view: pd.DataFrame, experiments: Sequence[str] = ()) -> dict[str, Any]:
        """Give what all points of a view share. Their `text` says what `experiments` lack."""
        runs = self._runs_of(view)
        text = " ".join(
            filter(None, [*stamps(runs), *(self._table(e).lacking for e in experiments)])
        )
        return {
            "origin": "measured",
            "source": _source(view) + (OVERRIDDEN if overrides(runs) else ""),
            "hardware": " and ".join(view["hardware"].unique()),
            "kinds": " ".join(view["kind"].unique()),
            TRACE: trace(view, with_values=False),
            "form": "point",
            "interval": "95 % interval",
        } | ({"text": text} if text else {})

    def caches_of(self, view: pd.DataFrame) -> dict[str, int]:
        """Bytes by level, such as "L2", on the host of a view's target."""
        hosts = {run.manifest["side"]: run.manifest["host"] for run in self._runs_of(view)}
        record = hosts.get("target") or hosts.get("baseline", {})
        sizes = {f"L{level}": record.get(f"l{level}_kib") for level in (1, 2, 3)}
        return {name: int(kib) << 10 for name, kib in sizes.items() if kib}

    def caches(self, points: pd.DataFrame) -> dict[str, int]:
        """The same for one panel's points. It is empty for a paper's."""
        return self._caches.get(points["source"].iloc[0], {})

    def machines(self) -> list[testbed.Machine]:
        path = self._input(catalog.HOSTS, ".json")
        found = json.loads(path.read_bytes()) if path else inputs.hosts(self.study, self._config)
        return testbed.machines(found)

    def hosts(self) -> pd.DataFrame:
        """The campaign's machines as points: a `series` for each, with a fact's `text` by `x`."""
        rows = [
            row
            for one in self.machines()
            for row in fact_points(one, f"Your host {one.name}", describe(one.record))
        ]
        return pd.DataFrame(rows, columns=COLUMNS)


def fact_points(
    machine: testbed.Machine, series: str, facts: dict[str, str]
) -> list[dict[str, Any]]:
    mark = OVERRIDDEN if machine.overridden else ""
    shared = {"origin": "measured", "form": "text", "hardware": hardware(machine.record)}
    shared |= {"series": series + mark, "source": f"Measured: host {machine.name}{mark}"}
    return [shared | {"x": fact, "text": text} for fact, text in facts.items()]


def _spread(rows: pd.DataFrame, boxes: bool) -> dict[str, Any]:
    values = rows["value"]
    if boxes:
        names = ("min", "low", "value", "high", "max")
        found = dict(zip(names, values.quantile([0, 0.25, 0.5, 0.75, 1]), strict=True))
        return found | {"interval": shipped.BOX}
    interval = mean_interval if are_facts(rows) else geometric_interval
    found = dict(zip(("value", "low", "high"), interval(values.to_numpy(float)), strict=True))
    return found | {"min": values.min(), "max": values.max()}


def by_pair(view: pd.DataFrame) -> pd.DataFrame:
    """A value for each point and pair, with x as text. A ratio is in its target's row."""
    view = view.assign(x=[shipped.x_text(x) for x in view["x"]])
    place = ["drawn", "panel", "suffix", "x", "pair"]
    sides = {side: view[view["ratio"] & (view["side"] == side)] for side in ("baseline", "target")}
    below = sides["baseline"][[*place, "value"]].rename(columns={"value": "below"})
    ratios = sides["target"].merge(below, on=place)
    ratios = ratios.assign(value=ratios["value"] / ratios.pop("below"))
    return pd.concat([view[~view["ratio"]], ratios], ignore_index=True)


def _source(view: pd.DataFrame) -> str:
    sides: list[str] = []
    for _, side in view.groupby("side"):
        # The names of many targets would not fit in a title.
        own = side["target"].unique()
        sides.insert(0, ", ".join(own if len(own) == 1 else side["kind"].unique()))
    names = " against ".join(sides) + (" alone" if len(sides) == 1 else "")
    sizes = [size for size in view.get("guest_size", pd.Series()).dropna().unique() if size]
    if len(sizes) == 1 and sizes[0] not in names:
        names += f", {sizes[0]} guests"
    scales = " and ".join(view["scale"].unique())
    grid = (
        NOT_THE_PAPERS + view.get("grid_values", pd.Series([""])).iloc[0]
        if changed_by_grid(view)
        else ""
    )
    return f"Measured: {names} (campaign {view['campaign'].iloc[0]}, {scales} scale{grid})"


def _ratio(rows: pd.DataFrame) -> dict[str, Any] | None:
    """Of the runs of both sides at one point. None with too few pairs, a zero, or a capped load."""
    if rows.duplicated(["pair", "side"]).any():
        cases = (rows["case"] + " metric=" + rows["metric"]).unique()
        raise TeecostError(
            f"a view puts several values of a pair at x = {rows['x'].iloc[0]}: "
            f"{'; '.join(cases[:2])}. Filter its runs, or give each its own `x` or `panel`."
        )
    sides = rows.pivot(index="pair", columns="side", values="value").dropna()
    if len(sides.columns) < 2 or len(sides) < MIN_PAIRS or (sides <= 0).to_numpy().any():
        return None
    if "at_cap" in rows and rows["at_cap"].eq(True).all():
        return None
    found = overhead(sides["baseline"], sides["target"])
    unit, numbers = "×", (found.ratio, found.low, found.high)
    if rows["panel"].iloc[0] == OVERHEAD:
        unit, numbers = "%", percent(found, rows["unit"].iloc[0])
    return dict(zip(("value", "low", "high"), numbers, strict=True)) | {"unit": unit, "n": found.n}


def _measured(view: pd.DataFrame, boxes: bool) -> Iterator[dict[str, Any]]:
    for _, part in view.groupby("panel", sort=False):
        # Both sides of a ratio make one point, which is the target's.
        part = part.assign(owner=part["side"].mask(part["ratio"], "target"))
        part = part.sort_values("owner", kind="stable")
        # Pairs stay within their comparison. A baseline that serves several is one point.
        part = part.assign(own=part["comparison"].where(part["owner"] == "target", part["series"]))
        for _, rows in part.groupby(["owner", "own", "suffix", "own_name", "x"], sort=False):
            run = rows.sort_values("side").iloc[-1]
            point: dict[Any, Any] = run[["panel", "x", "series", "style", "unit"]].to_dict()
            point |= {"n": len(rows), "setting": run["setting"] or None, TRACE: trace(rows)}
            if numbers := _ratio(rows) if run["ratio"] else _spread(rows, boxes):
                yield point | numbers
