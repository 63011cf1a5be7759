"""The frame around the figure of causes, and its files."""

from typing import Any

import pandas as pd
from IPython.display import Image, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from teecost.analysis.causes import CONTROL, IF_ADDING, MECHANISM, REST, TEE
from teecost.report.drawing import canvas, captions, output, theme
from teecost.study import Study

TICKS = (0.2, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50, 100)
ROW_INCHES, FRAME_INCHES = 0.17, 1.0


def mark(mechanism: str, role: str) -> dict[str, Any]:
    """Give the colour and the marker of a series."""
    if role == REST:
        return {"color": "0.45", "marker": "X" if mechanism == IF_ADDING else "o"}
    look = theme.look("plain" if role == CONTROL else mechanism)
    return {"color": look.colour, "marker": look.marker}


def with_rows(points: pd.DataFrame) -> pd.DataFrame:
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


def lay_out(sources: list[pd.DataFrame]) -> tuple[Figure, list[Axes]]:
    """Give a panel for each source's points, as high as `with_rows` needs."""
    theme.apply()
    inches = [FRAME_INCHES + (points["y"].max() + 1) * ROW_INCHES for points in sources] or [1]
    figure = Figure(figsize=(theme.WIDTH, sum(inches)), layout="constrained")
    axes = list(figure.subplots(len(inches), squeeze=False, height_ratios=inches).flat)
    if not sources:
        axes[0].text(0.5, 0.5, "No overhead was measured.", ha="center", va="center")
        axes[0].set_axis_off()
    return figure, axes


def finish(ax: Axes, points: pd.DataFrame) -> None:
    rows = points.groupby("experiment", sort=False)["y"].agg(["min", "max"])
    ax.set_yticks(rows.mean(axis=1), rows.index)
    for between in (rows["max"].to_numpy()[:-1] + rows["min"].to_numpy()[1:]) / 2:
        ax.axhline(between, color="0.85", linewidth=0.6)
    ax.axvline(1, color=theme.INK, linewidth=0.7)
    ax.set(xscale="log", xlabel="Time for the same work (× the plain baseline), log scale")
    ax.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    ax.minorticks_off()
    ends = min(0.65, points["ratio"].min() / 1.2), max(1.6, points["ratio"].max() * 1.3)
    ax.set(xlim=ends, ylim=(points["y"].max() + 0.8, -0.8))
    ax.grid(axis="x")
    ax.grid(axis="y", visible=False)
    series = points.drop_duplicates("mechanism").sort_values("role", key=_rank, kind="stable")
    handles = [
        Line2D([], [], ls="", ms=4, label=name, **mark(name, role))
        for name, role in zip(series["mechanism"], series["role"], strict=True)
    ]
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.1)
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


def publish(study: Study, table: pd.DataFrame, figure: Figure) -> None:
    """Write figures/causes.csv, .pdf and .png, and show the figure."""
    stem = study.figures / "causes"
    output.write_csv(table, stem.with_suffix(".csv"))
    if len(table):
        canvas.add_origin(figure, state_origin(table))
    canvas.write(figure, stem)
    display(Image(stem.with_suffix(".png").read_bytes(), width=840, alt="Overheads by mechanism"))
