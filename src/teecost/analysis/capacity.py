"""How much load each side carries, from the rows of the table of overheads."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from teecost.analysis import limits
from teecost.analysis.campaign import Campaign
from teecost.analysis.overheads import SLOWER, percent
from teecost.analysis.stats import SIDES, is_rate
from teecost.measure.rising import MORE_THROUGHPUT

# The experiments in which clients put a load on a server.
LOADS = ("transactions", "service")
# A load shows saturation only against one with at most two thirds of its clients.
MORE_CLIENTS = 1.5
LIMITED_BY = {
    limits.CPU: "the server's CPUs",
    limits.ONE_CPU: "one CPU, as if the server had a single thread",
    limits.DISK: "the disk",
    limits.LOCKS: "locks",
    limits.CLIENT: "the client",
    limits.UNKNOWN: "something that no counter shows, such as locks or the network",
}


def spell(number: float) -> str:
    """Give three significant digits, or all of a larger whole number."""
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number or 1)))}f}"


@dataclass(frozen=True)
class Reach:
    """The load that one side carries."""

    # Its row in the table of overheads.
    row: Any
    rate: float
    # The rate's 95 % interval reaches this factor up and down.
    margin: float
    limit: str
    # Whether a larger load gave no more, or passed the latency limit.
    is_most: bool

    def describe(self, name: str) -> str:
        clients = self.row["clients"]
        load = (
            "" if math.isnan(clients) else f" with {clients:.0f} client{'s' * bool(clients != 1)}"
        )
        is_limited = self.is_most or self.limit == limits.CLIENT
        why = f", limited by {LIMITED_BY[self.limit]}" if is_limited else ""
        return f"{name} did {spell(self.rate)} {self.row['unit']}{load}{why}."


@dataclass(frozen=True)
class Capacity:
    comparison: str
    experiment: str
    label: str
    service: str
    # None for a side on which no load stays within the latency limit.
    baseline: Reach | None
    target: Reach | None

    @property
    def machines(self) -> tuple[float, float, float] | None:
        """How many of the target's machines carry the baseline's load, with the 95 % interval.

        It is None unless more hardware would help both sides.
        """
        before, after = self.baseline, self.target
        if not (before and after and before.is_most and after.is_most):
            return None
        if not {before.limit, after.limit} <= {limits.CPU, limits.DISK}:
            return None
        if before.row["case"] == after.row["case"]:
            return 1 / after.row["ratio"], 1 / after.row["high"], 1 / after.row["low"]
        # Different loads were not measured in pairs, so their spreads add up.
        margin = math.exp(math.hypot(math.log(before.margin), math.log(after.margin)))
        ratio = before.rate / after.rate
        return ratio, ratio / margin, ratio * margin

    def conclude(self) -> str:
        if not (self.baseline and self.target):
            return "So nothing is said about capacity."
        if not (self.baseline.is_most and self.target.is_most):
            return "No load saturated both, so nothing is said about capacity. Try clients: auto."
        if not self.machines:
            return "More CPUs or disks would not help, so nothing is said about capacity."
        more, low, high = (100 * (count - 1) for count in self.machines)
        is_paired = self.baseline.row["case"] == self.target.row["case"]
        if self.target.row["verdict"] == SLOWER if is_paired else low > 0:
            interval = f"{percent(low)} to {percent(high)} %"
            return f"So the same load needs {more:,.1f} % more capacity ({interval})."
        return f"So the same load needs at most {max(high, 0):,.1f} % more capacity."

    def describe(self, names: dict[str, str], latency_limit: float) -> str:
        """`names` has each side's target."""
        within = f"a p99 of {latency_limit:g} ms"
        sides = [
            reach.describe(names[side]) if reach else f"{names[side]} had no load within {within}."
            for side, reach in zip(SIDES, (self.baseline, self.target), strict=True)
        ]
        start = f"Within {within}, " * math.isfinite(latency_limit)
        return f"{start}{sides[0][:-1]}; {sides[1]} {self.conclude()}"


def _reach(side: str, rates: pd.DataFrame, tails: pd.DataFrame, campaign: Campaign) -> Reach | None:
    """`rates` has a row for each load, from the smallest on, and `tails` the p99 of some."""
    row, latency_limit = rates.iloc[-1], campaign.config.latency_limit
    fewer = rates[rates["clients"] * MORE_CLIENTS <= row["clients"]]
    is_most = len(fewer) > 0 and row[side] <= MORE_THROUGHPUT * fewer.iloc[-1][side]
    if math.isfinite(latency_limit):
        p99 = rates["case"].map(tails.set_index("case")[side])
        if (within := rates[p99 <= latency_limit]).empty:
            return None
        # On a plateau the best load is so by chance, and the largest keeps the sides paired.
        row = within[MORE_THROUGHPUT * within[side] >= within[side].max()].iloc[-1]
        is_most |= bool((p99[rates["clients"] > row["clients"]] > latency_limit).any())
    found = (
        one["limit"]
        for one in campaign.inventory(row["experiment"]).limits
        if (one["comparison"], one["side"]) == (row["comparison"], side)
        and row["case"].startswith(f"{one['case']} ")
    )
    return Reach(row, row[side], row[f"{side}_margin"], next(found, limits.UNKNOWN), is_most)


def capacities(campaign: Campaign) -> Iterator[Capacity]:
    """Give one for each mix and each service in each comparison but the control."""
    table = campaign.overheads
    table = table[table["experiment"].isin(LOADS) & ~table["comparison"].isin(campaign.controls)]
    table = table[~table["imported"]].sort_values("clients", kind="stable")
    for (comparison, experiment, label), rows in table.groupby(
        ["comparison", "experiment", "label"]
    ):
        rates = rows[rows["leads"] & rows["unit"].map(is_rate).astype(bool) & rows["ratio"].notna()]
        tails = rows[(rows["metric"] == "p99") & (rows["unit"] == "ms")]
        if len(rates):
            before, after = (_reach(side, rates, tails, campaign) for side in SIDES)
            yield Capacity(
                str(comparison),
                str(experiment),
                str(label),
                rates["service"].iloc[0],
                before,
                after,
            )
