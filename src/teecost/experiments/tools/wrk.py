"""The report of wrk, with or without --latency. It exits with 0 however many requests failed."""

import re

from teecost.errors import BadRun
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Bounds, Setup

NUMBER = r"(\d{1,20}(?:\.\d{1,9})?)"
TIME = rf"{NUMBER}(us|ms|s|m|h)\b"
SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
START = re.compile(rf"^Running {TIME} test @ (\S+)\s", re.M)
TOTAL = re.compile(rf"^ *(\d{{1,20}}) requests in {TIME}, {NUMBER}([KMGTP]?)B read\s", re.M)
FAULT = re.compile(
    r"^ *(Socket errors: .*|Non-2xx or 3xx responses: .*|unable to (?:connect|resolve|create) .*)",
    re.M,
)
# A page that a server makes for each request is not always of the same length.
RESPONSE_SPREAD = 0.05


def _need(pattern: str | re.Pattern[str], text: str) -> re.Match[str]:
    if not (found := re.search(pattern, text)):
        raise BadRun("wrk printed no whole report: it failed, or its output is cut short")
    return found


def _check_duration(text: str) -> None:
    """An interrupted wrk prints a whole report."""
    count, unit, _ = _need(START, text).groups()
    # It rounds the time that was asked for, so that 51 s are printed as 1m and 90 s as 2m.
    least = max(float(count) - 0.5, 0.85) * SECONDS[unit]
    total = _need(TOTAL, text)
    if (seconds := float(total[2]) * SECONDS[total[3]]) < 0.99 * least:
        raise BadRun(f"wrk was interrupted after {seconds:g} s of {count}{unit}")


def parse(text: str) -> list[Sample]:
    """Give the rate, the mean latency, and with --latency its percentiles."""
    if fault := FAULT.search(text):
        raise BadRun(f"wrk reported '{fault[1][:200]}'. Only a run without errors counts")
    if len(START.findall(text)) > 1:
        raise BadRun("this is the output of several runs of wrk; give one")
    _check_duration(text)
    rate = float(_need(rf"\nRequests/sec: +{NUMBER}\s", text)[1])
    if not rate or not int(_need(TOTAL, text)[1]):
        raise BadRun("wrk completed no request. Check that the server answers")
    times = {"latency": _need(rf"\n +Latency +{TIME}", text).groups()}
    for percent, *time in re.findall(rf"^ +(50|90|99)(?:\.0+)?% +{TIME}", text, re.M):
        times.setdefault(f"p{percent}", tuple(time))
    return [
        Sample("throughput", "requests/s", [rate]),
        *(
            Sample(name, "ms", [round(1000 * float(count) * SECONDS[unit], 6)])
            for name, (count, unit) in times.items()
        ),
    ]


def setup(text: str) -> Setup:
    """The server's address is left out. The size of a response stands for what was served."""
    count, unit, url = _need(START, text).groups()
    requests, _, _, size, prefix = _need(TOTAL, text).groups()
    each = setups.rounded(size, 1024 ** "_KMGTP".index(prefix or "_") / int(requests))
    return {
        "duration": count + unit,
        "protocol": url.partition(":")[0],
        "path": re.sub(r"^\w+://[^/?]*", "", url) or "/",
        **setups.search(
            text, {"threads": r"^ *(\d+) threads and", "connections": r"and (\d+) connections"}
        ),
        "response size": Bounds(
            each.low * (1 - RESPONSE_SPREAD), each.high * (1 + RESPONSE_SPREAD)
        ),
    }
