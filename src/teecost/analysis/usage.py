"""Which of the kernel's counters differ between the two sides, and what that points to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from teecost.analysis.stats import MIN_PAIRS, SIDES, Estimate, discoveries
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.job import SERVER
from teecost.store.pairs import whole_pairs
from teecost.store.rows import case_name
from teecost.store.runs import Run
from teecost.targets import TARGETS


@dataclass(frozen=True)
class Counter:
    name: str
    unit: str
    # The fields of a run's `usage` that add up to it.
    fields: tuple[str, ...]
    # It is added to both sides, so that small counts and zeros give no large ratio.
    floor: float
    # Whether much of it may come from a run's start, and so not grow with the work that it does.
    from_start: bool = False


USER = Counter("user time", "s", ("user_seconds",), 0.05)
SYSTEM = Counter("system time", "s", ("system_seconds",), 0.05)
CALLS = Counter("read and write calls", "calls", ("io_calls",), 2000)
FAULTS = Counter("page faults", "faults", ("minor_faults", "major_faults"), 2000, True)
DISK_BYTES = Counter("disk traffic", "B", ("disk_read_bytes", "disk_written_bytes"), 4e6, True)
IO_WAIT = Counter("I/O wait", "s", ("io_wait_seconds",), 0.05, True)
IO_STALL = Counter("I/O stalls", "s", ("io_stall_seconds",), 0.05, True)
NETWORK = Counter("network traffic", "B", ("network_bytes",), 1e6)
HUGE_PAGES = Counter("huge pages", "B", ("huge_page_bytes",), 4e6, True)
COUNTERS = (
    *(USER, SYSTEM, CALLS, FAULTS, DISK_BYTES, IO_WAIT, IO_STALL, NETWORK, HUGE_PAGES),
    Counter("context switches", "switches", ("voluntary_switches", "involuntary_switches"), 500),
    Counter("cycles", "cycles", ("cycles",), 1e8),
    Counter("instructions", "instructions", ("instructions",), 1e8),
    Counter("cache misses", "misses", ("cache_misses",), 1e5),
)
# Many counts hardly vary, so a tiny difference is resolved. It is named only beyond this factor.
LEAST_FACTOR = 1.2
LEAST_DISK_BYTES = 100_000
# In place of a cause: a target is slower with no more of anything, or has no counters.
WAITING, UNSEEN = "waiting, since no more work is done", "unseen"
COLUMNS = ["experiment", "comparison", "case", "counter", "unit", "n", *SIDES, "factor", "p"]


def of_server(run: Run) -> dict[str, Any]:
    """Give the usage of the run's server or, if it has no such service, of its one command."""
    usage: dict[str, Any] = run.manifest["usage"]
    return dict(usage.get("services", {}).get(SERVER, usage))


def _compare(pairs: list[list[Run]]) -> Iterator[list[Any]]:
    manifest = pairs[0][0].manifest
    place = [manifest["experiment"], manifest["comparison"], case_name(manifest["parameters"])]
    usages = [[of_server(run) for run in pair] for pair in pairs]
    count_work = partial(EXPERIMENTS[manifest["experiment"]].count_work, manifest["parameters"])
    work = np.array([[count_work(run.stdout) for run in pair] for pair in pairs], dtype=float)
    # Waiting is counted for the whole host, so it is the run's only if that used the disk.
    on_disk = any(
        target.get(f, 0) > LEAST_DISK_BYTES for _, target in usages for f in DISK_BYTES.fields
    )
    for counter in (one for one in COUNTERS if on_disk or one not in (IO_WAIT, IO_STALL)):
        fields = counter.fields
        counts = np.array([[sum(one.get(f, np.nan) for f in fields) for one in p] for p in usages])
        scaled = counts[:, 1] * work[:, 0] / work[:, 1]
        # The truth then lies between the count and the scaled one. Take what differs least.
        counts[:, 1] = np.median([*counts.T, scaled], axis=0) if counter.from_start else scaled
        # Earlier releases counted less, and so do some hosts.
        if len(counts := counts[~np.isnan(counts).any(axis=1)]) >= MIN_PAIRS:
            before, after = (counts + counter.floor).T
            found = Estimate.of(after / before)
            numbers = [len(counts), *counts.mean(axis=0), np.exp(found.mean), found.p_value()]
            yield [*place, counter.name, counter.unit, *numbers]


def _is_counted(pairs: list[list[Run]]) -> bool:
    """The host sees nothing inside an isolated target, and may not have found the user's server."""
    target = TARGETS.get(pairs[0][-1].manifest["target"]["kind"])
    manifests = (run.manifest for pair in pairs for run in pair)
    is_unseen = any("server" in one and "services" not in one["usage"] for one in manifests)
    return len(pairs[0]) == len(SIDES) and not is_unseen and not (target and target.isolated)


def list_counted(runs: list[Run]) -> list[str]:
    """Name the comparisons whose counters can be compared."""
    counted = filter(_is_counted, whole_pairs(runs).values())
    return sorted({pairs[0][0].manifest["comparison"] for pairs in counted})


def differences(runs: list[Run]) -> pd.DataFrame:
    """Give a row for each case and counter that differs beyond noise, for the same work."""
    counted = filter(_is_counted, whole_pairs(runs).values())
    rows = [row for pairs in counted for row in _compare(pairs)]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"factor": float})
    within = table.groupby("comparison")["p"].transform(discoveries).astype(bool)
    large = (table["factor"] > LEAST_FACTOR) | (table["factor"] < 1 / LEAST_FACTOR)
    return table[discoveries(table["p"]) & within & large]


def _causes_of_case(rows: list[Any]) -> list[str]:
    added = {row["counter"]: row["target"] - row["baseline"] for row in rows}
    more = {counter for counter in COUNTERS if added.get(counter.name, 0) > 0}
    disk = bool(more & {DISK_BYTES, IO_WAIT, IO_STALL})
    small = added.get(HUGE_PAGES.name, 0) < 0
    # Faults and the disk take system time too, and a loop of system calls takes user time.
    calls = CALLS in more or (SYSTEM in more and not disk and not small and FAULTS not in more)
    found = {
        "small pages": small,
        "page faults": FAULTS in more and not small,
        "the disk": disk,
        "the network": NETWORK in more,
        "system calls": calls,
    }
    return [cause for cause, holds in found.items() if holds] or ["slower code"] * (USER in more)


def causes(rows: list[dict[str, Any]]) -> list[str]:
    """Say what some rows of `differences` point to in at least a quarter of their cases."""
    cases: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        cases[row["case"]].append(row)
    named = pd.Series([one for own in cases.values() for one in _causes_of_case(own)], dtype=str)
    return [str(cause) for cause, n in named.value_counts().items() if 4 * n >= len(cases)]
