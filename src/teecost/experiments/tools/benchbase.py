"""The file NAME.summary.json that BenchBase writes."""

import json
import math
import re
from typing import Any

from teecost.errors import BadRun
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

THROUGHPUT, GOODPUT = "Throughput (requests/second)", "Goodput (requests/second)"
LATENCIES = {
    "latency": "Average Latency (microseconds)",
    "p99": "99th Percentile Latency (microseconds)",
}
# Every other field describes the run.
RESULTS = re.compile(r"requests|timestamp|elapsed|latency|final state", re.I)


def _summary(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadRun("it is no whole summary.json of BenchBase") from None


def parse(text: str) -> list[Sample]:
    """Its throughput counts the transactions that failed too, and its goodput does not."""
    summary = _summary(text)
    try:
        samples = [Sample("throughput", "requests/s", [float(summary[THROUGHPUT])])]
        if GOODPUT in summary:
            samples.append(Sample("goodput", "requests/s", [float(summary[GOODPUT])]))
        times = summary.get("Latency Distribution", {})
        samples += [
            Sample(name, "ms", [float(times[key]) / 1000])
            for name, key in LATENCIES.items()
            if key in times
        ]
    except (ValueError, LookupError, TypeError, OverflowError):
        raise BadRun("it is no whole summary.json of BenchBase") from None
    if (state := summary.get("Final State", "DONE")) not in ("DONE", "EXIT"):
        raise BadRun(f"BenchBase ended in the state {state}")
    if not all(0 < sample.values[0] < math.inf for sample in samples):
        raise BadRun("BenchBase completed no transaction")
    return samples


def setup(text: str) -> Setup:
    summary = _summary(text)
    return {**setups.from_fields(summary, list(filter(RESULTS.search, summary)))}
