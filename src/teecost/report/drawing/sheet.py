"""A figure: a block of panels for each source of data, above one line on where they came from."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.container import Container
from matplotlib.figure import Figure, SubFigure

from teecost.papers import catalog
from teecost.report.drawing import canvas, captions, intervals, output, placing, stated, theme
from teecost.report.drawing.intervals import NUMBER
from teecost.study import Study

NO_NUMBER = "There is no number to draw in this figure."
# A grid may give a figure any number of blocks. The CSV has those beyond this many.
MOST_BLOCKS = 8
LEGEND_HEIGHT = 0.45
LEGEND_CHARACTERS, TITLE_CHARACTERS = 125, 92


def _typed(part: pd.DataFrame) -> pd.DataFrame:
    """With x as numbers if all of it is."""
    numbers = pd.to_numeric(part["x"], errors="coerce")
    if numbers.isna().any():
        return part.assign(x=part["x"].astype(str))
    return part.assign(x=numbers.astype(int) if (numbers % 1 == 0).all() else numbers)


def _fits_a_column(points: pd.DataFrame) -> bool:
    return points["panel"].nunique() == 1 and points["x"].nunique() <= 5 and len(points) <= 15


class Sheet:
    """Draw on `panels()`, then `publish()`.

    `columns` panels stand side by side (by default all), each row of them `height` inches high.
    `widths` gives a panel's share of its row by name; `sharey` joins the y axes within a source.
    `heights` gives the multiple of `height` for a row that begins with the named panel.
    With `rows`, a function from a source's points to the panels of each row, rows may differ.
    A figure is two columns of a paper wide. With `narrow` it is one, if each source has a single
    panel of few marks. A panel without any number is not drawn.
    `palette` and `markers` are for seaborn, and give each series the look of its kind of target.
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
        narrow: bool = False,
    ) -> None:
        theme.apply()
        self.item = catalog.item(name)
        output.check_points(self.item, points)
        self.points = points = points.reset_index(drop=True)
        looks = points.drop_duplicates("series").set_index("series")["style"].map(theme.look)
        self.palette = {series: look.colour for series, look in looks.items()}
        self.markers = {series: look.marker for series, look in looks.items()}
        self._panels: list[tuple[Axes, pd.DataFrame]] = []
        self._blocks: list[tuple[SubFigure, pd.DataFrame]] = []
        has_number = points["form"] != "missing"
        in_use = has_number.groupby([points["source"], points["panel"]]).transform("any")
        self._drawn = points.assign(**{NUMBER: points.index})[in_use.to_numpy(bool)]
        self._not_shown = list(self._drawn["source"].unique()[MOST_BLOCKS:])
        self._drawn = self._drawn[~self._drawn["source"].isin(self._not_shown)]
        sources = [part for _, part in self._drawn.groupby("source", sort=False)]
        width = theme.COLUMN if narrow and all(map(_fits_a_column, sources)) else theme.WIDTH
        self.figure = Figure(figsize=(width, 1), layout="constrained")
        if not sources:
            self.figure.set_size_inches(theme.WIDTH, 0.9)
            text = textwrap.fill(f"{NO_NUMBER} {self.item.missing}", TITLE_CHARACTERS)
            self.figure.text(0.5, 0.6, text, ha="center", va="center", size=9, parse_math=False)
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
        """Give each panel's axes, and its points as long data: see `intervals.as_long`."""
        for ax, points in self._panels:
            with sns.color_palette([self.palette[series] for series in points["series"].unique()]):
                yield ax, intervals.as_long(points, self.item.boxes)

    def _share_colours(self, axes: list[Axes]) -> bool:
        """Whether one legend is true of all panels. Seaborn deals out a named palette in each."""
        pairs = {
            (name, placing.colour_of(handle))
            for ax in axes
            for name, handle in placing.legend_entries(ax).items()
            if name in self.palette and not (isinstance(handle, Container) and not handle)
        }
        if all(same_color(colour, self.palette[name]) for name, colour in pairs):
            return True
        return len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs})

    def _merge_legends(self, legend: bool, extra: Sequence[Artist]) -> None:
        """Give each block one legend, in place of those that seaborn gave its panels."""
        share = self.figure.get_figwidth() / theme.WIDTH
        for block, part in self._blocks:
            title = textwrap.fill(part["source"].iloc[0], int(share * TITLE_CHARACTERS))
            if legend and not self._share_colours(block.axes):
                block.suptitle(title, weight="bold", size=8.5)
                for ax in block.axes:
                    ax.legend()
                continue
            entries: dict[str, Any] = {}
            for ax in block.axes:
                entries = placing.legend_entries(ax) | entries
                ax.legend([]).remove()
            ordered = part.sort_values("style", key=lambda styles: styles != "plain", kind="stable")
            series = [name for name in ordered["series"].unique() if name in entries]
            others = [entry for name, entry in entries.items() if name not in series]
            handles = [*(entries[name] for name in series if legend), *others, *extra]
            if not handles:
                block.suptitle(title, weight="bold", size=8.5)
                continue
            longest = max(len(str(handle.get_label())) for handle in handles)
            rows = math.ceil(len(handles) / max(1, int(share * LEGEND_CHARACTERS) // (longest + 9)))
            block.legend(
                handles=handles,
                loc="outside upper center",
                ncols=math.ceil(len(handles) / rows),
                title=title,
                alignment="center",
                title_fontproperties={"weight": "bold", "size": 8.5},
            )

    def _as_drawn(self) -> pd.DataFrame:
        """Give the points without those that the loop left out, and in the units that it set."""
        points = self.points.assign(spot=None)
        for ax, given in ((ax, own) for ax, own in self._panels if ax in placing.PLACED):
            drawn = placing.PLACED[ax].points
            points = points.drop(given.index.difference(drawn.index))
            before = points.loc[drawn.index]
            is_scaled = (drawn["value"] - before["value"].astype(float)).abs() > 0
            converted = drawn.loc[(drawn["unit"] != before["unit"]) | is_scaled]
            columns = [*intervals.BOX_ENDS, "unit"]
            points.loc[converted.index, columns] = converted[columns]
            if "formula" in points:
                was = before.loc[converted.index].dropna(subset="formula").query("formula != ''")
                for number, formula, unit in was[["formula", "unit"]].itertuples():
                    points.at[number, "formula"] = f"{formula}, in {unit}; then converted"
        return points

    def _locate(self, points: pd.DataFrame) -> None:
        """Give each drawn point its `spot`: percent from the left and from the top of the page."""
        canvas.lay_out(self.figure)
        for ax in (ax for ax, _ in self._panels if ax in placing.PLACED):
            placed = placing.PLACED[ax]
            ends = placed.points[["value", "high", "low"]].bfill(axis="columns")["value"]
            for number, centre in placed.points["centre"].items():
                points.at[number, "spot"] = canvas.find_spot(ax, *placed.xy(centre, ends[number]))

    def publish(
        self, note: str = "", legend: bool = True, extra: Sequence[Artist] = (), lacking: str = ""
    ) -> None:
        """Write the PDF, PNG, CSV and LaTeX caption into figures/, and show the figure.

        `note` goes into the caption, and `lacking` says what else is missing. `extra` are further
        entries for the legend; `legend` says whether it has the series.
        """
        points = self._as_drawn()
        facts = output.facts_of(self.item, points)
        drawn = points[points.index.isin(self._drawn.index)]
        forms = dict.fromkeys(filter(None, map(stated.EXPLANATIONS.get, drawn["form"])))
        marks = f"Marks: {'; '.join(forms)}." if forms else ""
        spelt = output.spell_terms(self.item, drawn)
        notes = list(filter(None, [note.strip(), *spelt, marks, *output.provenance(drawn)]))
        if self._not_shown:
            first, count = self._not_shown[0], len(self._not_shown)
            notes.append(f"Not shown, and in the CSV: {count} more blocks, from {first} on.")
        self._merge_legends(legend, extra)
        if len(drawn):
            canvas.add_origin(self.figure, f"{captions.state_origin(drawn)} {self.item.missing}")
        self._locate(points)
        # Without any measurement, the facts already have the reason and the command.
        lacking = lacking if "measured" in facts.origins or not facts.command else ""
        missing, described = f"{facts.missing} {lacking}".strip(), output.describe_points(points)
        facts = replace(facts, missing=missing, notes=notes, points=described, drawn=len(drawn) > 0)
        output.write_points(points, Study.find().figures / f"{self.item.id}.csv")
        # A paper's reader needs the cautions, such as an override, and no command.
        own = drawn[(drawn["origin"] == "measured") & (drawn["form"] == "point")]
        cautions = own["text"].dropna().unique()
        item = self.item
        # A paper's caption describes its own runs, which a figure of measured points does not show.
        if len(own) == len(drawn) and item in (paper := catalog.paper(item.paper)).items:
            item = replace(item, caption="In the paper: " * bool(paper.kinds) + item.caption)
        canvas.save(self.figure, item, facts, [*notes, item.missing, *cautions])
