"""The output of STREAM, and of our variant of it (`teecost kernel stream`)."""

import json
import math
import re
from typing import Any

from teecost.errors import BadRun, WrongAnswer, last_lines
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

# The bytes that STREAM counts for each element: a store's read of its line is not among them.
KERNELS = {"Copy": 16, "Scale": 16, "Add": 24, "Triad": 24}
ELEMENT_BYTES = 8
# STREAM's run rules: an array's bytes over those of all last-level caches, and the least number
# of clock steps in a kernel's time.
CACHE_FACTOR, MIN_TICKS = 4, 20
# These lines above the original's table are about its clock, or follow from the arrays' size.
NOT_SETUP = r"clock|will take|[Mm]emory (?:per|required)|^STREAM version|^\D*$"
NAMES = {"array size": "elements", "number of threads requested": "threads"}
# These fields of our kernel's lines are results, or differ because of a TEE.
NOT_SETUP_FIELDS = (
    *("seconds", "phases", "clock_resolution", "cache_misses", "peak_bytes", "mapped_bytes"),
    *("first_a", "validated", "store_bypass", "cache_bytes"),
)


def _bandwidth(kernel: str, rate: float, notes: dict[str, Any]) -> Sample:
    if not 0 < rate < math.inf:
        raise BadRun(f"STREAM measured no rate for {kernel}. Use larger arrays.")
    return Sample("bandwidth", "MB/s", [rate], {"kernel": kernel}, notes=notes)


def _original(text: str) -> list[Sample]:
    if failure := re.search(r"Failed Validation on array \w+", text):
        raise WrongAnswer(f"STREAM's arrays are wrong: {failure[0]}")
    # Before 5.10 the header has no "Best", and the rates have four decimals.
    rows = re.findall(r"^[ \t]*(Copy|Scale|Add|Triad):[ \t]*(\S+)[ \t]+\S", text, re.MULTILINE)
    if len(rows) > len(KERNELS):
        raise BadRun("this is the output of several runs of STREAM. Give one at a time.")
    if [name for name, _ in rows] != list(KERNELS):
        raise BadRun(f"STREAM printed no whole table: {last_lines(text.encode(errors='replace'))}")
    if "Solution Validates" not in text[text.rindex("Triad:") :]:
        raise BadRun("STREAM's output ends before its validation")
    ticks = re.search(r"\(= *(\d{1,18}) clock ticks\)", text)
    if ticks and int(ticks[1]) < MIN_TICKS:
        raise BadRun(f"a kernel lasts {ticks[1]} clock ticks, not {MIN_TICKS}. Use larger arrays.")
    return [
        _bandwidth(name, float(rate) if re.fullmatch(r"\d+\.?\d*", rate) else 0, {})
        for name, rate in rows
    ]


def repetitions(text: str) -> list[dict[str, Any]]:
    """The lines of our kernel. Raises `BadRun` unless all are there, and it validated the last."""
    try:
        lines = [json.loads(line) for line in text.splitlines() if line.strip()]
        states = [line["validated"] for line in lines]
        if len(lines) == lines[0]["repetitions"] and states.index("yes") == len(lines) - 1:
            return lines
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise BadRun(
        "the stream kernel did not print all repetitions of one run, and its validation: "
        + last_lines(text.encode(errors="replace"), 1)[-160:]
    )


def _variant(lines: list[dict[str, Any]]) -> list[Sample]:
    elements, cache = int(lines[0]["elements"]), int(lines[0]["cache_bytes"])
    array = elements * ELEMENT_BYTES
    rule = "unknown" if not cache else "obeyed" if array >= CACHE_FACTOR * cache else "broken"
    notes = {"code": "variant of STREAM", "cache_rule": rule}
    samples, step = [], lines[0]["clock_resolution"]
    for kernel, counted in KERNELS.items():
        best = min(line["phases"][kernel] for line in lines)
        if best <= 0 or best < MIN_TICKS * step:
            raise BadRun(
                f"the clock moves in steps of {step:g} s, too coarse for {kernel}'s {best:g} s. "
                "Use larger arrays."
            )
        samples.append(_bandwidth(kernel, counted * elements / best / 1e6, notes))
    facts = [("threads", "threads", lines[0]["threads"]), ("array size", "B", array)]
    facts += [("last-level cache", "B", cache)] if cache else []
    return samples + [Sample(name, unit, [float(n)], fact=True) for name, unit, n in facts]


def parse(text: str) -> list[Sample]:
    """The rate of each kernel's best repetition, in 10^6 bytes a second."""
    if not text.lstrip().startswith("{"):
        return _original(text)
    try:
        return _variant(repetitions(text))
    except (ValueError, LookupError, TypeError, ArithmeticError):
        raise BadRun("a line of the stream kernel lacks a size or a time") from None


def setup(text: str) -> Setup:
    if text.lstrip().startswith("{"):
        return {**setups.from_fields(repetitions(text)[0], NOT_SETUP_FIELDS)}
    head = re.search(r"^(?:STREAM version|This system|Array size).*?^Function", text, re.M | re.S)
    version = setups.search(text, {"version": r"^STREAM version \$Revision: (\S+)"})
    return version | setups.from_lines(head[0].splitlines() if head else [], NOT_SETUP, NAMES)
