"""One overhead for a whole workload, and what a saturating load says about capacity.

The overall overhead is the geometric mean over the queries, or over the numbers of clients, and its
interval comes from that mean in each round of pairs. A mix counts by its throughput or, at a fixed
rate, by its median latency. A side is saturated if the most clients gave at most 15 % more
throughput than a count of at most two thirds as many.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from teecost.analysis.stats import MIN_PAIRS, SIDES, Estimate, is_rate, log_ratio
from teecost.experiments.kernels.kernel import TOTAL as WHOLE_PHASE
from teecost.experiments.own.transactions import TOTAL

# A load saturates if this many times the clients give at most so much more throughput.
MORE_CLIENTS, MORE_THROUGHPUT = 1.5, 1.15


@dataclass(frozen=True)
class Slowdown:
    """The time that the target takes for the same work, over the baseline's."""

    estimate: Estimate
    pairs: int
    cases: int

    @property
    def percent(self) -> tuple[float, ...]:
        return tuple(100 * (one - 1) for one in self.estimate.ratio())


def leading(runs: pd.DataFrame) -> pd.DataFrame:
    """Keep of one experiment's tidy rows the quantity that stands for each case."""
    runs = runs[~runs["fact"].astype(bool)]
    if "phase" in runs:
        runs = runs[runs["phase"].isna() | (runs["phase"] == WHOLE_PHASE)]
    if runs.empty or runs["experiment"].iloc[0] != "transactions":
        return runs[runs["metric"] == runs.groupby("run")["metric"].transform("first")]
    # At a fixed rate both sides complete the same, and differ in how long each takes.
    paced = runs.reindex(columns=["rate"])["rate"].notna()
    return runs[runs["metric"] == np.where(paced, "p50", "throughput")]


def totals(runs: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows of single scripts, which the total of their mix includes."""
    return runs[runs["script"].isna() | (runs["script"] == TOTAL)] if "script" in runs else runs


def slowdown(runs: pd.DataFrame) -> Slowdown | None:
    """Give the geometric mean over the cases that have enough pairs, each with the same weight.

    Cases of one run or one round are not independent. So their mean is taken for each pair's
    number, and the interval comes from those means.
    """
    if set(runs["side"]) != set(SIDES):
        return None
    times = runs.assign(value=runs["value"] ** np.where(runs["unit"].map(is_rate), -1.0, 1.0))
    sides = times.pivot(index=["experiment", "case", "pair"], columns="side", values="value")
    logs = np.log(sides["target"] / sides["baseline"]).dropna().unstack("pair")
    logs = logs[logs.count(axis=1) >= MIN_PAIRS]
    if len(logs) == 1:  # alone, it also gets what a coarse clock adds to an interval
        own = times[times["case"] == logs.index[0][1]]
        return Slowdown(log_ratio(own), int(logs.count(axis=1).iloc[0]), 1)
    if logs.empty or len(means := logs.dropna(axis=1).mean()) < MIN_PAIRS:
        return None
    return Slowdown(Estimate.of(np.exp(means)), len(means), len(logs))


def capacity(runs: pd.DataFrame) -> tuple[Slowdown, int] | None:
    """Give the slowdown at the most clients, and their number, if they saturate both sides.

    `runs` are the total throughputs of one mix.
    """
    rates = runs[runs["metric"] == "throughput"]
    most = rates["clients"].max()
    fewer = rates[rates["clients"] * MORE_CLIENTS <= most]
    if fewer.empty:
        return None
    top, before = rates[rates["clients"] == most], fewer[fewer["clients"] == fewer["clients"].max()]
    gains = top.groupby("side")["value"].median() / before.groupby("side")["value"].median()
    found = slowdown(top)
    return (found, int(most)) if found and (gains <= MORE_THROUGHPUT).all() else None
