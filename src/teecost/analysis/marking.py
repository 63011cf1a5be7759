"""What views share: the marks that they put on rows, and what follows from those."""

from collections.abc import Iterable

import pandas as pd

from teecost.papers.catalog import OVERHEAD
from teecost.papers.notebook_views import View as View

# The further shades that a kind of target has, as in the style "plain/2".
SHADES = ("2", "3", "4")
# Each suffix has the shade of the published series that it stands beside (drawing.theme.SHADES).
SUFFIXES = {"O": 2, "DoE": 3, "remote": 3, "tuned": 3, "PostgreSQL": 2}
# That of any other, such as a further engine's name.
OTHER_SHADE = 3
UNMARKED = {"suffix": "", "ratio": False, "setting": "", "drawn": True}
UNMARKED |= {"own_name": "", "own_style": "", "joins": ""}


def as_series(rows: pd.DataFrame, suffix: str | pd.Series) -> pd.DataFrame:
    """Make these a further series of each side. An empty suffix gives the side's own series."""
    return rows.assign(suffix=suffix)


def named(rows: pd.DataFrame, name: str | pd.Series, style: str | pd.Series) -> pd.DataFrame:
    """Make these a series that is no side, such as a path. The claims go by its name."""
    return rows.assign(own_name=name, own_style=style)


def joining(rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Comparisons with one key share their panels, if the item is `side_by_side`."""
    return rows.assign(joins=key)


def as_ratio(rows: pd.DataFrame) -> pd.DataFrame:
    """Show target / baseline, pair by pair. It needs the rows of both sides."""
    return rows.assign(ratio=True)


def with_setting(rows: pd.DataFrame, text: str | pd.Series) -> pd.DataFrame:
    """Name the sizes and threads that were measured, for the figure's note."""
    return rows.assign(setting=text)


def for_claims(rows: pd.DataFrame) -> pd.DataFrame:
    """These are not drawn. Claims find them in "claims", or without raw data in "text"."""
    return rows.assign(drawn=False)


def in_order(rows: pd.DataFrame, column: str, first: Iterable[str]) -> pd.DataFrame:
    """Sorted by a column's place in `first`. Other values come last."""
    ranks = {value: rank for rank, value in enumerate(first)}
    return rows.sort_values(column, key=lambda values: values.map(ranks), kind="stable")


def changed_by_grid(runs: pd.DataFrame) -> list[str]:
    """Give the parameters that the config's `grid` has set for these runs."""
    return list(dict.fromkeys(" ".join(runs.get("grid", pd.Series()).dropna().unique()).split()))


def newest(view: View) -> View:
    """Where settings changed within a campaign, several cases have one place. The last stays."""

    def latest(runs: pd.DataFrame) -> pd.DataFrame:
        rows = view(runs).reset_index(drop=True)
        if rows.empty:
            return rows
        places = rows.sort_values("started", kind="stable").groupby(["panel", "x"])
        return rows[rows["case"] == places["case"].transform("last").sort_index()]

    return latest


def in_ms(runs: pd.DataFrame) -> pd.DataFrame:
    """Convert from seconds. The `formula` of the authors' runs says so too."""
    if "formula" in runs:
        runs = runs.assign(formula="1000 × (" + runs["formula"] + ")")
    return runs.assign(value=runs["value"] * 1000, unit="ms")


def completed(view: pd.DataFrame) -> pd.DataFrame:
    """With every mark in every row, and with the `series` and `style` that they give."""
    view = view.reset_index(drop=True)
    marks = {
        name: view[name].astype(object).where(view[name].notna(), default).astype(type(default))
        if name in view
        else default
        for name, default in UNMARKED.items()
    }
    view = view.assign(**marks)
    # A plain target takes another shade than its plain twin; if suffixes need those, a colour.
    twin = (view["side"] == "target") & (view["kind"] == "plain")
    kinds = view["kind"].mask(twin, "twin" if view["suffix"].any() else "plain/2")
    marked = list(zip(view["target"], kinds, view["suffix"], strict=True))
    view = view.assign(
        ratio=view["ratio"] | (view["panel"] == OVERHEAD),
        series=[f"{target} {suffix}".strip() for target, _, suffix in marked],
        style=[
            f"{kind}/{SUFFIXES.get(suffix, OTHER_SHADE)}" if suffix else kind
            for _, kind, suffix in marked
        ],
    )
    own = view["own_name"] != ""
    return view.assign(
        series=view["series"].mask(own, view["own_name"]),
        style=view["style"].mask(own, view["own_style"]),
    )
