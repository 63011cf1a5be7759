"""The report's account of a campaign: every overhead, and what to know before trusting it."""

import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from teecost.analysis import findings, usage
from teecost.analysis.cautions import cautions, proviso
from teecost.analysis.guests import without_emulated
from teecost.analysis.imported import joined, tabulate_imports
from teecost.analysis.inputs import controls
from teecost.analysis.points import OVERRIDDEN
from teecost.analysis.stats import MIN_PAIRS, overheads
from teecost.analysis.suites import Stability, write_suites
from teecost.analysis.table import Holdings, at_scale, holdings, name_unread, tabulate
from teecost.config.model import Config
from teecost.experiments.kernels.kernel import TOTAL
from teecost.files import write_json
from teecost.report.drawing.output import write_csv
from teecost.store import imports
from teecost.store.runs import Run
from teecost.study import Study
from teecost.targets.confidential import KINDS


@dataclass(frozen=True)
class Section:
    """One experiment in one comparison."""

    experiment: str
    comparison: str
    scale: str
    # Of whole cases, and of their phases and counts.
    overheads: list[dict[str, Any]]
    details: list[dict[str, Any]]
    stability: list[Stability]
    # The counters that differ beyond noise, and what they point to.
    counters: list[Any] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return f"{self.experiment} {self.comparison}"

    @property
    def judged(self) -> list[dict[str, Any]]:
        """The overheads that have an interval."""
        return [one for one in self.overheads if one["n"] >= MIN_PAIRS and one["target"] > 0]


@dataclass(frozen=True)
class Measurements:
    holdings: Holdings
    sections: list[Section]
    cautions: list[str]
    hosts: dict[str, dict[str, str]]
    # How many of the runs that count are left out for that reason.
    emulated: int
    # The overheads of each import, by experiment and comparison.
    imported: dict[tuple[str, str], list[dict[str, Any]]] = field(default_factory=dict)
    # What was found, in a sentence for each comparison.
    findings: list[str] = field(default_factory=list)
    # The machines, and the kinds of TEE, that the results come from.
    hardware: list[str] = field(default_factory=list)
    tees: list[str] = field(default_factory=list)
    # The tidy table of all runs that count.
    table: pd.DataFrame | None = None


def _section(rows: pd.DataFrame, counters: pd.DataFrame, stability: list[Stability]) -> Section:
    experiment, comparison, scale = rows.iloc[0][["experiment", "comparison", "scale"]]
    own = counters[(counters["experiment"] == experiment) & (counters["comparison"] == comparison)]
    records: Any = rows.to_dict("records")
    return Section(
        *(experiment, comparison, scale),
        [row for row in records if not row["detail"]],
        [row for row in records if row["detail"]],
        [
            one
            for one in stability
            if one.suite.parent.parts == (scale, experiment, comparison)
            and one.phase in (None, TOTAL)
        ],
        own.to_dict("records"),
        usage.causes(own),
    )


def _doubts(sections: list[Section]) -> list[str]:
    counts = ((one, sum(bool(row["caution"]) for row in one.overheads)) for one in sections)
    return [
        f"{one.comparison}: {count} of {len(one.overheads)} overheads of {one.experiment} rest on "
        "tied values or on a side with two modes. Its table marks them."
        for one, count in counts
        if count
    ]


def write_results(study: Study, config: Config, measured: Measurements) -> None:
    """Write the campaign's tidy table, the workflow's last lines, and the report's numbers."""
    brought = tabulate_imports(study, imports.scan(study, config.campaign)[0])
    write_csv(joined(measured.table, brought), study.derived / "results" / f"{config.campaign}.csv")
    write_json(study.findings, measured.findings)
    # The report only counts the runs that count.
    bare = [Run(study.raw, {})] * len(measured.holdings.counted)
    kept = replace(measured, table=None, holdings=replace(measured.holdings, counted=bare))
    _path(study).write_bytes(pickle.dumps(kept))


def _path(study: Study) -> Path:
    return study.derived / "items" / "measurements.pickle"


def read(study: Study) -> Measurements:
    """Give what `write_results` kept, so that a changed notebook does not have it derived again."""
    measured: Measurements = pickle.loads(_path(study).read_bytes())
    return measured


def derive(study: Study, config: Config, with_suites: bool = True) -> Measurements:
    """Also writes the campaign's pyperf suites into data/derived, unless it is told not to."""
    held = holdings(study, config.campaign, comparisons=config.comparisons)
    whole, damaged = imports.scan(study, config.campaign)
    held, brought = replace(held, damaged=held.damaged + damaged), tabulate_imports(study, whole)
    real = without_emulated(held.counted)
    stability = (
        write_suites(real, study.derived / "pyperf" / config.campaign) if with_suites else []
    )
    shown = at_scale(real, config.scale)
    table = tabulate(study, held.counted)
    runs = table if len(shown) == len(held.counted) else tabulate(study, shown)
    judged, counters = findings.judge([runs], traced=True), usage.differences(shown)
    sections = [
        _section(rows, counters, stability)
        for _, rows in judged.groupby(["experiment", "comparison", "scale"])
    ]
    causes = {str(name): usage.causes(own) for name, own in counters.groupby("comparison")}
    provisos = {
        name: proviso([run for run in shown if run.manifest["comparison"] == name])
        for name in set(judged["comparison"])
    }
    found = findings.sentences(judged, controls(shown), causes, provisos)
    hosts = {run.manifest["target"]["host"]: run.manifest["host"] for run in shown}
    imported = {
        key: overheads(rows, ["case", "metric"]).to_dict("records")
        for key, rows in brought.groupby(["experiment", "comparison"])
    }
    unread = name_unread(run.manifest["experiment"] for run in held.unread)
    emulated = len(held.counted) - len(real)
    said = [*unread, *cautions(shown), *_doubts(sections)]
    said.sort(key=lambda text: "OVERRIDE" not in text)
    machines = list(dict.fromkeys(runs["hardware"]))
    on_tee = runs[runs["kind"].isin([*KINDS, "sgx", "nitro"])].drop_duplicates(["kind", "override"])
    tees = [one.kind + OVERRIDDEN * bool(one.override) for one in on_tee.itertuples()]
    return Measurements(
        held, sections, said, hosts, emulated, imported, found, machines, tees, table
    )
