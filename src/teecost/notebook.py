"""All that notebooks import, as `nb`. docs/notebooks.md explains each name."""
# ruff: noqa: F401

import pandas as pd
from IPython.display import Markdown, display

from teecost.analysis.causes import as_slowdowns
from teecost.analysis.causes import tabulate as causes
from teecost.analysis.estimates import estimate_groups
from teecost.analysis.marking import (
    as_ratio,
    as_series,
    changed_by_grid,
    for_claims,
    in_ms,
    in_order,
    joining,
    named,
    newest,
    with_setting,
)
from teecost.analysis.overheads import find_row, judge
from teecost.analysis.points import Results, fact_points
from teecost.analysis.settings import TITLES as ENGINES
from teecost.analysis.settings import (
    newest_storage,
    storage_phrase,
    traits_phrase,
    with_fio_sizes,
    with_total,
)
from teecost.analysis.stats import Overhead, by_replicate, percent
from teecost.claims.claim import gain, loss, share
from teecost.claims.ledger import ledger, printed_data
from teecost.papers import overview
from teecost.published.summarise import ratios, summarise
from teecost.report.drawing import overview as overview_table
from teecost.report.drawing.baseline import describe_baselines
from teecost.report.drawing.canvas import show
from teecost.report.drawing.causes import CausesSheet
from teecost.report.drawing.diagram import Diagram, draw_diagram
from teecost.report.drawing.intervals import as_long
from teecost.report.drawing.marks import (
    BARS,
    BOXES,
    LINES,
    byte_axis,
    cache_marks,
    finish_bars,
    finish_boxes,
    finish_lines,
    label_bars,
    label_points,
    log_axis,
)
from teecost.report.drawing.output import write_csv
from teecost.report.drawing.overheads import finish_panel, packed
from teecost.report.drawing.sheet import Sheet
from teecost.report.drawing.stated import spell
from teecost.report.drawing.tables import markdown_text, publish_table
from teecost.report.drawing.theme import new_figure, palette

# Of the points' columns, those that a figure shows.
PLOTTED = ["origin", "panel", "series", "x", "value", "unit", "n", "low", "high"]


def say(text: str) -> None:
    """Show a paragraph whose numbers were computed. It is text: nothing in it is markup."""
    display(Markdown(markdown_text(text)))


def say_baseline(points: pd.DataFrame) -> None:
    """Show the values of each baseline among these points that was measured without a target."""
    for paragraph in describe_baselines(points):
        say(paragraph)


def overheads(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Give a row for each comparison and group of `by`, from tidy rows.

    A row that is in the table of overheads has its verdict from there. Any other, such as one of
    values that you have changed, is judged among the rows that are asked for here.
    `overhead`, `low` and `high` are in percent, as the papers have them.
    """
    shared = ["experiment", "imported", "case", "metric"]
    table = judge(estimate_groups(runs, ["comparison", *by], shared))
    words = ["resolved", "verdict", "reading", "pairs_needed"]
    if results := Results.opened:
        for number, row in table.dropna(subset="ratio").iterrows():
            if (known := find_row(results.overheads(), row, row["ratio"])) is not None:
                table.loc[[number], words] = [known[words].tolist()]
    ends = map(Overhead, table["ratio"], table["low"], table["high"], table["n"])
    percents = [percent(own, unit) for own, unit in zip(ends, table["unit"], strict=True)]
    table[["overhead", "low", "high"]] = pd.DataFrame(percents, table.index, range(3))
    return table


def publish_claims(results: Results) -> pd.DataFrame:
    """Judge every claim, write claims.csv, and give its rows."""
    write_csv(claims := ledger(results), results.study.figures / "claims.csv")
    return claims


def publish_overview(results: Results) -> pd.DataFrame:
    """Show the overheads by kind of work and of target, write their files, and give their rows."""
    overview_table.publish(results.study, entries := overview.entries(results))
    return overview.frame(entries)
