"""Points as long data, from which seaborn draws both a value and its interval.

Seaborn computes its intervals from rows, and ours are finished. So a point becomes three rows, with
its lower end, its value and its upper end in the one column `value`. Their median is the value, and
their extremes are the interval. Whatever a reader does to that column, they stay together.
"""

import numpy as np
import pandas as pd

from teecost.errors import TeecostError

# The columns that number a point, and say which of its numbers a row holds.
NUMBER, END = "point", "end"
ENDS, BOX_ENDS = ["low", "value", "high"], ["min", "low", "value", "high", "max"]
# The column in which `Results.points` keeps a copy of ENDS.
GIVEN = "given"


def as_long(points: pd.DataFrame, boxes: bool = False) -> pd.DataFrame:
    """Give three rows for each point, or five for a box. A bound has one row, and a range two."""
    numbered = points if NUMBER in points else points.assign(**{NUMBER: range(len(points))})
    ends = numbered.set_index(NUMBER).reindex(columns=BOX_ENDS if boxes else ENDS).astype(float)
    ends = ends.apply(lambda end: end.fillna(ends["value"])) if len(ends) else ends
    is_absent = ends.isna().all(axis="columns")
    rows = ends.melt(var_name=END, value_name="number", ignore_index=False).reset_index()
    rows = rows[rows["number"].notna() | (rows[NUMBER].map(is_absent) & (rows[END] == "value"))]
    long = numbered.drop(columns=BOX_ENDS, errors="ignore").merge(rows, on=NUMBER)
    return long.rename(columns={"number": "value"})


def as_wide(long: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each point again, with its number as the index."""
    if END not in long:
        raise TeecostError("give the rows that `Sheet.panels` yields, and keep their columns.")
    ends = long.pivot(index=NUMBER, columns=END, values="value").reindex(columns=BOX_ENDS)
    points = long.drop_duplicates(NUMBER).set_index(NUMBER).drop(columns=END)
    points = points.assign(**{end: ends[end] for end in BOX_ENDS})
    # A change such as 100 - value turns an interval around.
    is_turned, has_none = points["low"] > points["high"], points["low"] == points["high"]
    return points.assign(
        low=points["low"].mask(is_turned, points["high"]).mask(has_none),
        high=points["high"].mask(is_turned, points["low"]).mask(has_none),
    )


def middle(values: pd.Series) -> float:
    """For seaborn's `estimator`. A bound or a range has no value, and so gets no bar."""
    if len(values) not in (1, 2, 3, 5):
        raise TeecostError(
            "several points share one place in this plot. Tell them apart by `x` or `hue`."
        )
    return float(np.median(values)) if len(values) > 2 else np.nan


def extremes(values: pd.Series) -> tuple[float, float]:
    """For seaborn's `errorbar`."""
    low, high = values.min(), values.max()
    return (low, high) if len(values) > 2 and low < high else (np.nan, np.nan)


def _refuse(points: pd.DataFrame, is_wrong: pd.Series, what: str) -> None:
    if is_wrong.any():
        point = points[is_wrong].iloc[0]
        raise TeecostError(
            f"{point['series']} at {point['x']} {what}. To change a unit, change `value` inside "
            "the loop over `panels()`, where it also holds the intervals; and set `unit` too."
        )


def check(points: pd.DataFrame) -> None:
    """Raise an error for numbers that cannot be true."""
    ends = points.reindex(columns=ENDS).astype(float)
    value, slack = ends["value"], 1e-9 * ends["value"].abs()
    is_outside = (value < ends["low"] - slack) | (value > ends["high"] + slack)
    _refuse(points, is_outside, "lies outside its own interval")
    is_share = (points.reindex(columns=["of"])["of"] == "rate") & (points["unit"] == "%")
    _refuse(points, is_share & (value.fillna(ends["high"]) > 100), "loses over 100 % of a rate")
    if GIVEN in points and len(points):
        copies = (own if isinstance(own, tuple) else (np.nan,) * 3 for own in points[GIVEN])
        given = pd.DataFrame(copies, points.index, ENDS)
        is_changed = given.notna() & ends.notna() & (given != ends)
        if ends[["low", "high"]].notna().any(axis=None) and not is_changed.drop(
            columns="value"
        ).any(axis=None):
            _refuse(points, is_changed["value"], "has a new value, and `low` and `high` have not")
