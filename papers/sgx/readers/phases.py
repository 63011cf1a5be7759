"""The joins that test the cost model: their whole times, and the baseline's phases.

They are in the item "phases", with a panel for each join. The baseline's time for a random access
is there too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from teecost.published.summarise import Row

from ..setup import INSIDE, PLAIN, ROWS_PER_MIB
from .joins import BUILD_MIB, COMPARED_MIB, PHASES
from .memory import ACCESS_FILES, ARRAY_BYTES, PER_ACCESS
from .selection import Runs

ITEM, TOTAL = "phases", "total"
NAMES = {"rho": "RHO", "pht": "PHT", "mway": "MWAY", "inl": "INL", "crk": "CrkJoin"}
VARIANTS = {"plain": "plain", "unrolled": "optimised"}
TIMED = {"rho": tuple(PHASES.values()), "pht": ("build", "probe")}


@dataclass(frozen=True)
class Join:
    algorithm: str
    variant: str
    build_mib: float
    probe_mib: float
    threads: int

    def __str__(self) -> str:
        loops = "" if self.variant == "plain" else f" {self.variant}"
        tables = f"{self.build_mib:g} with {self.probe_mib:g} MiB"
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"{NAMES[self.algorithm]}{loops}, {tables}, {threads}"


# With the file of each. Figure 9 repeats the PHT and the RHO of Figure 3.
JOINS = {
    **{Join(name, "plain", 100, 400, 16): "join-overview.csv" for name in ("mway", "inl", "crk")},
    **{Join("pht", "plain", size, 1000, 1): "random-access-pht.csv" for size in BUILD_MIB},
    **{Join("rho", variant, 100, 400, 1): "RHO-phases.csv" for variant in VARIANTS},
    **{
        Join(name, variant, *tables, 16): "scaling-perf.csv"
        for name in TIMED
        for variant in VARIANTS
        for tables in COMPARED_MIB
    },
}


def statistics(tidy: pd.DataFrame) -> Iterator[Row]:
    for panel, file in ACCESS_FILES.items():
        accesses = Runs.of(tidy, file, PER_ACCESS).where(target=PLAIN)
        for size in ARRAY_BYTES:
            yield accesses.where(bytes=size).point(ITEM, panel, PLAIN, size)
    for join, file in JOINS.items():
        build, probe = (int(size * ROWS_PER_MIB) for size in (join.build_mib, join.probe_mib))
        runs = Runs.of(tidy, file, "value / 2.9e6").where(
            algorithm="PHT, one thread" if file.startswith("random") else NAMES[join.algorithm],
            variant=VARIANTS[join.variant],
            build_rows=build,
            probe_rows=probe,
            mitigation=False,
        )
        for phase in TIMED.get(join.algorithm, ()):
            yield (
                runs.where(target=PLAIN, metric=phase)
                .in_ms()
                .point(ITEM, f"join:{join}", PLAIN, phase)
            )
        # The throughput is all that every join has.
        for target in (PLAIN, INSIDE):
            own = runs.where(target=target, metric="throughput")
            times = own.rows.assign(value=(build + probe) / own.rows["value"] / 1000, unit="ms")
            whole = replace(own, rows=times, quantity="(size_r + size_s) / value / 1000")
            yield whole.point(ITEM, f"join:{join}", target, TOTAL)
