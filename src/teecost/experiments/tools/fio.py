"""fio's report, as text or from `--output-format=json`, with or without text around it.

fio 2 has no `bw_bytes`, only `bw` in KiB/s. An interrupted fio still prints a whole report.
"""

import json
import math
import os
import re
from typing import Any

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import fio_text, setups
from teecost.experiments.tools.setups import Setup

START = re.compile(r'\{\s*"fio version"')
FAULT = re.compile(r"^fio: (pid=\d+, (err=|got signal)|io_u error|terminating on signal).*", re.M)
SECONDS = {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "m": 60, "h": 3600, "d": 86400}
# A whole run can fall this short of its `runtime`, since fio does not count the time between files.
SLACK_SECONDS, SLACK_SHARE = 1.0, 0.02
# With --client, the last job has this name, and sums up the others.
SUM = "All clients"
# These options name a job or its files, seed it, or say how to report. Every other is set-up.
NOT_SETUP = re.compile(
    r"name|description|directory|filename(_format)?|opendir|randseed|write_\w+_log|log_\w+"
    r"|percentile_list|\w*lat_percentiles"
)
NAMES = {"readwrite": "rw", "bs": "block size", "blocksize": "block size", "numjobs": "jobs"}


def _report(text: str) -> Any:
    if fault := FAULT.search(text):
        what = "was interrupted" if "signal" in fault[0] else "failed"
        raise BadRun(f"fio {what}: {fault[0].strip()[:300]}")
    starts = [found.start() for found in START.finditer(text)]
    if not starts and (jobs := fio_text.jobs(text)):
        return {"jobs": jobs}
    if not starts and re.search(r"^[2-5];(fio-|[^;]*;\d+;\d+;)", text, re.M):
        raise NotRead("it is fio's terse form. Run it with --output-format=json")
    if not starts:
        last = text.strip().rpartition("\n")[2][:200] or "it printed nothing"
        raise BadRun(f"fio gave no report: {last}")
    if len(starts) > 1:
        raise BadRun("fio gave several reports. Give one run, without --status-interval")
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, starts[0])[0]
    except (ValueError, RecursionError):
        raise BadRun("fio's report is cut off or damaged") from None


def _jobs(report: Any) -> list[Any]:
    """Give each job with `options`, which are its own and the global ones."""
    jobs = report["client_stats"] if "client_stats" in report else report["jobs"]
    return [
        job | {"options": report.get("global options", {}) | job.get("job options", {})}
        for job in jobs
        if job["jobname"] != SUM
    ]


def _seconds(option: str) -> float | None:
    found = re.fullmatch(r"(\d+)(|s|ms|us|m|h|d)", re.sub("sec$", "s", option.lower()))
    return int(found[1]) * SECONDS[found[2]] if found else None


def _runtime(job: Any) -> float:
    return float(max(job[key]["runtime"] for key in fio_text.DIRECTIONS if key in job) / 1000)


def _check(job: Any) -> None:
    if error := job["error"]:
        raise BadRun(f"fio's job {job['jobname']} failed with error {error}: {os.strerror(error)}")
    wanted = _seconds(job["options"].get("runtime", ""))
    # A job ends early on purpose once it has reached its steady state.
    settled = job.get("steadystate", {}).get("attained")
    timed = job["options"].get("time_based", "0") != "0"
    if wanted and timed and not settled:
        ran = _runtime(job)
        if ran < wanted - max(SLACK_SECONDS, SLACK_SHARE * wanted):
            raise BadRun(f"fio was interrupted after {ran:g} s of {wanted:g} s")


def _starts(jobs: list[Any]) -> list[float]:
    """Give the second at which each job of a group began to measure, as its options have it."""
    starts: list[float] = []
    ends: dict[str, float] = {}
    for job in jobs:
        options = job["options"]
        delay, ramp = (_seconds(options.get(name, "0")) for name in ("startdelay", "ramp_time"))
        if (delay is None or ramp is None) and len(jobs) > 1:
            raise NotRead("it does not tell when each job began. Give startdelay as one time")
        starts.append(max(delay or 0, ends.get(options.get("wait_for"), 0)) + (ramp or 0))
        if len(jobs) > 1:
            ends[job["jobname"]] = max(ends.get(job["jobname"], 0), starts[-1] + _runtime(job))
    return starts


