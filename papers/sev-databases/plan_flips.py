"""Which join is the faster on each side, and what the planner's own choice loses.

Every ratio is within one run. A side's intervals are widened to hold at all bounds at once
(Bonferroni), so looking at more bounds does not find more flips in noise.

Hash against merge is the time that the hash join adds to the merge join's, within a run. A flip is
*clear* where the sides have opposite signs and neither interval includes zero.

Planner against the better join is what the planner's choice adds. Half of the runs pick the better
join for the other half, because the smaller of two noisy times is too small.

Each side's intervals hold for all bounds at once, so noise alone gives a flip in at most 5 % of
campaigns. That makes them wide: a lead of a few percent needs more `pairs`.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.analysis.points import Results
from teecost.analysis.stats import MIN_PAIRS, by_replicate
from teecost.engines.drivers.queries import HASH, MERGE, PLANNER
from teecost.papers.notebook_views import View

from .blocks import list_blocks, with_rows

ITEM = "sev-databases/fig07"
# The key of the panel in which the view has the runs at all bounds.
SWEEP = "sweep"
LEAD, LOSS = "Hash against merge", "Planner against the better join"
INTERVAL = "in the sweep 95 % for all of a series' points at once"

# Logarithms: a value, and the ends of its interval.
Estimate = tuple[float, float, float]


def _mean(logs: np.ndarray, looks: int) -> Estimate:
    half = stdtrit(len(logs) - 1, 1 - 0.025 / looks) * logs.std(ddof=1) / np.sqrt(len(logs))
    return logs.mean(), logs.mean() - half, logs.mean() + half


def _loss(against: np.ndarray, looks: int) -> Estimate:
    """`against` has a row for each run, and the planner's log ratio to each forced join.

    The loss is the larger of the two true means. The larger of the two measured means overstates
    it, so each half of the runs picks the join that the other half is held against. The interval
    needs no pick: where both ratios' intervals hold, so do the larger of their ends.
    """
    odd, even = against[::2], against[1::2]
    picked = [odd[:, even.mean(axis=0).argmax()], even[:, odd.mean(axis=0).argmax()]]
    value = np.concatenate(picked).mean()
    _, low, high = np.max([_mean(column, 2 * looks) for column in against.T], axis=0)
    return value, min(low, value), high


def sweep(runs: pd.DataFrame) -> pd.DataFrame:
    """Percentages by `side`, `panel` and bound (`x`), from one engine's rows of one comparison."""
    rows = []
    looks = runs["bound"].nunique()
    for (side, bound), own in runs.groupby(["side", "bound"]):
        if len(times := own.pivot(index="pair", columns="join", values="value")) < MIN_PAIRS:
            continue
        logs = pd.DataFrame(np.log(by_replicate(times, own)))
        against = logs[[PLANNER]].to_numpy() - logs[[HASH, MERGE]].to_numpy()
        lead = (logs[HASH] - logs[MERGE]).to_numpy()
        for panel, found in ((LEAD, _mean(lead, looks)), (LOSS, _loss(against, looks))):
            rows.append([side, panel, bound, len(times), *(100 * np.expm1(found))])
    return pd.DataFrame(rows, columns=["side", "panel", "x", "n", "value", "low", "high"])


def flips(found: pd.DataFrame) -> pd.DataFrame:
    """By bound, from `sweep`: the faster join on each side, and whether both leads are clear."""
    leads = found[found["panel"] == LEAD]
    leads = leads.assign(
        faster=np.where(leads["value"] < 0, HASH, MERGE),
        clear=(leads["low"] > 0) | (leads["high"] < 0),
    )
    table = leads.pivot(index="x", columns="side", values="faster")
    table = table.reindex(columns=["baseline", "target"]).dropna()
    clear = leads.groupby("x")["clear"].all().reindex(table.index)
    return table.assign(differs=table["baseline"] != table["target"], clear=clear)


