"""The result files of cwida/DuckDB-SGX2, and their statistics."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from teecost.papers.catalog import OVERHEAD
from teecost.published.summarise import Place, Row, point, ratio

from .names import BASELINE, FILES, PLAIN, STYLES, USUAL

QUERIES = [f"Q{number}" for number in range(1, 23)]


def _read_one(folder: Path, name: str) -> pd.DataFrame:
    # Despite the suffix, spaces separate the columns.
    file = f"benchmarks/{name}.tsv"
    runs = pd.read_csv(folder / file, sep=r"\s+")
    numbers = runs["name"].str.extract(r"/q0?(\d+)\.benchmark$", expand=False)
    if set("Q" + numbers) != set(QUERIES) or runs.groupby("run").size().ne(len(QUERIES)).any():
        raise ValueError(f"{file} does not have each query once in each run")
    series = FILES[name][0]
    return pd.DataFrame(
        {"experiment": "tpch", "engine": "duckdb", "scale_factor": 30.0, "query": "Q" + numbers}
        | {"target": series, "kind": STYLES[series].partition("/")[0], "configuration": name}
        | {"metric": "time", "value": runs["timing"].astype(float), "unit": "s"}
        | {"file": file, "run": f"{file}:" + runs["run"].astype(str)}
    )


def read(folder: Path) -> pd.DataFrame:
    return pd.concat([_read_one(folder, name) for name in FILES], ignore_index=True)


def _totals(runs: pd.DataFrame) -> pd.DataFrame:
    """Add up the first runs of all queries, then their second runs, and so on."""
    return runs.groupby(["run", "file", "unit"], as_index=False)["value"].sum()


def _overhead(place: Place, above: pd.DataFrame, below: pd.DataFrame, formula: str) -> Row:
    row = ratio(place, above, below, f"100 × ({formula} - 1)")
    return row | {name: 100 * (row[name] - 1) for name in ("mean", "low", "high")} | {"unit": "%"}


def statistics(tidy: pd.DataFrame) -> Iterator[Row]:
    runs = dict(list(tidy.groupby("configuration")))
    baseline = runs[BASELINE]
    for name, (series, x) in FILES.items():
        own, style, total = runs[name], STYLES[series], f"sum of the 22 queries of {name}"
        yield point(Place("configurations", "time", series, x, style), _totals(own), total)
        if series == PLAIN:
            continue
        against = _totals(own), _totals(baseline), f"mean {total} / that of {BASELINE}"
        yield ratio(Place("configurations", "slowdown", series, x, style), *against)
        if x == USUAL:
            for query in QUERIES:
                above, below = (one[one["query"] == query] for one in (own, baseline))
                formula = f"mean of {query} in {name} / that in {BASELINE}"
                yield _overhead(
                    Place("queries", OVERHEAD, series, query, style), above, below, formula
                )
            yield _overhead(Place("queries", OVERHEAD, series, "All", style), *against)
