"""What the summary of a TPC-C driver implies about its database."""

from teecost.experiments.tools.setups import Bounds, Setup, rounded

# TPC-C allows a warehouse this many New-Orders a minute. Efficiency is the share reached of that.
MOST_PER_WAREHOUSE = 12.86


def warehouses(per_minute: str, efficiency: str) -> Setup:
    """Give their number, from the rate and the efficiency in percent as they were printed."""
    rate, each = rounded(per_minute), rounded(efficiency, MOST_PER_WAREHOUSE / 100)
    if each.low <= 0:
        return {}
    return {"warehouses": Bounds(rate.low / each.high, rate.high / each.low)}