def _listed(bounds: Any) -> str:
    *first, last = (f"{bound:g}" for bound in bounds)
    return f"l_quantity < {', '.join(first)} and {last}" if first else f"l_quantity < {last}"


def _lead_sentences(leads: pd.DataFrame) -> Iterator[str]:
    """Say which join is the faster, for a side that has no other beside it."""
    faster = np.select([leads["high"] < 0, leads["low"] > 0], [HASH, MERGE], "")
    for join, rows in leads.groupby(faster, sort=False):
        what = f"The {join} join is the faster" if join else "Neither join is clearly the faster"
        yield f"{what} at {_listed(rows['x'])}."


def _flip_sentences(found: pd.DataFrame) -> Iterator[str]:
    table = flips(found)
    if table.empty:
        yield from _lead_sentences(found[found["panel"] == LEAD])
        yield "Without the target, no flip can be looked for."
        return
    firm, loose = (table[table["differs"] & (table["clear"] == one)] for one in (True, False))
    for (baseline, target), rows in firm.groupby(["baseline", "target"]):
        yield (
            f"The best plan flips at {_listed(rows.index)}: the {baseline} join is the faster on "
            f"the baseline and the {target} join on the target, and both leads are clear."
        )
    if firm.empty:
        yield f"No flip is clear at any of the {len(table)} bounds."
    if len(loose):
        yield f"At {_listed(loose.index)} the estimates point to a flip, which noise can explain."
    for join, rows in table[~table["differs"] & table["clear"]].groupby("baseline"):
        yield f"The {join} join is the faster on both sides at {_listed(rows.index)}."


def _planner_sentences(runs: pd.DataFrame, found: pd.DataFrame) -> Iterator[str]:
    for side, losses in found[found["panel"] == LOSS].groupby("side"):
        own = runs[(runs["side"] == side) & (runs["join"] == PLANNER)]
        choices = (
            f"a {join} join at {_listed(sorted(rows['bound'].unique()))}"
            for join, rows in own.groupby("joins", sort=False)
        )
        yield f"On the {side} the planner takes {', and '.join(choices)}."
        costs = [
            f"{row.value:.1f} % ({row.low:.1f} to {row.high:.1f}) at {_listed([row.x])}"
            for row in losses[losses["low"] > 0].itertuples()
        ]
        yield (
            f"That takes longer than the better forced join by {', '.join(costs)}."
            if costs
            else "No loss against the better forced join is clear "
            f"(at most {max(losses['high'].max(), 0):.1f} %)."
        )


def sentences(runs: pd.DataFrame) -> str:
    """What `sweep` finds, in words that claim no more than its intervals do."""
    if (found := sweep(runs)).empty:
        return f"With under {MIN_PAIRS} pairs, the joins are not compared."
    return " ".join(chain(_flip_sentences(found), _planner_sentences(runs, found)))


def _sweeps(results: Results, view: View | None) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for about, rows in list_blocks(results, ITEM, view):
        for _, runs in rows[rows["key"] == SWEEP].groupby("engine", sort=False):
            yield about, runs


def with_sweep(results: Results, points: pd.DataFrame, view: View | None = None) -> pd.DataFrame:
    """Add to Figure 7's points what `sweep` finds."""
    rows = []
    for about, runs in _sweeps(results, view):
        shared = about | {"unit": "%", "of": "time", "interval": INTERVAL, "text": None}
        series = runs.drop_duplicates("side")[["side", "series", "style", "setting"]]
        rows += [shared | row for row in sweep(runs).merge(series).to_dict("records")]
    return with_rows(points, rows)


def describe_sweeps(results: Results, view: View | None = None) -> list[str]:
    """Give a paragraph for each comparison and engine."""
    return [
        f"Measured: {about['targets']}, on {runs['setting'].iloc[0]}. {sentences(runs)}"
        for about, runs in _sweeps(results, view)
    ]
