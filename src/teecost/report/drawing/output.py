"""Saves an item's files, and the facts about it that the index and the report show."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any

import pandas as pd

from teecost.analysis.evidence import TRACE, list_runs, read_trace
from teecost.config import options
from teecost.config.load import load_config
from teecost.files import write_json
from teecost.measure.gaps import refusals
from teecost.papers.catalog import Item
from teecost.study import Study

# The keys in a cell output's metadata by which the report finds an item, and its notes.
MARK, NOTES = "teecost_item", "teecost_notes"
# The columns of a point that the report shows as its evidence.
SHOWN = (
    *("origin", "source", "hardware", "panel", "series", "x", "form", "value", "unit", "n", "low"),
    *("high", "interval", "text", "setting", "file", "formula", "section"),
)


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


def _refusals(item: Item) -> list[str]:
    study = Study.find()
    if not item.experiments or not (study.derived / "measured").is_dir():
        return []
    found = refusals(study, load_config(*options.current()), item.experiments)
    return [f"{shorten(text, 400).rstrip('.')}." for text in found]


def facts_of(item: Item, points: pd.DataFrame) -> Facts:
    present = points[points["form"] != "missing"]
    absent = item.missing or ("" if len(present) else "This campaign has no data for it.")
    measured = (present["origin"] == "measured").any()
    command = item.by_hand or (item.experiment and options.measuring_command(item.experiment))
    if item.needs and command:
        command = command.replace("scale=smoke", "scale=quick")
    shortfalls = present.query("origin == 'measured' and form == 'point'")["text"].dropna().unique()
    # Measured points carry these reasons themselves.
    refused = [] if measured else _refusals(item)
    if item.is_table and item.experiment and not (measured or absent or refused):
        absent = f"This campaign has no runs for this table. {item.needs}".strip()
    still_open = (absent or refused) and (item.by_hand or not measured)
    how = f"To measure it: {command}" if still_open and command else ""
    missing = " ".join(filter(None, [*shortfalls, absent, *refused, how]))
    return Facts(list(present["origin"].unique()), missing)


def provenance(points: pd.DataFrame) -> list[str]:
    """A sentence for each source: its origin, hardware, n and error bars."""
    sentences = []
    for source, part in points.groupby("source", sort=False):
        origins = part.query("form != 'missing'")["origin"].unique()
        facts = [
            f"Origin: {', '.join(origins) or 'no number published'}",
            *part["hardware"].unique(),
            *part.get("setting", pd.Series()).dropna().unique(),
        ]
        if (part["origin"] == "measured").any() and points["source"].nunique() > 1:
            facts[0] += f" ({str(source).split(': ')[-1].split(' (')[0]})"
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
    return study.derived / "items" / f"{item.id}.json"


def write_facts(study: Study, item: Item, facts: Facts) -> None:
    if not study.by_hand:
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
    write_csv(points.drop(columns=TRACE, errors="ignore").assign(runs=runs), path)
