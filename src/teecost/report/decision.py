"""figures/summary.html: one page to decide by, with the campaign's results alone."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from teecost.analysis import overall
from teecost.analysis.cautions import (
    cautions,
    differing_plans,
    limited_by_generator,
    proviso,
    unverified,
)
from teecost.analysis.findings import NOTHING
from teecost.analysis.guests import without_emulated
from teecost.analysis.inputs import controls
from teecost.analysis.overall import Slowdown
from teecost.analysis.settings import TITLES
from teecost.analysis.stats import discoveries
from teecost.analysis.table import at_scale, tabulate
from teecost.config import plugins
from teecost.config.model import Config
from teecost.experiments import EXPERIMENTS
from teecost.experiments.own.transactions import TOTAL
from teecost.hosts.record import hardware
from teecost.measure.gaps import by_cause, gaps, unplanned
from teecost.measure.plan import plan
from teecost.report import measurements, templates
from teecost.report.drawing import decision as charts
from teecost.store.runs import Run
from teecost.study import Study
from teecost.targets import TARGETS

MIX = "transactions"
# By experiment: the subject of its sentence, and the column and the word for its parts.
WORDS = {
    "sql": ("Your queries", "query", "queries"),
    "command": ("Your commands", "command", "commands"),
    MIX: ("Your transactions", "script", "numbers of clients"),
}
OTHER = ("The workloads", "experiment", "cases")


def _chosen(runs: list[Run], config: Config) -> list[Run]:
    """Give the user's own workloads as the config has them now, or else all runs."""
    keys = {each.key for series in plan(config) for each in (series, *series.fallbacks)}
    experiments = {run.manifest["experiment"] for run in runs}
    own = {n for n in experiments if EXPERIMENTS[n].is_own or plugins.has_added(EXPERIMENTS[n])}
    runs = [run for run in runs if run.manifest["experiment"] in (own or experiments)]
    return [run for run in runs if own and run.manifest["series"] in keys] or runs


def _change(found: Slowdown, is_resolved: bool) -> str:
    value, low, high = found.percent
    interval = f"(95 % interval: {low:+.0f} to {high:+.0f} %)".replace("-", "\N{MINUS SIGN}")
    if not is_resolved:
        return f"show no difference that the noise does not explain {interval}"
    amount = f"{abs(value):.{int(abs(value) < 10)}f} %"
    return f"take {amount} {'more' if value > 0 else 'less'} time {interval}"


def _details(rows: pd.DataFrame, runs: list[Run]) -> Iterator[str]:
    """Say of a mix what happens to its slowest transactions, and to its capacity."""
    totals = overall.totals(rows[rows["experiment"] == MIX])
    if tail := overall.slowdown(totals[totals["metric"] == "p99"]):
        yield f"The slowest 1 % of them {_change(tail, tail.estimate.p_value() < 0.05)}."
    saturated = overall.capacity(overall.leading(totals))
    if saturated and not limited_by_generator(runs):
        (found, clients) = saturated
        value, low, high = found.percent
        if low > 0:
            yield (
                f"With {clients} clients both sides were saturated, so the same load needs "
                f"{value:.0f} % more capacity ({low:.0f} to {high:.0f} %)."
            )
        else:
            most = f"at most {max(high, 0):.0f} % more capacity"
            yield f"Both sides were saturated; the same load needs {most}."
    else:
        yield "No load was shown to saturate the server, so nothing is said about capacity."


def _evidence(runs: list[Run]) -> Iterator[str]:
    """Say of each target what it is, and how that is known."""
    for manifest in {run.manifest["target"]["name"]: run.manifest for run in runs}.values():
        name, kind, host = (manifest["target"][key] for key in ("name", "kind", "host"))
        tee, target = manifest.get("tee") or {}, TARGETS.get(kind)
        if "server" in manifest and unverified([Run(runs[0].folder, manifest)]):
            yield f"{name} is unverified: its server was not found on host {host}."
        elif target and target.part_of:
            yield f"{name} is no TEE. It is one part of the cost of {' and '.join(target.part_of)}."
        elif manifest.get("override"):
            yield f"{name} is declared {kind}, and that check was waived."
        elif target and target.is_enclave:
            yield f"{name}: every run confirmed from inside that it was in an enclave ({kind})."
        elif kind != "plain":
            said = " ".join(tee.get("evidence", ()))
            yield f"{name}: host {host} shows {tee.get('kind')} ({tee.get('confidence')}). {said}"


