"""The plain output of `go-tpc tpcc run` and `go-tpc tpch run`.

Its percentiles come in steps of 0.5 ms, or of up to 6 % if that is more, and never lie below 1 ms,
so they get no ratio. It counts a New-Order that rolls back by design as done, and retries nothing.
"""

import re

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups, tpcc
from teecost.experiments.tools.setups import Setup

TRANSACTIONS = {
    "NEW_ORDER": "New-Order",
    "PAYMENT": "Payment",
    "ORDER_STATUS": "Order-Status",
    "DELIVERY": "Delivery",
    "STOCK_LEVEL": "Stock-Level",
}
NUMBER = r"(\d+\.\d)"
# Older versions give latencies in whole milliseconds, and no maximum.
ROW = (
    rf"({'|'.join(TRANSACTIONS)})(_ERR)? - Takes\(s\): \S+ Count: (\d+), TPM: {NUMBER}, "
    rf".* 90th\(ms\): (\d+(?:\.\d)?), .*(?:Max\(ms\): \d+\.\d|99\.9th\(ms\): \d+)\n"
)
# A query of `tpch` or `rawsql`, with its mean time.
QUERY = re.compile(r"^\[Summary\] (\S+): (\d{1,9}\.\d\d)s\n", re.MULTILINE)
FACTS = {
    "server version": r"^Server version: (.+)",
    "waits": r"^\[Summary\] (KEYINGTIME)",
    "analytical queries": r"^\[Summary\] (Q)\d+ +- ",
}
# It exits with 0 after each of these. The first ends a terminal, unless errors are ignored.
FAULT = re.compile(
    r"^(execute run failed|failed to ping db|prepare statement error|Got signal|panic:).*",
    re.MULTILINE,
)


def _rows(text: str, block: str) -> list[tuple[str, ...]]:
    if fault := FAULT.search(text):
        raise BadRun(f"go-tpc reported: {fault[0][:200]}")
    return re.findall(rf"^\[{block}\] {ROW}", text, re.MULTILINE)


def _samples(rows: list[tuple[str, ...]], seconds: float | None) -> list[Sample]:
    done = {row[0]: row[2:] for row in rows if not row[1]}
    if "NEW_ORDER" not in done:
        raise BadRun("go-tpc completed no New-Order")
    count, rate = map(float, done["NEW_ORDER"][:2])
    return [
        Sample("throughput", "New-Orders/min", [60 * count / seconds if seconds else rate]),
        *(
            Sample("p90", "ms", [float(done[key][2])], {"transaction": name}, fact=True)
            for key, name in TRANSACTIONS.items()
            if key in done
        ),
        Sample("transactions", "count", [sum(int(row[0]) for row in done.values())], fact=True),
        Sample("errors", "count", [sum(int(row[2]) for row in rows if row[1])], fact=True),
    ]


def _queries(text: str) -> list[Sample]:
    samples = []
    for name, seconds in QUERY.findall(text):
        if name.endswith("_ERR"):
            raise BadRun(f"go-tpc reported that {name.removesuffix('_ERR')} failed")
        if not float(seconds):
            raise BadRun(f"{name} is too quick for go-tpc's clock. Use a larger scale factor")
        samples.append(Sample("time", "s", [float(seconds)], {"query": name}))
    return samples


def parse(text: str) -> list[Sample]:
    """The summary. Its rate counts from the first New-Order until the last terminal has ended."""
    rows = _rows(text, "Summary")
    if not re.search(r"^Finished$", text, re.MULTILINE):
        raise BadRun("go-tpc did not finish")
    if len(re.findall(r"^Finished$", text, re.MULTILINE)) > 1:
        raise BadRun("this is the output of several runs of go-tpc; give one")
    if not rows and (queries := _queries(text)):
        return queries
    if not rows and re.search(r'[|"] ?\[Summary\]', text):
        raise NotRead("it is a table or JSON. Run go-tpc with --output plain")
    samples = _samples(rows, None)
    if not re.search(r"^tpmC: (.*, efficiency: [\d.]+%|[\d.]+)\n", text, re.MULTILINE):
        raise BadRun("go-tpc's summary is cut off")
    lasted = re.findall(rf"^\[Summary\] NEW_ORDER - Takes\(s\): {NUMBER}", text, re.MULTILINE)
    return [*samples, Sample("duration", "s", [float(lasted[0])], fact=True)]


def parse_interval(text: str, seconds: float) -> list[Sample]:
    """The one report of a run with `--wait` and an `--interval` of `seconds`.

    With waits the summary's rate is too low: it includes up to two minutes in which the last
    terminals only think.
    """
    rows = _rows(text, "Current")
    if not re.search(r"^\[Current\] KEYINGTIME-\w+ - [\d.]+s\n", text, re.MULTILINE):
        raise BadRun(f"go-tpc gave no whole report after {seconds:g} s")
    if len({row[:2] for row in rows}) < len(rows):
        raise BadRun("go-tpc reported more than one interval")
    return _samples(rows, seconds)


def setup(text: str) -> Setup:
    """The report names none of its options, so its mix and its efficiency stand for them."""
    facts = setups.search(text, FACTS)
    if rated := re.search(rf"^tpmC: {NUMBER}, .*efficiency: {NUMBER}%", text, re.MULTILINE):
        facts |= tpcc.warehouses(*rated.groups())
    done = {TRANSACTIONS[row[0]]: int(row[2]) for row in _rows(text, "Summary") if not row[1]}
    return facts | setups.mix(done)
