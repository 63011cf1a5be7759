"""One session on the loaded tables: its job, and its output in sections."""

import re
from collections.abc import Callable
from shlex import quote
from typing import Any, TypeVar

from teecost.engines import ENGINES
from teecost.engines.base import PRIVATE, Cluster, Roles
from teecost.errors import BadRun
from teecost.experiments.base import Case, Sample
from teecost.experiments.tpch import dataset
from teecost.experiments.tpch.answers import Table
from teecost.experiments.tpch.cockroach import Cockroach
from teecost.experiments.tpch.driver import Driver, Statement
from teecost.experiments.tpch.postgres import Postgres
from teecost.files import digest
from teecost.hosts.job import SERVER, Job
from teecost.tools.explain import Plan

DRIVERS: dict[str, Driver] = {"postgres": Postgres(), "cockroach": Cockroach()}
# A guess at the tables, their indexes and the files that load them, at scale factor 1.
BYTES = 3e9
SCALE_FACTORS = {"smoke": 0.01, "quick": 0.1, "paper": 1.0}
HEADING = re.compile(r"^== (.+)\n", re.MULTILINE)

T = TypeVar("T")


def cluster(site: Roles, case: Case) -> Cluster:
    driver, scale_factor = DRIVERS[case["engine"]], case["scale_factor"]
    state = driver.state(site(SERVER).study, scale_factor)
    return ENGINES[case["engine"]].cluster(site, PRIVATE, state, driver.settings(scale_factor))


def job(site: Roles, case: Case, groups: list[dict[str, Statement]]) -> Job:
    """All statements once under EXPLAIN ANALYZE, which also fills the caches; then all, timed.

    The groups keep their order. Within each, every run draws an order of its own.
    """
    driver, nodes = DRIVERS[case["engine"]], cluster(site, case)
    named = {name: one for group in groups for name, one in group.items()}
    warming = "".join(driver.explained(f"plan {name}", one) for name, one in named.items())
    timed = [[driver.timed(name, one) for name, one in group.items()] for group in groups]
    lines = [f"echo == engine; echo {case['engine']}"]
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
        notes = {}
        if self.has_plans:
            plan = self.plan(name)
            notes = {
                "operator": plan.operator,
                "operator_bytes": plan.operator_bytes,
                "spilled_bytes": plan.spilled_bytes,
                "joins": " ".join(plan.joins),
                "plan": plan.shape,
            }
        return Sample("time", "s", [self.answer(name)[0]], labels, notes=notes)