def _findings(table: pd.DataFrame, runs: list[Run]) -> tuple[list[Any], dict[Any, Slowdown]]:
    """Give a statement for each comparison and workload, and the overhead of each of its parts."""
    statements, parts = list[dict[str, Any]](), {}
    lead = pd.concat(overall.leading(own) for _, own in table.groupby("experiment"))
    lead = lead.assign(work=lead["experiment"].where(lead["experiment"].isin(WORDS), ""))
    engines = lead.reindex(columns=["engine"])["engine"].map(TITLES).fillna("")
    lead = lead.assign(on=engines.where(lead["work"] != "", ""))
    for (comparison, work, engine), rows in lead.groupby(["comparison", "work", "on"]):
        if not (found := overall.slowdown(overall.totals(rows))):
            continue
        subject, column, noun = WORDS.get(str(work), OTHER)
        sides = rows.drop_duplicates("side").set_index("side")
        target, kind = sides.loc["target", ["target", "kind"]]
        own = [r for r in runs if r.manifest["comparison"] == comparison]
        experiments = set(rows["experiment"].unique())
        own = [r for r in own if r.manifest["experiment"] in experiments]
        mark = " (unverified)" * bool(unverified(own))
        everything = table[table["comparison"] == comparison]
        statements.append(
            {
                "subject": f"On {target}{mark}, {subject.lower()}" + f" on {engine}" * bool(engine),
                "proviso": proviso(own),
                "found": found,
                "basis": f"against {sides.loc['baseline', 'target']}, over {found.cases} {noun}"
                if found.cases > 1
                else f"against {sides.loc['baseline', 'target']}",
                "details": list(_details(everything, own)) if work == MIX else [],
            }
        )
        for name, part in rows.groupby(column):
            if one := overall.slowdown(part):
                label = "all transactions" if name == TOTAL else str(name)
                parts[
                    label + f" on {engine}" * (lead["on"].nunique() > 1 and bool(engine)),
                    target,
                    kind,
                ] = one
    resolved = discoveries(pd.Series([one["found"].estimate.p_value() for one in statements]))
    for statement, is_resolved in zip(statements, resolved, strict=True):
        statement["change"] = _change(statement["found"], is_resolved)
    return statements, parts


def write(study: Study, config: Config) -> None:
    measured = measurements.derive(study, config, with_suites=bool(config.papers))
    measurements.write_results(study, config, measured)
    shown = _chosen(at_scale(without_emulated(measured.holdings.counted), config.scale), config)
    small = controls(shown)
    runs = [run for run in shown if run.manifest["comparison"] not in small]
    table = tabulate(study, runs)
    statements, parts = _findings(table, runs) if runs else ([], {})
    mix = overall.totals(table[table["experiment"] == MIX])
    curve = charts.load_curve(mix) if len(mix) else None
    places = {(run.manifest["experiment"], run.manifest["comparison"]) for run in runs}
    cold = sorted(set(table.loc[table["warm"].eq(False), "query"])) if "warm" in table else []
    left_out = by_cause(gaps(study, config) + unplanned(config))
    templates.write(
        study.figures / "summary.html",
        "decision.html.j2",
        config=config,
        statements=statements,
        nothing=NOTHING,
        bars=Markup(charts.overheads(parts)) if parts else None,
        curve=Markup(curve) if curve else None,
        sections=[one for one in measured.sections if (one.experiment, one.comparison) in places],
        noise=[text for text in measured.findings if text.partition(",")[0] in small],
        plans=differing_plans(runs),
        cold=cold,
        cautions=[f"{'Failed' if gap.failed else 'Not measured'}: {gap.text}" for gap in left_out]
        + sorted(
            cautions(runs), key=lambda text: "OVERRIDE" not in text and "UNVERIFIED" not in text
        ),
        hosts={run.manifest["target"]["host"]: hardware(run.manifest["host"]) for run in runs},
        evidence=list(_evidence(runs)),
        locales=sorted({run.manifest["tools"].get("locale") for run in runs} - {None}),
    )
