"""What the totals of the table of overheads come to, in the sentences that every page shows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from teecost.analysis import usage
from teecost.analysis.campaign import Campaign
from teecost.analysis.capacity import Capacity, capacities
from teecost.analysis.estimates import CASE, WEIGHTED, WORKLOAD
from teecost.analysis.overheads import (
    FASTER,
    INCONCLUSIVE,
    NARROW,
    SAME,
    SLOWER,
    name_samples,
    percent,
)
from teecost.analysis.settings import TITLES
from teecost.config.model import MIN_REPLICATES
from teecost.experiments.own.transactions import TOTAL as ALL_SCRIPTS
from teecost.experiments.registry import is_own
from teecost.targets import TARGETS

NOTHING = "No overhead was measured."
SUBJECTS = {
    "sql": "your queries",
    "command": "your commands",
    "transactions": "your transactions",
}
HOW = {"total time": "in total", WEIGHTED: "weighted by their calls,"}


@dataclass(frozen=True)
class Finding:
    # Its sentence is `lead` and then `rest`. A page may stress the first.
    lead: str
    rest: str = ""
    details: str = ""
    # The summary has this in a section of its own.
    capacity: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.lead + self.rest, self.details, self.capacity]))


def change(row: Any) -> str:
    """Give a row's extra time and verdict as the predicate of a sentence in the plural."""
    interval = f"95 % interval: {percent(row['extra_low'])} to {percent(row['extra_high'])} %"
    if row["verdict"] in (SLOWER, FASTER):
        word = "more" if row["verdict"] == SLOWER else "less"
        return f"take {abs(row['extra_time']):,.1f} % {word} time ({interval})"
    numbers = f"{percent(row['extra_time'])} %; {interval}"
    if row["verdict"] == SAME:
        return f"show no difference in time ({numbers})"
    needed = (
        f"about {row['pairs_needed']:,.0f} {name_samples(row)} would narrow that to ±{NARROW} %"
    )
    return f"are inconclusive ({numbers}; {needed})"


def _on_machines(replicates: int) -> str:
    if replicates < MIN_REPLICATES:
        return ""
    return f", in {replicates} replicates on separate machines"


def _provisos(campaign: Campaign, experiments: Collection[str], comparison: str) -> str:
    clauses = (one.proviso for one in campaign.problems_of(experiments, [comparison]))
    return "".join(f"; {clause}" for clause in dict.fromkeys(clauses) if clause)


def describe_capacity(campaign: Campaign, load: Capacity) -> str:
    sides = (side for side in campaign.sides if side["comparison"] == load.comparison)
    names = {side["side"]: side["target"]["name"] for side in sides}
    text = load.describe(names, campaign.config.latency_limit)
    return text if load.label == ALL_SCRIPTS else f"{load.label}: {text}"


def _of_the_slowest(table: pd.DataFrame) -> str:
    """Say what happens to a mix's slowest transactions under its largest load."""
    rows = table[(table["label"] == ALL_SCRIPTS) & table["ratio"].notna()].sort_values("clients")
    if (tails := rows[rows["metric"] == "p99"]).empty:
        return ""
    tail = tails.iloc[-1]
    return f"With {tail['clients']:.0f} clients, the slowest 1 % of them {change(tail)}."


def _name_workload(total: Any) -> str:
    if total["service"]:
        return f"requests to {total['service']}"
    name = SUBJECTS.get(total["experiment"], f"the cases of {total['experiment']}")
    return name + f" on {TITLES.get(total['engine'])}" * bool(total["engine"])


def _of_weights(campaign: Campaign, total: Any, rows: pd.DataFrame) -> str:
    """Say if a weighted total lacks some of the calls, or is mostly one query's."""
    if "weight" not in (runs := campaign.rows(total["experiment"])):
        return ""
    own = rows[(rows["experiment"] == total["experiment"]) & (rows["engine"] == total["engine"])]
    times = own[own["leads"] & own["ratio"].notna()].set_index("label")["baseline"]
    weights, clauses = runs.groupby("query")["weight"].first()[times.index], ""
    if (lacking := round(1 - weights.sum(), 12)) > 0:
        clauses += f"; queries with {100 * lacking:.3g} % of the calls were not measured"
    shares = times * weights / (times * weights).sum()
    if len(shares) > 1 and shares.max() > 0.5:
        clauses += f"; '{shares.idxmax()}' alone is {100 * shares.max():.0f} % of that time"
    return clauses


