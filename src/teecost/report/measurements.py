"""The report's account of a campaign: the rows of the table of overheads, in sections."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from teecost.analysis import usage
from teecost.analysis.campaign import Campaign
from teecost.analysis.estimates import DETAIL
from teecost.analysis.evidence import TRACE, read_trace, trace
from teecost.analysis.overheads import name_cases
from teecost.analysis.points import OVERRIDDEN
from teecost.targets import TARGETS


@dataclass(frozen=True)
class Section:
    """One experiment in one comparison."""

    experiment: str
    comparison: str
    # Of totals and whole cases, and of their phases and counts.
    overheads: list[Any]
    details: list[Any]
    stability: list[dict[str, Any]]
    # The counters that differ beyond noise, and what they point to.
    counters: list[dict[str, Any]]
    causes: list[str]

    @property
    def key(self) -> str:
        return f"{self.experiment} {self.comparison}"


def _traces(campaign: Campaign, experiment: str) -> dict[tuple[str, ...], list[Any]]:
    """Give the runs behind each row, by its comparison, case and metric."""
    runs, traces = campaign.rows(experiment), defaultdict(list)
    places = zip(runs["comparison"], name_cases(runs), runs["metric"], strict=True)
    for place, run in zip(places, read_trace(trace(runs)), strict=True):
        traces[place].append(run)
    return traces  # type: ignore[return-value]


def sections(campaign: Campaign) -> list[Section]:
    found = []
    for experiment, table in campaign.overheads.groupby("experiment"):
        inventory, traces = campaign.inventory(str(experiment)), _traces(campaign, str(experiment))
        for comparison, own in table.groupby("comparison"):
            rows = [
                row | {TRACE: traces.get((row["comparison"], row["case"], row["metric"]), [])}
                for row in own[own["cases"] != 1].to_dict("records")
            ]
            counters = [row for row in inventory.counters if row["comparison"] == comparison]
            section = Section(
                *(str(experiment), str(comparison)),
                [row for row in rows if row["level"] != DETAIL],
                [row for row in rows if row["level"] == DETAIL],
                [row for row in inventory.stability if row["comparison"] == comparison],
                *(counters, usage.causes(counters)),
            )
            found.append(section)
    return found


def name_tees(campaign: Campaign) -> list[str]:
    """Give the kinds of TEE that results come from."""
    sides = ((side["target"]["kind"], bool(side["override"])) for side in campaign.sides)
    return [
        kind + OVERRIDDEN * is_overridden
        for kind, is_overridden in dict.fromkeys(sides)
        if kind in TARGETS and TARGETS[kind].is_tee
    ]
