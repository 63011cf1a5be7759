"""The report of sysbench's `cpu`, `memory` and OLTP tests, from 0.4 on."""

import re
from dataclasses import dataclass

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Bounds, Setup

NUMBER = r"(\d{1,20}(?:\.\d{1,9})?)"
# A forced shutdown prints one of these, and then a report that looks whole.
FAULT = re.compile(r"^[ \t]*(FATAL|ALERT|Segmentation fault|Killed|Terminated).*", re.MULTILINE)
OLTP = re.compile(r"^(?:SQL|OLTP test) statistics:", re.MULTILINE)
# The description of the run ends where its threads start, or else at its first result.
HEAD = re.compile(
    r"Number of threads:.*?(?=^\s*(?:Threads started|\[ *\d+s|CPU speed|Total operations"
    r"|Operations performed|[\d.]+ Mi?B transferred|Throughput:|[\w ]+ (?:statistics|summary):))",
    re.MULTILINE | re.DOTALL,
)
# These lines tell of its progress, its seed and how it reports.
NOT_SETUP = r"^(?:Initializing|Random number|Report|Forcing|Running|Doing|DEBUG|WARNING)|[Pp]rime"
NAMES = {
    "number of threads": "threads",
    "target transaction rate": "target rate",
    "memory block size": "block size",
    "memory transfer size": "total size",
    "memory operations type": "operation",
    "memory scope type": "scope",
}
VERSION = {"version": r"^\s*sysbench v?(\d[\w.-]*)", "build": r"^\s*sysbench .*\(using (.*)\)"}
# How far the queries of the mean transaction may vary if a script chooses among several kinds.
MIX_SPREAD = 0.03


@dataclass(frozen=True)
class Report:
    # Events a second for `cpu` and OLTP, MiB a second for `memory`.
    rate: float
    threads: int
    events: int
    seconds: float
    # Of `cpu` alone.
    prime_limit: int | None = None
    # Of `memory` alone, if printed. The report does not say whether the access was random.
    block_bytes: int | None = None
    operation: str | None = None


def _number(text: str, pattern: str) -> float | None:
    found = re.search(pattern, text)
    return float(found[1]) if found else None


def _required(text: str, pattern: str, what: str) -> float:
    if (number := _number(text, pattern)) is None:
        raise BadRun(f"sysbench's report lacks {what}")
    return number


def read(text: str) -> Report:
    if fault := FAULT.search(text):
        raise BadRun(f"sysbench reported: {fault[0].strip()[:200]}")
    if not text.strip():
        raise BadRun("sysbench printed nothing")
    if "Checkpoint report" in text or text.count("total number of events:") > 1:
        raise BadRun("sysbench gave several reports. Give one run, without --report-checkpoints")
    if not re.search(r"execution time \(avg/stddev\): *[\w.-]+/\S", text):
        raise BadRun("sysbench's report is missing or cut off: the run did not finish")
    threads = int(_required(text, rf"Number of threads: *{NUMBER}", "the number of threads"))
    events = int(_required(text, rf"total number of events: *{NUMBER}", "the number of events"))
    seconds = _required(text, rf"(?:total time|time elapsed): *{NUMBER}s", "the total time")
    if not events or not seconds:
        raise BadRun(f"sysbench measured zero: {events} events in {seconds:g} s")

    # 0.5 writes "Primer".
    if limit := _number(text, rf"(?:Primer? numbers limit|checked in CPU test): *{NUMBER}"):
        # Early versions print no rate.
        printed = _number(text, rf"events per second: *{NUMBER}")
        rate = events / seconds if printed is None else printed
        report = Report(rate, threads, events, seconds, prime_limit=int(limit))
    # Before 1.0 it writes MB, and means MiB.
    elif (moved := _number(text, rf"transferred \( *{NUMBER} Mi?B/sec\)")) is not None:
        block = _number(text, rf"block size: *{NUMBER}K")
        operation = re.search(r"operation(?:s type)?: *(\w+)", text)
        kind = operation[1] if operation else None
        report = Report(
            moved, threads, events, seconds, None, int(block) << 10 if block else None, kind
        )
    elif OLTP.search(text):
        rate = _required(text, rf"transactions: *\d+ +\({NUMBER} per sec", "its transactions")
        report = Report(rate, threads, events, seconds)
    else:
        raise NotRead(
            "this report of sysbench has neither a prime limit, a rate of memory transfer nor "
            "SQL statistics"
        )
    if not report.rate:
        raise BadRun("sysbench measured a rate of zero")
    return report


def parse(text: str) -> list[Sample]:
    report = read(text)
    threads = Sample("threads", "count", [report.threads], fact=True)
    if not OLTP.search(text):
        unit = "events/s" if report.prime_limit else "MiB/s"
        return [Sample("throughput", unit, [report.rate]), threads]
    latency = _number(text, rf"avg: *{NUMBER}")
    errors = _number(text, rf"(?:ignored errors|deadlocks): *{NUMBER}") or 0
    return [
        Sample("throughput", "transactions/s", [report.rate]),
        *([Sample("latency", "ms", [latency])] if latency else []),
        Sample("errors", "count", [errors], fact=True),
        threads,
    ]


def _queries(text: str) -> Setup:
    """The report does not name an OLTP script, so the queries of a transaction stand for it.

    A write that changes no row counts as `other`, so the number of writes is no fact of a script.
    """
    done = _number(text, rf"transactions: *{NUMBER}")
    errors = _number(text, rf"(?:ignored errors|deadlocks): *{NUMBER}") or 0
    facts: Setup = {}
    for name, line in {"queries a transaction": "total", "reads a transaction": "read"}.items():
        if done and (count := _number(text, rf"\n +{line}: +{NUMBER}")) is not None:
            spread = MIX_SPREAD if count % done else 0
            # An attempt that failed has run some of its queries.
            facts[name] = Bounds(
                (1 - spread) * count / (done + errors), (1 + spread) * count / done
            )
    return facts | {"writes": "yes" if _number(text, rf"\n +write: +{NUMBER}") else "no"}


def setup(text: str) -> Setup:
    report, head = read(text), HEAD.search(text)
    facts = setups.search(text, VERSION)
    facts["test"] = "oltp" if OLTP.search(text) else "cpu" if report.prime_limit else "memory"
    facts |= setups.from_lines(head[0].splitlines() if head else [], NOT_SETUP, NAMES)
    if report.prime_limit:
        facts["prime limit"] = str(report.prime_limit)
    return facts | (_queries(text) if OLTP.search(text) else {})


def percentiles(text: str) -> list[Sample]:
    """Give the one percentile of latency that it prints. Some builds print zero for it."""
    found = re.search(rf"(\d+)(?:\.00)?th percentile: *{NUMBER}", text)
    return [Sample(f"p{found[1]}", "ms", [float(found[2])])] if found and float(found[2]) else []
