"""From a file that holds some tool's output to its samples."""

import gzip
import importlib
import io
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from teecost import files
from teecost.errors import BadRun, NotRead, TeecostError
from teecost.experiments.sample import Sample
from teecost.experiments.tools.setups import Setup

# By a tool's name, its module in `teecost.experiments.tools`.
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
    "hyperfine": "hyperfine",
    "memtier": "memtier",
    "wrk": "wrk",
    "benchbase": "benchbase",
}
# By a tool's name, a pattern that only its output has.
SIGNATURES = {
    "sysbench": r"^(?:Running the test with following options|Threads fairness):",
    "fio": r'"fio version"|\(groupid=\d+, jobs=\d+\)|^[2-5];fio-',
    "iperf3": r'"(?:connecting_to|test_start)"|Connecting to host \S+, port|iperf Done\.',
    "netperf": r"^[\w/| ]+ TEST from |^THROUGHPUT_UNITS=|Throughput Units",
    "redis-benchmark": r'====== .+ ======$|\d requests per second|^"test","rps"|^"[GS]ET","\d',
    "7z": r"^7-Zip\b|# Benchmark threads:",
    "stream": r'^STREAM version|^Triad: +\d|"variant_of": "STREAM"',
    "npb": r"NAS Parallel Benchmarks|Benchmark Completed",
    "cachegrind": r"^==\d+== (?:Cachegrind|I +refs)",
    "go-tpc": r"\[(?:Summary|Current)\] ",
    "pgbench": r"^(?:pgbench \(\d|transaction type: )",
    "cockroach": r"^_elapsed_",
    "hyperfine": r'\A\s*\{\s*"results":\s*\[\s*\{\s*"command"|^ +Time \(mean |^command,mean,',
    "memtier": r'^Type +Ops/sec|"run information"|^\[RUN #\d',
    "wrk": r"^Running \w+ test @ ",
    "benchbase": r'"(?:Benchmark|DBMS) Type"',
}
# This is the way in for whatever we do not read.
MAKE_A_CSV = "put the numbers into a CSV with the columns side, value and unit, and import that"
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


def unzip(data: bytes) -> bytes:
    """Give the content of a gzipped file, and any other file as it is."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise TeecostError("it is a damaged gzip file. Copy it again") from None
    if len(content) > MOST_BYTES:
        raise TeecostError(f"it unpacks to over {MOST_BYTES >> 20} MiB. Give the output of one run")
    return content


def decode(data: bytes) -> str:
    """Give a tool's output, whatever shell or editor saved it."""
    text, _ = files.decode(unzip(data))
    # A terminal's log has colours, and a copy from a web page has no-break spaces.
    text = re.sub(r"\x1b\[[\d;]*[mK]", "", text).replace("\xa0", " ")
    return re.sub(r"\r+\n?", "\n", text)


def _module(tool: str) -> ModuleType:
    return importlib.import_module(f"teecost.experiments.tools.{TOOLS[tool]}")


def recognise(text: str) -> list[str]:
    """Give the tools whose output the text seems to hold."""
    return [tool for tool, pattern in SIGNATURES.items() if re.search(pattern, text, re.MULTILINE)]


def _lacks_only_a_newline(tool: str, text: str) -> bool:
    with suppress(BadRun):
        return not text.endswith("\n") and bool(_module(tool).parse(text + "\n"))
    return False


def samples(tool: str, text: str, advice: str = MAKE_A_CSV) -> list[Sample]:
    """Raises `BadRun` unless the text is that of a whole run, in a form that we read."""
    if not text.strip():
        raise BadRun("it is empty. The tool may have written its output to standard error")
    try:
        return list(_module(tool).parse(text))
    except BadRun as error:
        # Only its user can tell a last line that lost its newline from one that lost digits.
        if _lacks_only_a_newline(tool, text):
            raise BadRun(
                "its last line has no end, and may be cut short. If it is whole, add a newline"
            ) from None
        cause, seen = str(error).rstrip("."), recognise(text)
        if seen and tool not in seen:
            raise NotRead(f"it looks like the output of {seen[0]}. Read it as that") from None
        if isinstance(error, NotRead):
            raise NotRead(f"{cause}. You can also {advice}") from None
        if seen:
            raise
        raise BadRun(
            f"{cause}. If the run ended well, this is a form that teecost does not read: " + advice
        ) from None


def identify(tool: str, text: str) -> Setup:
    """Give all that a whole run's output reports of its set-up, with the tool's `version`."""
    return dict(_module(tool).setup(text))
