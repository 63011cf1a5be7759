"""The report's account of a campaign: every overhead, and what to know before trusting it."""

from dataclasses import dataclass
from typing import Any

from teecost.analysis.cautions import cautions
from teecost.analysis.stats import overheads
from teecost.analysis.suites import Stability, write_suites
from teecost.analysis.table import Holdings, at_scale, holdings, tabulate
from teecost.config.model import Config
from teecost.drawing.output import write_csv
from teecost.study import Study


@dataclass(frozen=True)
class Section:
    """One experiment in one comparison."""

    experiment: str
    comparison: str
    scale: str
    overheads: list[dict[str, Any]]
    stability: list[Stability]


@dataclass(frozen=True)
class Measurements:
    holdings: Holdings
    sections: list[Section]
    cautions: list[str]
    hosts: dict[str, dict[str, str]]


def derive(study: Study, config: Config) -> Measurements:
    """Also writes the campaign's tidy table and its pyperf suites into data/derived."""
    held = holdings(study, config.campaign, comparisons=config.comparisons)
    write_csv(tabulate(study, held.counted), study.derived / "results" / f"{config.campaign}.csv")
    stability = write_suites(held.counted, study.derived / "pyperf" / config.campaign)
    shown = at_scale(held.counted, config.scale)
    sections = [
        Section(
            experiment,
            comparison,
            scale,
            overheads(runs, ["case", "metric"]).to_dict("records"),
            [one for one in stability if one.suite.parent.parts == (scale, experiment, comparison)],
        )
        for (experiment, comparison, scale), runs in tabulate(study, shown).groupby(
            ["experiment", "comparison", "scale"]
        )
    ]
    hosts = {run.manifest["target"]["host"]: run.manifest["host"] for run in shown}
    return Measurements(held, sections, cautions(shown), hosts)
