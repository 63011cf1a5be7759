"""The joins' and queries' patterns of access, on as many threads as those have."""

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import Case, Sample
from teecost.experiments.kernels import histogram, join, random_access
from teecost.experiments.kernels.kernel import KernelExperiment, Line
from teecost.hosts.job import Footprint
from teecost.study import Study

# Arrays of 2^n bytes. At smoke scale the joins have one thread, so `random` and `histogram` serve.
SIZE_BITS = {"smoke": (20,), "quick": (18, 23, 26), "paper": range(14, 36, 3)}
BIN_BITS = {"smoke": (), "quick": (5, 14), "paper": (2, 5, 8, 11, 14)}
UNROLL = {"plain": 1, "unrolled": 9}


class Patterns(KernelExperiment):
    """A run has one sample: the `time` that a thread takes for an access or a row."""

    name = "patterns"

    def cases(self, scale: Scale) -> list[Case]:
        threads = {"threads": max(2, join.SIZES[scale].threads)}
        accesses: list[Case] = [
            {"access": access, "bytes": 1 << bits, "accesses": random_access.ACCESSES[scale]}
            for access in ("read", "write")
            for bits in SIZE_BITS[scale]
        ]
        counts: list[Case] = [
            {"variant": name, "unroll": unroll, "bins": 1 << bits, "rows": histogram.ROWS[scale]}
            for name, unroll in UNROLL.items()
            for bits in BIN_BITS[scale]
        ]
        return [case | threads for case in (*accesses, *counts)]

    def kernel(self, case: Case) -> str:
        return "random" if "access" in case else "histogram"

    def _alone(self, case: Case) -> random_access.RandomAccess | histogram.Histogram:
        return random_access.RandomAccess() if "access" in case else histogram.Histogram()

    def rough_seconds(self, case: Case) -> float:
        return self._alone(case).rough_seconds(case)

    def footprint(self, case: Case) -> Footprint:
        alone = self._alone(case).footprint(case)
        return Footprint(alone.memory + (case["threads"] << 20), case["threads"])

    def answer(self, study: Study, case: Case) -> Line:
        if "access" not in case:
            checksum = histogram.expected_checksum(case["rows"], case["bins"])
            return {"counted": case["rows"], "checksum": checksum}
        if case["access"] == "write" and case["threads"] > 1:
            return {"checksum": random_access.marked_sum(case["bytes"], case["accesses"])}
        return random_access.RandomAccess().answer(study, case)

    def parse(self, stdout: str) -> list[Sample]:
        try:
            times = [
                1e9 * line["seconds"] * line["threads"] / (line.get("accesses") or line["rows"])
                for line in self.lines(stdout)
            ]
        except (KeyError, TypeError, ZeroDivisionError):
            raise BadRun("the kernel printed no number of accesses or rows") from None
        return [Sample("time", "ns", times)]