def _of_own(
    campaign: Campaign, total: Any, sides: dict[str, Any], rows: pd.DataFrame, loads: list[Capacity]
) -> Finding:
    experiment, comparison = total["experiment"], total["comparison"]
    how = HOW.get(total["metric"], "on average")
    over = f", {how} over {total['cases']:.0f} cases" if total["cases"] > 1 else ""
    return Finding(
        f"On {sides['target']['target']['name']}, {_name_workload(total)} {change(total)}",
        f", against {sides['baseline']['target']['name']}{over}, from {total['n']} pairs of runs"
        f"{_on_machines(total['replicates'])}"
        f"{_provisos(campaign, [experiment], comparison)}{_of_weights(campaign, total, rows)}.",
        _of_the_slowest(rows[rows["experiment"] == experiment]),
        " ".join(
            describe_capacity(campaign, load)
            for load in loads
            if (load.comparison, load.experiment, load.service)
            == (comparison, experiment, total["service"])
        ),
    )


def _describe_total(campaign: Campaign, total: Any) -> str:
    """Give a workload's change and, if it is slower, what the counters point to."""
    counters = campaign.inventory(total["experiment"]).counters
    causes = usage.causes([c for c in counters if c["comparison"] == total["comparison"]])
    has_cause = bool(causes) and total["verdict"] == SLOWER
    hint = f", and the counters point to {' and '.join(causes)}" * has_cause
    return f"{_name_workload(total)} {change(total)}{hint}"


def _of_several(campaign: Campaign, totals: pd.DataFrame, sides: dict[str, Any]) -> Finding:
    """Sum up teecost's own workloads in one comparison."""
    comparison, kind = totals.iloc[0][["comparison", "kind"]]
    counts, slower = totals["verdict"].value_counts(), totals[totals["verdict"] == SLOWER]
    name = sides["target"]["target"]["name"]
    where = f"On {name}, against {sides['baseline']['target']['name']}"
    if kind in TARGETS and TARGETS[kind].effect:
        where = f"{TARGETS[kind].effect} ({name})"
    rest = _on_machines(totals["replicates"].min())
    rest += _provisos(campaign, set(totals["experiment"]), comparison) + "."
    if len(totals) == 1:
        return Finding(f"{where}, {_describe_total(campaign, totals.iloc[0])}", rest)
    lead = f"{where}, {len(slower) or 'none'} of {len(totals)} workloads took longer"
    others = "".join(
        f", {counts[verdict]} {words}"
        for verdict, words in ((FASTER, "took less time"), (INCONCLUSIVE, "stayed inconclusive"))
        if verdict in counts
    )
    if slower.empty:
        return Finding(lead, others + rest)
    top = slower.iloc[slower["extra_time"].argmax()]
    return Finding(lead, others + rest, f"Most of all, {_describe_total(campaign, top)}.")


def _of_a_control(rows: pd.DataFrame) -> Finding:
    noise = ((rows["extra_high"] - rows["extra_low"]) / 2).median()
    return Finding(
        f"The control compares two plain processes, and resolved {rows['resolved'].sum()} of "
        f"{len(rows)} differences",
        f"; noise alone gives intervals of about ±{noise:.1f} %.",
    )


def findings(campaign: Campaign) -> list[Finding]:
    """Give one for each of the user's workloads, then one for each comparison of teecost's."""
    table, own, others, controls = campaign.overheads, [], [], []
    loads = list(capacities(campaign))
    for name, rows in table[~table["imported"]].groupby("comparison"):
        totals = rows[rows["level"] == WORKLOAD]
        sides = {side["side"]: side for side in campaign.sides if side["comparison"] == name}
        are_own = totals["experiment"].map(is_own).astype(bool)
        if len(totals) and name in campaign.controls:
            controls.append(_of_a_control(rows[(rows["level"] == CASE) & rows["ratio"].notna()]))
            continue
        own += [
            _of_own(campaign, total, sides, rows, loads) for _, total in totals[are_own].iterrows()
        ]
        others += [] if are_own.all() else [_of_several(campaign, totals[~are_own], sides)]
    return [*(own + others or [Finding(NOTHING)]), *controls]
