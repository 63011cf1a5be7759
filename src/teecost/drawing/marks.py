"""Arguments for seaborn, and the marks that it cannot draw from finished statistics."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, NullFormatter

from teecost.drawing import stated
from teecost.drawing.theme import INK, Look, look

GROUP_WIDTH = 0.8


def looks(points: pd.DataFrame) -> dict[str, Look]:
    return {row.series: look(row.style) for row in points.drop_duplicates("series").itertuples()}


def _shared(points: pd.DataFrame) -> dict[str, Any]:
    palette = {series: one.colour for series, one in looks(points).items()}
    hue = {"hue": "series", "hue_order": list(palette), "palette": palette}
    return hue | {"errorbar": None, "legend": False}


def lines(points: pd.DataFrame) -> dict[str, Any]:
    """Keyword arguments for `sns.lineplot`. Follow it with `finish_lines`."""
    return _shared(points) | {
        "style": "series",
        "markers": {series: one.marker for series, one in looks(points).items()},
        "dashes": {series: one.dashes for series, one in looks(points).items()},
        "markersize": 4,
        "markeredgecolor": INK,
        "markeredgewidth": 0.3,
    }


def bars(points: pd.DataFrame) -> dict[str, Any]:
    """Keyword arguments for `sns.barplot`. Follow it with `finish_bars`."""
    return _shared(points) | {
        "order": list(points["x"].unique()),
        "dodge": bool(points["x"].duplicated().any()),
        "width": GROUP_WIDTH,
        "saturation": 1,
        "edgecolor": INK,
        "linewidth": 0.5,
    }


def slots(points: pd.DataFrame) -> tuple[pd.Series, float]:
    """The centre of each point's bar on the x axis, and the width of a bar."""
    layout = bars(points)
    centre = points["x"].map(layout["order"].index).astype(float)
    if not layout["dodge"]:
        return centre, GROUP_WIDTH
    count = len(layout["hue_order"])
    rank = points["series"].map(layout["hue_order"].index).astype(float)
    return centre + (rank - (count - 1) / 2) * GROUP_WIDTH / count, GROUP_WIDTH / count


def _error_bars(ax: Axes, x: pd.Series, points: pd.DataFrame, cap: float) -> None:
    shown = points["value"].notna() & points["low"].notna()
    if shown.any():
        middle = points.loc[shown, "value"].astype(float)
        ends = points.loc[shown, ["low", "high"]].astype(float).sub(middle, axis=0).abs()
        line = {"fmt": "none", "ecolor": INK, "elinewidth": 0.7, "capthick": 0.7, "capsize": cap}
        ax.errorbar(x[shown], middle, ends.T.to_numpy(), zorder=3, **line)  # type: ignore[arg-type]


def finish_lines(ax: Axes, points: pd.DataFrame) -> None:
    """Adds the error bars."""
    _error_bars(ax, points["x"], points, cap=1.5)


def finish_bars(ax: Axes, points: pd.DataFrame) -> None:
    """Adds the hatches, the error bars, and the marks for what a paper only states."""
    centres, width = slots(points)
    styles = points["style"].to_numpy()
    for bar in ax.patches:
        if isinstance(bar, Rectangle) and bar.get_width():
            nearest = np.abs(centres.to_numpy() - bar.get_center()[0]).argmin()
            bar.set_hatch(look(styles[nearest]).hatch)
    groups = points["x"].nunique()
    _error_bars(ax, centres, points, cap=min(2.5, 50 * width / groups))
    if (points["origin"] == "printed").any():
        stated.draw(ax, points, centres, width)
    ax.set_xlim(-0.6, groups - 0.4)


def label_bars(
    ax: Axes, points: pd.DataFrame, template: str = "{:,.0f}", upright: bool = False
) -> None:
    """Writes each bar's value above it. Printed values have theirs already."""
    tops = points["high"].astype(float).fillna(points["value"])
    for point, x, top in zip(points.itertuples(), slots(points)[0], tops, strict=True):
        if point.origin != "printed":
            place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "bottom"}
            place["rotation"] = 90 if upright else 0
            ax.annotate(template.format(point.value), (x, top), (0, 2), size=6.5, **place)
    ax.update_datalim([(0, tops.max() * (1.45 if upright else 1.08))])
    ax.autoscale_view(scalex=False)


def label_failures(ax: Axes, points: pd.DataFrame) -> None:
    """For rates in percent: writes how many of how many runs, as in "2/6", at the top."""
    place: dict[str, Any] = {"ha": "center", "va": "bottom", "rotation": 90, "size": 6}
    for point, x in zip(points.to_dict("records"), slots(points)[0], strict=True):
        count = f"{point['value'] * point['n'] / 100:.0f}/{point['n']:.0f}"
        ax.text(x, 103, count, color=INK if point["value"] else "0.45", **place)
    ax.set(ylim=(0, 125), yticks=range(0, 101, 25))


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
