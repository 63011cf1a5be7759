"""A figure: a block of panels for each source of data, above a note on where each came from."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd
from IPython.display import Image, display
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from teecost import catalog
from teecost.drawing import output, theme
from teecost.drawing.marks import INK, looks
from teecost.study import Study

DPI = 200
NOTE_SIZE = 6.5
NOTE_CHARACTERS = 135
LEGEND_HEIGHT = 0.45


def provenance(points: pd.DataFrame) -> list[str]:
    """A sentence for each source: its origin, hardware, n and error bars."""
    sentences = []
    for source, part in points.groupby("source", sort=False):
        facts = [f"Origin: {', '.join(part['origin'].unique())}", part["hardware"].iloc[0]]
        if points["source"].nunique() > 1:
            facts[0] += f" ({str(source).split(': ')[-1].split(' (')[0]})"
        if len(counts := part["n"].dropna().astype(int)):
            fewest, most = counts.min(), counts.max()
            facts.append(f"n = {fewest}" if fewest == most else f"n = {fewest} to {most}")
        if len(intervals := part["interval"].dropna().unique()):
            facts.append(f"error bars: {', '.join(intervals)}")
        sentences.append("; ".join(facts) + ".")
    return sentences


def _typed(part: pd.DataFrame) -> pd.DataFrame:
    """With x as numbers if all of it is."""
    numbers = pd.to_numeric(part["x"], errors="coerce")
    if numbers.isna().any():
        return part.assign(x=part["x"].astype(str))
    return part.assign(x=numbers.astype(int) if (numbers % 1 == 0).all() else numbers)


def _handles(points: pd.DataFrame, as_lines: bool) -> list[Artist]:
    edge: dict[str, Any] = {"markeredgecolor": INK, "markeredgewidth": 0.3, "markersize": 4}
    return [
        Line2D([], [], color=one.colour, marker=one.marker, dashes=one.dashes, label=name, **edge)
        if as_lines
        else Patch(facecolor=one.colour, hatch=one.hatch, edgecolor=INK, lw=0.5, label=name)
        for name, one in sorted(
            looks(points).items(), key=lambda pair: pair[1] != theme.LOOKS["plain"]
        )
    ]


class Sheet:
    """Draw on `panels()`, then `publish()`.

    `columns` panels stand side by side (by default all), each row of them `height` inches high.
    `widths` gives a panel's share of its row by name; `sharey` joins the y axes within a source.
    """

    def __init__(
        self,
        name: str,
        points: pd.DataFrame,
        *,
        columns: int | None = None,
        height: float = 2.0,
        widths: dict[str, float] | None = None,
        sharey: bool = False,
    ) -> None:
        theme.apply()
        self.item = catalog.item(name)
        self.points = points
        self.figure = Figure(figsize=(theme.WIDTH, 1), layout="constrained")
        self._panels: list[tuple[Axes, pd.DataFrame]] = []
        self._blocks: list[tuple[SubFigure, pd.DataFrame]] = []
        sources = [part for _, part in points.groupby("source", sort=False)]
        if not sources:
            return
        across = [min(columns or math.inf, part["panel"].nunique()) for part in sources]
        down = [math.ceil(p["panel"].nunique() / n) for p, n in zip(sources, across, strict=True)]
        heights = [rows * height + LEGEND_HEIGHT for rows in down]
        self.figure.set_figheight(sum(heights))
        blocks = self.figure.subfigures(len(sources), 1, squeeze=False, height_ratios=heights)
        for block, part, rows, count in zip(blocks.flat, sources, down, across, strict=True):
            panels = dict(list(part.groupby("panel", sort=False)))
            ratios = [(widths or {}).get(panel, 1) for panel in panels][: int(count)]
            axes = block.subplots(
                rows, int(count), squeeze=False, sharey=sharey, width_ratios=ratios
            )
            for ax in axes.flat[len(panels) :]:
                ax.remove()
            for ax, (panel, own) in zip(axes.flat, panels.items(), strict=False):
                ax.set_title(panel)
                self._panels.append((ax, _typed(own)))
            self._blocks.append((block, part))

    def panels(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Each panel's axes, with its points."""
        return iter(self._panels)

    def _missing(self) -> str:
        if len(self.points):
            return ""
        return (
            "Not measured in this campaign. To measure it: "
            f"scripts/run snakemake --cores 4 all --config only={self.item.experiment}"
        )

    def _add_legends(self) -> None:
        for block, part in self._blocks:
            handles = _handles(part, as_lines=not any(ax.patches for ax in block.axes))
            block.legend(
                handles=handles,
                loc="outside upper center",
                ncols=min(len(handles), 5),
                title=part["source"].iloc[0],
                title_fontproperties={"weight": "bold", "size": 8.5},
            )

    def _add_note(self, sentences: list[str]) -> None:
        lines = [line for text in sentences for line in textwrap.wrap(text, NOTE_CHARACTERS)]
        self.figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=NOTE_SIZE, color="0.25")
        self.figure.set_figheight(self.figure.get_figheight() + 0.11 * len(lines))

    def publish(self, note: str = "") -> None:
        """Writes the PDF, PNG and CSV into figures/, and shows the figure."""
        study, missing = Study.find(), self._missing()
        self._add_legends()
        self._add_note([note, *provenance(self.points), missing])
        stem = study.figures / self.item.id
        output.write_csv(self.points, stem.with_suffix(".csv"))
        # Without dates and versions, equal data give equal bytes.
        self.figure.savefig(stem.with_suffix(".png"), dpi=DPI, metadata={"Software": None})
        self.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        origins = list(self.points["origin"].unique())
        output.write_facts(study, self.item, output.Facts(origins, missing))
        image = Image(stem.with_suffix(".png").read_bytes(), width=840, alt=self.item.title)
        display(image, metadata={output.MARK: self.item.id})
