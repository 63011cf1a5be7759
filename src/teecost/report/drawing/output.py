"""Saves an item's files, and the facts about it that the index and the report show."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd

from teecost.analysis.evidence import TRACE, list_runs, read_trace
from teecost.analysis.points import Results
from teecost.config import automatic, resolved
from teecost.config.model import MIN_PAIRS
from teecost.errors import TeecostError
from teecost.files import write_json
from teecost.papers import catalog
from teecost.papers.catalog import Item
from teecost.report.drawing import intervals
from teecost.study import RUN, Study

# The columns of a point that the report shows as its evidence.
SHOWN = (
    *("origin", "source", "hardware", "panel", "series", "x", "form", "value", "unit", "n", "low"),
    *("high", "interval", "text", "setting", "file", "formula", "section", "verdict", "spot"),
)
NOT_SAVED = ("figure", "spot", intervals.GIVEN)


@dataclass(frozen=True)
class Facts:
    origins: list[str]
    # What is absent and why; empty if nothing is.
    missing: str
    # The sentences that explain the picture: the notebook's note, and each source's provenance.
    notes: list[str] = field(default_factory=list)
    # For the report: each point with its evidence and, as `spot`, its place in the picture.
    points: list[dict[str, Any]] = field(default_factory=list)
    # False for a figure that has no number to draw.
    drawn: bool = True
    # How to measure it, if it has no measurement.
    command: str = ""
    # Why its notebook could not draw it.
    error: str = ""

    @property
    def lacking(self) -> str:
        """What is missing, and how to get it."""
        return f"{self.missing} {f'To measure it: {self.command}' * bool(self.command)}".strip()


def check_points(item: Item, points: pd.DataFrame) -> None:
    if others := set(points.get("figure", pd.Series()).dropna()) - {item.id}:
        raise TeecostError(
            f"these are the points of {others.pop()}, and not of {item.id}. Give each figure's "
            "points a name of their own, or run the cell that makes them again."
        )
    intervals.check(points)


def _has_further_cases(item: Item, results: Results) -> bool:
    """Whether asking for an item's experiments would measure cases that the campaign lacks."""
    config = results.config
    is_cut = config.pairings is not None and automatic.USUAL.keys() - config.asked
    return any(results.runs(name).empty or name in (is_cut or ()) for name in item.experiments)


def _explain_absence(item: Item, results: Results) -> tuple[str, str]:
    """Say why an item has no measurement in a campaign, and give the command that makes one."""
    config, paper, names = results.config, catalog.paper(item.paper), ",".join(item.experiments)
    if paper.settings.keys() & item.experiments:  # they hold only where `papers` names it
        config = resolved.changed(config, papers=paper.name)
    if item.needs and config.scale == "smoke":
        config = resolved.changed(config, scale="quick")
    command = resolved.measuring_command(results.study, config, names)
    problems = results.data.problems_of(item.experiments)
    reasons = {p.experiment: p.reason for p in problems if p.kind == "no-case"}
    command = item.by_hand if reasons and item.by_hand else command
    reasons |= {p.experiment: p.text for p in problems if p.kind in ("failed", "unavailable")}
    if reasons:
        texts = (f"{name} did not run: {shorten(text, 400)}" for name, text in reasons.items())
        return " ".join(text.rstrip(".") + "." for text in texts), command
    if grids := results.changed_grids(item):
        return f"Not shown: the campaign's runs, whose {grids} this item has no place for.", command
    views = [view for view in results.views(item.id) if view["drawn"].any()]
    if any((view["side"] == "target").any() for view in views):
        return f"It shows ratios, and those need {MIN_PAIRS} pairs of runs.", command
    has_more = item.needs or paper.settings or _has_further_cases(item, results)
    if (has_more and not views and not item.only_tee) or not (file := paper.setup.get("config")):
        return f"This campaign has no runs for it. {item.needs}".strip(), command
    return (
        f"It needs a target of kind {' or '.join([*paper.kinds, *item.mechanisms])}.",
        f"fill in {file}, and run {RUN}snakemake --cores 4 all --configfile {file} "
        f"--config only={names}",
    )


def facts_of(item: Item, points: pd.DataFrame) -> Facts:
    present, results = points[points["form"] != "missing"], Results.opened
    measured = present[present["origin"] == "measured"]
    # Measured points carry what their campaign lacks themselves.
    cautions = measured.loc[measured["form"] == "point", "text"].dropna().unique()
    reason, command = "", item.by_hand if item.missing else ""
    if results and item.experiment and measured.empty:
        reason, command = _explain_absence(item, results)
    elif present.empty and not item.missing:
        reason = "This campaign has no data for it."
    missing = " ".join(filter(None, [*cautions, item.missing, reason]))
    return Facts(list(present["origin"].unique()), missing, command=command)


def spell_terms(item: Item, points: pd.DataFrame) -> list[str]:
    """Give a sentence for each of the paper's `terms` that the name of a series has."""
    words = set(re.findall(r"\w+", " ".join(points["series"].unique())))
    terms = catalog.paper(item.paper).terms.items()
    return [f"{term}: {meaning}." for term, meaning in terms if term in words]


def provenance(points: pd.DataFrame) -> list[str]:
    """A sentence for each source: its origin, hardware, n and error bars."""
    sentences = []
    for _, part in points.groupby("source", sort=False):
        origins = part.query("form != 'missing'")["origin"].unique()
        facts = [
            f"Origin: {', '.join(origins) or 'no number published'}",
            *part["hardware"].unique(),
            *part.get("setting", pd.Series()).dropna().unique(),
        ]
        if (part["origin"] == "measured").any() and points["source"].nunique() > 1:
            facts[0] += f" ({part['targets'].iloc[0]})"
        if len(counts := part["n"].dropna().astype(int)):
            fewest, most = counts.min(), counts.max()
            facts.append(f"n = {fewest}" if fewest == most else f"n = {fewest} to {most}")
        if len(intervals := part["interval"].dropna().unique()):
            facts.append(f"error bars: {', or '.join(intervals)}")
        sentences.append("; ".join(facts) + ".")
    return sentences


def describe_points(points: pd.DataFrame) -> list[dict[str, Any]]:
    """Give the points as JSON can hold them, without their empty cells."""
    known = points.reindex(columns=[*SHOWN, TRACE]).to_json(orient="records", default_handler=str)
    return [
        {key: cell for key, cell in point.items() if cell not in (None, "")}
        | {TRACE: read_trace(point[TRACE])}
        for point in json.loads(known)
    ]


def facts_path(study: Study, item: Item) -> Path:
    return study.derived_of(study.campaign) / "items" / f"{item.id}.json"


def write_facts(study: Study, item: Item, facts: Facts) -> None:
    if study.campaign:
        write_json(facts_path(study, item), vars(facts))


def read_facts(study: Study, item: Item) -> Facts:
    return Facts(**json.loads(facts_path(study, item).read_bytes()))


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if risky else cell


def csv_text(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    table = table.copy()
    table[texts.columns] = texts.map(_inert)
    return str(table.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(csv_text(table), encoding="utf-8")


def write_points(points: pd.DataFrame, path: Path) -> None:
    """Write an item's CSV, in which each measured point lists its runs."""
    runs = points[TRACE].map(list_runs) if TRACE in points else ""
    write_csv(points.drop(columns=[TRACE, *NOT_SAVED], errors="ignore").assign(runs=runs), path)
