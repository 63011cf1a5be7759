"""The points that an item plots."""

from typing import Any

import pandas as pd

from teecost import catalog
from teecost.analysis.stats import geometric_interval, overheads
from teecost.analysis.table import at_scale, holdings, tabulate
from teecost.analysis.views import OVERHEAD, VIEWS, styles
from teecost.config.load import load_config
from teecost.config.model import SCALES
from teecost.errors import TeecostError, suggest
from teecost.hosts.record import describe, hardware
from teecost.published import shipped
from teecost.study import Study

COLUMNS = [
    *("origin", "panel", "series", "x", "value", "unit", "n", "low", "high"),
    # docs/data.md explains these.
    *("form", "interval", "min", "max", "text", "source", "hardware", "style"),
]


class Results:
    """One campaign as a notebook sees it. Without arguments, that of config/config.yaml."""

    def __init__(self, campaign: str | None = None, scale: str | None = None) -> None:
        self.study = Study.find()
        self.campaign = campaign or load_config().campaign
        self.scale = scale or load_config().scale
        if self.scale not in SCALES:
            raise TeecostError(f"there is no scale '{self.scale}'. {suggest(self.scale, SCALES)}")
        self._runs: dict[str, pd.DataFrame] = {}

    def runs(self, experiment: str) -> pd.DataFrame:
        """The experiment's rows of the tidy table, at one scale."""
        if experiment not in self._runs:
            counted = holdings(self.study, self.campaign, experiment).counted
            self._runs[experiment] = tabulate(self.study, at_scale(counted, self.scale))
        return self._runs[experiment]

    def views(self, name: str) -> list[pd.DataFrame]:
        """For each comparison, its runs with their places in the item."""
        experiment = catalog.item(name).experiment
        if experiment is None or name not in VIEWS:
            return []
        return [VIEWS[name](runs) for _, runs in self.runs(experiment).groupby("comparison")]

    def points(self, name: str) -> pd.DataFrame:
        """A row for each point of an item such as "sgx/fig07": the paper's, then the campaign's."""
        published = shipped.points(catalog.item(name)).to_dict("records")
        rows = [row for view in self.views(name) if len(view) for row in _measured(view)]
        return pd.DataFrame(published + rows, columns=COLUMNS)

    def hosts(self) -> pd.DataFrame:
        """The campaign's machines as points: a `series` for each, with a fact's `text` by `x`."""
        counted = holdings(self.study, self.campaign).counted
        records = {run.manifest["target"]["host"]: run.manifest["host"] for run in counted}
        rows = [
            {"origin": "measured", "form": "text", "x": fact, "text": text}
            | {"series": f"Your host {name}", "source": f"Measured: host {name}"}
            | {"hardware": hardware(record)}
            for name, record in sorted(records.items())
            for fact, text in describe(record).items()
        ]
        return pd.DataFrame(rows, columns=COLUMNS)


def _measured(view: pd.DataFrame) -> list[dict[str, Any]]:
    view = view.assign(style=styles(view))
    sides = view.drop_duplicates("side").sort_values("side")
    first, last = sides.iloc[0], sides.iloc[-1]
    names = " against ".join(reversed(sides["target"].tolist()))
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
            value, low, high = geometric_interval(group["value"])
            run = group.iloc[0]
            series = {"series": run["target"], "style": run["style"]}
            rows.append(
                shared
                | series
                | {"panel": panel, "x": x, "value": value, "unit": run["unit"]}
                | {"n": len(group), "low": low, "high": high}
            )
    return rows
