"""Joins the comparisons of several generations and guest sizes, so that they share panels.

Generations share a panel, and so do guest sizes if x has the size in it. A mechanism, and a second
comparison of one kind and size, get a block of their own.

An overhead is always of one comparison's pairs. The absolute value of a baseline that serves
several is the mean of all its runs, so two bars need not divide to exactly that overhead.
"""

from collections.abc import Sequence

import pandas as pd

from teecost.analysis.marking import SHADES, changed_by_grid
from teecost.targets.confidential import KINDS

SIZES = {"small": 0, "medium": 1, "large": 2}
PLACE = ["panel", "suffix", "x"]


def _target(view: pd.DataFrame) -> pd.DataFrame:
    return view[view["side"] == "target"]


def _size(view: pd.DataFrame) -> str:
    sizes = view.get("guest_size", pd.Series()).dropna()
    return str(sizes.iloc[-1]) if len(sizes) else ""


def _rank(view: pd.DataFrame) -> int:
    """By generation. What is no confidential VM comes last."""
    kinds = set(_target(view)["kind"])
    return next((rank for rank, kind in enumerate(KINDS) if kind in kinds), len(KINDS))


def _key(view: pd.DataFrame) -> str:
    return str(view["joins"].iloc[0])


def _values(view: pd.DataFrame) -> set[str]:
    return set(view.get("grid_values", ()))


def _places(view: pd.DataFrame, *more: str) -> set[tuple[object, ...]]:
    return set(view[[*PLACE, *more]].itertuples(index=False, name=None))


def _fit(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Two may share a place only as different generations in guests of one size, or by a key."""
    if set(one["scale"]) != set(other["scale"]) or one["override"].any() != other["override"].any():
        return False
    if changed_by_grid(one) != changed_by_grid(other) or _values(one) != _values(other):
        return False
    if _key(one) and _key(one) == _key(other):
        return _places(one, "style").isdisjoint(_places(other, "style"))
    if len(KINDS) in (_rank(one), _rank(other)):
        return False
    apart = _places(one).isdisjoint(_places(other))
    return apart or (_rank(one) != _rank(other) and _size(one) == _size(other))


def groups(views: Sequence[pd.DataFrame]) -> list[list[pd.DataFrame]]:
    """Each view is in the first group that it fits, and each group in the order of generations."""
    found: list[list[pd.DataFrame]] = []
    for view in sorted(views, key=lambda view: (_rank(view), SIZES.get(_size(view), len(SIZES)))):
        group = next((one for one in found if all(_fit(view, other) for other in one)), None)
        if group is None:
            found.append([view])
        else:
            group.append(view)
    return found


def joined(group: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One view, whose series are kinds. Baselines that differ at one place keep their names."""
    if len(group) == 1:
        return group[0]
    view = pd.concat(group, ignore_index=True)
    if _key(view):
        return view
    view["series"] = (view["kind"] + " " + view["suffix"]).str.strip()
    baseline = view["side"] == "baseline"
    if view[baseline].groupby(PLACE)["target"].nunique().max() > 1:
        names = view.loc[baseline, "target"]
        shades = ["", *(f"/{shade}" for shade in SHADES)]
        shade = {name: shades[n % len(shades)] for n, name in enumerate(names.unique())}
        view.loc[baseline, "series"] = names
        view.loc[baseline, "style"] = view.loc[baseline, "kind"] + names.map(shade)
        sides = view.sort_values("side", ascending=False).groupby("comparison")["target"].unique()
        pairs = view["comparison"].map(sides.map(" against ".join))
        view["setting"] = (view["setting"] + ", " + pairs).str.removeprefix(", ")
    return view
