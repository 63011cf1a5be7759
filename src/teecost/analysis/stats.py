"""Ratios of paired runs, with intervals that cover as often as they claim."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from teecost.analysis import shapes
from teecost.config.model import MIN_PAIRS as MIN_PAIRS
from teecost.config.model import MIN_REPLICATES
from teecost.experiments.sample import is_rate as is_rate

SIDES = ("baseline", "target")
# Of the differences that are called resolved, at most this share is expected to be chance.
FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class Overhead:
    """target / baseline over `n` pairs, with its 95 % interval."""

    ratio: float
    low: float
    high: float
    n: int


def count_replicates(labels: ArrayLike) -> int:
    return len(pd.unique(np.asarray(labels)))


def independent_means(values: shapes.Values, replicates: ArrayLike = ()) -> shapes.Values:
    """Give the mean of each replicate's values, or the values themselves if there are too few.

    `replicates` has a label for each value. The runs on one pair of machines share whatever sets
    those machines apart, so together they are one sample.
    """
    if count_replicates(replicates) < MIN_REPLICATES:
        return values
    numbers = pd.factorize(np.asarray(replicates))[0]
    return np.bincount(numbers, values) / np.bincount(numbers)


def by_replicate(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Turn a table with a row for each pair into independent samples, as geometric means.

    `runs` are its tidy rows. The table stays as it is if they have fewer than three replicates.
    """
    labels = replicates_by_pair(runs)[table.index]
    if count_replicates(labels) < MIN_REPLICATES:
        return table
    return pd.DataFrame(np.exp(pd.DataFrame(np.log(table)).groupby(labels).mean()))


def replicates_of(runs: pd.DataFrame) -> pd.Series:
    """Give each tidy row's replicate. Published and imported rows have only one."""
    return runs.reindex(columns=["replicate"])["replicate"].astype(float).fillna(1)


def replicates_by_pair(runs: pd.DataFrame) -> pd.Series:
    return replicates_of(runs).groupby(runs["pair"].to_numpy()).first()


@dataclass(frozen=True)
class Estimate:
    """A mean of logarithms, with its variance and the degrees of freedom of that."""

    mean: float
    variance: float
    freedom: float
    # How far the rounding of the values may have moved the mean. It widens the interval.
    rounding: float = 0

    @classmethod
    def of(cls, values: ArrayLike, replicates: ArrayLike = ()) -> "Estimate":
        logs = independent_means(np.log(np.asarray(values, dtype=float)), replicates)
        return cls(float(logs.mean()), float(logs.var(ddof=1)) / len(logs), len(logs) - 1)

    @classmethod
    def paired(
        cls, baseline: shapes.Values, target: shapes.Values, replicates: ArrayLike = ()
    ) -> "Estimate":
        found, moved = cls.of(target / baseline, replicates), sum(shapes.rounding(baseline, target))
        if not moved and found.variance < 1e-24:
            moved = shapes.last_digits(baseline, target)
        return replace(found, rounding=moved)

    @classmethod
    def unpaired(cls, baseline: shapes.Values, target: shapes.Values) -> "Estimate":
        moved = sum(shapes.rounding(baseline, target))
        return replace(cls.of(target) - cls.of(baseline), rounding=moved)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Welch's difference of two independent estimates."""
        variance = self.variance + other.variance
        spread = self.variance**2 / self.freedom + other.variance**2 / other.freedom
        freedom = variance**2 / spread if spread else 1
        return Estimate(self.mean - other.mean, variance, freedom, self.rounding + other.rounding)

    def ratio(self) -> tuple[float, float, float]:
        """Back from logarithms, with its 95 % interval."""
        half = stdtrit(self.freedom, 0.975) * np.sqrt(self.variance) + self.rounding
        ratio, low, high = np.exp([self.mean, self.mean - half, self.mean + half])
        return float(ratio), float(low), float(high)

    def p_value(self) -> float:
        """Give the chance of so large a mean if the sides do not differ.

        It is below 5 % exactly where the interval leaves out a ratio of 1.
        """
        if (beyond := abs(self.mean) - self.rounding) <= 0 or not self.variance:
            return float(beyond <= 0)
        return float(2 * stdtr(self.freedom, -beyond / np.sqrt(self.variance)))


def discoveries(p_values: pd.Series) -> pd.Series:
    """Choose by Benjamini and Hochberg's rule. A missing value is no test, and no discovery."""
    tested = np.sort(p_values.dropna().to_numpy(float))
    passing = tested[tested <= FALSE_DISCOVERY_RATE * np.arange(1, len(tested) + 1) / len(tested)]
    return p_values.astype(float) <= passing.max(initial=-1)


def mean_interval(
    values: NDArray[np.float64], replicates: ArrayLike = ()
) -> tuple[float, float, float]:
    """The mean and Student's 95 % interval, which is NaN for a single value."""
    values = independent_means(values, replicates)
    mean, n = float(values.mean()), len(values)
    half = float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    return mean, mean - half, mean + half


def geometric_interval(values: ArrayLike, replicates: ArrayLike = ()) -> tuple[float, float, float]:
    """The geometric mean and its 95 % interval. Two such means divide to give the paired ratio."""
    array = np.asarray(values, dtype=float)
    moved = shapes.rounding(array)[0] if (array > 0).all() and array.size else 0
    mean, low, high = np.exp(
        mean_interval(np.log(array), replicates) + np.array([0, -moved, moved])
    )
    return float(mean), float(low), float(high)


def _samples(name: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a sequence of numbers, one for each pair") from None
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat sequence with one number for each pair")
    if (bad := np.flatnonzero(~(np.isfinite(array) & (array > 0)))).size:
        raise ValueError(
            f"{name}[{bad[0]}] is {array[bad[0]]}, and a ratio needs positive, finite values. "
            "Leave that pair out on both sides."
        )
    return array


def overhead(baseline: ArrayLike, target: ArrayLike, machines: ArrayLike | None = None) -> Overhead:
    """The geometric mean of target[i] / baseline[i], with Student's interval on the logarithms.

    Position i on both sides is one pair. Drift that slows both of its runs cancels in the ratio,
    and skew that both sides share becomes symmetric in the logarithm of it.

    `machines` has a label for each pair of runs, which names its pair of machines. From three
    different labels on, the interval is over those, and each weighs the same.
    """
    before, after = _samples("baseline", baseline), _samples("target", target)
    if len(before) != len(after):
        raise ValueError(
            f"baseline has {len(before)} values and target {len(after)}; they must come in pairs"
        )
    if len(before) < 2:
        raise ValueError(f"an interval needs at least 2 pairs, and should have {MIN_PAIRS}")
    labels = pd.Series([] if machines is None else machines)
    if machines is not None and (len(labels) != len(before) or labels.isna().any()):
        raise ValueError(f"machines must have a label for each of the {len(before)} pairs of runs")
    return Overhead(*Estimate.paired(before, after, labels).ratio(), n=len(before))


def percent(found: Overhead, unit: str) -> tuple[float, float, float]:
    """Overhead as the papers define it, with its interval. Positive is worse.

    For a rate it is the share lost; else it is the share added.
    """
    if is_rate(unit):
        return 100 * (1 - found.ratio), 100 * (1 - found.high), 100 * (1 - found.low)
    return 100 * (found.ratio - 1), 100 * (found.low - 1), 100 * (found.high - 1)


def are_facts(rows: pd.DataFrame) -> bool:
    """Whether these rows of a tidy table may hold zeros, and so have no geometric mean."""
    return "fact" in rows and bool(rows["fact"].eq(True).any())
