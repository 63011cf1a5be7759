"""Statistics that span figures: Table 2, and how often the authors repeated a run."""

from collections.abc import Iterator

import pandas as pd

from teecost.claims.claim import Data
from teecost.published.sgx.files import COLUMNS
from teecost.published.sgx.setup import CACHES, INSIDE, PLAIN
from teecost.published.summarise import Place, Row, derived

FITS, EXCEEDS = "Fits the LLC", "Exceeds the LLC"
LINEAR, RANDOM, DEPENDENT = "Linear access", "Independent random access", "Data-dependent write"


def _cells(data: Data) -> Iterator[tuple[str, str, pd.Series, str, str]]:
    """Each cell's row and column, its enclave times over plain times, their item and formula."""
    scans = 1 / data.values("fig13", INSIDE, "Relative throughput")
    accesses = 1 / pd.concat([data.values("fig05", INSIDE, one) for one in ("Reads", "Writes")])
    for column, ratios, item, what in (
        (LINEAR, scans, "fig13", f"1 / relative throughput of {INSIDE}"),
        (RANDOM, accesses, "fig05", "1 / relative throughput of reads and of writes"),
    ):
        fits = ratios.index <= CACHES["L3"]
        yield FITS, column, ratios[fits], item, f"{what} at each size up to 24 MiB"
        yield EXCEEDS, column, ratios[~fits], item, f"{what} at each size above 24 MiB"
    for row, item, panel, only, what in (
        (FITS, "fig07", "Plain loop", slice(None), "the plain loop at each number of bins"),
        (EXCEEDS, "fig04", "Phases at 100 MiB", ["Build"], "the build phase at 100 MiB"),
    ):
        ratios = data.values(item, INSIDE, panel) / data.values(item, PLAIN, panel)
        yield row, DEPENDENT, ratios.loc[only], item, f"{INSIDE} / {PLAIN} for {what}"


def slowdowns(tidy: pd.DataFrame, figures: list[Row]) -> Iterator[Row]:
    """The paper names no source for Table 2. Each cell takes the figure with its access pattern."""
    points = pd.DataFrame(figures)
    for row, column, ratios, item, what in _cells(Data(points)):
        runs = tidy[tidy["file"].isin(points.loc[points["item"] == item, "file"])]
        for panel, function in (("Median", "median"), ("Largest", "max")):
            value = 100 * (ratios.agg(function) - 1)
            formula = f"100 × ({function}({what} in {item}) - 1)"
            yield derived(Place("table2", panel, row, column, "sgx"), value, "%", runs, formula)


def repetitions(tidy: pd.DataFrame) -> Iterator[Row]:
    runs = tidy.drop_duplicates("run")
    counts = runs.groupby(["file", "target", *runs.columns.drop(COLUMNS)], dropna=False).size()
    for function in ("min", "max"):
        place = Place("claims", "Repetitions", "All settings", function, "plain")
        formula = f"{function} of the number of runs that share file, target and all parameters"
        yield derived(place, float(counts.agg(function)), "runs", runs, formula)
