"""Table 2 of the sgx paper from the points of four figures.

The paper names no source for a cell, so each takes the figure that has its access pattern.
Measured cells use the same formulas, with the host's own last-level cache as the boundary.
Their intervals hold for all sizes at once, so they are wide.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.analysis.evidence import TRACE, trace
from teecost.analysis.points import COLUMNS, Results, by_pair
from teecost.analysis.stats import MIN_PAIRS, by_replicate
from teecost.claims.claim import Data, NoData
from teecost.papers import catalog, notebook_views
from teecost.published import shipped

from .setup import CACHES, INSIDE, MIB, PLAIN

ITEMS = ("fig04", "fig05", "fig07", "fig13")
# A hash table takes at least this many times the bytes of its input.
HASH_TABLE_FACTOR = 2
FITS, EXCEEDS = "Fits the LLC", "Exceeds the LLC"
LINEAR, RANDOM, DEPENDENT = "Linear access", "Independent random access", "Data-dependent write"
STATISTICS = {"median": "median", "largest": "max"}


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    item: str
    # Enclave times over plain times, in words and from the item's points.
    what: str
    ratios: Callable[[Data], pd.Series]


def cells(llc: int, build_mib: float) -> Iterator[Cell]:
    """For a last-level cache of `llc` bytes, and the largest build table of Figure 4."""

    def by_size(item: str, panels: list[str], fits: bool, data: Data) -> pd.Series:
        ratios = 1 / pd.concat([data.values(item, INSIDE, panel) for panel in panels])
        return ratios[(ratios.index <= llc) == fits]

    def times(item: str, panel: str, data: Data) -> pd.Series:
        return data.values(item, INSIDE, panel) / data.values(item, PLAIN, panel)

    for column, item, panels, of in (
        (LINEAR, "fig13", ["relative"], INSIDE),
        (RANDOM, "fig05", ["reads", "writes"], "reads and of writes"),
    ):
        for row, side in ((FITS, "up to"), (EXCEEDS, "above")):
            what = f"1 / relative throughput of {of} at each size {side} {llc / MIB:g} MiB"
            yield Cell(row, column, item, what, partial(by_size, item, panels, row == FITS))
    what = f"{INSIDE} / {PLAIN} for the plain loop at each number of bins"
    yield Cell(FITS, DEPENDENT, "fig07", what, partial(times, "fig07", "plain-loop"))
    what = f"{INSIDE} / {PLAIN} for the build phase at {build_mib:g} MiB"
    phases = partial(times, "fig04", f"phases:{build_mib:g} MiB")
    yield Cell(EXCEEDS, DEPENDENT, "fig04", what, lambda data: phases(data).loc[["Build"]])


def authors_slowdowns(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the cells from the authors' runs, through the figures' views in the saved notebooks."""
    paper = catalog.paper("sgx")
    points = pd.concat(
        shipped.as_statistics(paper, item.name, view(runs))
        for item in paper.items
        if item.name in ITEMS and (view := notebook_views.find(item, "authors"))
    )
    files = points.groupby("item")["file"].agg(lambda names: " ".join(sorted(set(names))))
    rows = [
        {
            "panel": panel,
            "series": cell.row,
            "x": cell.column,
            "mean": 100 * (cell.ratios(Data(points)).agg(function) - 1),
            "formula": f"100 × ({function}({cell.what} in {cell.item}) - 1)",
            "file": files[cell.item],
        }
        for cell in cells(CACHES["L3"], 100)
        for panel, function in STATISTICS.items()
    ]
    return pd.DataFrame(rows).assign(style="sgx", origin="derived", unit="%")


def _ratios(cell: Cell, view: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair that all points have, and a column for each of the cell's ratios."""
    rows = by_pair(view[view["drawn"] & (view["suffix"] == "")])
    # The formulas know the target by the name of the paper's.
    names = rows["side"].map({"baseline": PLAIN, "target": INSIDE})
    rows = rows.assign(item=cell.item, series=names, mean=rows["value"])
    found = {}
    for number, pair in rows.groupby("pair"):
        try:
            found[number] = cell.ratios(Data(pair)).dropna().to_numpy()
        except (NoData, KeyError):
            continue
    most = max(map(len, found.values()), default=0)
    whole = {number: ratios for number, ratios in found.items() if len(ratios) == most}
    return pd.DataFrame.from_dict(whole, orient="index")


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
        samples = by_replicate(ratios, views[cell.item])
        for panel, function in STATISTICS.items():
            percents = (100 * (one - 1) for one in summarised(samples, function))
            place = {
                "panel": catalog.paper("sgx").panel(panel),
                "series": cell.row,
                "x": cell.column,
                "n": len(ratios),
                TRACE: trace(views[cell.item], with_values=False),
            }
            yield shared | place | dict(zip(("value", "low", "high"), percents, strict=True))


def measured_slowdowns(results: Results) -> pd.DataFrame:
    """Give a campaign's cells as points. One without a size on its side of the cache has none."""
    # By comparison, and by those values of a `grid` that have panels of their own in a figure.
    found: dict[tuple[str, str], dict[str, pd.DataFrame]] = defaultdict(dict)
    for item in ITEMS:
        for view in results.views(f"sgx/{item}"):
            found[view["comparison"].iloc[0], view["grid_values"].iloc[0]][item] = view
    rows = [row for views in found.values() for row in _rows(results, views)]
    return pd.DataFrame(rows, columns=COLUMNS)
