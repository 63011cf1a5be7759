"""Arguments for seaborn, what follows its call, and labels for marks and axes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.ticker import FuncFormatter, LogFormatter

from teecost.report.drawing import intervals, placing, stated
from teecost.report.drawing.placing import PLACED
from teecost.report.drawing.theme import INK

# Keyword arguments for `sns.barplot`, `sns.lineplot` and `sns.boxplot` on a panel's rows.
_INTERVALS: dict[str, Any] = {"estimator": intervals.middle, "errorbar": intervals.extremes}
BARS = _INTERVALS | {"saturation": 1, "edgecolor": INK, "linewidth": 0.5}
BARS |= {"err_kws": {"color": INK, "linewidth": 0.8}}
LINES = _INTERVALS | {"marker": "o", "markersize": 4, "mec": INK, "mew": 0.3, "dashes": False}
LINES |= {"err_style": "bars", "err_kws": {"elinewidth": 0.8}}
BOXES = {"whis": (0, 100), "saturation": 1, "linecolor": INK, "linewidth": 0.6, "gap": 0.15}


def finish_bars(ax: Axes, part: pd.DataFrame) -> pd.DataFrame:
    """Link seaborn's bars to their evidence, and add the bounds that a paper only states.

    It gives a row for each point, with the `centre` of its bar.
    """
    placed = PLACED[ax] = placing.as_bars(ax, part)
    if (placed.points["origin"] == "printed").any():
        stated.draw(ax, placed)
    # The legend then shows the bars themselves, even if they are recoloured later.
    entries = (pair for pair in placing.legend_entries(ax).items() if pair[1] in ax.patches)
    groups = (own for own in ax.containers if isinstance(own, BarContainer))
    for (label, entry), bars in zip(list(entries), groups, strict=False):
        if len(bars):
            entry.remove()
            bars.set_label(label)
    count = len((ax.yaxis if placed.horizontal else ax.xaxis).get_ticklocs())
    ax.set(**{"ylim": (count - 0.4, -0.6)} if placed.horizontal else {"xlim": (-0.6, count - 0.4)})
    return placed.points


def finish_lines(ax: Axes, part: pd.DataFrame) -> pd.DataFrame:
    """Link seaborn's lines to their evidence. It gives a row for each point."""
    PLACED[ax] = placing.as_lines(ax, part)
    return PLACED[ax].points


def finish_boxes(ax: Axes, part: pd.DataFrame) -> pd.DataFrame:
    """Link seaborn's boxes to their evidence. It gives a row for each point, with its `centre`."""
    PLACED[ax] = placing.as_boxes(ax, part)
    return PLACED[ax].points


def _rounded(point: Any) -> str:
    return f"{point.value:,.0f}" if abs(point.value) >= 1 else f"{point.value:.2g}"


def label_bars(
    ax: Axes,
    part: pd.DataFrame,
    template: str | Callable[[Any], str] = _rounded,
    upright: bool = False,
) -> None:
    """Write each bar's value at its end, or what a function makes of its point."""
    placed = PLACED.get(ax) or placing.as_bars(ax, part)
    # Printed values have their labels already.
    points = placed.points.query("origin != 'printed'").dropna(subset=["centre", "value"])
    tops = points["high"].fillna(points["value"]).clip(lower=0)
    for point, top in zip(points.itertuples(), tops, strict=True):
        text = template.format(point.value) if isinstance(template, str) else template(point)
        stated.label(ax, placed, text, point.centre, top, upright)
    ax.update_datalim([placed.xy(0, tops.max() * (1.45 if upright else 1.12))])
    ax.autoscale_view(scalex=placed.horizontal, scaley=not placed.horizontal)


def byte_axis(ax: Axes, every: int = 4) -> None:
    """A logarithmic x axis in bytes, with a tick at each `every`-th power of two."""
    ax.set_xscale("log", base=2)
    low, high = ax.get_xlim()
    powers = [power for power in range(0, 50, every) if low <= 2**power <= high]
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    ax.set_xticks([2**p for p in powers], [f"{2 ** (p % 10)} {units[p // 10]}" for p in powers])
    ax.minorticks_off()


def cache_marks(ax: Axes, caches: dict[str, int]) -> None:
    """A dashed line at each cache's size that lies on the x axis. Call it after `byte_axis`."""
    low, high = ax.get_xlim()
    for name, size in caches.items():
        if low <= size <= high:
            ax.axvline(size, color="0.5", linewidth=0.6, linestyle="--", zorder=0)
            place = ax.get_xaxis_transform()
            ax.annotate(name, (size * 1.15, 0.025), xycoords=place, size=7, color="0.3")


def log_axis(ax: Axes, axis: str = "x", base: int = 10) -> None:
    """A logarithmic axis with plain numbers."""
    (ax.set_xscale if axis == "x" else ax.set_yscale)("log", base=base)
    ticks = ax.xaxis if axis == "x" else ax.yaxis
    ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    # It labels the minor ticks only on an axis that spans too little to have major ones.
    ticks.set_minor_formatter(LogFormatter(base, minor_thresholds=(1, 0.4)))


def label_points(ax: Axes, points: pd.DataFrame, column: str) -> None:
    """Write a column of what `finish_lines` gave beside each point. Set the limits first."""
    ax.autoscale_view()
    # In typographic points, from the axes' size before the layout, which only enlarges them.
    spots = ax.transData.transform(points[["x", "value"]].to_numpy(float)) * 72 / ax.figure.dpi
    taken = [(x, y, 3.0) for x, y in spots]
    for point, (x, y) in zip(points.to_dict("records"), spots, strict=True):
        half = 2.1 * len(point[column])
        rises = (0, 7, -7, 14, -14, 21, -21, 28, -28)
        offsets = [(side * (half + 4 + abs(up) / 3), up) for up in rises for side in (1, -1)]
        clashes = [
            sum(abs(x + dx - a) < half + width and abs(y + dy - b) < 6.5 for a, b, width in taken)
            for dx, dy in offsets
        ]
        dx, dy = offsets[int(np.argmin(clashes))]
        taken.append((x + dx, y + dy, half))
        style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
        if dy:
            style["arrowprops"] = {
                "arrowstyle": "-",
                "color": INK,
                "patchA": None,
                "lw": 0.3,
                "shrinkA": 0,
                "relpos": (dx < 0, 0.5),
            }
        ax.annotate(
            point[column], (point["x"], point["value"]), (dx, dy), size=6, zorder=5, **style
        )
