"""`teecost parse`: the numbers in a file that holds a tool's output."""

import importlib
import json
import re
import statistics
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from teecost.errors import BadRun, TeecostError, suggest
from teecost.files import unicode_encoding

# By a tool's name, its module in `teecost.tools`.
TOOLS = {
    "sysbench": "sysbench",
    "fio": "fio",
    "iperf3": "iperf3",
    "netperf": "netperf",
    "redis-benchmark": "redis_benchmark",
    "7z": "sevenzip",
    "stream": "stream",
    "npb": "npb",
    "cachegrind": "cachegrind",
    "go-tpc": "go_tpc",
    "pgbench": "pgbench",
    "cockroach": "cockroach",
}
MOST_BYTES = 64 << 20


def read_bytes(name: str) -> bytes:
    """The file, or standard input for `-`."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise TeecostError(f"cannot read {name}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise TeecostError(f"{name} is over {MOST_BYTES >> 20} MiB. Give the output of one run.")
    return data


def decode(data: bytes) -> str:
    """A tool's output, whatever shell or editor saved it."""
    text = data.decode(unicode_encoding(data), "replace")
    # A terminal's log has colours, and a copy from a web page has no-break spaces.
    text = re.sub(r"\x1b\[[\d;]*[mK]", "", text).replace("\xa0", " ")
    return re.sub(r"\r+\n?", "\n", text)


def samples(tool: str, text: str) -> list[Any]:
    """Raises `BadRun` unless the text is that of a whole run."""
    if not text.strip():
        raise BadRun("it is empty. The tool may have written its output to standard error")
    return list(importlib.import_module(f"teecost.tools.{TOOLS[tool]}").parse(text))


def numbers(tool: str, text: str) -> list[dict[str, Any]]:
    return [
        {"metric": one.metric, "value": statistics.median(one.values), "unit": one.unit}
        | one.labels
        for one in samples(tool, text)
    ]


def parse(tool: str, name: str) -> int:
    if tool not in TOOLS:
        raise TeecostError(f"there is no parser for '{tool}'. {suggest(tool, TOOLS)}")
    text = decode(read_bytes(name))
    try:
        print(json.dumps(numbers(tool, text), indent=1))
    except BadRun as error:
        cause = str(error)
        # Only its user can tell a last line that lost its newline from one that lost digits.
        with suppress(BadRun):
            numbers(tool, text + "\n")
            cause = "its last line has no end, and may be cut short. If it is whole, add a newline"
        raise BadRun(f"{name} holds no result of {tool}: {cause}") from None
    return 0
