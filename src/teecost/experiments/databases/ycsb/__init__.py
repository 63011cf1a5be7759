"""YCSB's workloads A and C: Qiu et al., section 6.1.

`distributed` needs the roles `node2` and `node3`. At `paper` a host needs about 13 GB of disk for
the loaded table, and as much again and its log for each of its nodes.

The table has YCSB's keys and ten fields of 100 bytes. A read fetches all fields; an update writes
one, chosen at random. The fields hold digits, not YCSB's random characters.

Keys follow YCSB's scrambled zipfian (theta 0.99), so the hottest gets 3.8 % of requests. The hash
of the rank is taken modulo the number of records. YCSB's Java client takes it modulo one more, so
other records are hot there. Seeds are fixed: twins get the same requests.

A run fails if a read or an update finds no row, a client aborts, it ends early, over 5 % of its
operations fail, or its mix is more than chance away from the workload's.
"""

from math import sqrt

from teecost.config.model import Scale
from teecost.engines import ENGINES
from teecost.engines.base import DISTRIBUTED, LOCAL, SINGLE
from teecost.engines.base import Roles as Roles
from teecost.engines.drivers.ycsb import MIXES, Driver, Outcome
from teecost.engines.engine import Engine
from teecost.errors import BadRun
from teecost.experiments.base import Case, Demands, Hosts, Sample
from teecost.experiments.databases.database import (
    ClusterExperiment,
    nodes_on_a_host,
    require_few_errors,
    venue_of,
)
from teecost.hosts.job import Footprint as Footprint
from teecost.hosts.job import Job
from teecost.study import Study
from teecost.targets.base import Target as Target

DRIVERS: dict[str, Driver] = {name: engine.ycsb for name, engine in ENGINES.items() if engine.ycsb}
# A record with its part of the index.
RECORD_BYTES = 1300
# The warm-up is a number of operations, so that a slower twin is as warm as a faster one.
SIZES = {
    "smoke": {"records": 1_000, "clients": 4, "warm_up": 100, "seconds": 1},
    "quick": {"records": 10_000, "clients": 4, "warm_up": 1_000, "seconds": 1},
    "paper": {"records": 10_000_000, "clients": 64, "warm_up": 2_000_000, "seconds": 300},
}
NIGHT = {"warm_up": 500_000, "seconds": 60}
# The first line of a run's output, since `parse` sees no case.
HEADING = "ycsb on "


def outcome(stdout: str) -> Outcome:
    heading, _, rest = stdout.partition("\n")
    if (engine := heading.removeprefix(HEADING)) not in DRIVERS:
        raise BadRun("the load generator printed no result")
    return DRIVERS[engine].read(rest)


def _writes(case: Case) -> bool:
    return "update" in MIXES[case["workload"]]


class Ycsb(ClusterExperiment):
    name = "ycsb"
    drivers = DRIVERS

    def driver_needs(self, engine: Engine) -> tuple[str, ...]:
        return DRIVERS[engine.name].needs

    def default_clusters(self, scale: Scale) -> tuple[str, ...]:
        return (SINGLE,) if scale == "smoke" else (LOCAL, DISTRIBUTED)

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        return [{"workload": name} | SIZES[scale] for name in ("A" if scale == "smoke" else MIXES)]

    def shorten(self, cases: list[Case]) -> list[Case]:
        return [case | NIGHT for case in cases]

    def demands(self, case: Case) -> Demands:
        engine, driver = ENGINES[case["engine"]], DRIVERS[case["engine"]]
        size = RECORD_BYTES * case["records"]
        return Demands(
            engine.footprint(driver.settings(case), size, _writes(case)),
            dataset=f"ycsb {engine.name} {case['cluster']} {case['records']}",
            loading_seconds=3 + case["records"] / 20_000,
            disk_bytes=size * (1 + nodes_on_a_host(case)),
        )

    def rough_seconds(self, case: Case) -> float:
        return float(1 + case["seconds"] + case["warm_up"] / 10_000 + case["records"] / 50_000)

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        driver = DRIVERS[case["engine"]]
        cluster = ENGINES[case["engine"]].cluster(
            hosts,
            case["cluster"],
            driver.state(case),
            driver.settings(case),
            venue_of(hosts.target, case),
        )
        script = f"echo {HEADING}{case['engine']}\n{driver.script(cluster.client, case)}\n"
        return cluster.job(script, driver.tools(cluster.client), _writes(case))

    def parse(self, stdout: str) -> list[Sample]:
        result, whole = outcome(stdout), {"operation": "all"}
        samples = [Sample("throughput", "ops/s", [result.per_second], whole)]
        for name, operation in sorted(result.operations.items()):
            labels = {"operation": name}
            samples.append(Sample("latency", "ms", [operation.latency], labels))
            samples.append(Sample("operations", "count", [operation.count], labels, fact=True))
        counts = {"errors": result.errors, "retries": result.retries}
        return samples + [
            Sample(name, "count", [count], whole, fact=True)
            for name, count in counts.items()
            if count is not None
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        result, mix = outcome(stdout), MIXES[case["workload"]]
        if result.seconds < 0.9 * case["seconds"]:
            raise BadRun(f"the run lasted {result.seconds:.1f} of {case['seconds']} s")
        total = sum(operation.count for operation in result.operations.values())
        require_few_errors(result.errors, total)
        for name in sorted({*mix, *result.operations}):
            wanted = mix.get(name, 0) / 100
            share = result.operations[name].count / total if name in result.operations else 0
            # Six standard deviations of the draw, and a little for counts that threads lose.
            slack = sqrt(wanted * (1 - wanted)) * (6 / sqrt(max(total, 1)) + 0.02)
            if abs(share - wanted) > slack or not share:
                raise BadRun(
                    f"wrong mix: {name} is {100 * share:.1f} % of {total} operations, and "
                    f"workload {case['workload']} has {100 * wanted:.0f} %"
                )
