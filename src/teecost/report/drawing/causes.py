"""The frame around the figure of causes, and its files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from teecost.analysis.causes import CONTROL, MECHANISM, REST, TEE, as_slowdowns
from teecost.files import write_json
from teecost.report.drawing import canvas, captions, intervals, output, theme
from teecost.study import Study

TICKS = (0.2, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50, 100)
ROW_INCHES, FRAME_INCHES = 0.17, 1.0


def _with_rows(points: pd.DataFrame) -> pd.DataFrame:
    """Add `y`: a line for each mechanism of each workload, on which its cases are spread."""
    ordered = points.sort_values(["experiment", "role", "mechanism", "ratio"], key=_rank)
    lines = ordered.groupby(["experiment", "mechanism"], sort=False)
    spread = (lines.cumcount() + 0.5) / lines["ratio"].transform("size") - 0.5
    workloads = ordered.groupby("experiment", sort=False).ngroup()
    return ordered.assign(y=lines.ngroup() + 0.7 * workloads + 0.8 * spread)


def _rank(column: pd.Series) -> pd.Series:
    if column.name != "role":
        return column
    return column.map({TEE: 0, MECHANISM: 1, REST: 2, CONTROL: 3})


def _finish(ax: Axes, points: pd.DataFrame) -> None:
    rows = points.groupby("experiment", sort=False)["y"].agg(["min", "max"])
    ax.set_yticks(rows.mean(axis=1), rows.index)
    for between in (rows["max"].to_numpy()[:-1] + rows["min"].to_numpy()[1:]) / 2:
        ax.axhline(between, color="0.85", linewidth=0.6)
    ax.axvline(1, color=theme.INK, linewidth=0.7)
    ax.set(
        xscale="log", ylabel="", xlabel="Time for the same work (× the plain baseline), log scale"
    )
    ax.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    ax.minorticks_off()
    ends = min(0.65, points["ratio"].min() / 1.2), max(1.6, points["ratio"].max() * 1.3)
    ax.set(xlim=ends, ylim=(points["y"].max() + 0.8, -0.8))
    ax.grid(axis="x")
    ax.grid(axis="y", visible=False)
    if ax.get_legend():
        sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1), title=None, handletextpad=0.1)
    first, counts = points.iloc[0], sorted({points["n"].min(), points["n"].max()})
    about = f"{first['hardware']}; n = {' to '.join(map(str, counts))}"
    ax.set_title(f"{first['source']}\n{about}", loc="left")


def state_origin(table: pd.DataFrame) -> str:
    """Give the line of origin that every other figure has too."""
    kinds = table["mechanism"].mask(table["role"] == CONTROL, "plain")
    kinds = kinds.replace(r" \(unverified\)", "-unverified", regex=True)
    measured = kinds.where(table["origin"] == "measured")
    # A ratio of no comparison of the campaign is derived from the files of a paper's authors.
    files = table["source"].where(table["comparison"] == "")
    return captions.state_origin(table.assign(form="point", kinds=measured, file=files))


def points_path(study: Study) -> Path:
    return study.derived_of(study.campaign) / "items" / "causes.json"


class CausesSheet:
    """As `Sheet`, with a panel for each source of a table of causes."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table, slowdowns = table, as_slowdowns(table)
        self._sources = [_with_rows(own) for _, own in slowdowns.groupby("source", sort=False)]
        kinds = table["mechanism"].mask(table["role"] == CONTROL, "plain")
        colours = kinds.map(theme.palette(kinds)).mask(table["role"] == REST, "0.45")
        self.palette = dict(zip(table["mechanism"], colours, strict=True))
        inches = [FRAME_INCHES + (own["y"].max() + 1) * ROW_INCHES for own in self._sources] or [1]
        self.figure = theme.new_figure(sum(inches))
        self._axes = self.figure.subplots(len(inches), squeeze=False, height_ratios=inches).ravel()
        if table.empty:
            self._axes[0].text(0.5, 0.5, "No overhead was measured.", ha="center", va="center")
            self._axes[0].set_axis_off()

    def panels(self) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """The rows have the slowdown as `value`, their line as `y`, and a `verdict`."""
        for ax, points in zip(self._axes, self._sources, strict=False):
            verdicts = points["resolved"].map({True: "resolved", False: "not resolved"})
            points = points.assign(value=points["ratio"], verdict=verdicts.fillna("not tested"))
            yield ax, intervals.as_long(points)

    def _describe_points(self) -> Iterator[dict[str, Any]]:
        """Give what the report shows on a click, and where."""
        for ax, points in zip(self._axes, self._sources, strict=False):
            spots = [canvas.find_spot(ax, *place) for place in points[["ratio", "y"]].to_numpy()]
            shown = points.assign(panel=points["experiment"], series=points["mechanism"])
            shown = shown.assign(x=points["case"], value=points["ratio"], unit="×", spot=spots)
            keys = points[["comparison", "case", "metric"]].to_numpy().tolist()
            for point, key in zip(output.describe_points(shown), keys, strict=True):
                yield point | {"key": key}

    def publish(self) -> None:
        """Write causes.csv, .pdf and .png, and show the figure."""
        stem = (study := Study.find()).figures / "causes"
        for ax, points in zip(self._axes, self._sources, strict=False):
            _finish(ax, points)
        output.write_csv(self._table, stem.with_suffix(".csv"))
        if len(self._table):
            canvas.add_origin(self.figure, state_origin(self._table))
        canvas.write(self.figure, stem)
        if study.campaign:
            write_json(points_path(study), list(self._describe_points()))
        canvas.show(self.figure, "Overheads by mechanism")
