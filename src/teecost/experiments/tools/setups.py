"""What a tool reports of its set-up. Two runs did the same work only if all of that agrees.

Each tool's module has a function `setup`. It takes everything in the part of the report that
describes the run, and names what it leaves out. An option that we have never seen thus keeps runs
apart.
"""

import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

NUMBER = re.compile(r"\b\d+(?:\.\d+)?\b")


@dataclass(frozen=True)
class Bounds:
    """A setting that a report only implies, such as the bytes it sent over its datagrams."""

    low: float
    high: float

    def __str__(self) -> str:
        """Give the middle, or a multiple of 8 very near it, since most sizes are one."""
        middle = (self.low + self.high) / 2
        for step in (1024, 8):
            near = step * round(middle / step)
            if self.low <= near <= self.high and abs(near - middle) <= 0.005 * middle:
                return str(near)
        return str(round(middle))


Setup = dict[str, str | Bounds]


def rounded(printed: str, scale: float = 1) -> Bounds:
    """Give the range of the numbers that are printed with these digits, times `scale`."""
    half = 0.5 * 10.0 ** -len(printed.partition(".")[2])
    return Bounds((float(printed) - half) * scale, (float(printed) + half) * scale)


def mix(counts: Mapping[str, float]) -> Setup:
    """Give the percentage of each operation that a driver chose at random.

    Each is bounded by five standard errors, and by one more point for operations that failed.
    """
    total = sum(counts.values())
    shares: Setup = {}
    for name, count in counts.items():
        if count > 0:
            share = count / total
            margin = 5 * math.sqrt(share * (1 - share) / total) + 0.01
            shares[f"percent {name}"] = Bounds(100 * (share - margin), 100 * (share + margin))
    return shares


def join(values: Iterable[str]) -> str:
    """Give the value that all parts of a run share, or else each part's in order."""
    listed = list(values)
    return listed[0] if len(set(listed)) == 1 else ", ".join(listed)


def search(text: str, patterns: Mapping[str, str]) -> Setup:
    """Give the facts that stand outside a report's description of the run, by their patterns."""
    matches = {name: re.findall(pattern, text, re.M) for name, pattern in patterns.items()}
    return {name: join(values) for name, values in matches.items() if values}


def from_lines(lines: Iterable[str], leave_out: str, names: Mapping[str, str]) -> Setup:
    """Make a fact of each line that does not match `leave_out`. `names` shortens their names.

    A line is `name: value`, `name = value`, or a phrase whose numbers are its value.
    """
    values: dict[str, list[str]] = {}
    for line in (" ".join(line.split()) for line in lines):
        if not re.search(r"\w", line) or re.search(leave_out, line):
            continue
        if pair := re.fullmatch(r"([^:=]+)[:=] ?(.*)", line):
            name, value = pair[1], pair[2] or "none"
        else:
            name, value = NUMBER.sub("", line), " ".join(NUMBER.findall(line)) or "yes"
        name = " ".join(name.lower().split()).strip(" .-")
        values.setdefault(names.get(name, name), []).append(value)
    return {name: join(listed) for name, listed in values.items()}


def from_fields(fields: Mapping[str, Any], leave_out: Collection[str] = ()) -> dict[str, str]:
    """Make a fact of each field of a JSON object, but for those in `leave_out`."""
    return {
        name: value if isinstance(value, str) else json.dumps(value, sort_keys=True)
        for name, value in fields.items()
        if name not in leave_out
    }


def varying(setups: Sequence[Mapping[str, object]]) -> list[str]:
    """Give the names of the facts that are not the same in all of `setups`."""
    names = dict.fromkeys(name for setup in setups for name in setup)
    return [name for name in names if len({setup.get(name) for setup in setups}) > 1]


def split(setups: Sequence[Setup]) -> tuple[Setup, list[dict[str, str]]]:
    """Give what the tests in one file share, and for each the labels that tell it apart."""
    names = varying(setups)
    shared = {name: value for setup in setups for name, value in setup.items() if name not in names}
    return shared, [{name: str(setup[name]) for name in names if name in setup} for setup in setups]
