"""The points that an item plots."""

from collections.abc import Iterator, Sequence
from itertools import chain
from textwrap import shorten
from typing import Any, ClassVar

import pandas as pd

from teecost.analysis import side_by_side, testbed
from teecost.analysis.campaign import Campaign
from teecost.analysis.evidence import TRACE, trace
from teecost.analysis.marking import changed_by_grid
from teecost.analysis.overheads import find_row, name_cases
from teecost.analysis.settings import TITLES
from teecost.analysis.stats import (
    MIN_PAIRS,
    are_facts,
    geometric_interval,
    is_rate,
    mean_interval,
    overhead,
    percent,
    replicates_by_pair,
    replicates_of,
)
from teecost.analysis.views import bears_on, count_places, placed
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.config.model import sizes_of
from teecost.errors import CAUTION, TeecostError, describe, suggest
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import record as host_record
from teecost.hosts.job import CLIENT
from teecost.papers import catalog, notebook_views
from teecost.papers.catalog import OVERHEAD
from teecost.papers.notebook_views import View
from teecost.published import shipped
from teecost.store.runs import campaigns
from teecost.study import Study

COLUMNS = [
    *("origin", "panel", "series", "x", "value", "unit", "n", "low", "high"),
    # docs/data.md explains these.
    *("form", "interval", "min", "max", "text", "source", "hardware", "style", "setting"),
    *("kinds", "file", "formula", "section", "targets", "override", "of", "verdict", TRACE),
]
# Ends the `source`, which is the title above a figure's panels.
OVERRIDDEN = " [OVERRIDE]"
# Of what a campaign lacks, a figure's note names this much.
MOST_GAPS = 3
NOT_THE_PAPERS = ", not the paper's grid"


