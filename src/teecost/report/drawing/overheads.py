"""Bars of overheads and absolute values, for any number of generations and places."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from teecost.report.drawing.marks import finish_bars, log_axis
from teecost.report.drawing.placing import page_inches
from teecost.report.drawing.theme import INK, WIDTH

# Of a tick label's character, for each point of its size.
CHARACTER_INCHES = 0.009
# Rates and times that span more than this factor get a logarithmic axis.
SPAN = 30
# A panel of a whole row has room for at least this many groups, so few bars stay narrow.
FEWEST = 4
# What a y axis takes with its labels.
AXIS_INCHES = 0.65
# Of a title above a whole row.
TITLE_CHARACTERS = 94


def packed(points: pd.DataFrame, across: int = 10) -> list[list[str]]:
    """For `Sheet(rows=...)`: two panels share a row, up to `across` places in all.

    Of an odd number, the first has a row to itself, since it holds the overheads.
    """
    rows: list[list[str]] = []
    places = points.groupby("panel", sort=False)["x"].nunique()
    for panel in reversed(places.index):
        row = [panel, *rows[0]] if rows else []
        if 0 < len(row) <= 2 and places[row].max() * len(row) <= across:
            rows[0] = row
        else:
            rows.insert(0, [panel])
    return rows


def _sizes(ax: Axes, sizes: Sequence[str], lines: int) -> None:
    """Names each guest size once, below its places."""
    groups = [[n for n, _ in run] for _, run in groupby(enumerate(sizes), key=lambda one: one[1])]
    ax.xaxis.remove_overlapping_locs = False
    names = [sizes[group[0]] for group in groups]
    ax.set_xticks([sum(group) / len(group) for group in groups], names, minor=True, style="italic")
    ax.tick_params("x", which="minor", length=0, pad=11 + 9.5 * lines)
    for group in groups[1:]:
        ax.axvline(group[0] - 0.5, color="0.7", linewidth=0.6)


def _ticks(ax: Axes, places: Sequence[str], room: float) -> int:
    """Gives the lines that they take. The type shrinks, and at last turns, to fit `room` inches."""
    longest = max(len(word) for place in places for word in place.replace(",", "").split())
    size = min(7.5, room / (longest + 1.3) / CHARACTER_INCHES)
    if size < 5:
        ax.set_xticks(range(len(places)), places, size=6, rotation=90)
        return max(map(len, places)) // 2
    width = max(longest, int(room / size / CHARACTER_INCHES) - 1)
    lines = [
        [line for part in x.split(", ") for line in textwrap.wrap(part, width)] for x in places
    ]
    ax.set_xticks(range(len(places)), map("\n".join, lines), size=size)
    return max(map(len, lines))


def _label_places(ax: Axes, places: Sequence[str]) -> None:
    spec: Any = ax.get_subplotspec()
    share = len(spec.colspan) / spec.get_gridspec().ncols
    ax.set_title(
        textwrap.fill(ax.get_title(), int(share * TITLE_CHARACTERS * page_inches(ax) / WIDTH))
    )
    spare = max(0, (FEWEST if share == 1 else 2) - len(places)) / 2
    ax.set_xlim(-0.6 - spare, len(places) - 0.4 + spare)
    room = (share * page_inches(ax) - AXIS_INCHES) / (len(places) + 2 * spare)
    names, _, sizes = zip(*(x.rpartition(", ") for x in places), strict=True)
    if all(names) and all(one.endswith(" VM") for one in sizes) and len(set(sizes)) < len(sizes):
        _sizes(ax, sizes, _ticks(ax, names, room))
    else:
        _ticks(ax, places, room)


def _fit_scale(ax: Axes, points: pd.DataFrame) -> None:
    unit, values = points["unit"].iloc[0], points["value"].astype(float)
    if points["panel"].iloc[0].startswith("Overhead") or (values < 0).any():
        ax.axhline(0, color=INK, linewidth=0.6)
    elif unit.endswith("s") and values.max() > SPAN * values.min() > 0:
        log_axis(ax, "y")
        ax.set_ylim(bottom=values.min() / 4)
        ax.set_ylabel(f"{unit}, log scale")
    elif unit != "%" or not (points["low"] < 0).any():
        ax.set_ylim(bottom=0)


def finish_panel(
    ax: Axes, part: pd.DataFrame, label: str = "", rename: Callable[[str], str] = str
) -> pd.DataFrame:
    """As `finish_bars`, and fit the ticks and the scale.

    `label` names an axis in percent, and `rename` gives the text for each x.
    """
    if (points := finish_bars(ax, part)).empty:
        return points
    unit = points["unit"].iloc[0]
    label = f"{label} (%)" if label and unit == "%" else unit
    if ax.yaxis_inverted():  # the bars are horizontal, so their ticks have room
        ax.set_yticks(ax.get_yticks(), [rename(tick.get_text()) for tick in ax.get_yticklabels()])
        ax.set(xlabel=label, ylabel="")
        return points
    _label_places(ax, [rename(tick.get_text()) for tick in ax.get_xticklabels()])
    ax.set(xlabel="", ylabel=label)
    if points["origin"].iloc[0] == "measured":
        _fit_scale(ax, points)
    return points
