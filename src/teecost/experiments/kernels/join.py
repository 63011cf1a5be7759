"""The joins of the sgx paper, section 4.

A run is one warm-up and two timed joins. NumPy recomputes the matches and a checksum of their
payloads. The variants `plain` and `unrolled` follow the paper; `tuned` is ours, and judges no
claim. A run also has a time for each `phase` that its kernel names.

An `sgx` comparison has one more case, the growing enclave. Its growth and its mutex are Gramine's
analogues of those in Intel's SDK, which the paper used.

Threads are pinned, and fill the cores of one NUMA node before the next.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from teecost.config.model import Comparison, Scale
from teecost.experiments.base import Case, default_time_limit
from teecost.experiments.kernels.histogram import scramble
from teecost.experiments.kernels.kernel import KernelExperiment, Line
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

MIB = 1 << 20
TUPLE_BYTES, MATCH_BYTES = 8, 12
ALGORITHMS = ("pht", "rho", "mway", "inl", "crk")
VARIANTS = ("plain", "unrolled", "tuned")
# Rows a second on one thread, to guess a run's length.
ROUGH_SPEED = {"rho": 7e7, "pht": 4e7, "mway": 3e7, "inl": 1.5e7, "crk": 1.5e7}


@dataclass(frozen=True)
class Sizes:
    """Tables are given as MiB to build with and MiB to probe with."""

    threads: int
    standard: tuple[float, float]
    # Figure 4.
    hashed: tuple[tuple[float, float], ...]
    # Figure 9.
    compared: tuple[tuple[float, float], ...]
    # Figure 11: so many that a partition has 800 build rows.
    radix_bits: int


SIZES = {
    "smoke": Sizes(1, (0.75, 3), ((0.75, 3),), ((0.75, 3),), 7),
    # The largest hash table has to outgrow a last-level cache of 32 MiB.
    "quick": Sizes(
        2, (12.5, 50), ((0.125, 50), (6.25, 50), (25, 50)), ((0.125, 50), (12.5, 50)), 11
    ),
    "paper": Sizes(
        16,
        (100, 400),
        ((1, 1000), (50, 1000), (100, 1000)),
        ((1, 400), (100, 400), (4000, 4000)),
        14,
    ),
}


def join_case(algorithm: str, variant: str, tables: tuple[float, float], threads: int) -> Case:
    build, probe = (int(size * MIB) // TUPLE_BYTES for size in tables)
    rows = {"build_rows": build, "probe_rows": probe}
    return {"algorithm": algorithm, "variant": variant, **rows, "threads": threads}


def figures(scale: Scale) -> dict[str, list[Case]]:
    """The cases that each figure of the paper shows. Several share one."""
    sizes = SIZES[scale]

    def standard(algorithm: str, variant: str = "plain") -> Case:
        return join_case(algorithm, variant, sizes.standard, sizes.threads)

    optimised = standard("rho", "unrolled")
    return {
        "fig01": [standard("crk"), *(standard("rho", variant) for variant in VARIANTS)],
        "fig03": [standard(algorithm) for algorithm in ALGORITHMS],
        "fig04": [join_case("pht", "plain", tables, 1) for tables in sizes.hashed],
        "fig06": [standard("rho", variant) | {"threads": 1} for variant in VARIANTS[:2]],
        "fig09": [
            join_case(algorithm, variant, tables, sizes.threads)
            for tables in sizes.compared
            for variant in VARIANTS
            for algorithm in ("rho", "pht")
        ],
        "fig11": [
            optimised | {"radix_bits": sizes.radix_bits, "queue": queue}
            for queue in ("lock-free", "mutex")
        ],
        "fig12": [
            optimised | {"result": "preallocated"},
            optimised | {"result": "growing"},
            optimised | {"result": "growing", "enclave": "growing"},
        ],
    }


@cache
def expected_checksum(build_rows: int, probe_rows: int) -> int:
    """The kernel's answer, from the definition of its tables (native/joins/tables.h)."""
    total = 0
    for start in range(0, build_rows, 1 << 18):
        rows = np.arange(start, min(start + (1 << 18), build_rows), dtype=np.uint32)
        payloads = scramble(rows)
        # Probe row j has the payload j, and meets build row j mod n.
        for first in range(0, probe_rows - start, build_rows):
            count = probe_rows - start - first
            total += int(
                (payloads[:count] ^ (rows[:count] + np.uint32(first))).sum(dtype=np.uint64)
            )
    return total % 2**32


class Join(KernelExperiment):
    name = "join"
    repetitions = 2

    def cases(self, scale: Scale) -> list[Case]:
        shown = figures(scale)
        cases = [case for listed in shown.values() for case in listed]
        if scale == "smoke":
            cases = [*shown["fig04"], shown["fig06"][1], shown["fig11"][1], *shown["fig12"][1:]]
        return [case for number, case in enumerate(cases) if case not in cases[:number]]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        is_sgx = comparison.target.kind == "sgx"
        return [case for case in super().grid(scale, comparison) if is_sgx or "enclave" not in case]

    def rough_seconds(self, case: Case) -> float:
        rows: int = (case["build_rows"] + case["probe_rows"]) / case["threads"]
        passes = self.warmups + self.repetitions
        return 0.02 + rows * (1e-8 + passes / ROUGH_SPEED[case["algorithm"]])

    def prepare(self, site: Site, case: Case) -> Job:
        job = super().prepare(site, case)
        if "enclave" not in case:
            return job
        # The paper's growing enclave took 24 times as long as its static one.
        return replace(job, time_limit=5 * default_time_limit(self.rough_seconds(case)))

    def options(self, case: Case) -> Case:
        return {name: value for name, value in case.items() if name != "enclave"}

    def needs_highway(self, case: Case) -> bool:
        return bool(case["variant"] == "tuned" or case["algorithm"] == "mway")

    def footprint(self, case: Case) -> Footprint:
        build, probe, threads = case["build_rows"], case["probe_rows"], case["threads"]
        # The tables and what the hungriest join needs beside them: two copies, or a hash table.
        memory = TUPLE_BYTES * (build + probe + max(2.25 * (build + probe), 6 * build))
        memory += 1.05 * MATCH_BYTES * probe if "result" in case else 0
        memory += (32 + 16 * threads) * MIB
        return Footprint(int(memory), threads, growing="enclave" in case)

    def answer(self, study: Study, case: Case) -> Line:
        checksum = expected_checksum(case["build_rows"], case["probe_rows"])
        return {"matches": case["probe_rows"], "checksum": checksum}
