"""Figure 4 of the sev-databases paper."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from teecost.analysis.marking import View, with_setting
from teecost.analysis.settings import newest_storage, storage_phrase
from teecost.papers.catalog import OVERHEAD

from .kinds import longest

# The paper's layout needs no name, so its points have the paper's x and judge the claims.
PLACES = {"single": "one node", "local": "three nodes, one host", "distributed": ""}


def largest_passing(passes: pd.DataFrame) -> int | None:
    """Of one side's rows of the metric `passes`. A size passes if most of its runs do."""
    shares = passes.groupby("warehouses")["value"].mean()
    return int(shares[shares > 0.5].index.max()) if (shares > 0.5).any() else None


def _limits(runs: pd.DataFrame, suffix: str) -> Iterator[pd.DataFrame]:
    """A sweep that ends while a side still passes has found neither its limit nor its peak."""
    peaks = []
    for _, side in runs.groupby("side"):
        passes, rates = side[side["metric"] == "passes"], side[side["metric"] == "throughput"]
        largest = largest_passing(passes)
        exhausted = largest == passes["warehouses"].max()
        if largest:
            x = "Largest tried, which passes" if exhausted else "Largest that passes"
            rows = passes[passes["warehouses"] == largest]
            yield rows.assign(panel="size", x=x + suffix, value=largest, unit="warehouses")
        if largest and not exhausted:
            best = np.log(rates["value"]).groupby(rates["warehouses"]).mean().idxmax()
            peaks.append(rates[rates["warehouses"] == best].assign(x=f"Peak{suffix}"))
    yield from (peak.assign(panel=name) for peak in peaks for name in ("throughput", OVERHEAD))


def _sweep(runs: pd.DataFrame, suffix: str) -> Iterator[pd.DataFrame]:
    sizes = [f"{size:,.0f} warehouse{'s' * (size != 1)}{suffix}" for size in runs["warehouses"]]
    runs = runs.assign(x=sizes)
    rates = runs[runs["metric"] == "throughput"]
    yield from (rates.assign(panel=name) for name in ("throughput", OVERHEAD))
    yield runs[runs["transaction"] == "New-Order"].assign(panel="p90")
    if runs["waits"].iloc[0]:
        yield runs[runs["metric"] == "efficiency"].assign(panel="efficiency")
        yield from _limits(runs, suffix)


def tpcc_by_warehouses(runs: pd.DataFrame) -> pd.DataFrame:
    engines = set(runs["engine"])
    parts: list[pd.DataFrame] = []
    keys, runs = ["engine", "cluster", "waits"], longest(newest_storage(runs))
    for (engine, cluster, waits), group in runs.groupby(keys, sort=False):
        named = len(engines) > 1 and engine != "cockroach"
        words = [PLACES[str(cluster)], str(engine) * named, "" if waits else "no waits"]
        parts += _sweep(group, "".join(f", {word}" for word in words if word))
    view = pd.concat(parts)
    lengths = " or ".join(f"{seconds:g}" for seconds in sorted(set(view["seconds"])))
    return with_setting(
        view, f"{' and '.join(sorted(engines))}, runs of {lengths} s" + storage_phrase(view)
    )


VIEWS: dict[str, View] = {"fig04": tpcc_by_warehouses}
