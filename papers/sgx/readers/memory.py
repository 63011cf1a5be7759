"""The statistics of random accesses and of scans: Figures 5 and 13 to 16."""

from collections.abc import Iterator

import pandas as pd

from teecost.published.summarise import Row

from ..setup import INSIDE, INSIDE_REMOTE, OUTSIDE, PLAIN, PLAIN_REMOTE
from .selection import Runs

SCAN = "entries × numRuns / (cpuCycles / reruns / 2.9e9) / 2^30"
PER_ACCESS = "1000 × timeMicroSec / writeOps"
ACCESS_FILES = {"reads": "read.csv", "writes": "write_area_increase.csv"}
ARRAY_BYTES = [1 << bits for bits in range(10, 36)]
THREADS = (1, 2, 4, 8, 16)
# A match costs an 8-byte row id for each byte read.
ROW_ID_BYTES = 8


def _random_access(tidy: pd.DataFrame) -> Iterator[Row]:
    for panel, file in ACCESS_FILES.items():
        runs = Runs.of(tidy, file, PER_ACCESS)
        for size in ARRAY_BYTES:
            own = runs.where(bytes=size)
            yield own.where(target=PLAIN).over(
                own.where(target=INSIDE), "fig05", panel, INSIDE, size
            )


def _one_thread(tidy: pd.DataFrame) -> Iterator[Row]:
    runs = Runs.of(tidy, "single-thread.csv", SCAN)
    sizes = {1 << bits: runs.where(bytes=1 << bits) for bits in range(12, 35)}
    for target in (OUTSIDE, INSIDE):
        for size, own in sizes.items():
            yield own.where(target=target).over(
                own.where(target=PLAIN), "fig13", "relative", target, size
            )
    for target in (PLAIN, OUTSIDE, INSIDE):
        for size, own in sizes.items():
            yield own.where(target=target).point("fig13", "throughput", target, size)


def _many_threads(tidy: pd.DataFrame) -> Iterator[Row]:
    scaling, writing = (Runs.of(tidy, file, SCAN) for file in ("scale-up.csv", "write-rate.csv"))
    for target in (PLAIN, OUTSIDE, INSIDE):
        for threads in THREADS:
            yield scaling.where(target=target, threads=threads).point("fig14", "", target, threads)
        for selectivity in sorted(writing.rows["selectivity"].unique()):
            own = writing.where(target=target, selectivity=selectivity)
            yield own.point("fig15", "", target, ROW_ID_BYTES * selectivity)


def _across_sockets(tidy: pd.DataFrame) -> Iterator[Row]:
    runs = Runs.of(tidy, "cross-numa.csv", SCAN)
    for series, target, memory in (
        (PLAIN, PLAIN, "local"),
        (PLAIN_REMOTE, PLAIN, "remote"),
        (INSIDE_REMOTE, INSIDE, "remote"),
    ):
        for threads in THREADS:
            own = runs.where(target=target, memory=memory, threads=threads)
            yield own.point("fig16", "", series, threads)


def figures(tidy: pd.DataFrame) -> Iterator[Row]:
    for figure in (_random_access, _one_thread, _many_threads, _across_sockets):
        yield from figure(tidy)
