"""When a case has enough pairs for the precision that was asked for."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from teecost.measure.plan import Series
from teecost.store.runs import Run

# Stopping as soon as the interval looks narrow stops on the samples whose spread is too small by
# luck, and those intervals cover too seldom. So the rule waits for this many pairs, and goes by a
# spread that the true one exceeds only this often.
FEWEST = 10
UNLUCKY = 0.1


def settled(log_ratios: Sequence[float], percent: float) -> bool:
    from scipy.special import chdtri, stdtrit  # slow to import, and most campaigns never ask

    n = len(log_ratios)
    if n < FEWEST:
        return False
    mean = math.fsum(log_ratios) / n
    squares = math.fsum((value - mean) ** 2 for value in log_ratios)
    spread = math.sqrt(squares / chdtri(n - 1, 1 - UNLUCKY))
    return bool(stdtrit(n - 1, 0.975) * spread / math.sqrt(n) <= math.log1p(percent / 100))


def reached(series: Series, pairs: list[list[Run]]) -> bool:
    """Whether every quantity of the case is settled. True if no precision is asked for."""
    if series.precision is None or series.alone:
        return True
    if len(pairs) < FEWEST:
        return False
    logs: dict[str, list[float]] = defaultdict(list)
    for pair in pairs:
        sides = {
            run.manifest["side"]: {
                f"{one.metric} {one.labels}": median(one.values)
                for one in series.experiment.parse(run.stdout)
                if not one.fact
            }
            for run in pair
        }
        # A run may lack a quantity, such as the throughput of a load that hung.
        before, after = sides["baseline"], sides["target"]
        for name in before.keys() & after.keys():
            logs[name].append(math.log(after[name] / before[name]))
    return bool(logs) and all(settled(one, series.precision.percent) for one in logs.values())


def spent(series: Series, runs: Sequence[Run]) -> float:
    """Give the seconds spent on all stored runs that share the series' budget.

    They include loading and restoring. So a budget lasts across invocations.
    """
    own = (series.experiment.name, series.scale, series.comparison.name)
    return sum(
        float(run.manifest.get("spent_seconds", run.manifest["usage"]["wall_seconds"]))
        for run in runs
        if own == tuple(run.manifest[key] for key in ("experiment", "scale", "comparison"))
    )


def wanted(series: Series, pairs: list[list[Run]], used: float) -> bool:
    """Whether to add a pair beyond the fixed number."""
    return (
        series.precision is not None
        and used < series.precision.budget
        and not reached(series, pairs)
    )
