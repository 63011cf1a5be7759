"""Turns the authors' runs into rows of statistics.csv."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.published.shipped import x_text

Row = dict[str, Any]


@dataclass(frozen=True)
class Place:
    """Where a point is drawn. The item "claims" holds what only a claim needs."""

    item: str
    # That of its panel.
    key: str
    series: str
    x: str | float
    # See teecost.report.drawing.theme.look.
    style: str


def _row(place: Place, origin: str, unit: str, formula: str, *runs: pd.DataFrame) -> Row:
    if any(part.empty for part in runs):
        raise ValueError(f"no run belongs to {place}")
    files = " ".join(sorted({file for part in runs for file in part["file"]}))
    x = x_text(place.x)
    return asdict(place) | {
        "x": x,
        "origin": origin,
        "unit": unit,
        "formula": formula,
        "file": files,
    }


def point(place: Place, runs: pd.DataFrame, formula: str) -> Row:
    """The statistics of the `value` of tidy rows, one for each run, in their `unit`."""
    row = _row(place, "authors", " ".join(runs["unit"].unique()), formula, runs)
    values = runs["value"].astype(float)
    quantiles = values.quantile([0, 0.25, 0.5, 0.75, 1])
    row |= dict(zip(("min", "q1", "median", "q3", "max"), quantiles, strict=True))
    return row | {"n": len(values), "mean": values.mean(), "sd": values.std()}


def ratio(place: Place, above: pd.DataFrame, below: pd.DataFrame, formula: str) -> Row:
    """The ratio of two means. The runs are not paired, so its 95 % interval is Welch's, on the
    logarithm of the ratio."""
    row = _row(place, "derived", "×", formula, above, below)
    sides = [runs["value"].to_numpy(float) for runs in (above, below)]
    counts = np.array([len(side) for side in sides])
    value = sides[0].mean() / sides[1].mean()
    row |= {"n": int(counts.min()), "mean": value}
    if counts.min() > 1:
        variances = np.array([side.var(ddof=1) / side.mean() ** 2 for side in sides]) / counts
        if total := variances.sum():
            half = stdtrit(total**2 / (variances**2 / (counts - 1)).sum(), 0.975) * np.sqrt(total)
            row |= {"low": value * np.exp(-half), "high": value * np.exp(half)}
    return row


def derived(place: Place, value: float, unit: str, runs: pd.DataFrame, formula: str) -> Row:
    """A number that nobody measured, computed from `runs` by `formula`."""
    return _row(place, "derived", unit, formula, runs) | {"mean": value}
