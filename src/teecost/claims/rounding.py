"""A printed number stands for every value that rounds to it, so arithmetic gives a range."""

import numpy as np
import pandas as pd

from teecost.claims.claim import Computation, Data, evaluate
from teecost.claims.stated import last_digit
from teecost.papers.catalog import Paper
from teecost.published import shipped
from teecost.published.shipped import KEY, x_text

# The numbers of printed.csv, and the names under which a computation asks for them.
STATS = {"value": "mean", "low": "low", "high": "high"}


def printed_points(paper: Paper) -> pd.DataFrame:
    """The printed numbers, each with its spelling: 14.50 is more precise than 14.5."""
    points = shipped.printed(paper).rename(columns=STATS)
    if points.empty:
        return points
    spelt = pd.read_csv(paper.published / "printed.csv", dtype=str)
    return points.assign(**{f"{STATS[name]}_text": spelt[name] for name in STATS if name in spelt})


def bounds(computation: Computation, printed: Data) -> tuple[list[float], list[float]]:
    """The lowest and the highest that each result can be, over all that rounds to its inputs.

    Within so small a range a result only rises or only falls with each input. Its extremes are
    therefore where every input is at an end of its own range.
    """
    points = printed.points.reset_index(drop=True)
    as_printed = type(printed)(points)
    results = np.array(evaluate(computation, as_printed))
    used = points[pd.MultiIndex.from_frame(points[KEY]).isin(as_printed.used)]
    inputs = [
        (row, stat, last_digit(point.get(f"{stat}_text") or x_text(point[stat])) / 2)
        for row, point in used.iterrows()
        for stat in STATS.values()
        if pd.notna(point.get(stat))
    ]

    def moved(directions: np.ndarray) -> np.ndarray:
        table = used.astype({stat: float for _, stat, _ in inputs})
        for (row, stat, half), direction in zip(inputs, directions, strict=True):
            table.loc[row, stat] += direction * half
        return np.array(evaluate(computation, type(printed)(table)))

    # A row for each result: 1 where an input raises it, and −1 where it lowers it.
    slopes = np.sign([moved(alone) - results for alone in np.eye(len(inputs))]).T
    lowest = [float(moved(-slope)[index]) for index, slope in enumerate(slopes)]
    highest = [float(moved(slope)[index]) for index, slope in enumerate(slopes)]
    return lowest, highest
