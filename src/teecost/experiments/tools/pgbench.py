"""The report that pgbench prints at its end, in the forms of PostgreSQL 9.4 to 18."""

import re
from dataclasses import dataclass

from teecost.errors import BadRun, NotRead, last_lines
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

NUMBER = r"(\d+(?:\.\d+)?)"
ABORTED = re.compile(
    r"^(?:pgbench: (?:error|fatal): .*|client \d+ (?:script|aborted).*|Run was aborted.*)", re.M
)
# A timed run takes its duration less the time to connect, give or take a request.
WHOLE = 0.9
# These lines of the report's head are results. Every other describes the run.
RESULTS = (
    r"^(?:number of (?:transactions (?:actually|skipped|retried|above)|\w+ (?:trans|failures))"
    r"|total number of|latency |(?:initial|average) connection time|rate limit schedule)"
)
NAMES = {
    "transaction type": "script",
    "number of clients": "clients",
    "number of threads": "threads",
}
ELSEWHERE = {
    "scripts": r"^SQL script \d+: (.+)",
    "weights": r"^ - weight: (\d+)",
    "latency limit": r"^number of transactions above the (\S+ ms)",
    "options": r"(^rate limit|including reconnection)",
}


@dataclass(frozen=True)
class Script:
    name: str
    # Threads add to this without a lock, so the scripts' sum may fall short of the total.
    transactions: int
    # The mean in milliseconds. None if the script never ran.
    latency: float | None


@dataclass(frozen=True)
class Report:
    transactions: int
    # Without the time to connect.
    per_second: float
    # With it.
    seconds: float
    latency: float
    # Before 15 there are none, since any error aborts its client.
    failures: int
    retries: int
    scripts: list[Script]


def _find(pattern: str, text: str) -> str | None:
    """Only in a whole line, so that half a number is none."""
    found = re.search(rf"^(?: - )?{pattern}[^\n]*\n", text, re.M)
    return found[1] if found else None


def _need(pattern: str, text: str, what: str) -> str:
    if (found := _find(pattern, text)) is None:
        raise BadRun(f"pgbench printed no {what}: it failed, or its output is cut short")
    return found


def _scripts(blocks: list[str]) -> list[Script]:
    scripts, covered = [], 0.0
    for block in blocks:
        name = _need("(.+)", block, "name of a script")
        covered += float(_need(rf"weight: \d+ \(targets {NUMBER}", block, f"weight of {name}"))
        # Later versions count the failures in the first of these lines, and add the second.
        count = _need(r"(\d+) transactions", block, f"count for {name}")
        count = _find(r"number of transactions actually processed: (\d+)", block) or count
        latency = None
        if int(count):
            latency = float(_need(f"latency average = {NUMBER}", block, f"latency of {name}"))
            _need(r"latency stddev = (\S+)", block, f"spread of {name}")
        scripts.append(Script(name, int(count), latency))
    # Each share is rounded to a tenth.
    if len(scripts) < 2 or covered < 100 - 0.051 * len(scripts):
        raise BadRun("pgbench's output is cut short: it lacks some of the scripts")
    return scripts


def read(text: str) -> Report:
    """Takes stdout, with or without stderr. Only stderr and the exit status show it if some
    clients aborted while others saw a timed run to its end."""
    text = text.replace("\r\n", "\n")
    if aborted := ABORTED.search(text):
        raise BadRun(f"pgbench failed: {aborted[0].removeprefix('pgbench: ')}")
    if len(re.findall("^transaction type: ", text, re.M)) > 1:
        raise BadRun("this is the output of several runs of pgbench; give one")
    head, *blocks = re.split(r"^SQL script \d+: ", text, flags=re.M)
    kind = _need("transaction type: (.+)", head, "report")
    counts = _need(r"number of transactions actually processed: (\d+(?:/\d+)?)", head, "count")
    done, *planned = map(int, counts.split("/"))
    if not done:
        raise BadRun("pgbench completed no transaction")
    rate = float(_need(rf"tps = {NUMBER} \((?:without|excluding|including rec)", head, "rate"))
    gross = float(_find(rf"tps = {NUMBER} \(including", head) or rate)
    if not rate or not gross:
        raise BadRun("pgbench printed a rate of zero")
    seconds = done / gross + float(_find(f"initial connection time = {NUMBER}", head) or 0) / 1000
    failures = int(_find(r"number of failed transactions: (\d+)", head) or 0)
    skipped = int(_find(r"number of transactions skipped: (\d+)", head) or 0)
    if planned and done + failures + skipped < planned[0]:
        raise BadRun(f"pgbench ended early, after {done} of {planned[0]} transactions")
    if seconds < WHOLE * (duration := int(_find(r"duration: (\d+) s", head) or 0)):
        raise BadRun(f"pgbench ended early, after {seconds:.1f} of {duration} s")
    latency = float(_need(f"latency average(?: =|:) {NUMBER}", head, "latency"))
    if not latency:
        raise NotRead("a pgbench this old gives a latency only with -T. Run it with that")
    retries = int(_find(r"total number of retries: (\d+)", head) or 0)
    scripts = _scripts(blocks) if kind == "multiple scripts" else [Script(kind, done, latency)]
    return Report(done, rate, seconds, latency, failures, retries, scripts)


def first_error(stderr: str) -> str:
    """Give the server's first error, or else pgbench's own."""
    found = re.search("ERROR: .*", stderr) or re.search("(?<=pgbench: ).*", stderr)
    return found[0] if found else last_lines(stderr.encode())


def parse(text: str) -> list[Sample]:
    report = read(text)
    samples = [
        Sample("throughput", "transactions/s", [report.per_second]),
        Sample("latency", "ms", [report.latency]),
        Sample("transactions", "count", [report.transactions], fact=True),
        Sample("errors", "count", [report.failures], fact=True),
        Sample("retries", "count", [report.retries], fact=True),
    ]
    for script in report.scripts if len(report.scripts) > 1 else ():
        labels = {"script": script.name}
        samples.append(Sample("transactions", "count", [script.transactions], labels, fact=True))
        if script.latency is not None:
            samples.append(Sample("latency", "ms", [script.latency], labels))
    return samples


def _versions(text: str) -> Setup:
    """From 14 on it gives its version, and that of the server if it is another."""
    if not (line := re.search(r"^pgbench \((\d[\w.]*)(.*)\)\s*$", text, re.M)):
        return {}
    build, _, server = line[2].partition(", server ")
    versions: Setup = {"version": line[1], "server version": server or line[1]}
    return versions | ({"build": build.strip(" ()")} if build else {})


def setup(text: str) -> Setup:
    head = text[text.index("transaction type: ") :].partition("\ntps = ")[0]
    facts = _versions(text) | setups.from_lines(head.splitlines(), RESULTS, NAMES)
    # With --report-per-command, each statement follows its latency and its counts of failures.
    if statements := re.findall(r"^ +\d+\.\d{3}(?: +\d+)* +(\S.*)", text, re.M):
        facts["statements"] = " ".join(" ".join(statements).split())
    return facts | setups.search(text, ELSEWHERE)
