"""YCSB's overhead in two parts, as section 6.1 of the sev-databases paper divides it.

One part is the overhead of three nodes on one host. The other is what three hosts add to that.

The names of the two parts are the paper's reading, which has limits.

On PostgreSQL the primary serves all reads, since a standby's may be stale. Workload C therefore
sends nothing between nodes, and its network part should be near zero: it is a control, and cannot
be compared with CockroachDB's. In workload A each update waits for a standby.

A load generator in the role `client` crosses the network to both clusters, so that cost is in the
first part. Without the role it shares the server's CPUs instead.

The nodes of `local` share one host's CPUs and disk, and those of `distributed` do not.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from teecost.analysis.points import Results, by_pair
from teecost.analysis.stats import MIN_PAIRS, by_replicate, geometric_interval
from teecost.papers.catalog import OVERHEAD
from teecost.papers.notebook_views import View
from teecost.targets.confidential import KINDS

from .blocks import list_blocks, with_rows

ITEM = "sev-databases/fig05"
PANEL = "Split of the overhead"
ENCRYPTION, WITHOUT_TEE, NETWORK = "memory encryption", "within one host", "network"
HOW = (
    f"The network's part is not measured. It needs {MIN_PAIRS} pairs each of the clusters local "
    "and distributed; for the second, give both targets hosts in the roles node2 and node3."
)


def added_loss(local: ArrayLike, distributed: ArrayLike) -> tuple[float, float, float]:
    """By how many points more throughput is lost when distributed, with a 95 % interval.

    Each argument has target / baseline for pairs of its own. So the two errors are independent,
    and need not be alike: this is Welch's interval, on the geometric means.
    """
    logs = [np.log(np.asarray(ratios, dtype=float)) for ratios in (local, distributed)]
    means = [np.exp(one.mean()) for one in logs]
    variances = np.array([one.var(ddof=1) / len(one) for one in logs]) * np.square(means)
    half = 0.0
    if total := variances.sum():
        freedom = total**2 / (variances**2 / [len(one) - 1 for one in logs]).sum()
        half = stdtrit(freedom, 0.975) * np.sqrt(total)
    value, low, high = (100 * float(means[0] - means[1] + by) for by in (0, -half, half))
    return value, low, high


def _samples(ratios: pd.DataFrame) -> pd.Series:
    return by_replicate(ratios.set_index("pair")[["value"]], ratios)["value"]


def _parts(ratios: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Of one workload on one engine."""
    local, apart = (ratios.query(f"cluster == '{one}'") for one in ("local", "distributed"))
    first = ENCRYPTION if ratios["kind"].iloc[0] in KINDS else WITHOUT_TEE
    name, ends = ratios["workload_name"].iloc[0], ("value", "low", "high")
    absent = {"form": "missing", "interval": None}
    if len(local) < MIN_PAIRS:
        yield {"x": f"{name} {first}"} | absent
    else:
        ratio, low, high = geometric_interval(_samples(local))
        lost = dict(zip(ends, (100 * (1 - one) for one in (ratio, high, low)), strict=True))
        yield {"x": f"{name} {first}", "n": len(local)} | lost
    if (pairs := min(len(local), len(apart))) < MIN_PAIRS:
        yield {"x": f"{name} {NETWORK}"} | absent
    else:
        added = dict(zip(ends, added_loss(_samples(local), _samples(apart)), strict=True))
        yield {"x": f"{name} {NETWORK}", "origin": "derived", "n": pairs} | added


def with_split(results: Results, points: pd.DataFrame, view: View | None = None) -> pd.DataFrame:
    """Add to Figure 5's points a panel of the parts, for each comparison with an overhead."""
    for about, runs in list_blocks(results, ITEM, view):
        in_block = points["source"] == about["source"]
        overheads = points[in_block & (points["panel"] == OVERHEAD)]
        if overheads.empty:
            continue
        ratios = by_pair(runs[runs["panel"] == OVERHEAD])
        shared = about | overheads.iloc[0][["series", "style", "of"]].to_dict()
        rows = [
            shared | {"panel": PANEL, "unit": "%", "text": None} | part
            for _, workload in ratios.groupby("workload_name", sort=False)
            for part in _parts(workload)
        ]
        if any(row["form"] == "missing" for row in rows):
            # The figure's note and the index take what is lacking from here.
            texts = points["text"].astype(object)
            points = points.assign(
                text=texts.mask(in_block, (texts.fillna("") + f" {HOW}").str.strip())
            )
        points = with_rows(points, rows)
    return points
