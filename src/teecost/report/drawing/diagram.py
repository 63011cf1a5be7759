"""Boxes and arrows. Coordinates are inches from the lower left of a canvas 7 inches wide."""

import math
from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch

from teecost.papers import catalog
from teecost.report.drawing import canvas, output, theme
from teecost.report.drawing.theme import INK

Point = tuple[float, float]

# Trust shows in grey too: by a heavy edge, against a dashed one.
FILLS: dict[str, dict[str, Any]] = {
    "plain": {"facecolor": "white", "linewidth": 0.7},
    "group": {"facecolor": "#F2F2F2", "linewidth": 0.7},
    "trusted": {"facecolor": "#9FDCC8", "linewidth": 1.7},
    "untrusted": {"facecolor": "#FCEBD0", "linewidth": 0.8, "linestyle": (0, (3, 2))},
    "accent": {"facecolor": "#B5DDF5", "linewidth": 0.7},
}


class Diagram:
    def __init__(self, name: str, height: float) -> None:
        theme.apply()
        self.item = catalog.item(name)
        self._height = height
        self.figure = Figure(figsize=(theme.WIDTH, height))
        self.ax = self.figure.add_axes((0, 0, 1, 1), xlim=(0, theme.WIDTH), ylim=(0, height))
        self.ax.set_axis_off()

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        """Centred, unless `style` gives matplotlib's `ha` or `va`."""
        style = {"ha": "center", "va": "center", "size": 7.5, **style}
        self.ax.text(x, y, text, **style)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        text: str = "",
        fill: str = "plain",
        *,
        title: str = "",
        size: float = 7.5,
    ) -> None:
        """`text` goes in the middle; `title` at the top, above the boxes inside this one."""
        shape = "round,pad=0,rounding_size=0.04"
        patch = FancyBboxPatch((x, y), width, height, shape, edgecolor=INK, **FILLS[fill])
        self.ax.add_patch(patch)
        self.text(x + width / 2, y + height / 2, text, size=size)
        self.text(x + width / 2, y + height - 0.06, title, va="top", weight="bold", size=size)

    def arrow(
        self, *points: Point, label: str = "", both: bool = False, dashed: bool = False
    ) -> None:
        """Through `points`. The label sits above the longest leg, or right of it if upright."""
        legs = list(pairwise(points))
        for number, (start, end) in enumerate(legs):
            head = (
                f"{'<|' if both and number == 0 else ''}-{'|>' if number == len(legs) - 1 else ''}"
            )
            line: dict[str, Any] = {
                "color": INK,
                "linewidth": 0.9,
                "linestyle": "--" if dashed else "-",
            }
            self.ax.add_patch(
                FancyArrowPatch(
                    start,
                    end,
                    arrowstyle=head,
                    mutation_scale=8,
                    shrinkA=0,
                    shrinkB=0,
                    zorder=2,
                    **line,
                )
            )
        (x0, y0), (x1, y1) = max(legs, key=lambda leg: math.dist(*leg))
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        if abs(y1 - y0) > abs(x1 - x0):
            self.text(x + 0.05, y, label, ha="left", size=6.8)
        else:
            self.text(x, y + 0.04, label, va="bottom", size=6.8)

    def legend(self, x: float, y: float, **meanings: str) -> None:
        """One row, centred on the point, as in `legend(3.5, 0.1, trusted="Trusted")`."""
        handles = [
            Patch(edgecolor=INK, label=text, **FILLS[fill]) for fill, text in meanings.items()
        ]
        place: dict[str, Any] = {"bbox_to_anchor": (x, y), "bbox_transform": self.ax.transData}
        self.ax.legend(handles=handles, loc="center", ncols=len(handles), **place)

    def publish(self, note: str = "", measured: bool = False) -> None:
        """`measured` says that a part of it shows the campaign's own machines."""
        origin = f"Our own drawing, from the text of the paper's section {self.item.section}."
        foot = canvas.add_origin(self.figure, f"Origin: {origin[0].lower()}{origin[1:]}")
        total = self._height + foot
        self.ax.set_position((0, foot / total, 1, self._height / total))
        origins = ["printed", "measured"] if measured else ["printed"]
        notes = [origin, *filter(None, [note])]
        canvas.save(self.figure, self.item, output.Facts(origins, "", notes), notes)


def draw_diagram(name: str, *arguments: Any) -> None:
    """Publish an item by the function of its name in the module `diagrams` of its paper."""
    item = catalog.item(name)
    catalog.paper(item.paper).part("diagrams", item.name, None)(*arguments)
