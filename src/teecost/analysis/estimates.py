"""From tidy rows to one estimate for each quantity, and one for the total of each workload.

An estimate is a dictionary with those columns of the table of overheads that need no other row.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from teecost.analysis import shapes
from teecost.analysis.stats import MIN_PAIRS, SIDES, Estimate, is_rate, mean_interval, replicates_of
from teecost.config.model import MIN_REPLICATES
from teecost.experiments.kernels.kernel import MISSES, TOTAL
from teecost.experiments.own.transactions import TOTAL as ALL_SCRIPTS

Row = dict[Any, Any]
# The values of the column `level`. A detail is a phase, a count or a script's share of a rate.
WORKLOAD, CASE, DETAIL = "total", "case", "detail"
WEIGHTED = "weighted time"
SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
PERCENTILE = re.compile(r"p\d+")


def _with_ratio(estimate: Estimate) -> Row:
    ends = dict(zip(("ratio", "low", "high"), estimate.ratio(), strict=True))
    spread = {key: getattr(estimate, key) for key in ("variance", "freedom", "rounding")}
    return ends | spread | {"p": estimate.p_value()}


def estimate_of(row: Any) -> Estimate:
    """Give the logarithm of a row's ratio, to divide it by another."""
    return Estimate(np.log(row["ratio"]), row["variance"], row["freedom"], row["rounding"])


def _by_pair(columns: dict[str, Any]) -> tuple[dict[str, shapes.Values], list[float]]:
    """Give each side's values in the pairs that have both, and the replicate of each pair.

    Without any such pair, give the first side's values.
    """
    values = {}
    for side in (side for side in SIDES if side in columns["side"]):
        own = (columns["side"] == side) & ~np.isnan(columns["value"])
        values[side] = dict(zip(columns["pair"][own], columns["value"][own], strict=True))
        if len(values[side]) < own.sum():
            raise ValueError("a pair has several values for one side. Add a column to `by`.")
    if not (pairs := sorted(set.intersection(*map(set, values.values())))):
        first = next(iter(values))
        values, pairs = {first: values[first]}, sorted(values[first])
    replicates = dict(zip(columns["pair"], columns["replicate"], strict=True))
    sides = {side: np.array([own[pair] for pair in pairs]) for side, own in values.items()}
    return sides, [replicates[pair] for pair in pairs]


def _estimate(columns: dict[str, Any]) -> Row:
    """`columns` are those of one quantity's runs. Imported runs have no pairs."""
    is_fact, is_imported = columns["fact"].any(), columns["imported"].any()
    if is_imported:
        present = (side for side in SIDES if side in columns["side"])
        sides = {side: columns["value"][columns["side"] == side] for side in present}
        replicates: list[float] = []
    else:
        sides, replicates = _by_pair(columns)
    n = min(map(len, sides.values()))
    row: Row = {"n": n, "replicates": len(set(replicates)) or 1, "is_fact": is_fact}
    if columns["is_partial"].any():
        return row | {"no_ratio": "some runs had too few transactions for this percentile"}
    for side, values in sides.items():
        mean, _, high = mean_interval(values if is_fact else np.log(values), replicates)
        row[side] = mean if is_fact else np.exp(mean)
        if not is_fact:
            row[f"{side}_margin"] = np.exp(high - mean)
        row[f"{side}_cpus"] = columns["cpus_busy"][columns["side"] == side].mean()
    if is_fact:
        return row | {"no_ratio": "means of a fact"}
    if len(sides) == 1:
        return row | {"no_ratio": f"{next(iter(sides))} alone"}
    if columns["at_cap"].all():
        return row | {"no_ratio": "both sides keep up with all that the load offers"}
    both = sides["baseline"], sides["target"]
    row["caution"] = shapes.caution(*both) if is_imported or n >= MIN_PAIRS else ""
    if n < MIN_PAIRS:
        return row | {"no_ratio": f"under {MIN_PAIRS} {'runs a side' if is_imported else 'pairs'}"}
    estimate = Estimate.unpaired(*both) if is_imported else Estimate.paired(*both, replicates)
    return row | _with_ratio(estimate)


def estimate_groups(runs: pd.DataFrame, by: Sequence[str], shared: Sequence[str] = ()) -> list[Row]:
    """Give an estimate for each group of `by`, with the `shared` columns of its last row."""
    flags = ("fact", "imported", "at_cap", "is_partial")
    padded = runs.reindex(columns=[*flags, "pair", "side", "value", "cpus_busy"])
    columns = {name: padded[name].eq(True).to_numpy() for name in flags}
    columns |= {name: padded[name].to_numpy(float) for name in ("pair", "value", "cpus_busy")}
    columns["side"] = padded["side"].to_numpy(object)
    columns["replicate"] = replicates_of(runs).to_numpy()
    numbers = runs.groupby(list(by), sort=False, dropna=False).ngroup().to_numpy()
    groups: Any = list(pd.Series(numbers).groupby(numbers).indices.values())
    last = runs.iloc[[places[-1] for places in groups]]
    names = last.reindex(columns=list(dict.fromkeys([*by, "unit", *shared]))).to_dict("records")
    return [
        _estimate({name: column[places] for name, column in columns.items()}) | own
        for places, own in zip(groups, names, strict=True)
    ]


