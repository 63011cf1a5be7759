"""Finds where seaborn has drawn each point, whatever `hue`, `order` and orientation it was given.

Our intervals are computed beforehand, so seaborn cannot draw them. They go where its marks are.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.container import BarContainer

GROUP_WIDTH = 0.8
# The column in which a panel's points have their number among all points of the figure.
NUMBER = "point"
# Where each numbered point was drawn, in the coordinates of its data.
SPOTS: WeakKeyDictionary[Axes, dict[int, tuple[float, float]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Placed:
    """For each point in turn, its place along the axis that does not show the value."""

    # NaN for a point that is not drawn.
    centres: list[float]
    # Its bar or its line, if it has one.
    marks: list[Any]
    horizontal: bool
    width: float = 0

    def xy(self, centre: Any, value: Any) -> tuple[Any, Any]:
        return (value, centre) if self.horizontal else (centre, value)


def page_inches(ax: Axes) -> float:
    """Give the width of the whole figure that these axes are in."""
    page: Any = ax.get_figure(root=True)
    return float(page.get_figwidth())


def note_spots(ax: Axes, points: pd.DataFrame, placed: Placed) -> None:
    """Remember where the points are, so that the report can link each to its evidence."""
    if NUMBER not in points:
        return
    ends = points.reindex(columns=["value", "high", "low"]).astype(float).bfill(axis=1)["value"]
    for number, centre, end in zip(points[NUMBER], placed.centres, ends, strict=True):
        if not np.isnan([number, centre, end]).any():
            SPOTS.setdefault(ax, {})[int(number)] = placed.xy(centre, end)


def _match(values: pd.Series, near: list[float], drawn: list[Any]) -> list[Any]:
    """Give each value the nearest of `drawn` that has it. Each is a centre, a value and a mark."""
    free, found = list(drawn), []
    for value, guess in zip(values.astype(float), near, strict=True):
        equal = [one for one in free if np.isclose(one[1], value, rtol=1e-9, atol=0)]
        best = min(equal, key=lambda one: round(abs(np.nan_to_num(one[0] - guess))), default=None)
        free = [one for one in free if one is not best]
        found.append(best or (np.nan, np.nan, None))
    return found


def _groups(ax: Axes, points: pd.DataFrame, horizontal: bool) -> list[float]:
    """Give the tick of each point's group of bars, from the column that the ticks name."""
    labels = [one.get_text() for one in (ax.yaxis if horizontal else ax.xaxis).get_ticklabels()]
    columns = (points[name].astype(str) for name in ("x", *points))
    column = max(columns, key=lambda texts: texts.isin(labels).sum())
    return [labels.index(text) if text in labels else np.nan for text in column]


def bars(ax: Axes, points: pd.DataFrame) -> Placed:
    """A point without a value has no bar. It gets the place that its series has in its group."""
    containers = [one for one in ax.containers if isinstance(one, BarContainer)]
    horizontal = any(one.orientation == "horizontal" for one in containers)
    along, groups, drawn = int(horizontal), _groups(ax, points, horizontal), []
    for bar in (bar for container in containers for bar in container):
        size = bar.get_width(), bar.get_height()
        if size[along]:
            drawn.append((bar.get_center()[along], size[1 - along], bar))
    shown = points["value"].where(~np.isnan(groups))
    centres, _, marks = map(list, zip(*_match(shown, groups, drawn), strict=True))
    series = list(points["series"].unique())
    count = len(series) if pd.Series(groups).dropna().duplicated().any() else 1
    width = GROUP_WIDTH / count
    known = zip(points["series"], centres, groups, strict=True)
    shifts = {name: centre - group for name, centre, group in known if not np.isnan(centre)}
    usual = ((rank - (count - 1) / 2) * width for rank in range(count))
    free = [one for one in usual if not np.isclose(one, list(shifts.values())).any()]
    shifts |= dict(zip((name for name in series if name not in shifts), free, strict=False))
    for n, (name, value) in enumerate(zip(points["series"], points["value"], strict=True)):
        if pd.isna(value):
            centres[n] = groups[n] + shifts.get(name, 0)
    return Placed(centres, marks, horizontal, width)


def lines(ax: Axes, points: pd.DataFrame) -> Placed:
    near = list(pd.to_numeric(points["x"], errors="coerce"))
    vertices = [(*xy, line) for line in ax.lines for xy in np.asarray(line.get_xydata())]
    upright = _match(points["value"], near, vertices)
    turned = _match(points["value"], near, [(y, x, line) for x, y, line in vertices])
    found = max(upright, turned, key=lambda own: sum(one[2] is not None for one in own))
    return Placed([one[0] for one in found], [one[2] for one in found], found is not upright)
