"""What the notebooks import: loading, statistics and the theme. The plotting stays in them."""

import re

from IPython.display import Markdown, display

from teecost.analysis.points import Results
from teecost.analysis.stats import overheads
from teecost.drawing.marks import bars, finish_bars, finish_lines, lines, log_axis
from teecost.drawing.sheet import Sheet

__all__ = [
    "Results",
    "Sheet",
    "bars",
    "finish_bars",
    "finish_lines",
    "lines",
    "log_axis",
    "overheads",
    "say",
]


def say(text: str) -> None:
    """Shows a paragraph whose numbers were computed. It is text: nothing in it is markup."""
    display(Markdown(re.sub(r"[\\`*_\[\]<>&$~|#]", lambda match: f"&#{ord(match[0])};", text)))
