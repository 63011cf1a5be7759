"""The overview as a grid, and its files."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from IPython.display import HTML, display

from teecost.files import write_json
from teecost.papers import catalog
from teecost.papers.kinds_of_work import FURTHER, KINDS_OF_WORK, TEES, TRUST
from teecost.papers.overview import Entry, frame, span
from teecost.report.drawing.output import write_csv
from teecost.report.drawing.tables import html_table, latex_table, markdown_text
from teecost.study import Study

CAPTION = (
    "Extra time for the same work, against a plain twin: half of a rate lost is 100 %. A range "
    "spans a benchmark's cases, and brackets span their 95 % intervals. A cell is empty where "
    "nothing is known. Benchmarks and machines differ, so compare orders of magnitude."
)


@dataclass(frozen=True)
class Line:
    entry: Entry
    # The number of its source in `Grid.notes`, from 1.
    note: int

    @property
    def item(self) -> catalog.Item:
        return catalog.item(self.entry.item)

    @property
    def what(self) -> str:
        entry = self.entry
        if math.isnan(entry.interval_low):
            return entry.name
        ends = span(entry.interval_low, entry.interval_high)
        return f"[{ends.removesuffix(' %')}] {entry.name}"


@dataclass(frozen=True)
class Grid:
    columns: list[str]
    cells: dict[str, list[list[Line]]]
    trust: dict[str, list[str]]
    notes: list[str]
    caption: str = CAPTION


def _note(entry: Entry) -> str:
    return f"{entry.origin}: {entry.source}; {entry.hardware}. {entry.caution}".strip()


def arranged(entries: list[Entry]) -> Grid:
    present = {one.kind for one in entries}
    kinds = TEES | {kind: name for kind, name in FURTHER.items() if kind in present}
    ordered = sorted(entries, key=lambda one: (one.origin == "measured", one.source))
    notes = list(dict.fromkeys(map(_note, ordered)))
    lines = [Line(one, notes.index(_note(one)) + 1) for one in entries]
    cells = {
        work: [
            [one for one in lines if (one.entry.work, one.entry.kind) == (work, k)] for k in kinds
        ]
        for work in KINDS_OF_WORK
    }
    trust = {name: [*row, *[""] * (len(kinds) - len(row))] for name, row in TRUST.items()}
    return Grid(list(kinds.values()), cells, trust, notes)


def _notes(grid: Grid) -> list[str]:
    return [grid.caption, *(f"({n}) {text}" for n, text in enumerate(grid.notes, 1))]


def _rows(grid: Grid, linked: bool = False) -> list[list[str]]:
    """As text, or with `linked` as Markdown."""

    def line(one: Line) -> str:
        rest = f"{one.what} ({one.note})"
        if not linked:
            return f"{one.entry.text} {rest}"
        file = f"{one.item.id}.{'md' if one.item.is_table else 'png'}"
        return f"[{markdown_text(one.entry.text)}]({file}) {markdown_text(rest)}"

    between = "<br>" if linked else "; "
    return [
        ["Work", *grid.columns],
        *([work, *(between.join(map(line, c)) for c in row)] for work, row in grid.cells.items()),
        *([name, *row] for name, row in grid.trust.items()),
    ]


def _markdown(grid: Grid) -> str:
    lines = [f"| {' | '.join(row)} |" for row in _rows(grid, linked=True)]
    lines.insert(1, "|---" * (1 + len(grid.columns)) + "|")
    return "\n\n".join(["\n".join(lines), *map(markdown_text, _notes(grid))]) + "\n"


def _path(study: Study) -> Path:
    return study.derived_of(study.campaign) / "items" / "overview.json"


def publish(study: Study, entries: list[Entry]) -> None:
    """Writes figures/overview.csv, .md and .tex, and shows the table."""
    grid, stem = arranged(entries), study.figures / "overview"
    rows, notes = _rows(grid), _notes(grid)
    write_csv(frame(entries), stem.with_suffix(".csv"))
    stem.with_suffix(".md").write_text(_markdown(grid), encoding="utf-8")
    stem.with_suffix(".tex").write_text(latex_table(rows, notes), encoding="utf-8")
    if study.campaign:
        write_json(_path(study), [asdict(one) for one in entries])
    display(HTML(html_table(rows, notes)))


def read(study: Study) -> list[Entry]:
    return [Entry(**one) for one in json.loads(_path(study).read_bytes())]
