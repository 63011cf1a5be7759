"""A figure: a block of panels for each source of data, above a note on where each came from."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from teecost import catalog
from teecost.drawing import canvas, output, stated, theme
from teecost.drawing.marks import looks
from teecost.drawing.theme import INK
from teecost.study import Study

LEGEND_HEIGHT = 0.45
LEGEND_CHARACTERS = 125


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


def _labels(axes: Sequence[Axes]) -> set[object]:
    return {line.get_label() for ax in axes for line in ax.lines}


class Sheet:
    """Draw on `panels()`, then `publish()`.

    `columns` panels stand side by side (by default all), each row of them `height` inches high.
    `widths` gives a panel's share of its row by name; `sharey` joins the y axes within a source.
    `heights` gives the multiple of `height` for a row that begins with the named panel.
    With `rows`, a function from a source's points to the panels of each row, rows may differ.
    """

    def __init__(
        self,
        name: str,
        points: pd.DataFrame,
        *,
        columns: int | None = None,
        height: float = 2.0,
        widths: dict[str, float] | None = None,
        heights: dict[str, float] | None = None,
        sharey: bool = False,
        rows: Callable[[pd.DataFrame], list[list[str]]] | None = None,
    ) -> None:
        theme.apply()
        self.item = catalog.item(name)
        self.points = points
        self.figure = Figure(figsize=(theme.WIDTH, 1), layout="constrained")
        self._panels: list[tuple[Axes, pd.DataFrame]] = []
        self._blocks: list[tuple[SubFigure, pd.DataFrame]] = []
        sources = [part for _, part in points.groupby("source", sort=False)]
        if not sources:
            ax = self.figure.add_subplot()
            ax.text(0.5, 0.5, "Not measured", ha="center", va="center", color="0.4")
            ax.set_axis_off()
            return
        if rows:
            self._lay_out([(part, rows(part)) for part in sources], height)
            return
        across = [min(columns or math.inf, part["panel"].nunique()) for part in sources]
        down = [
            [(heights or {}).get(panel, 1) for panel in part["panel"].unique()[:: int(count)]]
            for part, count in zip(sources, across, strict=True)
        ]
        inches = [sum(own) * height + LEGEND_HEIGHT for own in down]
        self.figure.set_figheight(sum(inches))
        blocks = self.figure.subfigures(len(sources), 1, squeeze=False, height_ratios=inches)
        for block, part, shares, count in zip(blocks.flat, sources, down, across, strict=True):
            panels = dict(list(part.groupby("panel", sort=False)))
            ratios = [(widths or {}).get(panel, 1) for panel in panels][: int(count)]
            axes = block.subplots(
                len(shares),
                int(count),
                squeeze=False,
                sharey=sharey,
                width_ratios=ratios,
                height_ratios=shares,
            )
            for ax in axes.flat[len(panels) :]:
                ax.remove()
            for ax, (panel, own) in zip(axes.flat, panels.items(), strict=False):
                ax.set_title(panel)
                self._panels.append((ax, _typed(own)))
            self._blocks.append((block, part))

    def _lay_out(self, sources: list[tuple[pd.DataFrame, list[list[str]]]], height: float) -> None:
        inches = [len(rows) * height + LEGEND_HEIGHT for _, rows in sources]
        self.figure.set_figheight(sum(inches))
        blocks = self.figure.subfigures(len(sources), 1, squeeze=False, height_ratios=inches)
        for block, (part, rows) in zip(blocks.flat, sources, strict=True):
            across = math.lcm(*map(len, rows))
            mosaic: Any = [[one for one in row for _ in range(across // len(row))] for row in rows]
            for panel, ax in block.subplot_mosaic(mosaic).items():
                ax.set_title(str(panel))
                self._panels.append((ax, _typed(part[part["panel"] == panel])))
            self._blocks.append((block, part))

    def panels(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Each panel's axes, with its points."""
        return iter(self._panels)

    def _add_legends(self, legend: bool, extra: Sequence[Artist]) -> None:
        for block, part in self._blocks:
            as_lines = not any(ax.patches or ax.artists for ax in block.axes)
            as_lines &= not (part["origin"] == "printed").any()
            # An entry for a labelled line is only for the blocks that have the line.
            absent = _labels(self.figure.axes) - _labels(block.axes)
            further = [one for one in extra if one.get_label() not in absent]
            handles = [*(_handles(part, as_lines) if legend else []), *further]
            if not handles:
                block.suptitle(part["source"].iloc[0], weight="bold", size=8.5)
                continue
            longest = max(len(str(handle.get_label())) for handle in handles)
            rows = math.ceil(len(handles) / max(1, LEGEND_CHARACTERS // (longest + 9)))
            block.legend(
                handles=handles,
                loc="outside upper center",
                ncols=math.ceil(len(handles) / rows),
                title=part["source"].iloc[0],
                title_fontproperties={"weight": "bold", "size": 8.5},
            )

    def _add_note(self, sentences: list[str]) -> None:
        lines = canvas.note_lines(sentences)
        self.figure.supxlabel(
            "\n".join(lines), x=0.01, ha="left", size=canvas.NOTE_SIZE, color="0.25"
        )
        self.figure.set_figheight(
            self.figure.get_figheight() + canvas.NOTE_LINE_INCHES * len(lines)
        )

    def publish(
        self, note: str = "", legend: bool = True, extra: Sequence[Artist] = (), lacking: str = ""
    ) -> None:
        """Writes the PDF, PNG and CSV into figures/, and shows the figure.

        `extra` are further entries for the legend; `legend` says whether it has the series.
        `lacking` is what else is missing, for the note and the index.
        """
        facts = output.facts_of(self.item, self.points)
        missing = facts.missing
        facts = replace(facts, missing=f"{facts.missing} {lacking}".strip())
        forms = dict.fromkeys(filter(None, map(stated.EXPLANATIONS.get, self.points["form"])))
        marks = f"Marks: {'; '.join(forms)}." if forms else ""
        words = set(re.findall(r"\w+", " ".join(self.points["series"].unique())))
        terms = catalog.paper(self.item.paper).terms.items()
        spelt = [f"{term}: {meaning}." for term, meaning in terms if term in words]
        note = " ".join(filter(None, [note.strip(), *spelt, marks]))
        self._add_legends(legend, extra)
        self._add_note([note, *output.provenance(self.points), missing, lacking])
        output.write_csv(self.points, Study.find().figures / f"{self.item.id}.csv")
        canvas.save(self.figure, self.item, facts)
