"""The jobs in fio's default report, in the form that its JSON has.

Its rates have three or four digits.
"""

import re
from typing import Any

from teecost.errors import BadRun, NotRead
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

JOB = re.compile(r"^(.+): \(groupid=(\d+), jobs=\d+\): err= *(\d+)", re.MULTILINE)
DIRECTIONS = ("read", "write", "trim", "mixed")
RATES = (
    r"^ +{}: IOPS=(\d+(?:\.\d+)?)([kM]?), BW=(\d+(?:\.\d+)?)([kKMGT]?)(i?)(?:B/s)? "
    r"\(.*/(\d+)msec\)"
)
# A job's line in the head, such as "scan: (g=0): rw=read, bs=(R) 4096B-4096B, (W) ...".
OPTIONS = re.compile(r"\(g=\d+\): (.*)")
FACTS = {"version": r"(?:^|fio=)fio-(\d[\w.-]*)", "jobs": r"Starting (\d+) (?:process|thread)"}


def _direction(block: str, direction: str) -> dict[str, float]:
    if not (found := re.search(RATES.format(direction), block, re.MULTILINE)):
        return {"io_bytes": 0, "runtime": 0}
    iops, many, rate, prefix, binary, milliseconds = found.groups()
    power = "_KMGT".index(prefix.upper() or "_")
    return {
        "io_bytes": 1,
        "runtime": int(milliseconds),
        "iops": float(iops) * {"": 1, "k": 1e3, "M": 1e6}[many],
        "bw_bytes": float(rate) * (1024 if binary else 1000) ** power,
    }


def jobs(text: str) -> list[dict[str, Any]]:
    """Give nothing if the text is no such report."""
    _, *parts = JOB.split(text)
    if not parts:
        return []
    if re.search(r"^ +(read |write): io=", text, re.MULTILINE):
        raise NotRead("it is the text of fio 2. Run it with --output-format=json")
    if not (totals := re.findall(r"^Run status group (\d+)", text, re.MULTILINE)):
        raise BadRun("fio's report is cut off")
    clients = len(re.findall(r"^hostname=", text, re.MULTILINE))
    if len(totals) > max(1, clients) * len(set(totals)):
        raise BadRun("fio gave several reports. Give one run, without --status-interval")
    if len(totals) < clients:
        raise BadRun("fio's report lacks some of its clients")
    return [
        {"jobname": name, "groupid": int(group), "error": int(error)}
        | {direction: _direction(block, direction) for direction in DIRECTIONS}
        for name, group, error, block in zip(*[iter(parts)] * 4, strict=True)
    ]


def setup(text: str) -> Setup:
    """The text gives only the main options of each job."""
    options = [pair for line in OPTIONS.findall(text) for pair in re.split(r", (?=\w+=)", line)]
    # It gives the least and the most block size for reads, writes and trims. Most often all agree.
    options = [re.sub(r"\(R\) (\S+)-\1, \(W\) \1-\1, \(T\) \1-\1$", r"\1", one) for one in options]
    return setups.search(text, FACTS) | setups.from_lines(options, "^$", {"bs": "block size"})
