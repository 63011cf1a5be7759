"""The points that an item plots."""

from dataclasses import replace
from textwrap import shorten
from typing import Any

import pandas as pd

from teecost import catalog
from teecost.analysis.cautions import overrides, stamps
from teecost.analysis.stats import MIN_PAIRS, geometric_interval, overheads
from teecost.analysis.table import at_scale, holdings, tabulate
from teecost.analysis.views import OVERHEAD, VIEWS, styles
from teecost.config import options
from teecost.config.load import load_config
from teecost.hosts.record import describe, hardware
from teecost.measure.gaps import gaps
from teecost.published import shipped
from teecost.store.runs import Run
from teecost.study import Study

COLUMNS = [
    *("origin", "panel", "series", "x", "value", "unit", "n", "low", "high"),
    # docs/data.md explains these.
    *("form", "interval", "min", "max", "text", "source", "hardware", "style"),
]
# Ends the `source`, which is the title above a figure's panels.
OVERRIDDEN = " [OVERRIDE]"


class Results:
    """One campaign as a notebook sees it. Without arguments, that of config/config.yaml."""

    def __init__(self, campaign: str | None = None, scale: str | None = None) -> None:
        self.study = Study.find()
        files, settings = options.current()
        chosen = {"campaign": campaign, "scale": scale}
        settings += [f"{key}={value}" for key, value in chosen.items() if value]
        self._config = load_config(files, settings)
        self.campaign, self.scale = self._config.campaign, self._config.scale
        self._runs: dict[str, pd.DataFrame] = {}
        self._shown: dict[str, list[Run]] = {}

    def _counted(self, experiment: str | None) -> list[Run]:
        return holdings(self.study, self.campaign, experiment, self._config.comparisons).counted

    def _shortfall(self, experiment: str) -> str:
        """What the campaign lacks of an experiment, and why."""
        pairs = self._config.experiments.get(experiment, MIN_PAIRS)
        found = gaps(self.study, replace(self._config, experiments={experiment: pairs}))
        return " ".join(f"Incomplete: {shorten(gap.text, 260)}" for gap in found)

    def runs(self, experiment: str) -> pd.DataFrame:
        """The experiment's rows of the tidy table, at one scale."""
        if experiment not in self._runs:
            self._shown[experiment] = at_scale(self._counted(experiment), self.scale)
            self._runs[experiment] = tabulate(self.study, self._shown[experiment])
        return self._runs[experiment]

    def views(self, name: str) -> list[pd.DataFrame]:
        """For each comparison, its runs with their places in the item."""
        experiment = catalog.item(name).experiment
        if experiment is None or name not in VIEWS:
            return []
        return [VIEWS[name](runs) for _, runs in self.runs(experiment).groupby("comparison")]

    def points(self, name: str) -> pd.DataFrame:
        """A row for each point of an item such as "sgx/fig07": the paper's, then the campaign's."""
        item = catalog.item(name)
        published = shipped.points(item).to_dict("records")
        rows = []
        if item.experiment and (views := [view for view in self.views(name) if len(view)]):
            shown, shortfall = self._shown[item.experiment], self._shortfall(item.experiment)
            for view in views:
                comparison = view["comparison"].iloc[0]
                runs = [run for run in shown if run.manifest["comparison"] == comparison]
                text = " ".join(filter(None, [*stamps(runs), shortfall]))
                mark = OVERRIDDEN if overrides(runs) else ""
                rows += [
                    row | {"source": row["source"] + mark} | ({"text": text} if text else {})
                    for row in _measured(view, item.boxes)
                ]
        return pd.DataFrame(published + rows, columns=COLUMNS)

    def hosts(self) -> pd.DataFrame:
        """The campaign's machines as points: a `series` for each, with a fact's `text` by `x`."""
        counted = self._counted(None)
        records = {run.manifest["target"]["host"]: run.manifest["host"] for run in counted}
        waived = {run.manifest["target"]["host"] for run in counted if run.manifest.get("override")}
        marks = {name: OVERRIDDEN if name in waived else "" for name in records}
        rows = [
            {"origin": "measured", "form": "text", "x": fact, "text": text}
            | {"series": f"Your host {name}{marks[name]}", "hardware": hardware(record)}
            | {"source": f"Measured: host {name}{marks[name]}"}
            for name, record in sorted(records.items())
            for fact, text in describe(record).items()
        ]
        return pd.DataFrame(rows, columns=COLUMNS)


def _spread(values: pd.Series, boxes: bool) -> dict[str, Any]:
    if boxes:
        names = ("min", "low", "value", "high", "max")
        found = dict(zip(names, values.quantile([0, 0.25, 0.5, 0.75, 1]), strict=True))
        return found | {"interval": shipped.BOX}
    found = dict(zip(("value", "low", "high"), geometric_interval(values), strict=True))
    return found | {"min": values.min(), "max": values.max()}


def _measured(view: pd.DataFrame, boxes: bool) -> list[dict[str, Any]]:
    view = view.assign(style=styles(view))
    sides = view.drop_duplicates("side").sort_values("side")
    first, last = sides.iloc[0], sides.iloc[-1]
    names = " against ".join(reversed(sides["target"].tolist())) + (
        " alone" if len(sides) == 1 else ""
    )
    shared = {
        "origin": "measured",
        "source": f"Measured: {names} (campaign {first['campaign']}, {first['scale']} scale)",
        "hardware": " and ".join(view["hardware"].unique()),
        "form": "point",
        "interval": "95 % interval",
    }
    rows = []
    for panel, part in view.groupby("panel", sort=False):
        if panel == OVERHEAD:
            series = {"series": last["target"], "style": last["style"], "unit": "%"}
            rows += [
                shared
                | series
                | {"panel": panel, "x": row.x, "value": row.overhead, "n": row.n}
                | {"low": row.low, "high": row.high}
                for row in overheads(part, ["x"]).dropna(subset="overhead").itertuples()
            ]
            continue
        for (_, x), group in part.groupby(["side", "x"], sort=False):
            run = group.iloc[0]
            series = {"series": run["target"], "style": run["style"], "unit": run["unit"]}
            place = {"panel": panel, "x": x, "n": len(group)}
            rows.append(shared | series | place | _spread(group["value"], boxes))
    return rows
