"""netperf's classic tables, and its selected columns as CSV (-o) or as keys (-k)."""

import re
from itertools import pairwise, takewhile

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

BANNER = re.compile(r"^(?:MIGRATED )?(\w+) ([\w/| ]+?) TEST\b.*\n", re.M)
FAILED = re.compile(
    r"^(?:netperf: .*|establish.control.*|resolve_host: .*|recv_response.*|.*error:? \d+.*)", re.M
)
ROW = re.compile(r"\s*\d+(\.\d+)?( +[-\d.]+)*\s*")
# The CSV heading of each column that we read, and its key.
KEYS = {
    "Throughput": "THROUGHPUT",
    "Throughput Units": "THROUGHPUT_UNITS",
    "Elapsed Time (sec)": "ELAPSED_TIME",
    "Protocol": "PROTOCOL",
    "Remote Recv Throughput": "REMOTE_RECV_THROUGHPUT",
    "Remote Bytes Received": "REMOTE_BYTES_RECVD",
    "Remote Recv Calls": "REMOTE_RECV_CALLS",
    "Mean Latency Microseconds": "MEAN_LATENCY",
    "50th Percentile Latency Microseconds": "P50_LATENCY",
    "90th Percentile Latency Microseconds": "P90_LATENCY",
    "99th Percentile Latency Microseconds": "P99_LATENCY",
}
RECEIVED = ("REMOTE_RECV_THROUGHPUT", "REMOTE_BYTES_RECVD", "REMOTE_RECV_CALLS")
# What -f can choose, in Mbit/s.
MEGABITS = {f"10^{power}bits": 10.0 ** (power - 6) for power in (0, 3, 6, 9)} | {
    f"{prefix}Bytes": 8e-6 * 1024**power for power, prefix in enumerate(("", "K", "M", "G"))
}
CUT = "netperf printed no whole result: it failed, or its output is cut short"
OTHER_FORM = (
    "netperf's output is cut short, or it ran with -P 0, -v 0 or -O. Run it without those; with "
    "-o or -k, select THROUGHPUT and THROUGHPUT_UNITS"
)
# These columns of -o and -k are measured, or say where the test ran. Every other describes it.
NOT_SETUP = re.compile(
    r"throughput|elapsed|latency|rate|cpu (?:util|percent|user|system|i/o|irq|swintr|peak|freq)"
    r"|peak|demand|\bsd\b|confid|final|size end|retrans|calls|bytes (?:per|sent|rec|xfer)"
    r"|\bport|addr|uuid|command line|result|sysname|release|version|interface|driver|fill file"
)


def _classic(protocol: str, test: str, lines: list[str]) -> dict[str, str]:
    """The columns with -c and -C follow the rate, so they change nothing here."""
    rows = [line.split() for line in lines if ROW.fullmatch(line)]
    # With -v 2 more tables follow, which have other units.
    heading = "\n".join(takewhile(lambda line: not ROW.fullmatch(line), lines))
    unit = re.search(r"Trans(?=\.)|10\^\dbits|[KMG]Bytes|Bytes(?= */s)", heading)
    if "REQUEST/RESPONSE" in test.upper():
        row, time, rate = 0, 4, 5
        sizes = {"socket sizes": slice(2), "request and response": slice(2, 4)}
    elif protocol == "UDP":
        # The first row is the sender's.
        row, time, rate = 1, 1, 3
        sizes = {"socket sizes": slice(1), "message size": slice(1, 2)}
    else:
        row, time, rate = 0, 3, 4
        sizes = {"socket sizes": slice(2), "message size": slice(2, 3)}
    if len(rows) <= row or len(rows[row]) <= rate or not unit:
        raise NotRead(OTHER_FORM)
    return {
        "THROUGHPUT_UNITS": unit[0],
        "ELAPSED_TIME": rows[row][time],
        "THROUGHPUT": rows[row][rate],
        **{name: " ".join(rows[0][columns]) for name, columns in sizes.items()},
    } | ({"REMOTE_RECV_THROUGHPUT": rows[row][rate]} if row else {})


