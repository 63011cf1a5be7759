"""Figures 6 and 7 of the sev-databases paper."""

import pandas as pd

from teecost.analysis.views.marking import (
    OVERHEAD,
    View,
    as_series,
    for_claims,
    in_ms,
    with_setting,
)
from teecost.experiments.plans import PAPERS_BOUND
from teecost.experiments.tpch.driver import HASH, MERGE, PLANNER

ENGINE_NAMES = {"postgres": "PostgreSQL", "cockroach": "CockroachDB"}
JOIN_NAMES = {HASH: "Hash join", MERGE: "Merge join", PLANNER: "Planner's choice"}
SWEEP = "Sweep"


def _by_engine(runs: pd.DataFrame) -> pd.DataFrame:
    """Beside the paper's engine, which the claims then judge, PostgreSQL is a further series."""
    if "engine" not in runs:
        return runs
    names = runs["engine"].map(ENGINE_NAMES)
    beside = (runs["engine"] == "postgres") & (names.nunique() > 1)
    if beside.any():
        names = names.where(beside, names + " (the series that name no engine)")
    runs = with_setting(runs, names + runs["scale_factor"].map(" at scale factor {:g}".format))
    return pd.concat([runs[~beside], as_series(runs[beside], ENGINE_NAMES["postgres"])])


def tpch_by_query(runs: pd.DataFrame) -> pd.DataFrame:
    queries = in_ms(_by_engine(runs.assign(x=runs["query"])))
    by_run = queries.groupby("run", sort=False)
    total = queries.assign(x="All", value=by_run["value"].transform("sum")).drop_duplicates("run")
    return pd.concat(
        [pd.concat([queries, total]).assign(panel=OVERHEAD), queries.assign(panel="Time")]
    )


def plans_by_join(runs: pd.DataFrame) -> pd.DataFrame:
    """The paper's query. The whole sweep is there for `analysis.plan_flips`."""
    runs = in_ms(_by_engine(runs.assign(x=runs["join"].map(JOIN_NAMES))))
    papers = runs[runs["bound"] == PAPERS_BOUND]
    sweep = runs.assign(panel=SWEEP, x=runs["x"] + runs["bound"].map(" below {:g}".format))
    return pd.concat(
        [papers.assign(panel="Time"), papers.assign(panel=OVERHEAD), for_claims(sweep)]
    )


VIEWS: dict[str, View] = {
    "sev-databases/fig06": tpch_by_query,
    "sev-databases/fig07": plans_by_join,
}
