"""summary.html: one page to decide by, with the campaign's results alone."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from teecost.analysis.campaign import Campaign
from teecost.analysis.capacity import Capacity, capacities, spell
from teecost.analysis.estimates import CASE, WORKLOAD
from teecost.analysis.findings import SUBJECTS, describe_capacity, findings
from teecost.analysis.overheads import percent
from teecost.analysis.prices import Offer, offers
from teecost.analysis.remedies import advise
from teecost.analysis.settings import TITLES
from teecost.engines import ENGINES
from teecost.errors import describe
from teecost.experiments.own.transactions import TOTAL as ALL_SCRIPTS
from teecost.experiments.registry import is_own
from teecost.hosts.record import hardware, size_text
from teecost.report import latencies, templates
from teecost.report.drawing import decision as charts
from teecost.targets import TARGETS

MIX = "transactions"
# With more lines in its first table, the summary would not fit on one printed page.
MOST_LINES = 15


def _evidence(campaign: Campaign) -> Iterator[str]:
    """Say of each target what it is, and how that is known."""
    unverified = {one.comparison for one in campaign.problems if one.kind == "unverified"}
    for side in {side["target"]["name"]: side for side in campaign.sides}.values():
        name, kind, host = (side["target"][key] for key in ("name", "kind", "host"))
        tee, target = side["tee"] or {}, TARGETS.get(kind)
        if side["comparison"] in unverified and side["side"] == "target":
            yield f"{name} is unverified: see the cautions."
        elif target and target.part_of:
            how = target.effect[:1].lower() + target.effect[1:] or "with one part of a TEE's cost"
            yield f"{name} is no TEE. It is an ordinary machine, run {how}."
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
        others = own[~is_mix & own["leads"]]
        largest = others.groupby(["comparison", "label"])["clients"].transform("max")
        rows = pd.concat([others[~(others["clients"] < largest)], scripts])
    engines = " on " + rows["engine"].map(TITLES).astype(str)
    has_several = rows.groupby("experiment")["engine"].transform("nunique") > 1
    names = rows["label"].mask(has_several, rows["label"] + engines)
    is_shared = rows.groupby(names)["experiment"].transform("nunique") > 1
    return rows.assign(name=names.mask(is_shared, names + " (" + rows["experiment"] + ")"))


def _name_mechanisms(campaign: Campaign) -> list[str]:
    targets = {
        side["target"]["name"]: TARGETS.get(side["target"]["kind"]) for side in campaign.sides
    }
    return [name for name, target in targets.items() if target and target.part_of]


def _setting(campaign: Campaign) -> Iterator[str]:
    """Say what was measured, on which machines, and when."""
    own = [side for side in campaign.sides if is_own(side["experiment"])]
    tools = [side["tools"] or {} for side in own or campaign.sides]
    programs = [f"{TITLES.get(key)} {one[key]}" for one in tools for key in ENGINES if key in one]
    programs += campaign.inventory("service").versions
    facts = list(dict.fromkeys(programs))
    if size := max((side["data_bytes"] or 0 for side in own), default=0):
        facts.append(
            f"{spell(size / 1e9)} GB of data" if size >= 1e9 else f"{spell(size / 1e6)} MB of data"
        )
    facts += dict.fromkeys(f"the locale {one['locale']}" for one in tools if "locale" in one)
    yield from [f"{'; '.join(facts)}."] if facts else []
    hosts: dict[str, list[str]] = {}
    for name, record in {side["target"]["host"]: side["host"] for side in campaign.sides}.items():
        memory = f", {size_text(record['memory_kib'])}" if "memory_kib" in record else ""
        hosts.setdefault(hardware(record) + memory, []).append(name)
    for text, names in hosts.items():
        yield f"Host{'s' * (len(names) > 1)} {', '.join(sorted(names))}: {text}."
    if days := list(dict.fromkeys(time[:10] for time in campaign.period)):
        yield f"Measured {'on' if len(days) == 1 else 'from'} {' to '.join(days)}."


def _rankings(
    campaign: Campaign, table: pd.DataFrame, loads: list[Capacity]
) -> Iterator[tuple[str, list[Offer]]]:
    """Rank the targets under each load or, without one, by the workload that most of them have."""
    leading = table[table["leads"] & table["ratio"].notna()].sort_values("clients")
    for experiment, label in dict.fromkeys((load.experiment, load.label) for load in loads):
        own = {
            one.comparison: one
            for one in loads
            if (one.experiment, one.label) == (experiment, label)
        }
        rows = leading[(leading["experiment"] == experiment) & (leading["label"] == label)]
        largest = [row for _, row in rows.groupby("comparison").tail(1).iterrows()]
        yield label.replace(ALL_SCRIPTS, "your transactions"), offers(campaign, largest, own)
    if not loads and len(totals := table[table["level"] == WORKLOAD]):
        names = totals["experiment"] + " " + totals["service"]
        counts = Counter(zip(totals["experiment"], names + totals["engine"], strict=True))
        experiment, name = max(counts, key=lambda workload: (is_own(workload[0]), counts[workload]))
        own_rows = [row for _, row in totals[names + totals["engine"] == name].iterrows()]
        title = own_rows[0]["service"] or SUBJECTS.get(experiment, experiment)
        yield title, offers(campaign, own_rows, {})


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
    rising = table[(table["experiment"] == "service") & table["clients"].notna()]
    mix = mix if len(mix) or rising.empty else rising[rising["label"] == rising["label"].iloc[0]]
    lines, loads = latencies.list_lines(campaign, table), list(capacities(campaign))
    rankings = list(_rankings(campaign, table, loads))
    used = {key for line in lines[:MOST_LINES] for key in line.cells}
    templates.write(
        campaign.study.figures / "summary.html",
        "decision.html.j2",
        config=campaign.config,
        setting=list(_setting(campaign)),
        findings=findings(campaign),
        lines=lines,
        most_lines=MOST_LINES,
        columns={key: title for key, title in latencies.COLUMNS.items() if key in used},
        bars=Markup(charts.overheads(parts)) if len(parts) else None,
        curve=Markup(charts.load_curve(mix)),
        capacities=[describe_capacity(campaign, load) for load in loads],
        rankings=rankings,
        priced=any(offer.month for _, ranking in rankings for offer in ranking),
        cannot={kind: target.cannot for kind, target in TARGETS.items()},
        advice=list(advise(campaign)),
        plans=[plan for name in campaign.experiments for plan in campaign.inventory(name).plans],
        problems=describe(campaign.problems),
        evidence=list(_evidence(campaign)),
        mechanisms=_name_mechanisms(campaign),
        spell=spell,
        percent=percent,
    )
