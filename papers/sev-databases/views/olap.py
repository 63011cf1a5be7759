"""Figures 6 and 7 of the sev-databases paper."""

import pandas as pd

from teecost.analysis.marking import View, as_series, for_claims, in_ms, with_setting
from teecost.analysis.settings import (
    TITLES,
    newest_storage,
    storage_phrase,
    traits_phrase,
    with_total,
)
from teecost.engines.drivers.queries import HASH, MERGE, PLANNER
from teecost.experiments.databases.plans import PAPERS_BOUND
from teecost.papers.catalog import OVERHEAD

# Of those measured, the first takes the paper's places.
RANKED = list(dict.fromkeys(["cockroach", *TITLES]))
JOIN_NAMES = {HASH: "Hash join", MERGE: "Merge join", PLANNER: "Planner's choice"}
SWEEP = "sweep"


def _by_engine(runs: pd.DataFrame) -> pd.DataFrame:
    """Beside the engine that the claims judge, each other one is a further series."""
    if "engine" not in runs or runs.empty:
        return runs
    runs = newest_storage(runs)
    names = runs["engine"].map(TITLES)
    beside = runs["engine"] != min(runs["engine"], key=RANKED.index)
    labels = names.where(beside | ~beside.any(), names + " (the series that name no engine)")
    size = runs["scale_factor"].map(" at scale factor {:g}".format)
    runs = with_setting(runs, labels + size + traits_phrase(runs) + storage_phrase(runs))
    return pd.concat([runs[~beside], as_series(runs[beside], names[beside])])


def tpch_by_query(runs: pd.DataFrame) -> pd.DataFrame:
    queries = in_ms(_by_engine(runs.assign(x=runs["query"])))
    return pd.concat([with_total(queries).assign(panel=OVERHEAD), queries.assign(panel="time")])


def plans_by_join(runs: pd.DataFrame) -> pd.DataFrame:
    """The paper's query. The whole sweep is there for `analysis.plan_flips`."""
    runs = in_ms(_by_engine(runs.assign(x=runs["join"].map(JOIN_NAMES))))
    papers = runs[runs["bound"] == PAPERS_BOUND]
    sweep = runs.assign(panel=SWEEP, x=runs["x"] + runs["bound"].map(" below {:g}".format))
    return pd.concat(
        [papers.assign(panel="time"), papers.assign(panel=OVERHEAD), for_claims(sweep)]
    )


VIEWS: dict[str, View] = {
    "fig06": tpch_by_query,
    "fig07": plans_by_join,
}
