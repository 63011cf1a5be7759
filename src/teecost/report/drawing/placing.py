"""Records which points a panel shows and where, for its CSV, its labels and its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, Container
from matplotlib.lines import Line2D

from teecost.errors import TeecostError
from teecost.report.drawing import intervals

GROUP_WIDTH = 0.8


@dataclass(frozen=True)
class Placed:
    # A row for each point. Its `centre` is along the axis that does not show the value, or NaN.
    points: pd.DataFrame
    horizontal: bool
    width: float = 0

    def xy(self, centre: Any, value: Any) -> tuple[Any, Any]:
        return (value, centre) if self.horizontal else (centre, value)


PLACED: WeakKeyDictionary[Axes, Placed] = WeakKeyDictionary()


def page_inches(ax: Axes) -> float:
    """Give the width of the whole figure that these axes are in."""
    page: Any = ax.get_figure(root=True)
    return float(page.get_figwidth())


def legend_entries(ax: Axes) -> dict[str, Any]:
    handles, labels = ax.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


def colour_of(handle: Any) -> str:
    """Give the colour of an entry of a legend."""
    mark = handle[0] if isinstance(handle, Container) else handle
    return to_hex(mark.get_color() if isinstance(mark, Line2D) else mark.get_facecolor())


def _are_same(drawn: Iterable[float], expected: Iterable[float]) -> bool:
    first, second = (np.sort([v for v in own if not np.isnan(v)]) for own in (drawn, expected))
    return len(first) == len(second) and bool(np.allclose(first, second, rtol=1e-6, atol=1e-12))


def _mismatch(ax: Axes) -> TeecostError:
    return TeecostError(
        f"the panel '{ax.get_title()}' does not show the points that it is said to. Give seaborn "
        "and `nb.finish_...` the same rows, and keep `**nb.BARS` or `**nb.LINES`. If you have "
        "swapped `x` and `y`, add orient='y'."
    )


def _in_legend(ax: Axes, part: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Give the points without those that `hue_order` left out, and the series in their order."""
    points = intervals.as_wide(part)
    intervals.check(points)
    listed = [name for name in legend_entries(ax) if name in set(points["series"])]
    series = listed or list(points["series"].unique())
    return points[points["series"].isin(series)], series


def in_groups(ax: Axes, part: pd.DataFrame) -> Placed:
    """Seaborn gives each x a tick, and sets the series side by side if any share one."""
    (points, series), horizontal = _in_legend(ax, part), bool(ax.yaxis_inverted())
    ticks = (ax.yaxis if horizontal else ax.xaxis).get_ticklabels()
    groups = points["x"].astype(str).map({tick.get_text(): n for n, tick in enumerate(ticks)})
    count = len(series) if points["x"].duplicated().any() else 1
    offsets = (points["series"].map(series.index).astype(float) - (count - 1) / 2) * (count > 1)
    width = GROUP_WIDTH / count
    return Placed(points.assign(centre=groups.astype(float) + offsets * width), horizontal, width)


def as_bars(ax: Axes, part: pd.DataFrame) -> Placed:
    """As `in_groups`, and make sure that seaborn was given these very points."""
    placed = in_groups(ax, part)
    points, along = placed.points, int(placed.horizontal)
    bars = [bar for own in ax.containers if isinstance(own, BarContainer) for bar in own]
    sizes = [(bar.get_width(), bar.get_height()) for bar in bars]
    shown = points.dropna(subset="centre") if points["centre"].notna().any() else points
    if not _are_same((size[1 - along] for size in sizes if size[along]), shown["value"]):
        raise _mismatch(ax)
    centres = (bar.get_center()[along] for bar in bars if np.isfinite(bar.get_center()).all())
    if not _are_same(centres, shown.dropna(subset="value")["centre"]):
        # The call chose another layout. The figure is right, and its bars are not linked.
        return Placed(points.assign(centre=np.nan), placed.horizontal, placed.width)
    return placed


def as_boxes(ax: Axes, part: pd.DataFrame) -> Placed:
    """As `in_groups`, and make sure that the boxes stand on the axis of their groups."""
    placed = in_groups(ax, part)
    if len(placed.points) and placed.points["centre"].isna().all():
        raise _mismatch(ax)
    ends = np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in ax.lines)])
    ends = ends[:, int(not placed.horizontal)]
    medians = placed.points.dropna(subset=["centre", "value"])["value"]
    if not all(np.isclose(ends, median).any() for median in medians):
        raise _mismatch(ax)
    return placed


def as_lines(ax: Axes, part: pd.DataFrame) -> Placed:
    points = _in_legend(ax, part)[0]
    of_intervals = {artist for own in ax.containers for artist in own.get_children()}
    lines = (
        one for one in ax.lines if one not in of_intervals and one.get_transform() == ax.transData
    )
    corners = np.vstack([np.empty((0, 2)), *(line.get_xydata() for line in lines)])
    for horizontal in (False, True):
        if _are_same(corners[:, 1 - horizontal], points["value"]):
            centres = (ax.yaxis if horizontal else ax.xaxis).convert_units(points["x"].to_numpy())
            return Placed(points.assign(centre=np.asarray(centres, float)), horizontal)
    raise _mismatch(ax)
