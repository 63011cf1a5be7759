"""The authors' points that claims need and no figure shows."""

import pandas as pd

from teecost.analysis.marking import in_ms
from teecost.published.summarise import summarise

from ..setup import LOOP_NAMES, ROWS_PER_MIB
from .files import COLUMNS


def _misses(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the hash join's cache misses for each row of both tables."""
    runs = runs.query("file.str.endswith('random-access-pht.csv') and unit == 'misses/row'")
    # Each phase counts its misses per row of its own input.
    own_rows = runs["build_rows"].where(runs["metric"] == "build_miss", runs["probe_rows"])
    weighted = runs["value"] * own_rows / (runs["build_rows"] + runs["probe_rows"])
    whole = runs.assign(
        value=weighted.groupby(runs["run"]).transform("sum"),
        formula="(size_r × build_miss + size_s × probe_miss) / (size_r + size_s)",
        panel="misses",
        x=runs["build_rows"] / ROWS_PER_MIB,
    )
    return summarise(
        whole.drop_duplicates("run").drop(columns="metric").sort_values(["target", "x"])
    )


def _radix_join(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the whole time of the joins whose phases are in Figure 6."""
    totals = runs.query("file.str.endswith('RHO-phases.csv') and metric == 'total'")
    names = {"plain": LOOP_NAMES["plain-loops"], "optimised": LOOP_NAMES["unrolled-loops"]}
    totals = totals.assign(panel="radix-join", x=totals["variant"].map(names))
    return summarise(in_ms(totals.sort_values(["target", "x"])))


def _repetitions(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the fewest and the most runs that the authors made of one setting."""
    runs = runs.drop_duplicates("run")
    counts = runs.groupby(["file", "target", *runs.columns.drop(COLUMNS)], dropna=False).size()
    points = pd.DataFrame({"x": ["min", "max"], "mean": [counts.min(), counts.max()]})
    return points.assign(
        panel="repetitions",
        series="All settings",
        style="plain",
        origin="derived",
        unit="runs",
        formula=points["x"] + " of the number of runs that share file, target and all parameters",
        file=" ".join(sorted(runs["file"].unique())),
    )


def for_claims(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([_misses(runs), _radix_join(runs), _repetitions(runs)], ignore_index=True)
