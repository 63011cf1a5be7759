"""Arguments for seaborn, and the marks that it cannot draw from finished statistics."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, NullFormatter

from teecost.report.drawing import placing, stated
from teecost.report.drawing.placing import GROUP_WIDTH, Placed
from teecost.report.drawing.theme import INK, Look, look

# Keyword arguments for `sns.barplot` and `sns.lineplot`. Follow those with `finish_bars` and
# `finish_lines`, which give each mark its target's look and its interval.
_PLAIN: dict[str, Any] = {"errorbar": None, "legend": False}
BARS = _PLAIN | {"width": GROUP_WIDTH, "saturation": 1, "edgecolor": INK, "linewidth": 0.5}
LINES = _PLAIN | {"markersize": 4, "markeredgecolor": INK, "markeredgewidth": 0.3}
# What `finish_bars` found, for the labels that follow it.
_PLACED: WeakKeyDictionary[Axes, Placed] = WeakKeyDictionary()


def looks(points: pd.DataFrame) -> dict[str, Look]:
    return {row.series: look(row.style) for row in points.drop_duplicates("series").itertuples()}


def lines(points: pd.DataFrame) -> dict[str, Any]:
    """Give LINES, with a line for each series."""
    return LINES | {"hue": "series"}


def bars(points: pd.DataFrame) -> dict[str, Any]:
    """Give BARS, with a bar for each series, in the order of the points."""
    hues = {"hue": "series", "hue_order": list(points["series"].unique())}
    dodge = bool(points["x"].duplicated().any())
    return BARS | hues | {"order": list(points["x"].unique()), "dodge": dodge}


def slots(points: pd.DataFrame) -> tuple[pd.Series, float]:
    """Give the centre that each point has in the layout of `bars`, and the width of a bar."""
    layout = bars(points)
    centre = points["x"].map(layout["order"].index).astype(float)
    if not layout["dodge"]:
        return centre, GROUP_WIDTH
    count = len(layout["hue_order"])
    rank = points["series"].map(layout["hue_order"].index).astype(float)
    return centre + (rank - (count - 1) / 2) * GROUP_WIDTH / count, GROUP_WIDTH / count


def _error_bars(ax: Axes, placed: Placed, points: pd.DataFrame, cap: float) -> None:
    centres = pd.Series(placed.centres, points.index)
    if (shown := points["value"].notna() & points["low"].notna() & centres.notna()).any():
        middle = points.loc[shown, "value"].astype(float)
        ends = points.loc[shown, ["low", "high"]].astype(float).sub(middle, axis=0).abs()
        line: dict[str, Any] = {"xerr" if placed.horizontal else "yerr": ends.T.to_numpy()}
        line |= {"fmt": "none", "ecolor": INK, "elinewidth": 0.7, "capthick": 0.7, "capsize": cap}
        ax.errorbar(*placed.xy(centres[shown], middle), zorder=3, **line)


def finish_lines(ax: Axes, points: pd.DataFrame) -> None:
    """Give the lines that seaborn drew of these points their looks and their error bars."""
    placed = placing.lines(ax, points)
    for line, one in zip(placed.marks, map(look, points["style"]), strict=True):
        if line:
            line.set(color=one.colour, marker=one.marker, dashes=one.dashes)
    _error_bars(ax, placed, points, cap=1.5)
    placing.note_spots(ax, points, placed)


def finish_bars(ax: Axes, points: pd.DataFrame) -> pd.Series:
    """Add the looks, the error bars and what a paper only states. Give each point's centre."""
    placed = _PLACED[ax] = placing.bars(ax, points)
    for bar, one in zip(placed.marks, map(look, points["style"]), strict=True):
        if bar:
            bar.set(facecolor=one.colour, hatch=one.hatch)
    groups = len((ax.yaxis if placed.horizontal else ax.xaxis).get_ticklocs())
    _error_bars(ax, placed, points, cap=min(2.5, 50 * placed.width / groups))
    placing.note_spots(ax, points, placed)
    if (points["origin"] == "printed").any():
        stated.draw(ax, points, placed)
    ax.set(
        **{"ylim": (groups - 0.4, -0.6)} if placed.horizontal else {"xlim": (-0.6, groups - 0.4)}
    )
    return pd.Series(placed.centres, points.index)