def read(text: str) -> dict[str, str]:
    """The result, by the keys of -k."""
    text = text.replace("\r\n", "\n")
    if failed := FAILED.search(text):
        raise BadRun(f"netperf failed: {failed[0]}")
    if len(banners := BANNER.findall(text)) > 1:
        raise BadRun("this is the output of several runs of netperf; give one")
    protocol, test = banners[0] if banners else ("", "")
    # Only whole lines, so that half a number is none.
    *whole, unfinished = text.split("\n")
    if "=" in unfinished:
        raise BadRun(CUT)
    lines = [line for line in whole if line.strip()]
    found = dict(re.findall(r"^([A-Z][A-Z\d_]+)=(.*)$", "\n".join(lines), re.M))
    for heading, row in pairwise(lines):
        names, values = heading.split(","), row.split(",")
        if "Throughput" in names and len(names) == len(values):
            found = {KEYS.get(name, name): one for name, one in zip(names, values, strict=True)}
    if not found and protocol not in ("", "OMNI") and any("Socket" in one for one in lines[:6]):
        if any("Throughput," in line for line in lines):
            raise NotRead(OTHER_FORM)
        found = _classic(protocol, test, lines)
    if not {"THROUGHPUT", "THROUGHPUT_UNITS"} <= found.keys():
        raise NotRead(OTHER_FORM)
    return ({} if protocol in ("", "OMNI") else {"PROTOCOL": protocol}) | found


def number(found: dict[str, str], key: str) -> float:
    if not re.fullmatch(r"-?\d{1,20}(\.\d+)?", text := found.get(key, "").strip()):
        raise BadRun(f"netperf printed no number for {key}")
    return float(text)


def _latencies(found: dict[str, str]) -> list[Sample]:
    """Without -j, netperf may print -1 for these."""
    keys = {name: f"{name.upper()}_LATENCY" for name in ("mean", "p50", "p90", "p99")}
    return [
        Sample("latency", "us", [value], {"statistic": name})
        for name, key in keys.items()
        if key in found and (value := number(found, key)) > 0
    ]


def parse(text: str) -> list[Sample]:
    found = read(text)
    unit, rate = found["THROUGHPUT_UNITS"].partition("/")[0], number(found, "THROUGHPUT")
    if unit != "Trans" and unit not in MEGABITS:
        raise BadRun(f"netperf printed a rate in the unknown unit '{unit}'")
    if unit != "Trans" and found.get("PROTOCOL") not in ("TCP", "SCTP"):
        # THROUGHPUT may be the sender's if nothing arrived, so the receiver has to show.
        if not (shown := [number(found, key) for key in RECEIVED if key in found]):
            raise BadRun(
                "netperf's output does not show what the receiver got: it is cut short, or -o or "
                "-k has to select PROTOCOL and, for UDP, REMOTE_BYTES_RECVD"
            )
        if min(shown) <= 0:
            raise BadRun("netperf's receiver got nothing; a firewall may drop the data")
    if rate <= 0:
        raise BadRun("netperf printed a rate of zero")
    if unit == "Trans":
        return [Sample("transactions", "trans/s", [rate]), *_latencies(found)]
    return [Sample("throughput", "Mbit/s", [rate * MEGABITS[unit]])]


def setup(text: str) -> Setup:
    facts: Setup = {}
    if banner := BANNER.search(text):
        # Its options follow the addresses, as in " : nodelay : first burst 0".
        options = banner[0].split(" : ")[1:]
        facts["test"] = f"{banner[1]} {banner[2]}"
        facts |= setups.from_lines(options, "^demo$", {"first burst": "burst"})
    columns = {key.lower().replace("_", " "): value for key, value in read(text).items()}
    return facts | {name: value for name, value in columns.items() if not NOT_SETUP.search(name)}
