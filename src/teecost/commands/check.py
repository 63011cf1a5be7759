"""`teecost check`: whether a campaign's overheads stay within a limit, as an exit status for CI."""

import json
import re
from typing import Any

from teecost.analysis.campaign import Campaign
from teecost.analysis.estimates import WORKLOAD
from teecost.config import resolved
from teecost.errors import FAILED, MISSING, TeecostError, columns, describe, describe_age
from teecost.store import runs
from teecost.study import Study

WITHIN, BEYOND, INCONCLUSIVE = "within", "beyond", "inconclusive"
# An error has the status 2, as a mistyped option has.
STATUSES = {WITHIN: 0, BEYOND: 1, INCONCLUSIVE: 3}
SHOWN = (
    "comparison",
    "experiment",
    "engine",
    "service",
    "metric",
    "extra_time",
    "extra_low",
    "extra_high",
    "n",
)


def read_limit(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)? ?%", text):
        raise TeecostError(
            f"--max-overhead is '{text}'. Give a percentage with its sign, as in 10%."
        )
    return float(text[:-1])


def _against(limit: float, row: Any) -> str:
    if row["extra_low"] > limit:
        return BEYOND
    return WITHIN if row["extra_high"] <= limit else INCONCLUSIVE


def judge(campaign: Campaign, limit: float) -> dict[str, Any]:
    """Hold each workload's interval against the limit. What did not run is never within it."""
    table = campaign.overheads
    table = table[(table["level"] == WORKLOAD) & ~table["comparison"].isin(campaign.controls)]
    workloads = [
        {key: row[key] for key in SHOWN}
        | {"problems": row["problems"].split(), "result": _against(limit, row)}
        for row in table.to_dict("records")
    ]
    problems = describe(campaign.problems)
    lacking = [*problems.get(FAILED, ()), *problems.get(MISSING, ())]
    results = {workload["result"] for workload in workloads}
    is_within = results == {WITHIN} and not lacking
    return {
        "campaign": campaign.name,
        "max_overhead": limit,
        "result": BEYOND if BEYOND in results else WITHIN if is_within else INCONCLUSIVE,
        "oldest_run": min(campaign.period, default=None),
        "newest_run": max(campaign.period, default=None),
        "workloads": workloads,
        "not_measured": lacking,
    }


def _as_text(found: dict[str, Any]) -> list[str]:
    rows = [
        (
            *(own["comparison"], f"{own['experiment']} {own['engine'] or own['service']}"),
            "{extra_time:+.1f} % ({extra_low:+.1f} to {extra_high:+.1f})".format(**own),
            *(own["result"], " ".join(f"[{kind}]" for kind in own["problems"])),
        )
        for own in found["workloads"]
    ]
    lines = columns(rows) or ["No workload has enough pairs for an overhead."]
    lines += [f"Not measured: {text}" for text in found["not_measured"]]
    if found["newest_run"]:
        lines.append(describe_age([found["oldest_run"], found["newest_run"]]))
    return [*lines, f"Against a limit of {found['max_overhead']:g} % more time: {found['result']}."]


def check(study: Study, name: str, max_overhead: str, as_json: bool) -> int:
    limit = read_limit(max_overhead)
    runs.require_campaign(study, name)
    found = judge(Campaign(study, resolved.read(study, name)), limit)
    print(json.dumps(found, indent=2) if as_json else "\n".join(_as_text(found)))
    return STATUSES[found["result"]]
