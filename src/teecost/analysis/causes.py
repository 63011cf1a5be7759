"""Each workload's overhead by mechanism, and what the mechanisms leave of a TEE's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from teecost.analysis.estimates import CASE, estimate_of
from teecost.analysis.points import OVERRIDDEN, Results
from teecost.analysis.stats import Estimate, is_rate
from teecost.hosts.record import hardware
from teecost.papers import catalog
from teecost.targets import TARGETS

COLUMNS = [
    *("experiment", "case", "metric", "mechanism", "ratio", "low", "high", "n"),
    *("unit", "role", "resolved", "origin", "source", "comparison", "hardware"),
    "override",
]
# The values of `role`.
MECHANISM, TEE, REST, CONTROL = "mechanism", "target", "rest", "control"
UNEXPLAINED = "unexplained"
# Two mechanisms may slow different things, or the same thing twice over. So both are given.
IF_ADDING, IF_OVERLAPPING = f"{UNEXPLAINED} by all together", f"{UNEXPLAINED} by the largest"
# The parameters that only make the two sides of one comparison alike.
CONDITIONS = re.compile(r" (storage|connection)=\w+(?= |$)")
ASKING = " huge_pages=on"


@dataclass(frozen=True)
class Ratio:
    """Of a target to its baseline, in one quantity of one case."""

    experiment: str
    case: str
    metric: str
    unit: str
    mechanism: str
    role: str
    estimate: Estimate
    n: int
    origin: str
    source: str
    hardware: str
    comparison: str = ""
    resolved: bool | None = None
    override: bool = False

    def row(self) -> dict[str, Any]:
        return vars(self) | dict(zip(("ratio", "low", "high"), self.estimate.ratio(), strict=True))


def remainders(tee: Ratio, parts: list[Ratio]) -> Iterator[Ratio]:
    """Divide a TEE's ratio by its mechanisms', which were measured in other pairs."""
    if not parts:
        return
    rest = replace(
        tee, role=REST, origin="derived", resolved=None, n=min(p.n for p in (tee, *parts))
    )
    sign = -1 if is_rate(tee.unit) else 1
    largest = max(parts, key=lambda part: sign * part.estimate.mean)
    if len(parts) == 1:
        yield replace(rest, mechanism=UNEXPLAINED, estimate=tee.estimate - largest.estimate)
        return
    yield replace(rest, mechanism=IF_OVERLAPPING, estimate=tee.estimate - largest.estimate)
    left = tee.estimate
    for part in parts:
        left -= part.estimate
    yield replace(rest, mechanism=IF_ADDING, estimate=left)


def _role(manifest: dict[str, Any]) -> str:
    if (kind := manifest["target"]["kind"]) == "plain":
        return CONTROL
    return MECHANISM if kind in TARGETS and TARGETS[kind].part_of else TEE


def _measured(results: Results) -> Iterator[Ratio]:
    table = results.overheads()
    table = table[(table["level"] == CASE) & table["ratio"].notna() & ~table["imported"]]
    sides = {(side["comparison"], side["side"]): side for side in results.data.sides}
    by_place: dict[tuple[str, ...], list[Ratio]] = {}
    for row in table.to_dict("records"):
        baseline, target = (sides[row["comparison"], side] for side in ("baseline", "target"))
        host, problems = baseline["target"]["host"], row["problems"].split()
        kind = row["kind"] + " (unverified)" * ("unverified" in problems)
        ratio = Ratio(
            *(row["experiment"], row["case"], row["metric"], row["unit"]),
            CONTROL if _role(target) == CONTROL else kind,
            *(_role(target), estimate_of(row), row["n"], "measured"),
            f"Measured against host {host}{OVERRIDDEN * ('override' in problems)}",
            *(hardware(baseline["host"]), row["comparison"], row["resolved"]),
            "override" in problems,
        )
        case = CONDITIONS.sub("", ratio.case)
        # On such a host a TEE's baseline holds huge pages without asking for them.
        if baseline["host"].get("huge_pages") == "always":
            case = case.replace(ASKING, "")
        by_place.setdefault((host, ratio.experiment, row["scale"], case, ratio.metric), []).append(
            ratio
        )
    for ratios in by_place.values():
        yield from ratios
        mechanisms = {one.mechanism: one for one in ratios if one.role == MECHANISM}
        for tee in (one for one in ratios if one.role == TEE):
            own = [
                one for kind, one in mechanisms.items() if tee.mechanism in TARGETS[kind].part_of
            ]
            yield from remainders(tee, own)


def tabulate(results: Results) -> pd.DataFrame:
    """Give the rows of figures/causes.csv: the campaign's, then those of the papers' authors."""
    papers = map(catalog.paper, results.papers)
    published = [one for paper in papers for one in paper.part("causes", "ratios", list)()]
    return pd.DataFrame([one.row() for one in (*_measured(results), *published)], columns=COLUMNS)


def as_slowdowns(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the ratios of rates around, so that all are times for the same work."""
    rates = table["unit"].map(is_rate).astype(bool)
    return table.assign(
        ratio=table["ratio"].mask(rates, 1 / table["ratio"]),
        low=table["low"].mask(rates, 1 / table["high"]),
        high=table["high"].mask(rates, 1 / table["low"]),
    )
