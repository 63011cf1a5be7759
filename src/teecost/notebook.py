"""What the notebooks import: loading, statistics and the theme. The plotting stays in them."""

from pkgutil import resolve_name
from typing import Any

from IPython.display import Markdown, display

from teecost.analysis.points import Results, fact_points
from teecost.analysis.stats import overheads, reading
from teecost.claims.claim import gain, loss, share
from teecost.claims.ledger import printed_data
from teecost.hosts.cpu_list import ranges
from teecost.papers.finder import present_path
from teecost.report.drawing.diagram import Diagram
from teecost.report.drawing.marks import (
    BARS,
    LINES,
    bars,
    boxes,
    byte_axis,
    cache_marks,
    finish_bars,
    finish_lines,
    label_bars,
    label_failures,
    label_points,
    lines,
    log_axis,
    mark_absent,
    slots,
)
from teecost.report.drawing.overheads import bar_panel, finish_panel, packed
from teecost.report.drawing.sheet import Sheet
from teecost.report.drawing.stated import spell
from teecost.report.drawing.tables import markdown_text, publish_table

# Of the points' columns, those that a figure shows.
PLOTTED = ["origin", "panel", "series", "x", "value", "unit", "n", "low", "high"]

__all__ = [
    "BARS",
    "LINES",
    "PLOTTED",
    "Diagram",
    "Results",
    "Sheet",
    "bar_panel",
    "bars",
    "boxes",
    "byte_axis",
    "cache_marks",
    "fact_points",
    "finish_bars",
    "finish_lines",
    "finish_panel",
    "gain",
    "label_bars",
    "label_failures",
    "label_points",
    "lines",
    "log_axis",
    "loss",
    "mark_absent",
    "overheads",
    "packed",
    "printed_data",
    "publish_table",
    "ranges",
    "reading",
    "say",
    "share",
    "slots",
    "spell",
]


def say(text: str) -> None:
    """Shows a paragraph whose numbers were computed. It is text: nothing in it is markup."""
    display(Markdown(markdown_text(text)))


def __getattr__(name: str) -> Any:
    """What has moved from here into a paper's folder is still found."""
    if present := present_path(f"{__name__}.{name}"):
        return resolve_name(present)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
