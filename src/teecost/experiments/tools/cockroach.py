"""What `cockroach workload run` prints at its end. The tool is experimental, so a line that is
not known is skipped."""

import re
from dataclasses import dataclass

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups, tpcc
from teecost.experiments.tools.setups import Setup

# Each number has one decimal, so a row that is cut short does not match.
DECIMAL = r" *(\d+\.\d)"
TOTAL = re.compile(
    rf"^_elapsed___errors_+ops\(total\)\S*__(total|result)\s*\n"
    rf"(?:{DECIMAL}s +(\d+) +(\d+){f' {DECIMAL}' * 6} *(\S*)\s*?$)?",
    re.MULTILINE,
)
SUMMARY = re.compile(
    rf"^_elapsed_+tpmC\S*\s*\n{DECIMAL}s {DECIMAL} {DECIMAL}%{f' {DECIMAL}' * 6}\s*?$", re.MULTILINE
)
AUDIT = re.compile(r"^Audit check ([\d.]+): (PASS|SKIP|FAIL)(.*)$", re.MULTILINE)
# They come in steps of up to 6 %, so they get no ratio.
PERCENTILES = ("p50", "p95", "p99", "max")
FAILURE = re.compile(r"^(?:Error|ERROR|failed post-run hook): .*$", re.MULTILINE)
# Its log may say how it starts, as in "Initializing 10 workers and preparing statements".
START = re.compile(r"Initializing (\d+) ((?:idle )?\w+)")


@dataclass(frozen=True)
class Total:
    seconds: float
    # Of the whole run, whichever operation the row is for.
    errors: int
    count: int
    per_second: float
    # Milliseconds, by mean, p50, p95, p99 and max.
    latency: dict[str, float]


@dataclass(frozen=True)
class Summary:
    """Of TPC-C's New-Orders."""

    seconds: float
    per_minute: float
    efficiency: float
    latency: dict[str, float]


@dataclass(frozen=True)
class Report:
    # An operation that never succeeded is absent.
    operations: dict[str, Total]
    overall: Total | None
    summary: Summary | None
    # PASS or SKIP, by clause.
    audits: dict[str, str]


def _total(row: list[str]) -> Total:
    latency = dict(zip(("mean", *PERCENTILES), map(float, row[4:]), strict=True))
    return Total(float(row[0]), int(row[1]), int(row[2]), float(row[3]), latency)


def _summary(text: str) -> Summary | None:
    if not (found := SUMMARY.search(text)):
        return None
    seconds, per_minute, efficiency, *rest = map(float, found.groups())
    names = ("mean", "p50", "p90", "p95", "p99", "max")
    return Summary(seconds, per_minute, efficiency, dict(zip(names, rest, strict=True)))


def read(text: str) -> Report:
    if failure := FAILURE.search(text):
        raise BadRun(f"cockroach workload failed: {failure[0].strip()}")
    if re.search(r'^\{"time":.*"errs":', text, re.MULTILINE):
        raise NotRead("it is the JSON of each second. Run it without --display-format")
    audits = AUDIT.findall(text)
    if failed := [f"{clause}{why.rstrip()}" for clause, status, why in audits if status == "FAIL"]:
        raise BadRun(f"cockroach workload failed its audit of clause {'; '.join(failed)}")
    blocks = TOTAL.findall(text)
    operations = {name: _total(row) for kind, *row, name in blocks if kind == "total" and row[0]}
    results = [_total(row) for kind, *row, _ in blocks if kind == "result" and row[0]]
    summary = _summary(text)
    if len(results) > 1:
        raise BadRun("this is the output of several runs of cockroach workload; give one")
    if not results and (blocks or not summary):
        raise BadRun(
            "cockroach workload printed no result: it was cut short, or no operation succeeded"
        )
    if not summary and (audits or operations.keys() & {"newOrder", "payment"}):
        raise BadRun("cockroach workload printed no TPC-C summary: it was cut short")
    if summary and not summary.per_minute:
        raise BadRun("cockroach workload completed no New-Order")
    if results and not (results[0].seconds and results[0].count):
        raise BadRun("cockroach workload measured nothing")
    statuses = {clause: status for clause, status, _ in audits}
    return Report(operations, results[0] if results else None, summary, statuses)


def parse(text: str) -> list[Sample]:
    report, samples = read(text), []
    if summary := report.summary:
        samples += [
            Sample("throughput", "New-Orders/min", [summary.per_minute]),
            Sample("efficiency", "%", [summary.efficiency], fact=True),
            Sample("p90", "ms", [summary.latency["p90"]], {"operation": "newOrder"}, fact=True),
        ]
    if overall := report.overall:
        samples += [
            Sample("rate" if summary else "throughput", "ops/s", [overall.per_second]),
            Sample("errors", "count", [overall.errors], fact=True),
        ]
    for name, total in report.operations.items():
        labels = {"operation": name}
        samples += [
            Sample("operations", "count", [total.count], labels, fact=True),
            Sample("latency", "ms", [total.latency["mean"]], labels),
            *(Sample(one, "ms", [total.latency[one]], labels, fact=True) for one in PERCENTILES),
        ]
    return samples


def setup(text: str) -> Setup:
    """The report does not name its workload, so the mix of its operations stands for it."""
    report = read(text)
    facts: Setup = {name: count for count, name in START.findall(text)}
    if summary := report.summary:
        facts |= tpcc.warehouses(f"{summary.per_minute:.1f}", f"{summary.efficiency:.1f}")
    facts |= setups.search(text, {"warehouses": r"(\d+) warehouses"})
    return facts | setups.mix({name: total.count for name, total in report.operations.items()})
