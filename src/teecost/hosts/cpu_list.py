"""Linux's way to write a set of CPUs or nodes, such as 0-7,128-135."""

from collections.abc import Iterable
from itertools import groupby


def numbers(text: str) -> list[int]:
    ends = (part.split("-") for part in text.split(",") if part)
    return [number for end in ends for number in range(int(end[0]), int(end[-1]) + 1)]


def ranges(members: Iterable[int]) -> str:
    ordered = enumerate(sorted(set(members)))
    runs = ([n for _, n in run] for _, run in groupby(ordered, lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
