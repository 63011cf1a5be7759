"""For each paper, its main finding, and whether its data and this campaign bear that out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from teecost.analysis.campaign import Campaign
from teecost.analysis.estimates import WORKLOAD
from teecost.analysis.overheads import SLOWER
from teecost.papers.catalog import Paper
from teecost.published import shipped
from teecost.report.drawing.output import Facts
from teecost.targets import TARGETS

# The rows of claims.csv.
Claims = list[dict[str, str]]


@dataclass(frozen=True)
class Outcome:
    paper: Paper
    # Each is one or two sentences.
    data: str
    here: str

    def __str__(self) -> str:
        return " ".join(
            filter(None, [f"{self.paper.title}:", self.paper.finding, self.data, self.here])
        )


def _bear_out(subject: str, verdicts: list[str], what: str) -> str:
    counts = Counter(verdicts)
    if counts["agrees"] == len(verdicts):
        return f"{subject} bear {what} out."
    others = ", ".join(f"{n} {verdict}" for verdict, n in counts.items() if verdict != "agrees")
    return (
        f"{subject} bear out {counts['agrees']} of {len(verdicts)} claims behind {what} ({others})."
    )


def _by_authors(paper: Paper, claims: Claims) -> str:
    if shipped.statistics(paper).empty:
        return "No raw data are published to check that." if paper.finding else ""
    verdicts = [claim["verdict"] for claim in claims]
    return _bear_out("The authors' data", verdicts, "it") if claims else ""


def _by_mechanisms(paper: Paper, campaign: Campaign) -> str:
    """Sum up the strongest of the mechanisms that the paper's items show."""
    table, kinds = campaign.overheads, {kind for item in paper.items for kind in item.mechanisms}
    totals = table[(table["level"] == WORKLOAD) & table["kind"].isin(kinds) & ~table["imported"]]
    if totals.empty:
        return ""
    kind = totals.loc[totals["extra_time"].idxmax(), "kind"]
    verdicts = totals.loc[totals["kind"] == kind, "verdict"]
    slower = (verdicts == SLOWER).sum() or "none"
    if len(verdicts) == 1:
        took = "took" if verdicts.iloc[0] == SLOWER else "was not shown to take"
        return f"{TARGETS[kind].effect}, the one workload {took} longer."
    return f"{TARGETS[kind].effect}, {slower} of {len(verdicts)} workloads took longer."


def _by_campaign(
    paper: Paper, claims: Claims, facts: Mapping[str, Facts], campaign: Campaign
) -> str:
    if judged := [claim["measured"] for claim in claims if claim["measured"] != "not measured"]:
        return _bear_out("Your runs", judged, "it")
    items = [item for item in paper.items if item.experiments]
    filled = sum("measured" in facts[item.id].origins for item in items)
    share = f"{filled or 'none'} of its {len(items)} measurable tables and figures"
    if not paper.kinds or any(side["target"]["kind"] in paper.kinds for side in campaign.sides):
        return f"Your runs fill {share}."
    part = _by_mechanisms(paper, campaign)
    return f"Nothing here ran on that TEE; runs without it fill {share}. {part}".strip()


def outcomes(
    papers: list[Paper], claims: Claims, facts: Mapping[str, Facts], campaign: Campaign
) -> list[Outcome]:
    found = []
    for paper in papers:
        ids = {f"{paper.name}-{name}" for name in paper.rests_on}
        main = [claim for claim in claims if claim["id"] in ids]
        found.append(
            Outcome(paper, _by_authors(paper, main), _by_campaign(paper, main, facts, campaign))
        )
    return found
