"""What the notebooks import: loading, statistics and the theme. The plotting stays in them."""

from IPython.display import Markdown, display

from teecost.analysis.points import Results
from teecost.analysis.stats import overheads
from teecost.claims.claim import gain, loss, share
from teecost.claims.ledger import printed_data
from teecost.drawing.diagram import Diagram
from teecost.drawing.marks import (
    bars,
    boxes,
    byte_axis,
    finish_bars,
    finish_lines,
    label_bars,
    lines,
    log_axis,
    slots,
)
from teecost.drawing.sheet import Sheet
from teecost.drawing.stated import spell
from teecost.drawing.tables import markdown_text, publish_table

__all__ = [
    "Diagram",
    "Results",
    "Sheet",
    "bars",
    "boxes",
    "byte_axis",
    "finish_bars",
    "finish_lines",
    "gain",
    "label_bars",
    "lines",
    "log_axis",
    "loss",
    "overheads",
    "printed_data",
    "publish_table",
    "say",
    "share",
    "slots",
    "spell",
]


def say(text: str) -> None:
    """Shows a paragraph whose numbers were computed. It is text: nothing in it is markup."""
    display(Markdown(markdown_text(text)))
