"""What kept a load from going faster: the server's CPUs, its disk, its locks, or the client."""

from collections import Counter, defaultdict
from typing import Any

from teecost.analysis.cautions import is_beside_server
from teecost.analysis.usage import of_server
from teecost.engines.postgres import waits
from teecost.hosts import load_generator
from teecost.hosts.job import UNVERIFIED
from teecost.store.rows import case_name
from teecost.store.runs import Run

CPU, DISK, LOCKS, CLIENT = waits.KINDS
ONE_CPU, UNKNOWN = "one cpu", "unknown"
# CPUs count as full from the first share on, and a disk if work stalls on it for the second.
FULL, STALLED = 0.8, 0.3


def _server_cpus(run: Run) -> float | None:
    """Give how many CPUs the server kept busy, or None if the counters are only the client's."""
    usage, server = run.manifest["usage"], run.manifest.get("server")
    if server and (UNVERIFIED in server or "services" not in usage):
        return None
    return float(of_server(run)["cpu_seconds"] / usage["wall_seconds"])


def _is_host_full(run: Run) -> bool:
    """Whether the server's host had no CPU to spare, whoever took them."""
    usage = run.manifest["usage"] if is_beside_server(run) else of_server(run)
    taken = usage.get("host_busy_seconds", 0) + usage.get("steal_seconds", 0)
    return bool(taken >= FULL * int(run.manifest["host"]["cpus"]) * usage["wall_seconds"])


def _by_counters(run: Run, use: load_generator.Use) -> str:
    if use.is_bottleneck(beside := is_beside_server(run)):
        return CLIENT
    if (busy := _server_cpus(run)) is None:
        return UNKNOWN
    cpus = use.offered if beside else int(run.manifest["host"]["cpus"])
    if busy + use.busy * beside >= FULL * cpus:
        return CPU
    stalled = of_server(run).get("io_stall_seconds", 0)
    if stalled >= STALLED * run.manifest["usage"]["wall_seconds"]:
        return DISK
    # On a full host, one CPU may be all that other work left to the server.
    return ONE_CPU if FULL <= busy <= 2 - FULL and not _is_host_full(run) else UNKNOWN


def find_limit(run: Run) -> str | None:
    """Go by what the sessions waited for, where PostgreSQL has said that, and else by counters."""
    if not (use := load_generator.use(run.stdout)):
        return None
    counted = _by_counters(run, use)
    if not (seen := waits.read(run.stdout)):
        return counted
    most = max(seen, key=seen.__getitem__)
    # On a host whose CPUs are full, a session also waits for a client that waits for a CPU. That
    # holds just as well if other work fills them, as long as the client needs less than the server.
    is_crowded_out = (
        is_beside_server(run) and _is_host_full(run) and use.busy < (_server_cpus(run) or 0)
    )
    return CPU if most == CLIENT and (counted == CPU or is_crowded_out) else most


def find_limits(runs: list[Run]) -> list[dict[str, Any]]:
    """Give the `limit` that most runs had, for each `comparison`, `case` and `side`."""
    found: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        if limit := find_limit(run):
            manifest = run.manifest
            found[manifest["comparison"], case_name(manifest["parameters"]), manifest["side"]][
                limit
            ] += 1
    return [
        {"comparison": comparison, "case": case, "side": side, "limit": counts.most_common(1)[0][0]}
        for (comparison, case, side), counts in found.items()
    ]
