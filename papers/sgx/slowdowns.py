"""Table 2 of the sgx paper from a campaign, by the formulas of its published cells.

Measured cells of Table 2 use the formulas of the published ones, with the host's own last-level
cache as the boundary. Their intervals come from intervals that hold for all sizes at once, so they
are wide.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.analysis.evidence import TRACE, trace
from teecost.analysis.points import COLUMNS, Results, by_pair
from teecost.analysis.stats import MIN_PAIRS
from teecost.claims.claim import Data, NoData
from teecost.papers import catalog

from .readers.summary import STATISTICS, Cell, cells
from .setup import INSIDE, MIB, PLAIN

ITEMS = ("fig04", "fig05", "fig07", "fig13")
# A hash table takes at least this many times the bytes of its input.
HASH_TABLE_FACTOR = 2


def _ratios(cell: Cell, view: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair that all points have, and a column for each of the cell's ratios."""
    rows = by_pair(view[view["drawn"] & (view["suffix"] == "")])
    # The formulas know the target by the name of the paper's.
    names = rows["side"].map({"baseline": PLAIN, "target": INSIDE})
    rows = rows.assign(item=cell.item, series=names, mean=rows["value"])
    found = []
    for _, pair in rows.groupby("pair"):
        try:
            found.append(cell.ratios(Data(pair)).dropna().to_numpy())
        except (NoData, KeyError):
            continue
    most = max(map(len, found), default=0)
    return pd.DataFrame([one for one in found if len(one) == most])


def summarised(ratios: pd.DataFrame, function: str) -> tuple[float, float, float]:
    """The median or the largest of the columns' geometric means, with a 95 % interval.

    The columns' intervals are widened to hold all at once (Bonferroni). Their ends then bound any
    statistic that rises with each column, even the largest of many, which noise pushes up.
    """
    logs = pd.DataFrame(np.log(ratios))
    pairs, columns = logs.shape
    half = stdtrit(pairs - 1, 1 - 0.025 / columns) * logs.sem()
    value, low, high = (
        pd.Series(np.exp(logs.mean() + by)).agg(function) for by in (0, -half, half)
    )
    return float(value), float(low), float(high)


def _rows(results: Results, views: dict[str, pd.DataFrame]) -> Iterator[dict[str, Any]]:
    everything = pd.concat(views.values())
    target = everything[everything["side"] == "target"]
    if target.empty or not (llc := max(results.caches_of(everything).values(), default=0)):
        return
    build = views["fig04"]["build_rows"].max() * 8 if "fig04" in views else 0
    shared = results.about(everything) | {"style": target["kind"].iloc[0], "unit": "%"}
    shared["interval"] = (
        "95 % interval that holds for all sizes at once, so wider than the figures'"
    )
    shared["setting"] = f"last-level cache of {llc / MIB:g} MiB"
    for cell in cells(llc, build / MIB):
        if cell.item not in views or (cell.item == "fig04" and HASH_TABLE_FACTOR * build <= llc):
            continue
        ratios = _ratios(cell, views[cell.item])
        if len(ratios) < MIN_PAIRS or ratios.empty:
            continue
        for panel, function in STATISTICS.items():
            percents = (100 * (one - 1) for one in summarised(ratios, function))
            place = {
                "panel": catalog.paper("sgx").panel(panel),
                "series": cell.row,
                "x": cell.column,
                "n": len(ratios),
                TRACE: trace(views[cell.item], with_values=False),
            }
            yield shared | place | dict(zip(("value", "low", "high"), percents, strict=True))


def slowdowns(results: Results) -> pd.DataFrame:
    """Points for the item "sgx/table2". A cell without a size on its side of the cache has none."""
    found: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for item in ITEMS:
        for view in results.views(f"sgx/{item}"):
            found[view["comparison"].iloc[0]][item] = view
    rows = [row for views in found.values() for row in _rows(results, views)]
    return pd.DataFrame(rows, columns=COLUMNS)