class Results:
    """One campaign as a notebook sees it. Without arguments, that of config/config.yaml."""

    # The one that was opened last, whose config and problems go into a figure's notes.
    opened: ClassVar["Results | None"] = None

    def __init__(self, campaign: str | None = None, scale: str | None = None) -> None:
        self.study = study = Study.find()
        name = campaign or study.campaign or load_config().campaign
        if not study.campaign and name not in (known := campaigns(study)) and (campaign or known):
            how = "" if campaign else " Name one in the notebook's first cell."
            raise TeecostError(f"there is no campaign '{name}'. {suggest(name, known)}{how}")
        config = resolved.read(study, name)
        self.config = resolved.changed(config, scale=scale) if scale else config
        self.data = Campaign(study, self.config)
        self.campaign, self.scale, self.papers = name, self.config.scale, self.config.papers
        self._runs: dict[str, pd.DataFrame] = {}
        self._caches: dict[str, dict[str, int]] = {}
        Results.opened = self

    def runs(self, experiment: str) -> pd.DataFrame:
        """Give the experiment's tidy rows that results come from, without the small control."""
        if experiment not in self._runs:
            rows, sides = self.data.rows(experiment), self.data.inventory(experiment).sides
            controls = {side["comparison"] for side in sides if side["control"]}
            self._runs[experiment] = rows[~rows["comparison"].isin(controls)].reset_index(drop=True)
        return self._runs[experiment]

    def authors_runs(self, paper: str) -> pd.DataFrame:
        """Give a tidy row for each value of each run that a paper's authors have published."""
        return shipped.runs(catalog.paper(paper)).copy()

    def changed_grids(self, item: catalog.Item) -> str:
        """Name the parameters of an item's experiments that the config's `grid` has set."""
        return ", ".join(
            key for name in item.experiments for key in changed_by_grid(self.runs(name))
        )

    def overheads(self, runs: pd.DataFrame | str | None = None) -> pd.DataFrame:
        """Give the table of overheads: all of it, an experiment's rows, or those of some runs."""
        table = self.data.overheads
        if runs is None:
            return table
        if isinstance(runs, str):
            return table[table["experiment"] == runs]
        keys = ["comparison", "experiment", "case", "metric"]
        return table.merge(runs.assign(case=name_cases(runs))[keys].drop_duplicates())

    def views(self, name: str, measured: View | None = None) -> list[pd.DataFrame]:
        """Give the runs of each comparison that bears on the item, with their places in it.

        If none does, give those of the baseline that fills most of it.
        """
        item = catalog.item(name)
        paper = catalog.paper(item.paper)
        tables = [table for table in map(self.runs, item.experiments) if len(table)]
        if not tables or not (place := measured or notebook_views.find(item, "measured")):
            return []
        cases = (
            case
            for one in item.experiments
            for case in EXPERIMENTS[one].cases(sizes_of(self.scale))
        )
        table = pd.concat(tables, ignore_index=True)
        table = table.reindex(columns=list(dict.fromkeys(chain(table, *cases))))
        if "link" in table:
            inside = {one["comparison"] for one in self._sides(table) if _has_client_below(one)}
            table["own_host"] = table["comparison"].isin(inside)
        shown: list[pd.DataFrame] = []
        baselines = []
        for _, runs in table.groupby("comparison"):
            if bears_on(item, runs):
                shown += placed(paper, place, runs)
            else:
                baselines.append(runs[runs["side"] == "baseline"])
        if shown:
            return shown
        return max(
            (list(placed(paper, place, runs)) for runs in baselines), key=count_places, default=[]
        )

    def _blocks(self, item: catalog.Item, measured: View | None) -> list[pd.DataFrame]:
        """The drawn rows of each block of panels."""
        drawn = [
            view[view["drawn"]] for view in self.views(item.id, measured) if view["drawn"].any()
        ]
        if not item.side_by_side:
            return drawn
        return [side_by_side.joined(group) for group in side_by_side.groups(drawn)]

    def _sides(self, view: pd.DataFrame) -> list[dict[str, Any]]:
        comparisons = set(view["comparison"])
        listed = (self.data.inventory(name).sides for name in view["experiment"].unique())
        return [side for sides in listed for side in sides if side["comparison"] in comparisons]

    def points(
        self, name: str, *, authors: View | None = None, measured: View | None = None
    ) -> pd.DataFrame:
        """Give a row for each point of an item "PAPER/NAME": the paper's, then the campaign's.

        `authors` and `measured` lead from runs to points. By default they are the notebook's.
        """
        item = catalog.item(name)
        rows = shipped.points(item, authors).to_dict("records")
        for drawn in self._blocks(item, measured):
            about = self.about(drawn, item.experiments)
            # A block's title is also what tells it from the others.
            if any(row["source"] == about["source"] for row in rows):
                about["source"] += f", with {drawn['comparison'].iloc[0]}"
            self._caches[about["source"]] = self.caches_of(drawn)
            rows += [about | row for row in _measured(drawn, item.boxes, self.data.overheads)]
        points = pd.DataFrame(rows, columns=COLUMNS)
        # By these two, a figure notices another's points, and values that have left their bounds.
        given = list(points[["low", "value", "high"]].itertuples(index=False, name=None))
        return points.assign(figure=item.id, given=given)

    def about(self, view: pd.DataFrame, experiments: Sequence[str] = ()) -> dict[str, Any]:
        """Give what all points of a view share. Their `text` says what `experiments` lack."""
        cautions = self.data.problems_of(set(view["experiment"]), set(view["comparison"]))
        cautions = [one for one in cautions if one.heading == CAUTION and one.kind != "values"]
        gaps = describe(one for one in self.data.problems_of(experiments) if one.heading != CAUTION)
        lacking = [f"Incomplete: {shorten(text, 260)}" for texts in gaps.values() for text in texts]
        if more := len(lacking[MOST_GAPS:]):
            lacking[MOST_GAPS:] = [f"The report names {more} more gaps."]
        text = " ".join(dict.fromkeys([*(one.text for one in cautions), *lacking]))
        is_overridden = any(one.kind == "override" for one in cautions)
        return {
            "origin": "measured",
            "source": _source(view) + OVERRIDDEN * is_overridden,
            "targets": _name_sides(view),
            "override": is_overridden,
            "hardware": " and ".join(view["hardware"].unique()),
            "kinds": " ".join(view["kind"].unique()),
            TRACE: trace(view, with_values=False),
            "form": "point",
            "interval": "95 % interval",
        } | ({"text": text} if text else {})

    def caches_of(self, view: pd.DataFrame) -> dict[str, int]:
        """Bytes by level, such as "L2", on the host of a view's target."""
        hosts = {side["side"]: side["host"] for side in self._sides(view)}
        record = hosts.get("target") or hosts.get("baseline", {})
        sizes = {f"L{level}": record.get(f"l{level}_kib") for level in (1, 2, 3)}
        return {name: int(kib) << 10 for name, kib in sizes.items() if kib}

    def caches(self, points: pd.DataFrame) -> dict[str, int]:
        """The same for one panel's points. It is empty for a paper's."""
        return self._caches.get(points["source"].iloc[0], {}) if len(points) else {}

    def machines(self) -> list[testbed.Machine]:
        return testbed.machines(self.data.sides)

    def hosts(self) -> pd.DataFrame:
        """The campaign's machines as points: a `series` for each, with a fact's `text` by `x`."""
        rows = [
            row
            for one in self.machines()
            for row in fact_points(one, f"Your host {one.name}", host_record.describe(one.record))
        ]
        return pd.DataFrame(rows, columns=COLUMNS)


