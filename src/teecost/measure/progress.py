"""Says how far a campaign is, and how long it will take."""

import time
from collections import defaultdict

from teecost.errors import duration, say
from teecost.measure.plan import Series

INTERVAL = 5


def _guess(series: Series) -> float:
    return len(series.sides) * series.experiment.rough_seconds(series.case)


class Progress:
    """An experiment's own guess at its length is corrected by the pairs that it has run."""

    def __init__(self, work: list[tuple[Series, int]]) -> None:
        self._left = {series.key: pairs for series, pairs in work}
        self._series = {series.key: series for series, _ in work}
        self._done = 0
        self._guessed: dict[str, float] = defaultdict(float)
        self._taken: dict[str, float] = defaultdict(float)
        self._said = -float("inf")

    def seconds_left(self) -> float:
        total = 0.0
        for key, pairs in self._left.items():
            name = self._series[key].experiment.name
            correction = self._taken[name] / self._guessed[name] if self._guessed[name] else 1
            total += pairs * _guess(self._series[key]) * correction
        return total

    def starting(self, series: Series) -> None:
        if time.monotonic() - self._said >= INTERVAL:
            self._said = time.monotonic()
            name = series.comparison.name
            if series.comparison.replicates > 1:
                name += f", replicate {series.comparison.target.replicate + 1}"
            say(
                f"{series.experiment.name}, {name}: pair {self._done + 1} of "
                f"{self._done + sum(self._left.values())}, "
                f"about {duration(self.seconds_left())} remaining"
            )

    def finished(self, series: Series, seconds: float) -> None:
        self._done += 1
        self._left[series.key] = max(0, self._left[series.key] - 1)
        self._guessed[series.experiment.name] += _guess(series)
        self._taken[series.experiment.name] += seconds

    def abandon(self, series: Series) -> None:
        self._left[series.key] = 0
