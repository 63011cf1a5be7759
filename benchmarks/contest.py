"""What the benchmarks share: rounds in random order, and ratios with their intervals."""

import math
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from teecost import overhead
from teecost.analysis.stats import Overhead

T = TypeVar("T")


def run_rounds(rivals: Mapping[str, Callable[[], T]], count: int) -> dict[str, list[T]]:
    """Measure every rival once a round, in random order. Position i of each list is one round."""
    results: dict[str, list[T]] = {name: [] for name in rivals}
    for _ in range(count):
        for name in random.sample(list(rivals), len(rivals)):
            results[name].append(rivals[name]())
    return results


def judge(
    title: str, below: Sequence[float], above: Sequence[float], least: float = 0, most: float = 0
) -> bool:
    """Print above ÷ below with its 95 % interval. Return whether it is within the given bound."""
    single = Overhead(above[0] / below[0], math.nan, math.nan, n=1)
    found = overhead(below, above) if below[1:] else single
    met = least <= found.ratio <= (most or found.ratio)
    bound = f"at most {most:g}" if most else f"at least {least:g}" if least else ""
    verdict = f"  [{bound}: {'met' if met else 'MISSED'}]" if bound else ""
    print(
        f"{title}: {found.ratio:.2f} × ({found.low:.2f} to {found.high:.2f}){verdict}", flush=True
    )
    return met


def run_parts(parts: Sequence[Callable[[], bool]]) -> int:
    """Run the parts that the command line names, or all. Return 1 if one misses a bound."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are: {', '.join(named)}")
    results = [named[name]() for name in sys.argv[1:] or named]
    return int(not all(results))
