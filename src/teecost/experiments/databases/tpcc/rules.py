"""What TPC-C's keying and think times allow, and when a size passes."""

import math
from collections.abc import Mapping

from teecost.errors import BadRun

TERMINALS_PER_WAREHOUSE = 10
# New-Orders a minute for each warehouse, if every answer came at once.
CEILING = 12.86
PASS_PERCENT = 85
# From this efficiency on, a rate shows the waits and not the server.
CAPPED_PERCENT = 95
P90_LIMITS_MS = {
    "New-Order": 5000,
    "Payment": 5000,
    "Order-Status": 5000,
    "Delivery": 5000,
    "Stock-Level": 20000,
}
# No New-Order is keyed in before 18 s.
SHORTEST_SECONDS = 20
# Terminals start with keying and not with thinking, which puts them ahead by less than this.
HEAD_START_SECONDS = 2
DEVIATIONS = 5


def efficiency(per_minute: float, warehouses: int) -> float:
    return 100 * per_minute / (CEILING * warehouses)


def passes(percent: float, p90: Mapping[str, float]) -> bool:
    within = (p90.get(name, math.inf) <= limit for name, limit in P90_LIMITS_MS.items())
    return percent >= PASS_PERCENT and all(within)


def require_possible(per_minute: float, warehouses: int, seconds: float) -> None:
    """Chance can lift a short run above the ceiling. The count varies less than a Poisson one."""
    expected = CEILING * warehouses * (seconds + HEAD_START_SECONDS) / 60
    most = efficiency(60 * (expected + DEVIATIONS * math.sqrt(expected)) / seconds, warehouses)
    if (percent := efficiency(per_minute, warehouses)) > most:
        raise BadRun(
            f"an efficiency of {percent:.1f} % is impossible: keying and think times allow "
            f"{most:.1f} % in a run of this size, so the driver did not keep them"
        )
