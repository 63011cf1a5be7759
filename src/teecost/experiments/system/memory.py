"""sysbench's reads and writes of a buffer, and their miss rates: Qiu et al., section 5.2.

One thread of sysbench reads or writes (`operation`) a buffer of 1 or 64 MiB (`block_bytes`), in
order or uniformly at random (`access`). Metric: `throughput` in MiB/s. The paper gives no volume,
so `paper` has sysbench's limits: 100 GiB or 10 s. `quick` moves 512 MiB in order and 64 MiB at
random (`total_bytes`). sysbench's report does not name the access, so the check of a run cannot
confirm it.

Without a working valgrind there is only the throughput, and the column `no_miss_rates` says why.
Stored runs do not gain rates later.
"""

from collections.abc import Mapping
from itertools import product

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import ENCLAVES, Case, Experiment, Sample
from teecost.experiments.system import miss_rates
from teecost.experiments.system.established import check_report, find_sysbench
from teecost.experiments.tools import cachegrind, sysbench
from teecost.hosts.job import SERVER, Job
from teecost.hosts.site import Site
from teecost.study import Study

MIB = 1 << 20
GRID = list(product((MIB, 64 * MIB), ("seq", "rnd"), ("read", "write")))
SMOKE = [(MIB, "rnd", "write"), (64 * MIB, "seq", "read")]
# The paper gives no volume. These are sysbench's own limits, of which a run meets the first.
PAPER_BYTES, SECONDS = 100 << 30, 10
# By access. A run makes at least one pass over its buffer.
BYTES = {
    "smoke": {"seq": 64 * MIB, "rnd": 4 * MIB},
    "quick": {"seq": 512 * MIB, "rnd": 64 * MIB},
    "paper": {"seq": PAPER_BYTES, "rnd": PAPER_BYTES},
}


def _command(program: str, block: int, total: int, access: str, operation: str) -> list[str]:
    return [
        *(program, "memory", f"--memory-block-size={block}", f"--memory-total-size={total}"),
        *(f"--memory-access-mode={access}", f"--memory-oper={operation}"),
        # The default distribution sends most accesses to a hundredth of the range.
        *("--rand-type=uniform", "--rand-seed=1", "--threads=1", f"--time={SECONDS}", "run"),
    ]


class Memory(Experiment):
    name = "memory"
    optional: Mapping[str, str] = {"valgrind": "miss rates"}
    not_on = ENCLAVES

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"block_bytes": block, "access": access, "operation": operation}
            | {"total_bytes": BYTES[scale][access]}
            for block, access, operation in (SMOKE if scale == "smoke" else GRID)
        ]

    def rough_seconds(self, case: Case) -> float:
        rate = 1e10 if case["access"] == "seq" else 2e9 if case["block_bytes"] == MIB else 2e8
        return min(SECONDS, 0.05 + float(case["total_bytes"]) / rate)

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"sysbench", "valgrind"}}

    def prepare(self, site: Site, case: Case) -> Job:
        tool, block = find_sysbench(site), case["block_bytes"]
        pattern = case["access"], case["operation"]
        command = miss_rates.printing(
            site,
            _command(tool.path, block, case["total_bytes"], *pattern),
            _command(tool.path, block, block, *pattern),
            # With less than a block to move, sysbench fills its buffer and makes no pass.
            _command(tool.path, block, 1, "seq", "read"),
        )
        return Job(command, tools=tool.identity)

    def parse(self, stdout: str) -> list[Sample]:
        counts, missing, text = miss_rates.split(stdout)
        report = sysbench.read(text)
        if not report.block_bytes:
            raise BadRun("sysbench's report names no block size")
        notes = {"no_miss_rates": missing} if missing else {}
        throughput = Sample("throughput", "MiB/s", [report.rate], notes=notes)
        if missing:
            return [throughput]
        # Unlike the rates, this does not fall with the work of drawing random numbers.
        per_kib = 1024 * counts["LLd misses"] / report.block_bytes
        misses = Sample("LL misses", "misses/KiB", [per_kib], fact=True)
        return [throughput, *cachegrind.rates(counts), misses]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        report = sysbench.read(miss_rates.split(stdout)[2])
        asked = {name: case[name] for name in ("block_bytes", "operation")}
        check_report("sysbench", report, asked | {"threads": 1})
        moved = report.events * case["block_bytes"]
        if moved > case["total_bytes"] or (
            moved < case["total_bytes"] and report.seconds < SECONDS
        ):
            raise BadRun(f"sysbench moved {moved} bytes, and the case has {case['total_bytes']}")
