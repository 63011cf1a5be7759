"""The column scans of the sgx paper, section 5.

A run is one warm-up and three timed repetitions. Each passes over a small column until it has moved
about 512 MiB. Its time is that of the slowest thread, where the paper takes their mean.

The output is in place before the clock starts. If column and output exceed 32 MiB, the scan
prefetches, and on x86 its stores bypass the caches.

The values are pseudo-random and repeat after about 4 MiB; the paper's repeat after 256 bytes. NumPy
recomputes the matches and a checksum of the output that depends on each position.

An `sgx` target also has each case with `data=outside`: the column is shared memory, and the output
stays in the enclave. That has not run on SGX hardware.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun, ConfigError
from teecost.experiments.base import Case, Sample
from teecost.experiments.kernels.histogram import scramble
from teecost.experiments.kernels.kernel import KernelExperiment, Line
from teecost.hosts.job import Footprint
from teecost.study import Study

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
ROW_ID_BYTES = 8
# The column repeats after so many rows (native/scans/column.h).
PERIOD = 64 * 65521
# A repetition passes over a small column until it has read and written about so many bytes.
TRAFFIC = 512 * MIB


@dataclass(frozen=True)
class Grid:
    # Figure 13. Figure 14 has the last of these on each number of threads.
    columns: tuple[int, ...]
    threads: tuple[int, ...]
    # Figure 15, on the most threads.
    ids_column: int
    selectivities: tuple[int, ...]


GRIDS = {
    "smoke": Grid((4 * KIB, 256 * KIB), (1, 2), 256 * KIB, (1, 100)),
    "quick": Grid(
        tuple(1 << bits for bits in range(12, 29, 2)), (1, 2), 32 * MIB, (1, 10, 20, 30, 50, 100)
    ),
    "paper": Grid(
        tuple(1 << bits for bits in range(12, 35)),
        (1, 2, 4, 8, 16),
        4 * GIB,
        (1, *range(10, 101, 10)),
    ),
}


NIGHT_THREADS, NIGHT_SELECTIVITIES = (1, 4, 16), (1, 20, 50, 100)


def scan_case(size: int, threads: int, output: str = "bits", selectivity: int = 1) -> Case:
    shape = {"output": output, "bytes": size, "threads": threads, "selectivity": selectivity}
    return shape | {"data": "inside"}


@cache
def _values(rows: int) -> NDArray[np.uint8]:
    return (28 + scramble(np.arange(rows, dtype=np.uint32)) % 200).astype(np.uint8)


def _words(values: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return np.pad(values, (0, -len(values) % 8)).view("<u8")


def _stretch(output: str, values: NDArray[np.uint8], selectivity: int) -> tuple[int, int, int, int]:
    """Of a period or its start: the matches, the items of output, their plain and weighted sum."""
    matching = (values >= 128 - selectivity) & (values <= 127 + selectivity)
    if output == "ids":
        items = np.flatnonzero(matching).astype(np.uint64)
    else:
        words = _words(np.packbits(matching, bitorder="little"))
        items = (words ^ (words >> 32)).astype(np.uint64)
    weights = 2 * np.arange(len(items), dtype=np.uint64) + 1
    return int(np.count_nonzero(matching)), len(items), int(items.sum()), int(weights @ items)


@cache
def expected_answer(output: str, size: int, selectivity: int) -> Line:
    """The kernel's answer (native/scans/scan.h), from one period of the column."""
    periods, rest = divmod(size, PERIOD)
    values = _values(min(size, PERIOD))
    if output == "none":
        total = periods * int(_words(values).sum()) + int(_words(values[:rest]).sum())
        return {"checksum": total % 2**64}
    whole, last = (_stretch(output, part, selectivity) for part in (values, values[:rest]))
    matches = checksum = rank = 0
    for period, (matching, count, plain, weighted) in enumerate([*[whole] * periods, last]):
        # Item j is now number rank + j, and as a row id it is larger by `shift`.
        shift = period * PERIOD if output == "ids" else 0
        checksum += weighted + 2 * rank * plain + shift * count * (count + 2 * rank)
        matches += matching
        rank += count
    return {"matches": matches, "checksum": checksum % 2**64}


def _written(case: Case) -> int:
    per_byte = {"bits": 1 / 8, "ids": ROW_ID_BYTES * case["selectivity"] / 100, "none": 0}
    return int(case["bytes"] * per_byte[case["output"]])


def _passes(case: Case) -> int:
    return max(1, TRAFFIC // max(1, int(case["bytes"]) + _written(case)))


class Scan(KernelExperiment):
    """A run has one sample: its `throughput`, in bytes of the column."""

    name = "scan"

    def cases(self, scale: Scale) -> list[Case]:
        grid = GRIDS[scale]
        inside = [scan_case(size, 1) for size in grid.columns]
        inside += [scan_case(grid.columns[-1], threads) for threads in grid.threads[1:]]
        inside += [
            scan_case(grid.ids_column, grid.threads[-1], "ids", selectivity)
            for selectivity in grid.selectivities
        ]
        return [case | {"data": data} for data in ("inside", "outside") for case in inside]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Keep every other size of the column."""
        return [
            case
            for case in cases
            if case["bytes"].bit_length() % 2
            and case["threads"] in NIGHT_THREADS
            and case["selectivity"] in NIGHT_SELECTIVITIES
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        places = ("inside", "outside") if comparison.target.kind == "sgx" else ("inside",)
        return [case for case in super().grid(scale, comparison) if case["data"] in places]

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        if case["selectivity"] > 100:
            raise ConfigError("its selectivity is a percentage. Give at most 100.")
        return case

    def rough_seconds(self, case: Case) -> float:
        moved: int = case["bytes"] + _written(case)
        scans = (self.warmups + self.repetitions) * _passes(case) / case["threads"]
        return float(0.02 + moved * (6e-10 + scans * 4e-11))

    def options(self, case: Case) -> Case:
        names = ("output", "bytes", "threads", "selectivity", "data")
        return {name: case[name] for name in names} | {"passes": _passes(case)}

    def needs_highway(self, case: Case) -> bool:
        return True

    def footprint(self, case: Case) -> Footprint:
        outside = case["bytes"] if case["data"] == "outside" else 0
        # The share of rows that match is only close to the selectivity.
        memory = case["bytes"] - outside + int(1.02 * _written(case)) + (16 + case["threads"]) * MIB
        return Footprint(memory, case["threads"], outside)

    def answer(self, study: Study, case: Case) -> Line:
        return expected_answer(case["output"], case["bytes"], case["selectivity"])

    def parse(self, stdout: str) -> list[Sample]:
        lines = self.lines(stdout)
        try:
            rates = [line["bytes"] * line["passes"] / line["seconds"] / GIB for line in lines]
        except (KeyError, TypeError, ZeroDivisionError):
            raise BadRun("the kernel printed no size, no passes or a time of zero") from None
        return [Sample("throughput", "GiB/s", rates)]
