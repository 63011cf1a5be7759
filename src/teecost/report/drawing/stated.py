"""Marks for what a paper only states. A bound or a range never gets a bar."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from teecost.errors import TeecostError
from teecost.report.drawing.placing import Placed, legend_entries, page_inches
from teecost.report.drawing.theme import INK

CHARACTER_INCHES = 0.06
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


def label(
    ax: Axes, placed: Placed, text: str, centre: float, top: float, upright: bool, ink: str = INK
) -> None:
    """Write a text just beyond the end of a mark."""
    sides = ("left", "center") if placed.horizontal else ("center", "bottom")
    style: dict[str, Any] = {"textcoords": "offset points", "ha": sides[0], "va": sides[1]}
    style |= {"size": 6.5, "color": ink, "rotation": 90 * (upright and not placed.horizontal)}
    ax.annotate(text, placed.xy(centre, top), placed.xy(0, 2.5), **style)


def draw(ax: Axes, placed: Placed) -> None:
    """Draw the bounds, ranges and gaps in the legend's colours, and label each printed value."""
    points, entries = placed.points, legend_entries(ax)
    if points["centre"].isna().all() and points["form"].isin(EXPLANATIONS).any():
        raise TeecostError("the paper's bounds have a place only with x='x' and hue='series'.")
    width, xy, axis = placed.width, placed.xy, "x" if placed.horizontal else "y"
    # Before the layout, the axes' share of the sheet's width is only roughly known.
    inches = width / points["x"].nunique() * ax.get_position().width * page_inches(ax)
    labelled = points.query("origin == 'printed' and form != 'missing'").itertuples()
    upright = max((len(spell(point)) for point in labelled), default=0) * CHARACTER_INCHES > inches
    ends = points[["value", "low", "high"]].astype(float)
    heights = [0.0, *ends.stack().dropna()]
    reach = (max(heights) - min(heights)) or 1
    if ends.isna().all(axis=None):
        ax.set(**{f"{axis}lim": (0, 1), f"{axis}ticks": []})
    for point in points.query("origin == 'printed'").dropna(subset="centre").itertuples():
        x, left = point.centre, point.centre - width * 0.45
        colour = entries[point.series].get_facecolor() if point.series in entries else "0.7"
        top = point.value if point.form in ("point", "about") else 0.0
        if point.form == "range":
            top = point.high
            box = Rectangle(xy(left, point.low), *xy(width * 0.9, point.high - point.low))
            box.set(facecolor=(colour, 0.35), edgecolor=INK, linestyle="--", linewidth=0.7)
            ax.add_artist(box)
            ax.update_datalim([xy(x, point.low)])
        elif point.form in ("at most", "at least"):
            level = point.high if point.form == "at most" else point.low
            tip = level + reach * (-0.12 if point.form == "at most" else 0.12)
            tip = max(tip, 0) if level > 0.05 * reach else tip
            line = ax.vlines if placed.horizontal else ax.hlines
            for ink, thickness in ((INK, 2.8), (colour, 1.8)):
                line(level, left, left + width * 0.9, color=ink, linewidth=thickness, zorder=3)
            arrow = {"arrowstyle": "-|>", "color": INK, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", xy(x, tip), xy(x, level), arrowprops=arrow | {"mutation_scale": 6})
            top = max(level, tip)
            ax.update_datalim([xy(x, tip)])
        absent, top = point.form == "missing", max(top, 0)
        label(ax, placed, spell(point), x, top, absent or upright, "0.4" if absent else INK)
        ax.update_datalim([xy(x, 0), xy(x, top + reach * (0.25 if upright else 0.1))])
    ax.autoscale_view(scalex=placed.horizontal, scaley=not placed.horizontal)
    if (ax.dataLim.x0 if placed.horizontal else ax.dataLim.y0) >= 0:
        getattr(ax, f"set_{axis}lim")(0, auto=None)
