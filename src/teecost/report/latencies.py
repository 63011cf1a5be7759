"""The summary's table of each query's, script's and service's own numbers on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from teecost.analysis.campaign import Campaign
from teecost.analysis.estimates import SECONDS, WORKLOAD
from teecost.analysis.settings import TITLES
from teecost.analysis.stats import SIDES
from teecost.experiments.own.transactions import TOTAL as ALL_SCRIPTS
from teecost.experiments.registry import is_own
from teecost.experiments.sample import is_rate

COLUMNS = {"rate": "Throughput", "mean": "Mean (ms)", "p50": "p50 (ms)", "p99": "p99 (ms)"}


@dataclass(frozen=True)
class Line:
    name: str
    # The row of the table of overheads that gives its extra time.
    row: Any
    # By key of COLUMNS, the baseline's value and the target's.
    cells: dict[str, tuple[float, float]]
    rate_unit: str = ""

    @property
    def place(self) -> tuple[bool, str]:
        return self.rank[0], self.name

    @property
    def rank(self) -> tuple[bool, float]:
        """Whole workloads come first, and then the parts that lose most."""
        return self.row["label"] not in ("", ALL_SCRIPTS), -self.row["extra_time"]


def _cells(rows: pd.DataFrame) -> Iterator[tuple[str, tuple[float, float]]]:
    for row in rows.dropna(subset=list(SIDES)).itertuples():
        both: Any = row.baseline, row.target
        if is_rate(unit := str(row.unit)):
            yield "rate", both
        elif unit in SECONDS and (row.metric in COLUMNS or row.leads or row.metric == "latency"):
            scale = 1000 * SECONDS[unit]
            yield (
                str(row.metric) if row.metric in COLUMNS else "mean",
                (scale * both[0], scale * both[1]),
            )


def _percentiles_of_queries(campaign: Campaign) -> pd.DataFrame:
    """Give the median over the runs, where all of them had enough executions."""
    keys = ["comparison", "engine", "query", "side"]
    runs = campaign.rows("sql").reindex(columns=[*keys, "p50_ms", "p99_ms"]).astype(object)
    grouped = runs.astype({"p50_ms": float, "p99_ms": float}).fillna({"engine": ""}).groupby(keys)
    return grouped.median().where(grouped.count().eq(grouped.size(), axis="index"))


def list_lines(campaign: Campaign, table: pd.DataFrame) -> list[Line]:
    """Give a line for each part of the user's workloads in each comparison, at its largest load."""
    table, lines = table[table["experiment"].map(is_own).astype(bool)], []
    of_queries, has_engines = _percentiles_of_queries(campaign), len({*table["engine"]} - {""}) > 1
    for place, rows in table.groupby(["comparison", "experiment", "engine", "label"], sort=False):
        comparison, experiment, engine, label = map(str, place)
        rated = rows[rows["ratio"].notna()]
        if rated["clients"].notna().any():
            rows = rows[rows["clients"] == rated["clients"].max()]
        is_total = rows["level"] == WORKLOAD
        # A script has no throughput of its own, since the weights fix its share.
        main = rows[rows["ratio"].notna() & (rows["leads"] | (rows["metric"] == "p50"))]
        if experiment == "sql" and is_total.any() and rows["cases"].iloc[0] > 1:
            total = rows.iloc[0]
            name = "all queries" + ", weighted" * (total["metric"] != "total time")
            lines.append(Line(name, total, dict(_cells(rows.assign(leads=True)))))
        if is_total.any() or main.empty:
            continue
        row, cells = main.iloc[main["leads"].argmax()], dict(reversed(list(_cells(rows))))
        for name in ("p50", "p99") if experiment == "sql" else ():
            both: Any = [of_queries.at[(comparison, engine, label, s), f"{name}_ms"] for s in SIDES]
            cells |= {name: both} if pd.notna(both).all() else {}
        name = "all scripts" if label == ALL_SCRIPTS else label
        name += f" on {TITLES.get(engine)}" if has_engines and engine else ""
        name += f", {row['clients']:.0f} clients" if pd.notna(row["clients"]) else ""
        units = (unit for unit in rows["unit"] if is_rate(unit))
        lines.append(Line(name, row, cells, next(units, "")))
    return sorted(lines, key=lambda line: line.rank)