def label_bars(
    ax: Axes, points: pd.DataFrame, template: str = "{:,.0f}", upright: bool = False
) -> None:
    """Write each bar's value at its end. Printed values have theirs already."""
    placed = _PLACED.get(ax) or placing.bars(ax, points)
    tops = points["high"].astype(float).fillna(points["value"])
    for point, centre, top in zip(points.itertuples(), placed.centres, tops, strict=True):
        if point.origin != "printed" and not np.isnan(centre):
            stated.label(ax, placed, template.format(point.value), centre, top, upright)
    ax.update_datalim([placed.xy(0, tops.max() * (1.45 if upright else 1.08))])
    ax.autoscale_view(scalex=placed.horizontal, scaley=not placed.horizontal)


def label_failures(ax: Axes, points: pd.DataFrame) -> None:
    """For rates in percent: write how many of how many runs, as in "2/6", at the end."""
    placed = _PLACED.get(ax) or placing.bars(ax, points)
    for point, centre in zip(points.to_dict("records"), placed.centres, strict=True):
        count = f"{point['value'] * point['n'] / 100:.0f}/{point['n']:.0f}"
        stated.label(ax, placed, count, centre, 100, True, INK if point["value"] else "0.45")
    axis = "x" if placed.horizontal else "y"
    ax.set(**{f"{axis}lim": (0, 125), f"{axis}ticks": range(0, 101, 25)})


def mark_absent(ax: Axes, points: pd.DataFrame, reasons: dict[str, str]) -> None:
    """After the bars, a place for each x of `reasons` that has none, with its reason."""
    drawn = bars(points)["order"]
    absent = [x for x in reasons if x not in drawn]
    place: dict[str, Any] = {"ha": "center", "rotation": 90, "size": 6.5, "color": "0.4"}
    for slot, x in enumerate(absent, len(drawn)):
        ax.text(slot, 0.04, reasons[x], transform=ax.get_xaxis_transform(), **place)
    ax.set_xticks(range(len(drawn) + len(absent)), [*drawn, *absent])
    ax.set_xlim(-0.6, len(drawn) + len(absent) - 0.4)


def boxes(ax: Axes, points: pd.DataFrame) -> None:
    """Box plots from finished quartiles, which seaborn cannot take. Whiskers span all runs."""
    centres, width = slots(points)
    line = {"color": INK, "linewidth": 0.6}
    for point, x in zip(points.itertuples(), centres, strict=True):
        one = look(point.style)
        ax.vlines([x, x], [point.min, point.high], [point.low, point.max], **line)  # type: ignore[arg-type]
        box = Rectangle((x - width * 0.42, point.low), width * 0.84, point.high - point.low)
        box.set(facecolor=one.colour, hatch=one.hatch, edgecolor=INK, linewidth=0.5)
        ax.add_patch(box)
        ax.hlines(point.value, x - width * 0.42, x + width * 0.42, color=INK, linewidth=1)
    placing.note_spots(ax, points, Placed(list(centres), [], horizontal=False))
    order = bars(points)["order"]
    ax.set_xticks(range(len(order)), map(str, order))
    ax.set_xlim(-0.6, len(order) - 0.4)
    ax.update_datalim([(0, 0)])
    ax.autoscale_view(scalex=False)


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
    ticks.set_minor_formatter(NullFormatter())


def label_points(ax: Axes, points: pd.DataFrame, column: str) -> None:
    """Writes each point's `column` at the nearest free place beside it. Set the limits first."""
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
