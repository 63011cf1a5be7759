"""Reads the output of a service's client: by the name of its tool, or by the user's patterns."""

import json
import re
from dataclasses import asdict, replace
from typing import Any

from teecost.errors import BadRun
from teecost.experiments.own import pattern
from teecost.experiments.sample import Sample
from teecost.experiments.tools import memtier, pgbench, reading, redis_benchmark, sysbench, wrk
from teecost.hosts import load_generator

END = "\nend of output\n"
# By format, the option that sets the client's threads, and how many it has without that.
THREADS = {
    "wrk": ("-t|--threads", 2),
    "sysbench": ("--threads", 1),
    "redis-benchmark": ("--threads", 1),
    "pgbench": ("-j|--jobs", 1),
    "memtier": ("-t|--threads", 4),
}
FORMATS = tuple(THREADS)
# The tools' own reports of errors, and ApacheBench's. They also hold for a user's patterns.
FAULTS = {
    "wrk": wrk.FAULT,
    "sysbench": sysbench.FAULT,
    "redis-benchmark": redis_benchmark.FAILED,
    "pgbench": pgbench.ABORTED,
    "memtier": memtier.FAULT,
}
OF_AB = re.compile(r"^(?:Non-2xx responses|Failed requests): +[1-9].*", re.MULTILINE)
PERCENTILES = {"sysbench": sysbench.percentiles, "redis-benchmark": redis_benchmark.percentiles}
# The keys of a service that its runs' output begins with, since `parse` sees no settings.
HEADER = ("name", "format", "metrics", "fail_if", "allow_errors")


def count_threads(service: dict[str, Any]) -> int:
    """Give the most CPUs that the client can keep busy. An unknown one may take all."""
    if service.get("format") not in THREADS:
        return 9999
    option, usual = THREADS[service["format"]]
    given = re.search(rf"\s(?:{option})[ =]?(\d+)\b", service["client"])
    return int(given[1]) if given else usual


def _split(stdout: str) -> tuple[dict[str, Any], str]:
    header, _, output = stdout.partition("\n")
    if not output.endswith(END):
        raise BadRun("the client's output was cut short")
    output = load_generator.LINE.sub("", output.removesuffix(END))
    return json.loads(header), re.sub(r"\r+\n?", "\n", output)


def _require_no_error(service: dict[str, Any], output: str) -> None:
    faults = [OF_AB, *(FAULTS[tool] for tool in reading.recognise(output) if tool in FAULTS)]
    faults += [re.compile(service["fail_if"], re.MULTILINE)] if "fail_if" in service else []
    for found in filter(None, (fault.search(output) for fault in faults)):
        line = output[output.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        raise BadRun(f"the client reported an error: {line.strip()[:200]}")


def _of_a_tool(service: dict[str, Any], output: str) -> list[Sample]:
    tool = service["format"]
    advice = "give the service `metrics` in place of its `format`"
    samples = reading.samples(tool, output, advice) + PERCENTILES.get(tool, lambda text: [])(output)
    for errors in (sample.values[0] for sample in samples if sample.metric == "errors"):
        if errors and not service.get("allow_errors"):
            raise BadRun(
                f"{tool} counted {errors:,.0f} errors. If they are deadlocks that belong to the "
                "workload, give the service `allow_errors: true`"
            )
    return samples


def parse(stdout: str) -> list[Sample]:
    """Each sample has a `part`: the service's name, and what the tool tells apart within it."""
    service, output = _split(stdout)
    if "samples" in service:
        return [Sample(**sample) for sample in service["samples"]]
    _require_no_error(service, output)
    samples = _of_a_tool(service, output) if "format" in service else []
    samples += [
        Sample(name, metric["unit"], [pattern.number(metric["pattern"], output)])
        for name, metric in service.get("metrics", {}).items()
    ]
    if len({(sample.metric, str(sample.labels)) for sample in samples}) < len(samples):
        raise BadRun("a metric came twice. Let the client run once, and give each its own name")
    return [
        replace(
            sample, labels={"part": " ".join(map(str, [service["name"], *sample.labels.values()]))}
        )
        for sample in samples
    ]


def check(stdout: str) -> None:
    service, output = _split(stdout)
    for metric in service.get("metrics", {}).values():
        pattern.require_whole(metric["pattern"], output, metric["unit"])


def redact(stdout: str) -> str:
    header = json.dumps({"samples": [asdict(sample) for sample in parse(stdout)]})
    load = "".join(line[0] for line in load_generator.LINE.finditer(stdout))
    return f"{header}\n{load}{END}"
