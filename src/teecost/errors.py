"""What teecost tells its user: errors, which get no traceback, problems, and progress."""

import difflib
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime


class TeecostError(Exception):
    """The message names the cause and the fix."""


class ConfigError(TeecostError):
    """The config is wrong."""


class HostError(TeecostError):
    """A host cannot be reached or trusted, or a command on it failed."""


class ConnectionLost(HostError):
    """The host stopped answering. What runs there may well go on."""


class Unavailable(TeecostError):
    """A host lacks what a measurement needs. That is left out, and is no failure."""


class NotInstalled(Unavailable):
    """A host lacks a program for which an experiment may have a substitute."""


class BadRun(TeecostError):
    """A run failed, or its output is incomplete or wrong."""


class NotRead(BadRun):
    """A run may have ended well, and its output is in a form that teecost does not read."""


class NoEffect(BadRun):
    """A run ended well, and its workload does not use what the target's mechanism switches."""


class WrongAnswer(BadRun):
    """A run ended well and its answer is wrong, which no second try will change."""


class Unrepeatable(WrongAnswer):
    """A run used up its workload, so that no later run of the same case would measure it."""


# The kinds of problem, under the headings that they are shown with.
FAILED, MISSING, LEFT_OUT, CAUTION = "Failed", "Did not run", "Left out", "Cautions"
KINDS = {
    FAILED: ("failed", "not-drawn"),
    MISSING: ("unavailable", "refused", "not-measured", "imprecise", "omitted", "no-case"),
    LEFT_OUT: ("damaged", "unreadable", "unlike-replicate", "emulated", "unused-file"),
    CAUTION: (
        *("override", "unverified", "unlike", "two-machines", "outside-work", "forced"),
        *("weak-evidence", "load-generator", "shared-cpus", "plans", "noise", "values", "setup"),
        *("grid", "shortened", "cold", "archived", "speed"),
    ),
}


@dataclass(frozen=True)
class Problem:
    """Something that failed, did not run, or limits a result. Code goes by its `kind` alone."""

    kind: str
    # Whole sentences, for the reader.
    reason: str
    # Each is empty if it concerns all of them.
    experiment: str = ""
    comparison: str = ""
    fix: str = ""
    # A clause that every finding with this problem has to end in.
    proviso: str = ""
    # The key of the one planned series that it is about, or how many of how many cases.
    series: str = ""
    cases: str = ""

    @property
    def heading(self) -> str:
        return next(heading for heading, kinds in KINDS.items() if self.kind in kinds)

    @property
    def failed(self) -> bool:
        return self.heading == FAILED

    @property
    def text(self) -> str:
        return f"{self.reason} {self.fix}".strip()


def describe(problems: Iterable[Problem]) -> dict[str, list[str]]:
    """Give the sentences under each heading. A reason that holds in many places is said once."""
    order = [kind for kinds in KINDS.values() for kind in kinds]
    places: dict[tuple[str, str], list[Problem]] = {}
    for problem in sorted(problems, key=lambda problem: order.index(problem.kind)):
        places.setdefault((problem.heading, problem.text), []).append(problem)
    sentences: dict[str, list[str]] = {}
    for (heading, text), same in places.items():
        names = [*(one.experiment for one in same), *(one.comparison for one in same)]
        where = ", ".join(dict.fromkeys(filter(None, names)))
        where += f" ({same[0].cases})" if same[0].cases and not same[1:] else ""
        sentences.setdefault(heading, []).append(f"{where}: {text}" if where else text)
    return sentences


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest of `choices`, or else all of them."""
    names = sorted(filter(None, map(str, choices)))
    if close := difflib.get_close_matches(str(word).lower(), names, n=1, cutoff=0.7):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."


def last_lines(output: bytes, count: int = 3) -> str:
    """The end of a program's output, on one line."""
    lines = [line.strip() for line in output.decode(errors="replace").splitlines() if line.strip()]
    return " | ".join(lines[-count:])[-600:] or "it printed nothing"


def say(text: str) -> None:
    with suppress(OSError):  # a closed terminal must not stop the cleaning up
        print(f"[teecost] {text}", file=sys.stderr, flush=True)


def columns(rows: Sequence[Sequence[object]]) -> list[str]:
    """A line for each row, with its cells aligned."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def describe_age(moments: Sequence[str]) -> str:
    """Say how old some runs are, from their times in ISO format."""

    def age(moment: str) -> str:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
        return duration(seconds) if seconds < 2 * 86400 else f"{seconds // 86400:.0f} days"

    return f"The newest run is {age(max(moments))} old, and the oldest {age(min(moments))}."
