"""The rates that redis-benchmark prints: by default, with --csv (no header before 6.2) or -q.

Its latencies are left out: they can miss a stall that the rate shows.
"""

import re

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

FAILED = re.compile(
    r"^(?:Error\b|ERROR: (?!failed to fetch CONFIG)|Could not connect|Writing to socket|"
    r"All clients disconnected|Unexpected error reply).*",
    re.M,
)
ROW = re.compile(r'"(.+?)","([^",]*)"((?:,"[^",]*")*)')
QUIET = re.compile(r"(.+?): (\S+) requests per second.*")
HEADING = re.compile(r"====== (.+) ======")
# Below a heading. Before 6.2 the line has only the rate.
SUMMARY = re.compile(r"(?:throughput summary: )?(\S+) requests per second")
# The lines below a heading describe its test. They are indented, and a blank line ends them.
DESCRIPTION = re.compile(r"====== .+ ====== *\n((?: +\S.*\n)*)")
COMPLETED = re.compile(r"(\d+) requests completed in (\d{1,9}(?:\.\d+)?) seconds")
NAMES = {"parallel clients": "clients", "bytes payload": "payload"}
# It times a test in whole milliseconds, so a shorter one is off by more than a tenth.
SHORTEST = 0.01
SHORT = "is too short for redis-benchmark's clock; give it more requests"
# With --threads it notices the end of a test only every 250 ms. That step may be 1 % of a test.
THREADED_STEP, SHORTEST_THREADED = 0.25, 25


def _rows(text: str) -> list[tuple[str, str]]:
    rows, columns, heading = [], "", ""
    *lines, unfinished = re.split(r"[\r\n]", text)
    for line in map(str.strip, [*lines, *([unfinished] if unfinished.startswith('"') else [])]):
        if line.startswith('"'):
            row = ROW.fullmatch(line)
            if row and row[1] == "test":
                columns = row[3]
            elif row and row[3].count(",") == columns.count(","):
                rows.append((row[1], row[2]))
            else:
                raise BadRun("redis-benchmark's output is cut short, or has lost its header")
        elif row := HEADING.fullmatch(line):
            if heading:
                raise BadRun(f"redis-benchmark printed no rate for {heading}")
            heading = row[1]
        elif row := SUMMARY.fullmatch(line):
            if not heading:
                raise BadRun("redis-benchmark's output has lost the name of a test")
            rows.append((heading, row[1]))
            heading = ""
        elif row := QUIET.fullmatch(line):
            rows.append((row[1], row[2]))
    if heading:
        raise BadRun(f"redis-benchmark's output is cut short in {heading}")
    return rows


def error(text: str) -> str:
    """The first that it reports, or nothing. One may follow its progress on the same line."""
    found = FAILED.search(text.replace("\r", "\n"))
    return found[0] if found else ""


def _setups(text: str) -> list[Setup]:
    """Give the set-up of each test. Only the default text has any."""
    described = []
    for block in DESCRIPTION.findall(text):
        lines = COMPLETED.sub(r"requests: \1", block).splitlines()
        described.append(setups.from_lines(lines, "^$", NAMES))
        completed, threaded = COMPLETED.search(block), "multi-thread: yes" in block
        if threaded and completed and float(completed[2]) < SHORTEST_THREADED:
            raise BadRun(
                f"with --threads, redis-benchmark's time moves in steps of "
                f"{1000 * THREADED_STEP:.0f} ms, and this run took {completed[2]} s. Give it "
                f"requests for at least {SHORTEST_THREADED} s, or run it without --threads"
            )
    return described


def setup(text: str) -> Setup:
    """Give what all tests in the file share. The rest labels their samples."""
    return setups.split(_setups(text))[0]


def parse(text: str, requests: int | None = None) -> list[Sample]:
    """Its output does not tell how long a test took; the number of `requests` does."""
    if failed := error(text):
        raise BadRun(f"redis-benchmark failed: {failed}")
    samples, rows, labels = [], _rows(text), setups.split(_setups(text))[1]
    if labels and len(labels) != len(rows):
        raise BadRun("it mixes several forms of redis-benchmark's output; give one")
    for (name, printed), own in zip(rows, labels or [{}] * len(rows), strict=True):
        # What the versions print for a time of zero.
        if printed.lstrip("-") in ("inf", "nan", "0.00"):
            raise BadRun(f"the run of {name} {SHORT}")
        if not re.fullmatch(r"\d{1,20}(\.\d+)?", printed) or not (rate := float(printed)):
            raise BadRun(f"redis-benchmark printed a rate of '{printed}' for {name}")
        if requests is not None and requests / rate < SHORTEST:
            raise BadRun(f"the run of {name}, {1000 * requests / rate:.0f} ms, {SHORT}")
        samples.append(Sample("throughput", "requests/s", [rate], {"command": name} | own))
    # The default suite begins with two kinds of PING, which are nobody's headline.
    samples.sort(key=lambda one: one.labels["command"].startswith("PING"))
    if not samples:
        raise BadRun("redis-benchmark printed no rate: it failed, or its output is cut short")
    if samples[0].labels["command"].startswith("PING"):
        raise NotRead("it has no rate of a command on data, only of PING. Add one, as with -t get")
    return samples


def percentiles(text: str) -> list[Sample]:
    """Give each test's p50 and p99 as facts, if it printed them. They come in steps of 8 us."""
    # Both forms have the mean, the least, p50, p95, p99 and the most.
    rows = re.findall(r'^"[^\n]+?","[\d.]+"((?:,"[\d.]+"){6})$', text, re.M)
    rows += re.findall(r"^ +avg +min +p50 +p95 +p99 +max\n((?: +[\d.]+){6})$", text, re.M)
    names, labels = [name for name, _ in _rows(text)], setups.split(_setups(text))[1]
    return [
        Sample(
            metric,
            "ms",
            [float(re.findall(r"[\d.]+", row)[place])],
            {"command": name} | own,
            fact=True,
        )
        for name, row, own in zip(names, rows, labels or [{}] * len(rows), strict=False)
        for metric, place in (("p50", 2), ("p99", 4))
        if len(rows) == len(names)
    ]
