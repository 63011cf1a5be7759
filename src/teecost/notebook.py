"""What the notebooks import: loading, statistics and the theme. The plotting stays in them."""

import pandas as pd
from IPython.display import Markdown, display

from teecost.analysis.estimates import estimate_groups
from teecost.analysis.overheads import judge
from teecost.analysis.points import Results, fact_points
from teecost.analysis.stats import Overhead, percent
from teecost.claims.claim import gain, loss, share
from teecost.claims.ledger import printed_data
from teecost.hosts.cpu_list import ranges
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
    "say",
    "share",
    "slots",
    "spell",
]


def say(text: str) -> None:
    """Shows a paragraph whose numbers were computed. It is text: nothing in it is markup."""
    display(Markdown(markdown_text(text)))


def overheads(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Give a row for each comparison and group of `by`, from tidy rows.

    A row that is in the table of overheads has its verdict from there. Any other, such as one of
    values that you have changed, is judged among the rows that are asked for here.
    `overhead`, `low` and `high` are in percent, as the papers have them.
    """
    table = judge(estimate_groups(runs, ["comparison", *by], ["experiment", "imported"]))
    if Results.opened:
        known, words = (
            Results.opened.overheads(),
            ["resolved", "verdict", "reading", "pairs_needed"],
        )
        keys = [
            own["comparison"] + own["ratio"].map("{:.9g}".format).astype(str)
            for own in (table, known)
        ]
        known = known.set_index(keys[1])[words][known["ratio"].notna().to_numpy()]
        known, is_known = known[~known.index.duplicated()], keys[0].isin(known.index)
        table.loc[is_known, words] = known.loc[keys[0][is_known]].set_index(table.index[is_known])
    ratios = (Overhead(row.ratio, row.low, row.high, 0) for row in table.itertuples())
    percents = [percent(ratio, unit) for ratio, unit in zip(ratios, table["unit"], strict=True)]
    table[["overhead", "low", "high"]] = pd.DataFrame(percents, table.index, range(3))
    return table
