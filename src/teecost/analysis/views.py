"""Where the experiments' runs go in the papers' figures.

A view gets the tidy rows of one comparison, of all experiments that its item names in paper.yaml
(`experiment: scan,random`). Every parameter of those is a column, empty where a case lacks it. It
gives back, for each point, a row for each run: the tidy columns with `x`, the key of a `panel`, and
`value` in the item's `unit`. A run may be in several points. Points are drawn in the order of their
first rows, the baseline's series first. Use the keys and x of the published points wherever the
same thing was measured: the claims find the runs by them.

Where a case has a `link`, `own_host` says whether the client ran on the machine of the guest.

A series is one side of the comparison. These functions of `marking` say more about some rows:

    as_series(rows, "O")   a further series of each side, with a suffix from SUFFIXES
    named(rows, n, style)  a series that is not a side, such as a path; the claims go by its name
    joining(rows, key)     comparisons with one key share panels, if the item is `side_by_side`
    as_ratio(rows)         target / baseline of `value`, pair by pair, in "×" with its interval;
                           give both sides. The panel OVERHEAD is the same in percent.
    with_setting(rows, t)  the sizes and threads that were measured, for the figure's note
    for_claims(rows)       not drawn; the claims find them in the item "claims", or in "text"
                           for a paper without raw data

In an item that is `side_by_side`, the comparisons of several generations share panels, with a
series for each kind, and so do those of several guest sizes if x has the size in it.

A paper's module `views` lists them in VIEWS, by the names of its items.
"""

from collections.abc import Iterator

import pandas as pd

from teecost.analysis.marking import View, changed_by_grid, completed
from teecost.papers import catalog
from teecost.published.shipped import x_text


def views_of(paper: catalog.Paper) -> dict[str, View]:
    views: dict[str, View] = paper.part("views", "VIEWS", {})
    for name in views:
        paper.require(
            "item with an experiment for the view",
            name,
            [one.name for one in paper.drawn if one.experiment],
        )
    return views


def placed(
    paper: catalog.Paper, place: View, runs: pd.DataFrame, values: str = ""
) -> Iterator[pd.DataFrame]:
    """Apply a view to one comparison, and give the panels their titles.

    A changed grid may vary what the item has no axis for. Each value of that gets its own view.
    """
    if (view := place(runs)).empty:
        return
    view = completed(view)
    spot = ["drawn", "panel", "series", "x", "side"]
    for key in (key for key in changed_by_grid(runs) if key in runs and runs[key].nunique() > 1):
        # A view either puts several values at one spot, or keeps just one of them.
        merged = view.groupby(spot)[key].nunique().max() > 1
        if merged or view[key].nunique() == 1:
            for value in runs[key].dropna().unique():
                own = runs[runs[key].isna() | (runs[key] == value)]
                yield from placed(paper, place, own, f"{values}, {key} {x_text(value)}")
            return
    yield view.assign(key=view["panel"], panel=view["panel"].map(paper.panel), grid_values=values)
