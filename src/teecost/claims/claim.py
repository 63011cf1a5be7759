"""A claim, and the numbers that its computation may ask for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from teecost.claims.stated import Stated
from teecost.papers.catalog import Paper
from teecost.published.shipped import KEY, x_text

X = str | float


class NoData(LookupError):
    """A computation asked for a point that is not there."""


class Data:
    """The authors', the printed or the measured points, by item, key of a panel, series and x."""

    def __init__(
        self, points: pd.DataFrame, llc: int | None = None, paper: Paper | None = None
    ) -> None:
        """`llc` is the bytes of a measured host's last-level cache, or 0 if it does not tell.

        With `paper`, an item or a key that it lacks is an error, and not just missing data.
        """
        self.points, self._llc, self._paper = points, llc, paper
        self._items = dict(list(points.groupby("item")))
        self._columns: dict[tuple[str, str], Any] = {}
        self.used: list[tuple[str, ...]] = []

    def llc(self, papers: int) -> int:
        """The bytes of last-level cache behind these points, given those of the paper's host."""
        if self._llc == 0:
            raise NoData("the size of the last-level cache")
        return self._llc or papers

    def _select(self, item: str, panel: X | None = None, **wanted: X | None) -> pd.DataFrame:
        if self._paper:
            self._paper.require("item", item, self._paper.places)
            self._paper.panel(str(panel or ""))
        if item not in self._items:
            raise NoData(item)
        rows = self._items[item]
        chosen = np.ones(len(rows), bool)
        for column, value in (wanted | {"key": panel}).items():
            if value is not None:
                chosen &= self._column(item, column) == x_text(value)
        return rows[chosen]

    def _column(self, item: str, name: str) -> Any:
        """Give a column as an array, which is compared many times faster than a Series."""
        if (item, name) not in self._columns:
            self._columns[item, name] = self._items[item][name].to_numpy(object)
        return self._columns[item, name]

    def _rows(self, item: str, **wanted: X | None) -> pd.DataFrame:
        rows = self._select(item, **wanted)
        if rows.empty:
            raise NoData(f"{item} {wanted}")
        self.used += zip(*(rows[name].tolist() for name in KEY), strict=True)
        return rows

    def names(self, item: str, column: str, **wanted: X) -> list[str]:
        """The panels, series or x that there are, for a computation that picks among them."""
        return list(self._select(item, **wanted)["key" if column == "panel" else column].unique())

    def value(
        self,
        item: str,
        series: str | None = None,
        x: X | None = None,
        panel: str | None = None,
        stat: str = "mean",
    ) -> float:
        """One number. Leave out what the item has only one of."""
        rows = self._rows(item, series=series, x=x, panel=panel)
        if stat not in rows:
            raise NoData(stat)
        if len(rows) > 1:
            raise ValueError(f"{item} has {len(rows)} points at {series}, {x}, {panel}")
        return float(rows[stat].iloc[0])

    def values(
        self, item: str, series: str | None = None, panel: str | None = None, stat: str = "mean"
    ) -> pd.Series:
        """A series' numbers, indexed by x; by numbers if all of x is."""
        rows = self._rows(item, series=series, panel=panel)
        if stat not in rows:
            raise NoData(stat)
        numbers = pd.to_numeric(rows["x"], errors="coerce")
        index = rows["x"] if numbers.isna().any() else numbers
        return pd.Series(rows[stat].to_numpy(float), index=index.to_numpy())


Computation = Callable[[Data], float | Iterable[float]]


@dataclass(frozen=True)
class Reading:
    """A second reasonable way to take a claim's words. It is computed from the same data."""

    # The reading and its computation, in words.
    how: str
    stated: Stated
    compute: Computation


@dataclass(frozen=True)
class Claim:
    # Stays the same in later releases. The ledger puts the paper's name before it.
    id: str
    section: str
    text: str
    stated: Stated
    # The table or figure that it belongs to, such as "fig11".
    item: str | None = None
    # The computation, in words.
    how: str = ""
    # Gives the claim's value, or all the values that it covers, from the authors' data or from a
    # campaign. It never sees a printed number.
    compute: Computation | None = None
    # Gives the same from other printed numbers. That shows whether the paper is consistent.
    arithmetic: Computation | None = None
    note: str = ""
    # The authors' files hold no run of it, so `compute` is for a campaign alone.
    campaign_only: bool = False
    # Tried if the claim does not hold as read above. If this holds, the claim is ambiguous.
    other_reading: Reading | None = None


def evaluate(computation: Computation, data: Data) -> list[float]:
    result = computation(data)
    values = np.array(list(result) if isinstance(result, Iterable) else [result], dtype=float)
    if not values.size or not np.isfinite(values).all():
        raise NoData("the computation gave no number")
    return list(map(float, values))


def gain(new: float, old: float) -> float:
    """By how many percent `new` is above `old`. Both may be pandas series."""
    return 100 * (new / old - 1)


def loss(new: float, old: float) -> float:
    """By how many percent `new` is below `old`."""
    return 100 * (1 - new / old)


def share(part: float, whole: float) -> float:
    return 100 * part / whole
