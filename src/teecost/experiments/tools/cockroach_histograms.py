"""The file of `cockroach workload run --histograms`: an HdrHistogram for each operation and tick.

Its slots are 3 to 6 % wide. That is enough for a pass mark, and too coarse for an overhead.
"""

import json
import math
from collections import Counter, defaultdict

from teecost.errors import BadRun


def upper_end(slot: int, lowest: int, figures: int) -> int:
    """The most nanoseconds that a slot counts."""
    half = 1 << ((2 * int(10**figures) - 1).bit_length() - 1)
    bucket = max(slot // half - 1, 0)
    return ((slot - bucket * half + 1) << (bucket + lowest.bit_length() - 1)) - 1


def read(text: str) -> dict[str, Counter[int]]:
    """For each operation that ever succeeded, how often it took up to so many nanoseconds."""
    merged: dict[str, Counter[int]] = defaultdict(Counter)
    for line in text.splitlines():
        if not line.startswith("{"):
            continue
        try:
            tick = json.loads(line)
            histogram = tick["Hist"]
            shape = histogram["LowestTrackableValue"], histogram["SignificantFigures"]
            for slot, count in enumerate(histogram["Counts"]):
                if count:
                    merged[tick["Name"]][upper_end(slot, *shape)] += count
        except (ValueError, KeyError, TypeError, AttributeError):
            raise BadRun(f"a histogram is cut short or of another format: {line[:60]}") from None
    if not merged:
        raise BadRun("the histograms of cockroach workload count no operation")
    return dict(merged)


def percentile(counts: Counter[int], percent: float) -> float:
    """In milliseconds. The rank is rounded as the tool rounds it."""
    rank = max(1, math.floor(percent / 100 * counts.total() + 0.5))
    for nanoseconds in sorted(counts):
        rank -= counts[nanoseconds]
        if rank <= 0:
            break
    return nanoseconds / 1e6


def p90(text: str, totals: dict[str, int]) -> dict[str, float]:
    """A file that lacks whole lines looks complete, so it has to agree with the printed totals."""
    found = read(text)
    counted = {name: counts.total() for name, counts in found.items()}
    if counted != totals:
        raise BadRun(f"the histograms are cut short: they count {counted}, and the run {totals}")
    return {name: percentile(counts, 90) for name, counts in found.items()}
