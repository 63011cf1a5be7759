"""A campaign's runs of DuckDB, beside the authors'."""

import pandas as pd

from teecost.analysis.marking import View, as_ratio, named, with_setting
from teecost.analysis.settings import newest_storage, storage_phrase, traits_phrase, with_total
from teecost.papers.catalog import OVERHEAD

from .names import JEMALLOC, MALLOC, STYLES, USUAL


def _duckdb(runs: pd.DataFrame) -> pd.DataFrame:
    """In an enclave, a series has the paper's name for its allocator."""
    if (runs := newest_storage(runs[runs["engine"] == "duckdb"])).empty:
        return runs
    size = runs["scale_factor"].map("DuckDB's own files at scale factor {:g}".format)
    runs = with_setting(runs, size + traits_phrase(runs) + storage_phrase(runs))
    series = runs["allocator"].eq("jemalloc").map({True: JEMALLOC, False: MALLOC})
    series = series.where(runs["kind"] == "sgx")
    return with_total(named(runs, series, series.map(STYLES)).assign(x=runs["query"]))


def by_query(runs: pd.DataFrame) -> pd.DataFrame:
    return _duckdb(runs).assign(panel=OVERHEAD)


def in_total(runs: pd.DataFrame) -> pd.DataFrame:
    if (runs := _duckdb(runs)).empty:
        return runs
    encrypted = runs.get("storage", pd.Series()).eq("encrypted").any()
    runs = runs[runs["x"] == "All"]
    own = runs.assign(x=USUAL if encrypted else "clear")
    times = own.assign(panel="time", x=own["x"].mask(own["side"] == "baseline", "clear"))
    return pd.concat([times, as_ratio(own).assign(panel="slowdown")])


VIEWS: dict[str, View] = {"queries": by_query, "configurations": in_total}
