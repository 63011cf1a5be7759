"""What teecost tells its user: errors, which are shown without a traceback, and progress."""

import difflib
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress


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


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest of `choices`, or else all of them."""
    names = sorted(map(str, choices))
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
