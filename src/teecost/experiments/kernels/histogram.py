"""The radix histogram of the sgx paper, section 4.2.

The keys are distinct hashes of the row number, where the paper shuffles a dense range. Both spread
evenly over the bins.

A run is one warm-up and five timed passes. NumPy recomputes a weighted checksum of the bins.
"""

import json
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun, ConfigError
from teecost.experiments.base import Case, Demands, Experiment, Sample
from teecost.experiments.kernels.kernel import MIN_MS, check_lines, find_kernel, for_target
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

MOST_BINS = 1 << 14
ROWS = {"smoke": 1 << 20, "quick": 1 << 23, "paper": 65_536_000}
BIN_BITS = {"smoke": (0, 5, 14), "quick": (0, 2, 5, 8, 10, 12, 14), "paper": range(15)}
UNROLLED = {"smoke": (4, 9), "quick": range(2, 17), "paper": range(2, 17)}
SIMD = {"smoke": (1, 5), "quick": range(1, 7), "paper": range(1, 9)}
REPETITIONS = 5


def scramble(numbers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The keys that the kernel generates (native/kernels/tuple.h)."""
    numbers = (numbers ^ (numbers >> 16)) * np.uint32(0x85EBCA6B)
    numbers = (numbers ^ (numbers >> 13)) * np.uint32(0xC2B2AE35)
    return (numbers ^ (numbers >> 16)).astype(np.uint32)


@cache
def _finest_counts(rows: int) -> NDArray[np.int64]:
    counts = np.zeros(MOST_BINS, np.int64)
    for start in range(0, rows, 1 << 20):
        keys = scramble(np.arange(start, min(start + (1 << 20), rows), dtype=np.uint32))
        counts += np.bincount(keys % MOST_BINS, minlength=MOST_BINS)
    return counts


def expected_checksum(rows: int, bins: int) -> int:
    """The kernel's answer, computed without the kernel."""
    counts = _finest_counts(rows).reshape(-1, bins).sum(axis=0)
    return int(counts @ scramble(np.arange(1, bins + 1, dtype=np.uint32))) % 2**32


def _repetitions(stdout: str) -> list[dict[str, Any]]:
    try:
        lines = [json.loads(line) for line in stdout.splitlines()]
        whole = len(lines) == REPETITIONS and all(line["seconds"] >= 0 for line in lines)
    except (ValueError, KeyError, TypeError):
        whole = False
    if not whole:
        raise BadRun(f"the kernel did not print {REPETITIONS} whole repetitions")
    return lines


class Histogram(Experiment):
    name = "histogram"
    choices = ("unroll",)

    def cases(self, scale: Scale) -> list[Case]:
        # Figure 7 varies the bins; Figure 8 varies the factor at 32 bins.
        grid = [
            (variant, unroll, 1 << bits)
            for variant, unroll in (("plain", 1), ("unrolled", 9))
            for bits in BIN_BITS[scale]
        ]
        grid += [("unrolled", factor, 32) for factor in UNROLLED[scale]]
        grid += [("simd", factor, 32) for factor in SIMD[scale]]
        return [
            {"variant": variant, "unroll": unroll, "bins": bins, "rows": ROWS[scale]}
            for variant, unroll, bins in dict.fromkeys(grid)
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        return for_target(super().grid(scale, comparison), comparison)

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        if case["bins"].bit_count() != 1 or case["bins"] > MOST_BINS:
            raise ConfigError(f"its bins have to be powers of two, up to {MOST_BINS}.")
        return case

    def rough_seconds(self, case: Case) -> float:
        return 0.02 + float(case["rows"]) * 1.3e-8

    def footprint(self, case: Case) -> Footprint:
        return Footprint(8 * case["rows"] + 4 * case["bins"])

    def demands(self, case: Case) -> Demands:
        return Demands(self.footprint(case))

    def prepare(self, site: Site, case: Case) -> Job:
        program, tools = find_kernel(site, needs_highway=case["variant"] == "simd")
        _finest_counts(case["rows"])  # now, and not between the two runs of a pair
        options = [f"--{name.replace('_', '-')}={value}" for name, value in case.items()]
        options += [f"--repetitions={REPETITIONS}", f"--min-ms={MIN_MS}"]
        return Job([program, "histogram", *options], tools=tools, footprint=self.footprint(case))

    def parse(self, stdout: str) -> list[Sample]:
        return [Sample("time", "s", [line["seconds"] for line in _repetitions(stdout)])]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        expected = case | {
            "counted": case["rows"],
            "checksum": expected_checksum(case["rows"], case["bins"]),
        }
        check_lines(_repetitions(stdout), expected)