def _has_client_below(side: dict[str, Any]) -> bool:
    """Whether a guest's client was on the machine that ran the guest."""
    client, guest = side["target"].get("roles", {}).get(CLIENT), side["target"].get("guest", {})
    return bool(client) and client[0] == guest.get("host")


def fact_points(
    machine: testbed.Machine, series: str, facts: dict[str, str]
) -> list[dict[str, Any]]:
    mark = OVERRIDDEN if machine.overridden else ""
    shared: dict[str, Any] = {
        "origin": "measured",
        "form": "text",
        "hardware": host_record.hardware(machine.record),
    }
    shared |= {"targets": f"host {machine.name}", "override": machine.overridden}
    shared |= {"series": series + mark, "source": f"Measured: host {machine.name}{mark}"}
    return [shared | {"x": fact, "text": text} for fact, text in facts.items()]


def _spread(rows: pd.DataFrame, boxes: bool) -> dict[str, Any]:
    values = rows["value"]
    if boxes:
        names = ("min", "low", "value", "high", "max")
        found = dict(zip(names, values.quantile([0, 0.25, 0.5, 0.75, 1]), strict=True))
        return found | {"interval": shipped.BOX}
    interval = mean_interval if are_facts(rows) else geometric_interval
    ends = interval(values.to_numpy(float), replicates_of(rows))
    found = dict(zip(("value", "low", "high"), ends, strict=True))
    if values.min() >= 0:  # a count or a share cannot be negative, whatever its spread
        found["low"] = max(found["low"], 0)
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


def _name_sides(view: pd.DataFrame) -> str:
    sides: list[str] = []
    for _, side in view.groupby("side"):
        # The names of many targets would not fit in a title.
        own = side["target"].unique()
        sides.insert(0, ", ".join(own if len(own) == 1 else side["kind"].unique()))
    names = " against ".join(sides) + (" alone" if len(sides) == 1 else "")
    sizes = [size for size in view.get("guest_size", pd.Series()).dropna().unique() if size]
    if len(sizes) == 1 and sizes[0] not in names:
        names += f", {sizes[0]} guests"
    return names


def _source(view: pd.DataFrame) -> str:
    scales = " and ".join(view["scale"].unique())
    grid = (
        NOT_THE_PAPERS + view.get("grid_values", pd.Series([""])).iloc[0]
        if changed_by_grid(view)
        else ""
    )
    engines = " and ".join(view.get("engine", pd.Series()).dropna().map(TITLES).unique())
    what = _name_sides(view) + f", on {engines}" * bool(engines)
    return f"Measured: {what} (campaign {view['campaign'].iloc[0]}, {scales} scale{grid})"


def _ratio(rows: pd.DataFrame, table: pd.DataFrame) -> dict[str, Any] | None:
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
    found = overhead(sides["baseline"], sides["target"], replicates_by_pair(rows)[sides.index])
    unit, numbers = "×", (found.ratio, found.low, found.high)
    if rows["panel"].iloc[0] == OVERHEAD:
        unit, numbers = "%", percent(found, rows["unit"].iloc[0])
    about = {"unit": unit, "n": found.n, "of": "rate" if is_rate(rows["unit"].iloc[0]) else "time"}
    if (row := find_row(table, rows.iloc[0], found.ratio)) is not None:
        about["verdict"] = row["verdict"]
    return dict(zip(("value", "low", "high"), numbers, strict=True)) | about


def _measured(view: pd.DataFrame, boxes: bool, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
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
            if numbers := _ratio(rows, table) if run["ratio"] else _spread(rows, boxes):
                yield point | numbers
