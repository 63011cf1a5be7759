"""Lays out points as Tables 1 to 3."""

from typing import Any

import pandas as pd

from teecost.papers.catalog import OVERHEAD
from teecost.report.drawing.stated import spell


def _format_cell(point: Any) -> str:
    if point.origin == "derived":
        return f"{point.value:.2f} %"
    if point.origin != "measured":
        return f"{spell(point)} {point.unit}"
    form = ".2f" if point.unit == "%" else ",.0f" if point.value >= 1000 else ",.1f"
    ends = f" ({point.low:{form}} to {point.high:{form}})" if pd.notna(point.low) else ""
    return f"{point.value:{form}} {point.unit}{ends}".replace("-", "−")


def as_table(points: pd.DataFrame, **headings: str) -> pd.DataFrame:
    """Give a column for each x, and a row for each source and each value of the columns named."""
    if points.empty:
        return pd.DataFrame(columns=list(headings.values()))
    is_overhead, is_measured = points["panel"] == OVERHEAD, points["origin"] == "measured"
    names = (f"{OVERHEAD}, " + points["series"]).where(is_measured, OVERHEAD)
    points = points.assign(
        cell=list(map(_format_cell, points.itertuples())),
        series=points["series"].mask(is_overhead, names),
    )
    groups = ["source"]
    if "panel" in headings:
        # A measured overhead's x begins with its disk.
        parts = points["x"].str.rpartition(", ")
        points = points.assign(panel=points["panel"].mask(is_overhead, parts[0]), x=parts[2])
        groups.append("panel")
    rows = [
        {"Source": row["source"].iloc[0]}
        | dict(zip(headings.values(), key, strict=True))
        | row.set_index("x")["cell"].to_dict()
        for _, block in points.groupby("source", sort=False)
        for _, group in block.groupby(groups, sort=False)
        for key, row in group.groupby(list(headings), sort=False)
    ]
    table = pd.DataFrame(rows)
    if not is_measured.any():
        return table.drop(columns="Source")
    return table.assign(Source=table["Source"].mask(table["Source"].duplicated(), ""))
