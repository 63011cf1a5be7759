"""Lays out the report's picture of overhead by kind of work and kind of target."""

import math
from dataclasses import dataclass

from teecost.papers.kinds_of_work import FURTHER, KINDS_OF_WORK, TEES
from teecost.papers.overview import Entry, number, span
from teecost.report.drawing.theme import look

# The axis is logarithmic in the time for the same work. Anything beyond its ends is drawn there.
LEAST_PERCENT, MOST_PERCENT = -30, 3000
TICKS = (0, 100, 400, 1900)


def locate(percent: float) -> float:
    """Give the place of an overhead on the axis, in percent of its length."""
    low, high, own = (
        math.log1p(one / 100) for one in (LEAST_PERCENT, MOST_PERCENT, max(percent, LEAST_PERCENT))
    )
    return round(100 * (min(own, high) - low) / (high - low), 1)


@dataclass(frozen=True)
class Mark:
    entry: Entry
    left: float
    width: float
    # "at-most" or "at-least" for a bound, which fades out towards its open end.
    bound: str


@dataclass(frozen=True)
class Lane:
    """One kind of target, with either the papers' numbers or the campaign's."""

    name: str
    colour: str
    is_measured: bool
    marks: list[Mark]
    text: str


def _mark(entry: Entry) -> Mark:
    left, right, bound = entry.low, entry.high, ""
    if math.isnan(left):
        left, bound = min(0, right), "at-most"
    elif math.isnan(right):
        right, bound = 1.4 * (100 + left) - 100, "at-least"
    return Mark(entry, locate(left), round(locate(right) - locate(left), 1), bound)


def _summarise(entries: list[Entry]) -> str:
    """Give the range of all the entries. An end that one of them leaves open stays open."""
    if len(entries) == 1 and not entries[0].override:
        return entries[0].text
    ends = [end for one in entries for end in (one.low, one.high) if not math.isnan(end)]
    low = math.nan if any(math.isnan(one.low) for one in entries) else min(ends)
    if any(math.isnan(one.high) for one in entries):
        return f"{'≤ ' * math.isnan(low)}{number(min(ends))} to ≥ {number(max(ends))} %"
    return span(low, max(ends))


def lay_out(entries: list[Entry]) -> dict[str, list[Lane]]:
    lanes: dict[str, list[Lane]] = {work: [] for work in KINDS_OF_WORK}
    for work, own in lanes.items():
        for is_measured in (False, True):
            for kind, name in (TEES | FURTHER).items():
                here = [
                    one
                    for one in entries
                    if (one.work, one.kind, one.origin == "measured") == (work, kind, is_measured)
                ]
                if here:
                    name += " [OVERRIDE]" * any(one.override for one in here)
                    marks = sorted(map(_mark, here), key=lambda mark: -mark.width)
                    own.append(Lane(name, look(kind).colour, is_measured, marks, _summarise(here)))
    return lanes
