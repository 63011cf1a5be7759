"""Marks for what a paper only states. A bound or a range never gets a bar."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from teecost.drawing.theme import INK, WIDTH, look

CHARACTER_INCHES = 0.05
SIGNS = {"about": "≈", "at most": "≤", "at least": "≥"}
EXPLANATIONS = {
    "about": "≈ marks an approximate value",
    "at most": "an arrow from a line is a bound",
    "at least": "an arrow from a line is a bound",
    "range": "a dashed box is a range",
}


def number(value: float) -> str:
    """A printed value in full, and any other to about four digits."""
    text = f"{value:,.10g}"
    if len(text.lstrip("-0.").replace(",", "").replace(".", "")) > 6:
        text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:,.4g}"
    return text.replace("-", "−")


def spell(point: Any) -> str:
    """A row of points in a few characters, such as "≤3" or "6–8"."""
    if point.form == "text":
        return str(point.text)
    if point.form == "missing":
        return "not published"
    if point.form == "range":
        return f"{number(point.low)}–{number(point.high)}"
    value = {"at most": point.high, "at least": point.low}.get(point.form, point.value)
    return SIGNS.get(point.form, "") + number(value)


def draw(ax: Axes, points: pd.DataFrame, centres: pd.Series, width: float) -> None:
    """The bounds, ranges and gaps among `points`, and a label on each printed value."""
    # Before the layout, the axes' share of the sheet's width is only roughly known.
    inches = width / points["x"].nunique() * ax.get_position().width * WIDTH
    labelled = points.query("origin == 'printed' and form != 'missing'").itertuples()
    upright = max((len(spell(point)) for point in labelled), default=0) * CHARACTER_INCHES > inches
    ends = points[["value", "low", "high"]].astype(float)
    heights = [0.0, *ends.stack().dropna()]
    reach = (max(heights) - min(heights)) or 1
    if ends.isna().all(axis=None):
        ax.set(ylim=(0, 1), yticks=[])
    for point, x in zip(points.itertuples(), centres, strict=True):
        if point.origin != "printed":
            continue
        left, colour = x - width * 0.45, look(point.style).colour
        top = point.value if point.form in ("point", "about") else 0.0
        if point.form == "range":
            top = point.high
            box = Rectangle((left, point.low), width * 0.9, point.high - point.low)
            box.set(facecolor=(colour, 0.35), edgecolor=INK, linestyle="--", linewidth=0.7)
            ax.add_artist(box)
            ax.update_datalim([(x, point.low)])
        elif point.form in ("at most", "at least"):
            level = point.high if point.form == "at most" else point.low
            tip = level + reach * (-0.12 if point.form == "at most" else 0.12)
            tip = max(tip, 0) if level > 0.05 * reach else tip
            for ink, thickness in ((INK, 2.8), (colour, 1.8)):
                ax.hlines(level, left, left + width * 0.9, color=ink, linewidth=thickness, zorder=3)
            arrow = {"arrowstyle": "-|>", "color": INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (x, tip), (x, level), arrowprops=arrow | {"mutation_scale": 6})
            top = max(level, tip)
            ax.update_datalim([(x, tip)])
        absent = point.form == "missing"
        ax.annotate(
            spell(point),
            (x, max(top, 0)),
            (0, 2.5),
            textcoords="offset points",
            ha="center",
            va="bottom",
            size=6.5,
            color="0.4" if absent else INK,
            rotation=90 if absent or upright else 0,
        )
        ax.update_datalim([(x, 0), (x, max(top, 0) + reach * (0.25 if upright else 0.1))])
    ax.autoscale_view(scalex=False)
    if ax.dataLim.y0 >= 0:
        ax.set_ylim(bottom=0, auto=None)
