"""The cases that the authors ran both in an enclave and with the mitigation alone."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from teecost.analysis.causes import MECHANISM, REST, TEE, UNEXPLAINED, Ratio
from teecost.analysis.stats import Estimate, is_rate
from teecost.published import shipped

from .setup import HARDWARE, INSIDE, INSIDE_O, MITIGATED, MITIGATED_O, PLAIN, PLAIN_O

# By item and panel, a name for the workload. Figure 9 has a panel for each size.
WORKLOADS = {
    ("fig07", "plain-loop"): "histogram, plain",
    ("fig07", "unrolled-loop"): "histogram, unrolled",
    ("fig06", "plain-loops"): "RHO's phases, plain",
    ("fig06", "unrolled-loops"): "RHO's phases, unrolled",
    ("fig09", "tables"): "join, unrolled",
}


def _log_mean(row: Any) -> Estimate:
    return Estimate(math.log(row["mean"]), (row["sd"] / row["mean"]) ** 2 / row["n"], row["n"] - 1)


def ratios() -> Iterator[Ratio]:
    """Their runs are not paired, so the intervals are Welch's."""
    for place, rows in shipped.statistics("sgx").groupby(["item", "key", "x"], sort=False):
        item, key, x = map(str, place)
        names = (PLAIN_O, MITIGATED_O, INSIDE_O) if item == "fig09" else (PLAIN, MITIGATED, INSIDE)
        if not (workload := WORKLOADS.get((item, key.partition(":")[0]))):
            continue
        found = [rows[rows["series"] == name].iloc[0] for name in names]
        plain, mitigated, inside = map(_log_mean, found)
        unit, n = found[0]["unit"], int(min(row["n"] for row in found))
        case = f"{item} {found[0]['panel']}: {x}"
        tee = Ratio(
            *(workload, case, "throughput" if is_rate(unit) else "time", unit, "sgx", TEE),
            *(inside - plain, n, "derived", "The SGX paper: the authors' data", HARDWARE),
        )
        yield replace(tee, mechanism="ssbd", role=MECHANISM, estimate=mitigated - plain)
        yield tee
        # The baseline cancels, so its noise is no part of this one.
        yield replace(tee, mechanism=UNEXPLAINED, role=REST, estimate=inside - mitigated)
