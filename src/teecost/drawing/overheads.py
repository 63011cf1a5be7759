"""Bars of overheads and absolute values, for any number of generations and places."""

import textwrap

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from teecost.drawing.marks import bars, finish_bars, log_axis
from teecost.drawing.theme import INK, WIDTH

# Of a tick label's character, for each point of its size.
CHARACTER_INCHES = 0.0083
# Absolute values that span more than this factor get a logarithmic axis.
SPAN = 30
# A panel of a whole row has room for at least this many groups, so few bars stay narrow.
FEWEST = 4
# And for at most this many beside another panel.
ACROSS = 10


def packed(points: pd.DataFrame) -> list[list[str]]:
    """For `Sheet(rows=...)`: a panel shares its row with the next ones while all have room."""
    rows: list[list[str]] = []
    places = points.groupby("panel", sort=False)["x"].nunique()
    for panel in places.index:
        row = [*rows[-1], panel] if rows else []
        if 0 < len(row) <= 3 and places[row].max() * len(row) <= ACROSS:
            rows[-1] = row
        else:
            rows.append([panel])
    return rows


def _ticks(ax: Axes, places: list[str], inches: float) -> None:
    """A line for each part of a name. The type shrinks, and at last turns, until they fit."""
    room = inches / len(places)
    longest = max(len(word) for place in places for word in place.replace(",", "").split())
    size = min(7.5, room / (longest + 0.7) / CHARACTER_INCHES)
    if size < 5.5:
        ax.set_xticks(range(len(places)), places, size=6, rotation=90)
        return
    width = max(longest, int(room / size / CHARACTER_INCHES) - 1)
    lines = (
        [line for part in x.split(", ") for line in textwrap.wrap(part, width)] for x in places
    )
    ax.set_xticks(range(len(places)), map("\n".join, lines), size=size)


def bar_panel(ax: Axes, points: pd.DataFrame, label: str = "") -> None:
    """Draws one panel. `label` names the y axis of a panel in percent."""
    points = points.assign(x=points["x"].astype(str))
    sns.barplot(points, x="x", y="value", ax=ax, **bars(points))
    finish_bars(ax, points)
    places, share = list(points["x"].unique()), ax.get_position().width
    spare = max(0, (FEWEST if share > 0.6 else 2) - len(places)) / 2
    ax.set_xlim(-0.6 - spare, len(places) - 0.4 + spare)
    _ticks(ax, places, share * WIDTH * len(places) / (len(places) + 2 * spare))
    unit, values = points["unit"].iloc[0], points["value"].astype(float)
    ax.set(xlabel="", ylabel=f"{label} (%)" if label and unit == "%" else unit)
    if points["origin"].iloc[0] != "measured":
        return
    if points["panel"].iloc[0].startswith("Overhead"):
        ax.axhline(0, color=INK, linewidth=0.6)
    elif unit != "%" and values.max() > SPAN * values.min():
        log_axis(ax, "y")
        ax.set_ylim(bottom=values.min() / 4)
        ax.set_ylabel(f"{unit}, log scale")
    else:
        ax.set_ylim(bottom=0)
