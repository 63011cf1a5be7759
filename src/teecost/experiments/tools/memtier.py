"""The table that memtier_benchmark prints, and the JSON of its --json-out-file.

Its percentiles come in steps of 8 us or more, so they get no ratio. It counts a server's error as
an operation, and only its standard error shows that there was one.
"""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from teecost.errors import BadRun
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

FAULT = re.compile(
    r"handle error response: .*|Interrupted by user|\b\d+ conn errors|(?:TLS c|C)onnection "
    r"(?:error: |timeout after).*|connection dropped|^error: .*|^connect(?: failed|: ).*|"
    r"failed to (?:re)?connect.*|database selection failed",
    re.M,
)
JSON_START = re.compile(r'\{\s*"configuration"')
# With --run-count, the average follows the best run and the worst.
TITLE = r"(?:ALL STATS|AGGREGATED AVERAGE RESULTS \(\d+ runs\))"
TABLE = re.compile(rf"^{TITLE} *\n=+ *\n(Type .*)\n-+ *\n((?:\S.*\n)*?Totals .*\n)", re.M)
COLUMN = re.compile(r"(?:(?:Avg\.|p[\d.]+) )?\S+")
# These options say where the server and the files are, and how to log in.
NOT_SETUP = (
    *("server", "port", "uri", "out_file", "client_stats", "print-all-runs"),
    *("authenticate", "cert", "key", "cacert", "sni"),
)
CUT = "memtier_benchmark printed no whole result: it failed, or its output is cut short"
SEVERAL = "this is the output of several runs of memtier_benchmark; give one"


@dataclass(frozen=True)
class Report:
    per_second: float
    # The mean, and any of p50 and p99, in milliseconds.
    latency: float
    percentiles: dict[str, float]
    misses_per_second: float
    setup: Setup


def _from_json(document: Any) -> Report:
    (results,) = (part for title, part in document.items() if re.fullmatch(TITLE, title))
    totals = results["Totals"]
    if results.get("Runtime", {}).get("Interrupted") == "true":
        raise BadRun("memtier_benchmark was interrupted")
    if errors := totals.get("Connection Errors"):
        raise BadRun(f"memtier_benchmark had {errors} connection errors")
    commands = {name: row for name, row in results.items() if name != "Totals" and "Ops/sec" in row}
    used = {name: row for name, row in commands.items() if row["Ops/sec"]}
    # Some versions give a mean latency of zero in the totals.
    waited = sum(row["Ops/sec"] * row["Latency"] for row in used.values())
    latency = waited / sum(row["Ops/sec"] for row in used.values()) if used else 0
    listed = totals.get("Percentile Latencies", {})
    options = document["configuration"]
    options = options | {"unix socket": bool(options.get("unix socket"))}
    return Report(
        float(totals["Ops/sec"]),
        latency,
        {name: float(listed[f"{name}.00"]) for name in ("p50", "p99") if f"{name}.00" in listed},
        float(totals.get("Misses/sec") or 0),
        {**setups.from_fields(options, NOT_SETUP), "commands": ", ".join(used)},
    )


def _from_text(text: str) -> Report:
    if len(tables := TABLE.findall(text)) != 1:
        raise BadRun(SEVERAL if tables else CUT)
    columns = COLUMN.findall(tables[0][0])[1:]
    rows = {}
    for name, *cells in map(str.split, tables[0][1].splitlines()):
        pairs = zip(columns, cells, strict=True)
        rows[name] = {column: float(cell) for column, cell in pairs if cell != "---"}
    totals = rows.pop("Totals")
    rates = {name: row["Ops/sec"] for name, row in rows.items() if 0 < row["Ops/sec"] < math.inf}
    head = re.findall(r"^\d+ {2,}[A-Z][A-Za-z ]+$", text, re.M)
    # The text does not give --ratio. The commands take turns, so their shares hardly vary.
    shares = {name: 100 * rate / sum(rates.values()) for name, rate in rates.items()}
    return Report(
        totals["Ops/sec"],
        totals["Avg. Latency" if "Avg. Latency" in totals else "Latency"],
        {name: totals[f"{name} Latency"] for name in ("p50", "p99") if f"{name} Latency" in totals},
        totals.get("Misses/sec", 0),
        setups.from_lines(head, "^$", {})
        | setups.search(text, {"runs": r"^AGGREGATED AVERAGE RESULTS \((\d+)"})
        | {f"percent {name}": setups.Bounds(at - 1, at + 1) for name, at in shares.items()},
    )


def read(text: str) -> Report:
    if fault := FAULT.search(text):
        raise BadRun(f"memtier_benchmark reported: {fault[0].strip()[:200]}")
    if len(starts := list(JSON_START.finditer(text))) > 1:
        raise BadRun(SEVERAL)
    try:
        if starts:
            # Some versions print the latency of a command that never ran as C prints 0/0.
            valid = re.sub(r"(?<=: )-?nan\b", "null", text[starts[0].start() :])
            report = _from_json(json.JSONDecoder().raw_decode(valid)[0])
        else:
            report = _from_text(text)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise BadRun(CUT) from None
    numbers = [report.per_second, report.latency, report.misses_per_second]
    if not all(map(math.isfinite, [*numbers, *report.percentiles.values()])):
        raise BadRun(CUT)
    if report.per_second <= 0 or report.latency <= 0:
        raise BadRun("memtier_benchmark completed no operation. Check that the server answers")
    return report


def parse(text: str) -> list[Sample]:
    """Give the totals over all commands."""
    report = read(text)
    return [
        Sample("throughput", "ops/s", [report.per_second]),
        Sample("latency", "ms", [report.latency]),
        *(Sample(name, "ms", [time], fact=True) for name, time in report.percentiles.items()),
        Sample("misses", "%", [100 * report.misses_per_second / report.per_second], fact=True),
    ]


def setup(text: str) -> Setup:
    return read(text).setup
