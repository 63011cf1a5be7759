"""One session on the loaded tables: its job, and its output in sections."""

import json
import re
from collections.abc import Callable
from shlex import quote
from typing import Any, TypeVar

from teecost.config.model import Scale
from teecost.engines import ENGINES
from teecost.engines.base import PRIVATE, Client, Cluster, State
from teecost.engines.drivers.queries import Driver, Statement, Table, Tables
from teecost.engines.engine import Engine
from teecost.errors import BadRun, HostError
from teecost.experiments.base import Case, Demands, Hosts, Sample
from teecost.experiments.databases.database import DatabaseExperiment, venue_of
from teecost.experiments.databases.tpch import dataset
from teecost.experiments.tools.explain import Plan
from teecost.files import digest
from teecost.hosts.job import SERVER, Job
from teecost.study import Study

DRIVERS: dict[str, Driver] = {
    name: engine.queries for name, engine in ENGINES.items() if engine.queries
}
# A guess at the files that load the tables, at scale factor 1.
CSV_BYTES = 1.3e9
SCALE_FACTORS = {"smoke": 0.01, "quick": 0.1, "paper": 1.0}
HEADING = re.compile(r"^== (.+)\n", re.MULTILINE)

T = TypeVar("T")


class OnTables(DatabaseExperiment):
    """An experiment whose runs are sessions on TPC-H's tables."""

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        return [{"scale_factor": SCALE_FACTORS[scale]} | DRIVERS[engine.name].parameters(scale)]

    def demands(self, case: Case) -> Demands:
        engine, driver = ENGINES[case["engine"]], DRIVERS[case["engine"]]
        factor = case["scale_factor"]
        size = round(driver.tpch_bytes * factor)
        return Demands(
            engine.footprint(driver.settings(case), size, writes=False),
            dataset=f"tpch {engine.name} {factor}",
            loading_seconds=3 + 100 * factor,
            disk_bytes=(CSV_BYTES + driver.tpch_bytes) * factor,
        )


def state(study: Study, driver: Driver, scale_factor: float) -> State:
    script = driver.load_script(
        Tables(dataset.TABLES, dataset.sql("schema"), dataset.sql("indexes"))
    )

    def load(client: Client) -> str:
        files = [f"{table}.csv" for table in dataset.TABLES]
        return driver.before_loading(client, files) + client.sql(client.file(script))

    return State(
        f"tpch-sf{scale_factor:g}",
        [dataset.generator(), script],
        load,
        round(900 + 3600 * scale_factor),
        lambda: dataset.generate(study, scale_factor),
    )


def cluster(hosts: Hosts, case: Case) -> Cluster:
    engine, driver = ENGINES[case["engine"]], DRIVERS[case["engine"]]
    loaded = state(hosts(SERVER).study, driver, case["scale_factor"])
    venue = venue_of(hosts.target, case)
    return engine.cluster(hosts, PRIVATE, loaded, driver.settings(case), venue)


def _explain_once(nodes: Cluster, script: str, limit: int) -> str:
    """Give what EXPLAIN ANALYZE prints on a plain server. The data and settings decide that."""
    site, job = nodes.client.site, nodes.job(nodes.client.sql(nodes.client.file(script)), {}, False)

    def execute() -> str:
        if (done := site.execute(job, None, limit)).error:
            raise HostError(f"host {site.name}: explaining the queries failed with {done.error}")
        return done.files["stdout"].decode()

    return site.once(("plans", *job.command, *job.tools.values()), execute)


def job(hosts: Hosts, case: Case, groups: list[dict[str, Statement]], preload: bool = False) -> Job:
    """All statements once under EXPLAIN ANALYZE, which also fills the caches; then all, timed.

    The groups keep their order. Within each, every run draws an order of its own. With `preload`,
    a run fills the buffers directly where it can, and prints plans that were taken beforehand.
    """
    driver, nodes = DRIVERS[case["engine"]], cluster(hosts, case)
    named = {name: sql for group in groups for name, sql in group.items()}
    warming = "".join(driver.explained(f"plan {name}", sql) for name, sql in named.items())
    timed = [[driver.timed(name, sql) for name, sql in group.items()] for group in groups]
    lines = [f"echo == engine; echo {case['engine']}"]
    if nodes.notes:
        lines.append(f"echo == notes; echo {quote(json.dumps(nodes.notes))}")
    # An enclave and proxies take other settings, or another way to the server.
    if preload and driver.preloading() and case.keys().isdisjoint({"storage", "connection"}):
        plans = _explain_once(nodes, warming, round(600 + 3600 * case["scale_factor"]))
        lines.append(f"cat {quote(nodes.client.file(plans))}")
        warming = driver.preloading()
    if all(len(group) == 1 for group in timed):
        path = nodes.client.file(warming + "".join(text for (text,) in timed))
    else:
        path = "session.sql"
        lines.append(f"cat {quote(nodes.client.file(warming))} >{path}")
        for group in timed:
            files = " ".join(quote(nodes.client.file(text)) for text in group)
            lines.append(f"shuf -z -e {files} | xargs -0 cat >>{path}")
    tools = {"tpchgen-cli": dataset.generator(), "sql": digest([warming, timed])}
    return nodes.job("\n".join([*lines, nodes.client.sql(path)]), tools, writes=False)


def _notes(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except ValueError:
        raise BadRun("they are cut short") from None


class Output:
    """What a session printed. Its methods raise `BadRun` for a section that is absent or cut."""

    def __init__(self, stdout: str) -> None:
        _, *parts = HEADING.split(stdout)
        self.sections: dict[str, str] = dict(zip(parts[::2], parts[1::2], strict=True))
        # The first release named no engine, and kept no plans.
        self.has_plans = "engine" in self.sections
        engine = self.sections.get("engine", "postgres").strip()
        if engine not in DRIVERS:
            raise BadRun(f"there is no result for a known engine: {engine[:40]!r}")
        self._driver = DRIVERS[engine]

    def _read(self, name: str, reader: Callable[[str], T]) -> T:
        if name not in self.sections:
            raise BadRun(f"there is no result for {name}")
        try:
            return reader(self.sections[name])
        except BadRun as error:
            raise BadRun(f"there is no result for {name}: {error}") from None

    def answer(self, name: str) -> tuple[float, Table]:
        return self._read(name, self._driver.answer)

    def plan(self, name: str) -> Plan:
        return self._read(f"plan {name}", self._driver.plan)

    def sample(self, name: str, labels: dict[str, Any]) -> Sample:
        notes = self._read("notes", _notes) if "notes" in self.sections else {}
        if self.has_plans:
            plan = self.plan(name)
            notes |= {
                "operator": plan.operator,
                "operator_bytes": plan.operator_bytes,
                "spilled_bytes": plan.spilled_bytes,
                "joins": " ".join(plan.joins),
                "plan": plan.shape,
            }
        return Sample("time", "s", [self.answer(name)[0]], labels, notes=notes)
