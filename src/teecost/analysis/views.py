"""Where an experiment's runs go in the papers' figures.

A view gets the tidy rows of one comparison. It gives them back with the `panel` and `x` of the
item, and with `value` in the item's `unit`. Rows in the panel OVERHEAD are drawn as their ratio.
"""

from collections.abc import Callable

import pandas as pd

OVERHEAD = "Overhead"


def styles(view: pd.DataFrame) -> pd.Series:
    """Each row's look: that of its kind, in another shade if a plain target meets its twin."""
    twin = (view["side"] == "target") & (view["kind"] == "plain")
    return view["kind"].mask(twin, "plain/2")


def _in_ms(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(value=runs["value"] * 1000, unit="ms")


def histogram_by_bins(runs: pd.DataFrame) -> pd.DataFrame:
    plain = runs.query("variant == 'plain'").assign(panel="Plain loop")
    unrolled = runs.query("variant == 'unrolled' and unroll == 9")
    both = pd.concat([plain, unrolled.assign(panel="Unrolled by 9 and reordered")])
    return _in_ms(both.assign(x=both["bins"]))


def histogram_by_factor(runs: pd.DataFrame) -> pd.DataFrame:
    scalar = runs.query("bins == 32 and variant != 'simd'").sort_values("unroll", kind="stable")
    vector = runs.query("bins == 32 and variant == 'simd'")
    panels = [
        scalar.assign(panel="Scalar", x=scalar["unroll"]),
        vector.assign(panel="Vectorised", x=vector["unroll"] * 8),
    ]
    return _in_ms(pd.concat(panels))


def tpch_by_query(runs: pd.DataFrame) -> pd.DataFrame:
    queries = _in_ms(runs.assign(x=runs["query"]))
    by_run = queries.groupby("run", sort=False)
    total = queries.assign(x="All", value=by_run["value"].transform("sum")).drop_duplicates("run")
    return pd.concat(
        [pd.concat([queries, total]).assign(panel=OVERHEAD), queries.assign(panel="Time")]
    )


VIEWS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "sev-databases/fig06": tpch_by_query,
    "sgx/fig07": histogram_by_bins,
    "sgx/fig08": histogram_by_factor,
}
