"""A workload derived from TPC-C: Qiu et al., section 6.1.

With waits, a warehouse has ten terminals and allows 12.86 New-Orders a minute; `efficiency` is the
share of that. The rate covers the run's `seconds`, after which go-tpc is ended. A run lasts at
least 20 s, and 60 s by default below `paper`. It `passes` at an efficiency of 85 % with each
transaction's `p90` within 5 s (Stock-Level: 20 s), and a size passes if most of its runs do. Figure
4 has a peak only if the sweep went beyond the largest such size.

Without waits, four terminals a warehouse (64 at most) work as fast as they can. Such points are
labelled "no waits", have no efficiency, and judge none of the paper's claims.

Where both sides have an efficiency of 95 % or more, the waits set the rate, so no ratio is given.

CockroachDB's sweep (1,000 to 3,000 warehouses) loads its largest size once, and each run uses a
part of that. All twelve conditions are checked until they have passed once there, and after that
the first three.

Every run starts from a copy of the loaded database. It fails if it violates one of the twelve
consistency conditions, ends early, completes no New-Order, has an efficiency that chance cannot
explain, or loses over 5 % of its transactions to `errors`. The server's log has each error.

A warehouse takes about 120 MB, for the loaded database and again for each node. Each terminal keeps
a PostgreSQL process of about 8 MB, so 2,700 warehouses need over 200 GB of memory for connections
alone, and memory ends a sweep before the CPU does. That is why it has no waits by default. A size
that a host cannot hold is skipped with the reason, before it is loaded.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from shlex import quote
from statistics import median_low
from typing import Any

from teecost.config.model import Comparison, Scale
from teecost.engines import ENGINES
from teecost.engines.base import DISTRIBUTED, LAYOUTS, LOCAL, SINGLE, Client, State, place
from teecost.engines.base import Roles as Roles
from teecost.engines.drivers.tpcc import Driver, count_loaded
from teecost.engines.engine import Engine
from teecost.errors import BadRun, ConfigError, TeecostError
from teecost.errors import Unavailable as Unavailable
from teecost.experiments.base import Case, Demands, Hosts, Sample
from teecost.experiments.databases.database import (
    ClusterExperiment,
    nodes_on_a_host,
    require_few_errors,
    venue_of,
)
from teecost.experiments.databases.tpcc import consistency, room, rules
from teecost.experiments.schemas import BOOLEAN, list_of, whole_number
from teecost.files import digest
from teecost.hosts import load_generator
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.hosts.job import Footprint as Footprint
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.study import Study
from teecost.targets.base import Target as Target

DRIVERS: dict[str, Driver] = {name: engine.tpcc for name, engine in ENGINES.items() if engine.tpcc}
SECONDS = {"smoke": 1, "quick": 1.5, "paper": 600}
NIGHT_SECONDS = 120
# Without waits, a few terminals for each warehouse keep its one row always locked.
BUSY_PER_WAREHOUSE, MOST_BUSY = 4, 64
WEEK = 7 * 24 * 3600
PARTS = re.compile(r"== tpcc (\{[^\n]*\})\n(.*)^== consistency\n(.*)", re.MULTILINE | re.DOTALL)


def _parts(stdout: str) -> tuple[Case, str, str]:
    """The case, what the driver printed, and the result of the consistency check."""
    if not (match := PARTS.match(stdout)):
        raise BadRun("the run did not reach its consistency check")
    return json.loads(match[1]), match[2], match[3]


def _terminals(warehouses: int, waits: bool) -> int:
    busy = min(BUSY_PER_WAREHOUSE * warehouses, MOST_BUSY)
    return rules.TERMINALS_PER_WAREHOUSE * warehouses if waits else busy


def _by_metric(samples: list[Sample]) -> dict[str, float]:
    return {sample.metric: sample.values[0] for sample in samples if not sample.labels}


class Tpcc(ClusterExperiment):
    name = "tpcc"
    drivers = DRIVERS
    setting_schemas: Mapping[str, Any] = {
        **ClusterExperiment.setting_schemas,
        "warehouses": list_of(whole_number(digits=5), "100, 200"),
        "seconds": whole_number(digits=5),
        "waits": BOOLEAN,
    }

    def default_clusters(self, scale: Scale) -> tuple[str, ...]:
        return {"smoke": (SINGLE,), "quick": LAYOUTS, "paper": (LOCAL, DISTRIBUTED)}[scale]

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        driver = DRIVERS[engine.name]
        waits = scale == "paper" and driver.saturates_with_waits
        waits = self.settings["waits"] == "true" if "waits" in self.settings else waits
        usual = max(SECONDS[scale], 60) if waits else SECONDS[scale]
        seconds = int(self.settings.get("seconds", 0)) or usual
        if waits and seconds < rules.SHORTEST_SECONDS:
            raise TeecostError(
                f"tpcc completes no New-Order in {seconds} s with keying and think times. Give it "
                f"{rules.SHORTEST_SECONDS} `seconds` or more, or `waits: false`."
            )
        listed = self.settings.get("warehouses", driver.sweep if scale == "paper" else [1])
        sizes = sorted(map(int, listed))
        shared = {"loaded": sizes[-1]} if driver.sweeps_one_load and len(sizes) > 1 else {}
        return [
            {
                "warehouses": size,
                "terminals": _terminals(size, waits),
                "waits": waits,
                "seconds": seconds,
            }
            | shared
            for size in sizes
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Keep the size in the middle of each engine's sweep."""
        if "warehouses" not in self.settings:
            cases = [
                case | ({"loaded": size} if "loaded" in case else {})
                for case in cases
                if (size := case["warehouses"]) == median_low(DRIVERS[case["engine"]].sweep)
            ]
        return [
            case | {"seconds": int(self.settings.get("seconds", NIGHT_SECONDS))} for case in cases
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """A sweep takes hours, so by default it runs only in the layout nearest to the paper's."""
        cases = super().grid(scale, comparison)
        if scale != "paper" or "clusters" in self.settings:
            return cases
        spread = {case["engine"] for case in cases if case["cluster"] == DISTRIBUTED}
        return [
            case for case in cases if case["cluster"] == DISTRIBUTED or case["engine"] not in spread
        ]

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        if case["waits"] and ("terminals" in given or case["seconds"] < rules.SHORTEST_SECONDS):
            raise ConfigError(
                f"with keying and think times, a warehouse has {rules.TERMINALS_PER_WAREHOUSE} "
                f"terminals and a run {rules.SHORTEST_SECONDS} s or more. Set `waits: false`."
            )
        usual = _terminals(case["warehouses"], case["waits"])
        return case if "terminals" in given else case | {"terminals": usual}

    def demands(self, case: Case) -> Demands:
        engine, driver = ENGINES[case["engine"]], DRIVERS[case["engine"]]
        loaded, used_bytes = count_loaded(case), case["warehouses"] * driver.warehouse_bytes
        return Demands(
            engine.footprint(driver.settings(case), used_bytes, writes=True),
            dataset=f"tpcc {engine.name} {case['cluster']} {loaded}",
            loading_seconds=3 + 10 * loaded,
            disk_bytes=loaded * driver.warehouse_bytes * (1 + 1.5 * nodes_on_a_host(case)),
        )

    def rough_seconds(self, case: Case) -> float:
        return float(1.1 * case["seconds"] + 1.5 * case["warehouses"])

    def rehearse(self, site: Site, case: Case) -> None:
        room.require_memory(site, case["terminals"], DRIVERS[case["engine"]].terminal_bytes)

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        for role in (SERVER, CLIENT):
            DRIVERS[case["engine"]].require_here(hosts(role).record.get("architecture", ""))
        return {}

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        driver, warehouses = DRIVERS[case["engine"]], count_loaded(case)
        placement = place(hosts, case["cluster"])
        self.rehearse(hosts(SERVER), case)

        def load(client: Client) -> str:
            room.require_disk(placement, warehouses * driver.warehouse_bytes)
            return driver.load(client, warehouses)

        limit = min(600 + 120 * warehouses, WEEK)
        state = State(f"tpcc-{warehouses}", driver.recipe(), load, limit)
        engine = ENGINES[case["engine"]]
        cluster = engine.cluster(
            hosts, case["cluster"], state, driver.settings(case), venue_of(hosts.target, case)
        )
        client, conditions = cluster.client, driver.conditions()
        script = (
            f"echo {quote(f'== tpcc {json.dumps(case)}')}\n{driver.run(client, case)}\n"
            f"echo '== consistency'\n{driver.check(client, case)}\n"
        )
        job = cluster.job(script, driver.tools(client) | {"sql": digest(conditions)})
        # The driver keeps its own time. Only restoring and checking depend on the host.
        time_limit = round(300 + 2 * case["seconds"] + 30 * warehouses)
        return replace(job, time_limit=min(time_limit, WEEK))

    def parse(self, stdout: str) -> list[Sample]:
        case, printed, checked = _parts(stdout)
        samples = DRIVERS[case["engine"]].parse(printed, case)
        consistency.violations(checked, cheap="loaded" in case)
        if not (use := load_generator.use(printed)) or use.seconds < case["seconds"] - 0.02:
            raise BadRun(f"the driver did not run for {case['seconds']:g} s")
        samples.append(Sample("load generator", "CPUs", [use.busy], fact=True))
        if not case["waits"]:
            return samples
        percent = rules.efficiency(_by_metric(samples)["throughput"], case["warehouses"])
        p90 = {
            sample.labels["transaction"]: sample.values[0]
            for sample in samples
            if sample.metric == "p90"
        }
        notes = {"throughput": {"at_cap": percent >= rules.CAPPED_PERCENT}}
        return [
            *(replace(sample, notes=notes.get(sample.metric, sample.notes)) for sample in samples),
            Sample("efficiency", "%", [percent], fact=True),
            Sample("passes", "count", [int(rules.passes(percent, p90))], fact=True),
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        consistency.require(_parts(stdout)[2], cheap="loaded" in case)
        values = _by_metric(self.parse(stdout))
        if case["waits"]:
            rules.require_possible(values["throughput"], case["warehouses"], case["seconds"])
        require_few_errors(values["errors"], values["transactions"])