def with_roles(runs: pd.DataFrame) -> pd.DataFrame:
    """Add each tidy row's `level`, whether it `leads` its case, and whether it `is_partial`."""
    has = runs.reindex(columns=["phase", "script", "rate", "engine", "service"])
    is_mix = has["script"].notna() & (runs["experiment"] == "transactions")
    of_script = is_mix & (has["script"] != ALL_SCRIPTS)
    is_detail = runs["fact"].eq(True) | (has["phase"].notna() & (has["phase"] != TOTAL))
    is_detail |= (runs["metric"] == MISSES) & (runs["experiment"] != "command")
    # The weights fix each script's share of the throughput, so only its latency is its own.
    is_detail |= of_script & (runs["metric"] == "throughput")
    first = runs["metric"].mask(is_detail).groupby(runs["run"]).transform("first")
    # At a fixed rate both sides complete the same, and differ in how long each takes.
    first = first.mask(is_mix, np.where(has["rate"].notna(), "p50", "throughput"))
    # The runs that have a percentile which others lack are the fast ones, and would flatter it.
    counts = runs.groupby(["comparison", "case", "metric"])["run"].transform("size")
    most = counts.groupby([runs["comparison"], runs["case"]]).transform("max")
    return runs.assign(
        level=np.where(is_detail, DETAIL, CASE),
        leads=~is_detail & ~of_script & (runs["metric"] == first),
        is_partial=is_mix & runs["metric"].astype(str).str.fullmatch(PERCENTILE) & (counts < most),
        **{name: has[name].astype(object).fillna("") for name in ("engine", "service")},
    )


def _total(runs: pd.DataFrame) -> Row:
    """Add up the time of a workload's cases round by round, since a round's are not independent.

    With enough replicates, add up each of those.
    Unless all are times, each counts as the time for the same work, and all weigh the same.
    """
    units = runs["unit"].unique()
    are_times = all(unit in SECONDS for unit in units)
    powers = runs["unit"].map({unit: -1.0 if is_rate(unit) else 1.0 for unit in units})
    times = runs["value"] ** powers * (runs["unit"].map(SECONDS) if are_times else 1)
    if is_weighted := "weight" in runs:  # this gives the time of a mean call
        times *= runs["weight"] / runs.drop_duplicates("case")["weight"].sum()
    runs = runs.assign(time=times, replicate=replicates_of(runs))
    wide = runs.pivot(index=["case", "replicate", "pair"], columns="side", values="time").dropna()
    if not are_times:
        logs = pd.Series(np.log(wide["baseline"]))
        wide = wide.div(pd.Series(np.exp(logs.groupby("case").transform("mean"))), axis=0)
    # A replicate that lacks a case has no total.
    by_machines = wide.groupby(["case", "replicate"]).mean().unstack("case").dropna()
    cases = wide.groupby("case")
    rounds = int(cases.size().min())
    if len(by_machines) >= MIN_REPLICATES:
        sums = pd.DataFrame({side: by_machines[side].sum(axis=1) for side in SIDES})
    else:  # where some cases have more pairs than others, a round has the mean of several
        number = cases.cumcount() * rounds // cases["baseline"].transform("size")
        sums = wide.groupby([wide.index.get_level_values("case"), number]).mean()
        sums = sums.groupby(level=1).sum()
    both = sums["baseline"].to_numpy(), sums["target"].to_numpy()
    means = np.exp(np.log(both).mean(axis=1)) if are_times else (np.nan, np.nan)
    row: Row = {"metric": "total time" if are_times else "mean time for the same work", "n": rounds}
    row |= {"metric": WEIGHTED} if is_weighted else {}
    row |= {
        "replicates": len(by_machines) or 1,
        "unit": "s",
        **dict(zip(SIDES, means, strict=True)),
    }
    return row | _with_ratio(Estimate.paired(*both))


def estimate_totals(runs: pd.DataFrame, cases: list[Row]) -> Iterator[Row]:
    """Give a row for each workload, over those of its cases that have a ratio."""
    keys = ("comparison", "experiment", "engine", "service")
    workloads: dict[Any, list[Row]] = {}
    for row in (row for row in cases if row["leads"] and "ratio" in row):
        workloads.setdefault(tuple(row[key] for key in keys), []).append(row)
    for place, own in runs[runs["leads"]].groupby(list(keys), sort=False):
        if not (parts := workloads.get(place)):
            continue
        total = parts[0] | {"level": WORKLOAD, "label": "", "cases": len(parts), "leads": False}
        total["case"] = (
            f"(total on {on})" if (on := total["engine"] or total["service"]) else "(total)"
        )
        if len(parts) > 1:
            total |= dict.fromkeys(("baseline_cpus", "target_cpus", "clients", "caution"))
            total |= dict.fromkeys(("baseline_margin", "target_margin"))
            total |= _total(own[own["case"].isin([part["case"] for part in parts])])
        yield total
