"""Each TPC-H query's overhead against the memory of its largest operator."""

import pandas as pd
from matplotlib.axes import Axes

from teecost.analysis.points import Results
from teecost.papers.catalog import OVERHEAD
from teecost.papers.notebook_views import View
from teecost.report.drawing import marks
from teecost.report.drawing.placing import PLACED
from teecost.report.drawing.theme import INK

from .blocks import list_blocks

ITEM = "sev-databases/fig06"
BY_MEMORY = "Overhead by memory"
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def largest_operators(runs: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each query of each series, with the most that any of its runs reported.

    The series are the target's, or else the baseline's. Runs without a plan give no row.
    """
    known = runs.reindex(columns=["key", "side", "series", "query", "operator_bytes"])
    side = "target" if (known["side"] == "target").any() else "baseline"
    has_plan = (known["key"] == "time") & known["operator_bytes"].notna()
    rows = runs[has_plan & (known["side"] == side)]
    rows = rows.reindex(columns=[*known, "operator", "spilled_bytes"])
    place = ["series", "query"]
    rows = rows.assign(spilled_bytes=rows.groupby(place)["spilled_bytes"].transform("max"))
    rows = rows.sort_values("operator_bytes", ascending=False, kind="stable")
    return rows.drop_duplicates(place)[[*place, "operator", "operator_bytes", "spilled_bytes"]]


def with_operator_memory(
    results: Results, points: pd.DataFrame, view: View | None = None
) -> pd.DataFrame:
    """Add to Figure 6's points the measured overheads once more, with bytes as their x."""
    parts = [points]
    for about, runs in list_blocks(results, ITEM, view):
        if len(operators := largest_operators(runs)):
            rows = points[(points["source"] == about["source"]) & (points["panel"] == OVERHEAD)]
            rows = rows.assign(query=rows["x"]).merge(operators, on=["series", "query"])
            parts.append(rows.assign(panel=BY_MEMORY, x=rows.pop("operator_bytes").astype(int)))
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def _scale_memory(ax: Axes, name: str, sizes: pd.Series, cache: int) -> None:
    """Make the axis `name` logarithmic, with a place for the queries that report no memory."""
    smallest = int(min(sizes[sizes > 0], default=2**14))
    largest = int(max(sizes.max(), cache, smallest))
    powers = range((smallest.bit_length() - 1) // 2 * 2, largest.bit_length() + 1, 2)
    getattr(ax, f"set_{name}scale")("symlog", base=2, linthresh=2 ** powers[0])
    labels = ["none", *(f"{2 ** (power % 10)} {UNITS[power // 10]}" for power in powers)]
    getattr(ax, f"set_{name}ticks")([0, *(2**power for power in powers)], labels)
    ax.set(**{f"{name}lim": (-(2 ** powers[0]) / 3, 2 * largest)})
    ax.minorticks_off()


def finish_by_memory(ax: Axes, part: pd.DataFrame, caches: dict[str, int]) -> None:
    """As `finish_lines`. It names each query, rings those that spill, and marks the last cache."""
    if (points := marks.finish_lines(ax, part)).empty:
        return
    placed, last_level = PLACED[ax], dict(list(caches.items())[-1:])
    memory, overhead = placed.xy("x", "y")
    _scale_memory(ax, memory, points["x"], max(last_level.values(), default=0))
    ax.set(**{f"{memory}label": "Memory of the query's largest operator"})
    ax.set(**{f"{overhead}label": f"Time added ({points['unit'].iloc[0]})"})
    (ax.axvline if placed.horizontal else ax.axhline)(0, color=INK, linewidth=0.6)
    if not placed.horizontal:
        marks.cache_marks(ax, last_level)
    across, up = placed.xy(points["x"], points["value"])
    if (spills := points["spilled_bytes"] > 0).any():
        ring = {"facecolor": "none", "edgecolor": INK, "linewidth": 0.7}
        ax.scatter(across[spills], up[spills], s=80, label="spills to disk").set(**ring)
    marks.label_points(ax, points.assign(x=across, value=up), "query")
