"""summary.html: one page to decide by, with the campaign's results alone."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from teecost.analysis import usage
from teecost.analysis.campaign import Campaign
from teecost.analysis.estimates import CASE, WORKLOAD
from teecost.analysis.findings import findings
from teecost.analysis.settings import TITLES
from teecost.errors import describe
from teecost.experiments import is_own
from teecost.experiments.own.transactions import TOTAL as ALL_SCRIPTS
from teecost.hosts.record import hardware
from teecost.report import templates
from teecost.report.drawing import decision as charts
from teecost.targets import TARGETS

MIX = "transactions"


def _evidence(campaign: Campaign) -> Iterator[str]:
    """Say of each target what it is, and how that is known."""
    unverified = {one.comparison for one in campaign.problems if one.kind == "unverified"}
    for side in {side["target"]["name"]: side for side in campaign.sides}.values():
        name, kind, host = (side["target"][key] for key in ("name", "kind", "host"))
        tee, target = side["tee"] or {}, TARGETS.get(kind)
        if side["comparison"] in unverified and side["side"] == "target":
            yield f"{name} is unverified: see the cautions."
        elif target and target.part_of:
            yield f"{name} is no TEE. It is one part of the cost of {' and '.join(target.part_of)}."
        elif side["override"]:
            yield f"{name} is declared {kind}, and that check was waived."
        elif target and target.is_enclave:
            yield f"{name}: every run confirmed from inside that it was in an enclave ({kind})."
        elif kind != "plain":
            said = " ".join(tee.get("evidence", ()))
            yield f"{name}: host {host} shows {tee.get('kind')} ({tee.get('confidence')}). {said}"


def _parts(table: pd.DataFrame) -> pd.DataFrame:
    """Give the rows that show where the extra time is, each with the `name` of its line.

    Those are the user's queries, commands and scripts, or else the totals of teecost's workloads.
    A script's row is its median latency under the largest load.
    """
    table = table[table["ratio"].notna()]
    if (own := table[table["experiment"].map(is_own).astype(bool)]).empty:
        rows = table[table["level"] == WORKLOAD]
        rows = rows.assign(label=rows["experiment"])
    else:
        is_mix = own["experiment"] == MIX
        scripts = own[is_mix & (own["level"] == CASE) & (own["metric"] == "p50")]
        scripts = scripts[scripts["clients"] == scripts["clients"].max()]
        scripts = scripts.assign(
            label=scripts["label"].replace(ALL_SCRIPTS, "all scripts") + ", p50"
        )
        rows = pd.concat([own[~is_mix & own["leads"]], scripts])
    engines = " on " + rows["engine"].map(TITLES).astype(str)
    has_several = rows.groupby("experiment")["engine"].transform("nunique") > 1
    names = rows["label"].mask(has_several, rows["label"] + engines)
    is_shared = rows.groupby(names)["experiment"].transform("nunique") > 1
    return rows.assign(name=names.mask(is_shared, names + " (" + rows["experiment"] + ")"))


def _causes(campaign: Campaign, table: pd.DataFrame) -> Iterator[str]:
    """Only a workload that is slower has a cause."""
    slower = table[table["verdict"] == "slower"][["experiment", "comparison"]].drop_duplicates()
    for experiment, comparison in slower.to_numpy():
        counters = campaign.inventory(experiment).counters
        if causes := usage.causes([row for row in counters if row["comparison"] == comparison]):
            yield f"In {experiment} ({comparison}), the counters point to {', '.join(causes)}."


def write(campaign: Campaign) -> None:
    table = campaign.overheads
    table = table[~table["imported"] & ~table["comparison"].isin(campaign.controls)]
    names = {(side["comparison"], side["side"]): side["target"] for side in campaign.sides}
    table = table.assign(
        **{
            f"{side}_name": [
                names.get((name, side), {}).get("name") for name in table["comparison"]
            ]
            for side in ("baseline", "target")
        }
    )
    parts, mix = (
        _parts(table),
        table[(table["experiment"] == MIX) & (table["label"] == ALL_SCRIPTS)],
    )
    rows = [campaign.rows(name) for name in campaign.experiments if is_own(name)]
    templates.write(
        campaign.study.figures / "summary.html",
        "decision.html.j2",
        config=campaign.config,
        findings=findings(campaign),
        bars=Markup(charts.overheads(parts)) if len(parts) else None,
        curve=Markup(charts.load_curve(mix)),
        causes=list(_causes(campaign, table)),
        plans=[plan for name in campaign.experiments for plan in campaign.inventory(name).plans],
        problems=describe(campaign.problems),
        hosts={side["target"]["host"]: hardware(side["host"]) for side in campaign.sides},
        evidence=list(_evidence(campaign)),
        locales=sorted({one for own in rows for one in own.get("locale", pd.Series()).dropna()}),
    )
