"""Where the experiments' runs go in the papers' figures.

A view gets the tidy rows of one comparison, of all experiments that its item names in paper.yaml.
It gives back a row for each run of each point, with `x`, the key of a `panel`, and `value` in the
item's `unit`. docs/notebooks.md has the whole contract. Use the keys and x of the published points
wherever the same thing was measured: the claims find the runs by them.

Where a case has a `link`, `own_host` says whether the client ran on the machine of the guest.

In an item that is `side_by_side`, the comparisons of several generations share panels, with a
series for each kind, and so do those of several guest sizes if x has the size in it.
"""

from collections.abc import Iterator

import pandas as pd

from teecost.analysis.marking import View, changed_by_grid, completed
from teecost.papers import catalog
from teecost.published.shipped import x_text
from teecost.targets import BUILT_IN_KINDS


def bears_on(item: catalog.Item, runs: pd.DataFrame) -> bool:
    """Whether an item shows the target of one comparison's runs."""
    paper, kinds = catalog.paper(item.paper), runs.loc[runs["side"] == "target", "kind"]
    if kinds.empty:
        return False
    if not paper.kinds or item in paper.extras or (kind := kinds.iloc[0]) not in BUILT_IN_KINDS:
        return True
    return kind in ("plain", *paper.kinds, *paper.related, *item.mechanisms)


def count_places(views: list[pd.DataFrame]) -> int:
    drawn = (view[view["drawn"] & ~view["ratio"]] for view in views)
    return sum(len(rows.drop_duplicates(["panel", "series", "x"])) for rows in drawn)


def placed(
    paper: catalog.Paper, place: View, runs: pd.DataFrame, values: str = ""
) -> Iterator[pd.DataFrame]:
    """Apply a view to one comparison, and give the panels their titles.

    A changed grid may vary what the item has no axis for. Each value of that gets its own view.
    """
    if (view := place(runs)).empty:
        return
    view = completed(view)
    if "replicate" in runs and "run" in view:  # a view that adds up rows may have dropped it
        view["replicate"] = view["run"].map(runs.groupby("run")["replicate"].first())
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
