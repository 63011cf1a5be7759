"""What the values of one side show that an interval of their spread would hide.

Where a side's runs spread by less than about half a step of the clock, all may be off in one
direction, however many there are. The interval then grows by half a step for that side, so none has
zero width. The step is the smallest gap between a side's values or, without one, their common
divisor. Such a ratio gets a caution.
"""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
# Two modes are at least this factor apart, and this many times as far as either is wide.
MODE_FACTOR, MODE_WIDTHS = 1.25, 4
TIED = "tied values on the {}, as from a coarse clock; longer runs would resolve more"
TWO_MODES = (
    "two modes on the {}, so the interval may miss; more runs would show how often each comes"
)


def _distinct(values: Values) -> Values:
    """Values that differ only by a float's own error are one."""
    found = np.unique(values)
    return found[np.diff(found, prepend=0) > 1e-9 * found]


def _common_divisor(values: Values) -> float:
    """Give the largest step of which all are multiples. For one value, give its last digit's."""
    exact = [Fraction(f"{value:.9e}") for value in _distinct(values)[:100]]
    scale = math.lcm(*(one.denominator for one in exact))
    step = Fraction(math.gcd(*(int(one * scale) for one in exact)), scale)
    if len(exact) > 1:
        return float(step)
    digits, _, exponent = f"{values[0]:.9e}".partition("e")
    return 10.0 ** (int(exponent) - len(digits.rstrip("0").partition(".")[2]))


def rounding(*sides: Values) -> list[float]:
    """Give for each side how far rounding may have moved its logarithm, which is mostly zero.

    Noise of over half a clock's step averages the rounding out, and shows in the spread. With less,
    all runs may be off by up to half a step in one direction, however many there are.
    """
    gaps = np.concatenate([np.diff(_distinct(side)) for side in sides])
    pooled = np.concatenate(sides)
    step = min(gaps.min() if gaps.size else _common_divisor(pooled), pooled.min())
    return [
        -math.log(1 - step / 2 / side.mean()) if len(side) > 1 and side.std() < step / 2.2 else 0
        for side in sides
    ]


def last_digits(*sides: Values) -> float:
    """Give the rounding that the digits alone allow, for runs whose ratios are all the same."""
    step = _common_divisor(np.concatenate(sides))
    return max(1e-9, sum(step / 2 / float(side.mean()) for side in sides))


def has_two_modes(values: Values) -> bool:
    logs = np.sort(np.log(values))
    if len(logs) < 5:
        return False
    below = int(np.diff(logs).argmax())
    gap, width = (
        logs[below + 1] - logs[below],
        max(logs[below] - logs[0], logs[-1] - logs[below + 1]),
    )
    return bool(gap > max(math.log(MODE_FACTOR), MODE_WIDTHS * width))


def caution(baseline: Values, target: Values) -> str:
    sides = {"baseline": baseline, "target": target}
    moved = dict(zip(sides, rounding(baseline, target), strict=True))
    tied = [
        name
        for name, side in sides.items()
        if moved[name] or 2 * len(_distinct(side)) <= len(side) < 100
    ]
    found = [TIED.format(" and the ".join(tied))] if tied else []
    found += [TWO_MODES.format(name) for name, side in sides.items() if has_two_modes(side)]
    return "; ".join(found)
