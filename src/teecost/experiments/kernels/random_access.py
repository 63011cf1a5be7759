"""The random reads and writes of the sgx paper, section 4.1, and a pointer chase.

Reads and writes take their positions from a linear congruential generator, so they overlap.
`chase`, which the paper lacks, follows one random cycle through all cache lines, so its time is a
latency. The paper times 10^9 accesses once.

The generator starts over after 2^24 accesses, which touch up to 1 GiB of cache lines. Neither
experiment asks for huge pages, so times include the misses of the TLB.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import Case, Sample
from teecost.experiments.kernels.kernel import KernelExperiment, Line
from teecost.hosts.job import Footprint
from teecost.study import Study

MIB = 1 << 20
WORD_BYTES, LINE_BYTES = 8, 64
# The generator, and the accesses after which it starts over (native/scans/random_access.h).
MULTIPLIER, INCREMENT, ROUND = 6364136223846793005, 1442695040888963407, 1 << 24

SIZE_BITS = {"smoke": (12, 20), "quick": (12, 18, 22, 24, 26, 28), "paper": range(10, 36)}
# In each repetition. With its warm-up, a run at paper scale makes the paper's 10^9.
ACCESSES = {"smoke": 200_000, "quick": 2_000_000, "paper": 250_000_000}
CHASED = {"smoke": 200_000, "quick": 2_000_000, "paper": 40_000_000}


def _positions(words: int, count: int) -> NDArray[np.uint64]:
    """From a state of 0, the n-th state is the increment times the sum of n powers."""
    powers = np.full(count, MULTIPLIER, np.uint64)
    powers[:1] = 1
    states = powers.cumprod().cumsum() * np.uint64(INCREMENT)
    return np.asarray((states >> 32) * np.uint64(words) >> 32, np.uint64)


def _read_sum(words: int, accesses: int) -> int:
    rounds, rest = divmod(accesses, ROUND)
    values = (2 * _positions(words, min(accesses, ROUND)) + 1) ** 2
    return rounds * int(values.sum()) + int(values[:rest].sum())


def _written_sum(words: int, accesses: int) -> int:
    # Any earlier write is overwritten one round later.
    count = min(accesses, ROUND)
    latest = np.roll(_positions(words, count), -(accesses % count))
    writes = np.sort(latest << 32 | np.arange(count, dtype=np.uint64))
    lasting = writes[np.append(np.diff(writes >> 32) != 0, True)]
    numbers = (lasting & 0xFFFFFFFF) + np.uint64(accesses - count + 1)
    return int((2 * (lasting >> 32) + 1) @ numbers)


@cache
def expected_checksum(access: str, size: int, accesses: int) -> int:
    """The kernel's answer, computed without the kernel and without its array."""
    if access == "chase":
        return accesses % (size // LINE_BYTES)
    return (_read_sum if access == "read" else _written_sum)(size // WORD_BYTES, accesses) % 2**64


@cache
def marked_sum(size: int, accesses: int) -> int:
    """Give the answer of writes on several threads, which set each word that they reach to 1."""
    reached = np.unique(_positions(size // WORD_BYTES, min(accesses, ROUND)))
    return int((2 * reached + 1).sum()) % 2**64


def _accesses(scale: Scale, access: str, size: int) -> int:
    if access != "chase":
        return ACCESSES[scale]
    # Fewer where each is slow, and odd: whole cycles would end where no access at all does.
    return CHASED[scale] // (10 if size >= MIB else 1) + 1


class RandomAccess(KernelExperiment):
    """A run has one sample: the `time` of an access."""

    name = "random"

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"access": access, "bytes": 1 << bits, "accesses": _accesses(scale, access, 1 << bits)}
            for access in ("read", "write", "chase")
            for bits in SIZE_BITS[scale]
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Keep every other size, with a fifth of the accesses. A chase keeps an odd number."""
        return [
            case | {"accesses": case["accesses"] // 5 | (case["access"] == "chase")}
            for case in cases
            if case["bytes"].bit_length() % 2
        ]

    def rough_seconds(self, case: Case) -> float:
        each = (1e-8 if case["bytes"] > 16 * MIB else 2e-9) * (
            10 if case["access"] == "chase" else 1
        )
        accesses = (self.warmups + self.repetitions) * case["accesses"]
        return float(0.02 + case["bytes"] * 6e-10 + accesses * each)

    def footprint(self, case: Case) -> Footprint:
        return Footprint(case["bytes"] + 16 * MIB)

    def answer(self, study: Study, case: Case) -> Line:
        return {"checksum": expected_checksum(case["access"], case["bytes"], case["accesses"])}

    def parse(self, stdout: str) -> list[Sample]:
        lines = self.lines(stdout)
        try:
            times = [1e9 * line["seconds"] / line["accesses"] for line in lines]
        except (KeyError, TypeError, ZeroDivisionError):
            raise BadRun("the kernel printed no number of accesses") from None
        return [Sample("time", "ns", times)]
