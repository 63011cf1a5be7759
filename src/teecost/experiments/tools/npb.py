"""The report that ends a NAS Parallel Benchmark: serial, OpenMP or MPI."""

import re

from teecost.errors import BadRun, WrongAnswer, last_lines
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

COMPLETED = re.compile(r"^[ \t]*(\S+) +Benchmark Completed\.?[ \t\r]*$", re.MULTILINE)
# The lines that may count the workers, by what these are. The first that is there holds.
WORKERS = {
    "threads": ("Total threads", "Threads"),
    "processes": ("Active processes", "Total processes"),
}
# These lines of the report are results, or the day of a build. Every other describes the run.
NOT_SETUP = r"(?i)^(?:[^=]*\btime\b|Mop/s|Verification|Compile date|class_npb)"
NAMES = {"total threads": "threads", "total processes": "processes"}


def report(text: str) -> dict[str, str]:
    """Its `key = value` lines, and `Benchmark`. Raises `BadRun` unless it verified its answer."""
    _, *found = COMPLETED.split(text)
    if not found:
        raise BadRun(f"the benchmark did not complete: {last_lines(text.encode(errors='replace'))}")
    if len(found) > 2:
        raise BadRun("this is the output of several benchmarks. Give one at a time.")
    # Whole lines only.
    lines = (line.partition("=") for line in found[1].split("\n")[:-1])
    fields = {key.strip(): value.strip() for key, equals, value in lines if equals}
    if "Verification" not in fields:
        raise BadRun("the benchmark's report ends before its verification")
    if fields["Verification"] != "SUCCESSFUL":
        raise WrongAnswer(f"the verification of {found[0]} is {fields['Verification']}")
    # The C++ port has another name for the class.
    return {"Benchmark": found[0], "Class": fields.get("class_npb", "")} | fields


def _number(fields: dict[str, str], key: str) -> float:
    # Fortran prints stars for a number that is too wide.
    if not re.fullmatch(r"\d{1,18}(\.\d*)?|\.\d+", value := fields.get(key, "missing")):
        raise BadRun(f"the benchmark's '{key}' is {value or 'empty'}")
    return float(value)


def parse(text: str) -> list[Sample]:
    fields = report(text)
    rate, seconds = _number(fields, "Mop/s total"), _number(fields, "Time in seconds")
    if rate == 0:
        raise BadRun("the benchmark measured zero Mop/s. Use a larger class.")
    samples = [Sample("throughput", "Mop/s", [rate])]
    # A small class can round to 0.00 s. Its rate comes from the time before rounding.
    samples += [Sample("time", "s", [seconds])] if seconds else []
    for workers, keys in WORKERS.items():
        if key := next((key for key in keys if key in fields), None):
            samples.append(Sample(workers, workers, [_number(fields, key)], fact=True))
    return samples


def setup(text: str) -> Setup:
    lines = (f"{key} = {value}" for key, value in report(text).items())
    return setups.from_lines(lines, NOT_SETUP, NAMES)
