"""The steps from a join's tidy rows to points that several notebooks share."""

import pandas as pd

from teecost.analysis.marking import as_series, changed_by_grid, in_ms, in_order, with_setting
from teecost.config.model import sizes_of
from teecost.experiments.kernels import join
from teecost.experiments.kernels.kernel import TOTAL

from .setup import ROWS_PER_MIB

ALGORITHMS = {"pht": "PHT", "rho": "RHO", "mway": "MWAY", "inl": "INL", "crk": "CrkJoin"}
PHASES = {
    "histogram_1": "Hist. 1",
    "copy_1": "Copy 1",
    "histogram_2": "Hist. 2",
    "copy_2": "Copy 2",
    "build": "Build",
    "probe": "Probe",
}
SUFFIXES = {"plain": "", "unrolled": "O", "tuned": "tuned"}


def join_cases(runs: pd.DataFrame, figure: str) -> pd.DataFrame:
    """Give the rows of the cases that the experiment `join` runs for a figure, in their order."""
    shown = join.figures(sizes_of(runs["scale"].iloc[0]))
    names = list({name: None for cases in shown.values() for case in cases for name in case})
    names = [name for name in names if name not in changed_by_grid(runs)]
    # A parameter that a case lacks has to be empty in its rows too.
    own = runs.reindex(columns=names).astype(object).fillna("")
    wanted = dict.fromkeys(tuple(case.get(name, "") for name in names) for case in shown[figure])
    return pd.concat(runs[(own == list(values)).all(axis=1)] for values in wanted)


def _mib(rows: float) -> str:
    return f"{rows / ROWS_PER_MIB:g} MiB"


def fill_sizes(rows: pd.DataFrame, text: str) -> pd.Series:
    """Give a text for each row, with its {build}, {probe} and {threads} filled in."""
    filled = [
        text.format(build=_mib(build), probe=_mib(probe), threads=f"{n:g} thread{'s' * (n > 1)}")
        for build, probe, n in rows[["build_rows", "probe_rows", "threads"]].to_numpy().tolist()
    ]
    return pd.Series(filled, rows.index, dtype=str)


def throughput(runs: pd.DataFrame) -> pd.DataFrame:
    """Give a row for each of a campaign's runs, with the rows of both tables joined per second."""
    whole = runs[(runs["metric"] == "time") & (runs["phase"] == TOTAL)]
    rows = whole["build_rows"] + whole["probe_rows"]
    whole = whole.assign(value=rows / whole["value"] / 1e6, unit="M rows/s", panel="")
    return with_setting(whole, fill_sizes(whole, "{build} joined with {probe} on {threads}"))


def phases(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the times of a join's phases in ms and in their order, with the phase's name as x."""
    # In the authors' rows, each phase is a metric of its own.
    column = "phase" if "phase" in runs else "metric"
    parts = in_order(runs[runs[column].isin(PHASES)], column, PHASES)
    return in_ms(parts.assign(x=parts[column].map(PHASES)))


def by_variant(runs: pd.DataFrame) -> pd.DataFrame:
    """Give each side of a campaign a series for each variant: plain, unrolled (O) and tuned."""
    runs = in_order(runs, "variant", SUFFIXES)
    return as_series(runs, runs["variant"].map(SUFFIXES))