def _busy_seconds(spans: list[tuple[float, float]]) -> float:
    """Give the time in which at least one job ran, from the start and the length of each."""
    busy, until = 0.0, 0.0
    for start, length in sorted(spans):
        busy += max(0, length - max(0, until - start))
        until = max(until, start + length)
    return busy


def _samples(jobs: list[Any], labels: dict[str, str]) -> list[Sample]:
    """A group's rate is all that its jobs did, over the time in which any of them was at it."""
    samples: list[Sample] = []
    starts = _starts(jobs)
    for direction in fio_text.DIRECTIONS:
        active = [
            (start, job[direction])
            for start, job in zip(starts, jobs, strict=True)
            if direction in job and job[direction]["io_bytes"]
        ]
        # With unified_rw_reporting=both, `mixed` only repeats the other directions.
        if not active or (direction == "mixed" and samples):
            continue
        busy = _busy_seconds([(start, part["runtime"] / 1000) for start, part in active])
        throughput, iops = 0.0, 0.0
        for _, part in active:
            share = part["runtime"] / 1000 / busy if busy else 0
            throughput += share * (part["bw_bytes"] if "bw_bytes" in part else part["bw"] << 10)
            iops += share * part["iops"]
        if not (0 < throughput < math.inf and 0 < iops < math.inf):
            raise BadRun(f"fio measured a {direction} rate of zero")
        own = labels | {"direction": direction}
        samples += [
            Sample("throughput", "B/s", [throughput], own),
            Sample("iops", "IO/s", [iops], own),
        ]
    return samples


def _check_not_merged(jobs: list[Any]) -> None:
    """With group_reporting, fio adds up the rates of a group's jobs even if they took turns."""
    for job in jobs:
        others = {other["jobname"] for other in jobs if other["groupid"] != job["groupid"]}
        awaited = job["options"].get("wait_for")
        if awaited and awaited not in others and job["options"].get("group_reporting", "0") != "0":
            raise NotRead(
                "with group_reporting it adds up jobs that ran one after the other. Run it without "
                "that, or with stonewall in place of wait_for"
            )


def parse(text: str) -> list[Sample]:
    """Reads come before writes. fio's groups of jobs are told apart by the label `group`."""
    report = _report(text)
    groups: dict[int, list[Any]] = {}
    try:
        _check_not_merged(jobs := _jobs(report))
        for job in jobs:
            _check(job)
            groups.setdefault(job["groupid"], []).append(job)
        samples = [
            sample
            for number, jobs in groups.items()
            for sample in _samples(
                jobs, {"group": f"{number} {jobs[0]['jobname']}"} if len(groups) > 1 else {}
            )
        ]
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise BadRun(f"fio's report lacks a field, or has a wrong one: {error}") from None
    if not samples:
        raise BadRun("fio read and wrote zero bytes")
    return samples


def setup(text: str) -> Setup:
    """Give every option. Where the jobs differ in one, its value lists theirs in order."""
    if "fio version" not in (report := _report(text)):
        return fio_text.setup(text)
    jobs = [
        {
            # An option that is only switched on has an empty value.
            NAMES.get(name, name): value.lower() or "1"
            for name, value in setups.from_fields(job["options"]).items()
            if not NOT_SETUP.fullmatch(name)
        }
        for job in _jobs(report)
    ]
    names = dict.fromkeys(name for job in jobs for name in job)
    return {
        "version": str(report["fio version"]).removeprefix("fio-"),
        "reported jobs": str(len(jobs)),
        **{name: setups.join(job.get(name, "default") for job in jobs) for name in names},
    }
