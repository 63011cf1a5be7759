"""The data behind the report's points, which workflow/report/report.js shows on a click."""

import json
from typing import Any

from teecost.analysis.evidence import TRACE
from teecost.papers.catalog import Item
from teecost.published import authors
from teecost.report.drawing.output import Facts
from teecost.report.measurements import Section


class Evidence:
    """Lists of points by a key. A run is in many points, so they have only its number."""

    def __init__(self) -> None:
        self._runs: dict[str, int] = {}
        # Many points have the same trace, such as those of a sweep within each run.
        self._traces: dict[str, int] = {}
        self._groups: dict[str, dict[str, Any]] = {}
        self._repositories = {
            one.paper: f"https://github.com/{one.repository}/blob/{one.commit}/"
            for one in authors.sources()
        }

    def _shorten(self, point: dict[str, Any]) -> dict[str, Any]:
        rows = point[TRACE]
        numbered = [
            [self._runs.setdefault(run, len(self._runs)), int(side == "target"), pair, value]
            for run, side, pair, value, _ in rows
        ]
        own = {TRACE: self._traces.setdefault(json.dumps(numbered), len(self._traces))}
        return point | own | {"run_unit": rows[0][-1] if rows else ""}

    def add_item(self, item: Item, facts: Facts) -> None:
        self._groups[item.id] = {
            "title": f"{item.label}. {item.title}",
            "repository": self._repositories.get(item.paper, ""),
            "paper": item.paper,
            "notebook": f"notebooks/{item.paper}/{item.notebook}.html",
            "points": list(map(self._shorten, facts.points)),
        }

    def add_section(self, section: Section) -> None:
        """Add a section's overheads and then its details, in the order of their tables."""
        points = (
            {"origin": "measured", "series": row["case"], "x": row["metric"], "n": row["n"]}
            | {"form": "text", "text": row["reading"], TRACE: row.get(TRACE, [])}
            for row in (*section.overheads, *section.details)
        )
        self._groups[section.key] = {
            "title": f"{section.experiment}, {section.comparison}",
            "points": list(map(self._shorten, points)),
        }

    def add_causes(self, points: list[dict[str, Any]], sections: list[Section]) -> None:
        """A measured point of the causes has the runs of its row of the table of overheads."""
        traces = {
            (row["experiment"], row["comparison"], row["case"], row["metric"]): row[TRACE]
            for section in sections
            for row in section.overheads
        }
        traced = (p | {TRACE: traces.get((p["panel"], *p["key"]), [])} for p in points)
        self._groups["causes"] = {
            "title": "Time for the same work, against the baseline",
            "notebook": "notebooks/causes.html",
            "points": list(map(self._shorten, traced)),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "runs": list(self._runs),
            "traces": list(map(json.loads, self._traces)),
            "groups": self._groups,
        }
