"""A target's slowdown of some work, from its microbenchmarks. It knows no join and no query.

A slowdown is the microbenchmark's time on the target over that on the baseline. It is interpolated
between sizes on logarithmic axes, and stays level beyond them. The time of a phase's accesses is
what the microbenchmark takes for as many on the baseline, and at most the phase's own. The rest of
the phase is not slowed. A case on several threads uses the microbenchmarks that ran on as many (the
experiment `patterns`), and otherwise those on one.

A table larger than the largest histogram also pays the factor by which the slowdown of random
writes grows between the two sizes. Steps that have no time of their own are weighted by their rows.
A real loop overlaps its accesses with other work, and the model adds the two.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

BIN_BYTES = 4


class Pattern(StrEnum):
    """A way to access memory. Its value names the microbenchmark that stands for it."""

    LINEAR = "scan"
    READ = "random reads"
    WRITE = "random writes"
    # A load follows a store whose address comes from the data.
    DEPENDENT = "plain histogram"
    # The same, with several addresses computed before the first store.
    REORDERED = "unrolled histogram"


@dataclass(frozen=True)
class Access:
    pattern: Pattern
    working_set: float
    # How often it happens, on all threads together.
    rows: float = 1
    # The bytes of a row, for a scan.
    width: float = 8


# For each pattern, target time / baseline time by the working set in bytes.
Curves = Mapping[Pattern, Mapping[float, float]]
# In the same form, the milliseconds that one thread of the baseline takes for an access, or for a
# byte of a scan.
Costs = Curves
Phases = Mapping[str, Sequence[Access]]


def _at(curve: Mapping[float, float], size: float) -> float:
    """A straight line between the neighbours on logarithmic axes, and level beyond the ends."""
    sizes, ratios = np.log(sorted(curve.items())).T
    return float(np.exp(np.interp(np.log(max(size, 1)), sizes, ratios)))


def slowdown(curves: Curves, access: Access) -> float:
    curve = curves[access.pattern]
    found = _at(curve, access.working_set)
    if access.pattern in (Pattern.DEPENDENT, Pattern.REORDERED) and access.working_set > max(curve):
        # Histograms stay in the cache. A larger table also pays what its size adds to any write.
        writes = curves[Pattern.WRITE]
        found *= _at(writes, access.working_set) / _at(writes, max(curve))
    return found


def _cost(costs: Costs, access: Access) -> float:
    """Give the time that the microbenchmark would take for these accesses on the baseline."""
    each = _at(costs[access.pattern], access.working_set)
    if access.pattern == Pattern.LINEAR:
        each *= access.width
    elif access.pattern != Pattern.READ:
        # No store to a large table is cheaper than a random write to it.
        each = max(each, _at(costs[Pattern.WRITE], access.working_set))
    return access.rows * each


def _phase(curves: Curves, accesses: Sequence[Access], time: float, costs: Costs | None) -> float:
    """Slow the part of `time` that the accesses account for. The rest is other work, or waiting."""
    weights = [_cost(costs, access) if costs else access.rows for access in accesses]
    mixed = float(np.average([slowdown(curves, access) for access in accesses], weights=weights))
    return time + (min(time, sum(weights)) if costs else time) * (mixed - 1)


def predict(
    curves: Curves,
    phases: Phases,
    total: float,
    times: Mapping[str, float],
    costs: Costs | None = None,
    threads: int = 1,
) -> float:
    """Give the time on the target, from the baseline's `total` and the `times` of its phases.

    Those only give each phase's share, since they need not add up. Without them, all is one
    phase. Without `costs`, a phase is taken to consist of its accesses alone.
    """
    if not times:
        phases, times = {"": [access for one in phases.values() for access in one]}, {"": total}
    scale = threads * total / sum(times.values())
    each = (_phase(curves, phases[name], scale * time, costs) for name, time in times.items())
    return sum(each) / threads
