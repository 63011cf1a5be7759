"""TPC-H's tables and queries on PostgreSQL, timed by psql."""

import csv
import io
import re

from teecost.engines.base import State
from teecost.errors import BadRun
from teecost.experiments.tpch import dataset
from teecost.experiments.tpch.answers import Table
from teecost.experiments.tpch.driver import HASH, MERGE, PLANNER, Driver, Statement
from teecost.study import Study
from teecost.tools import explain

ANSWER = re.compile(r"(.*)^Time: (\d+\.\d+) ms[^\n]*\n", re.MULTILINE | re.DOTALL)
# PostgreSQL has no hints. As in the paper, the merge join takes its order from the primary keys.
DISABLED = {HASH: ("mergejoin", "nestloop"), MERGE: ("hashjoin", "nestloop", "sort"), PLANNER: ()}


def load_script() -> str:
    copies = "".join(
        f"\\copy {table} from 'input/{table}.csv' with (format csv, header, freeze)\n"
        for table in dataset.TABLES
    )
    return f"begin;\n{dataset.sql('schema')}{copies}commit;\n{dataset.sql('indexes')}"


class Postgres(Driver):
    def settings(self, scale_factor: float) -> dict[str, str]:
        """One process works on data that is all in memory, and nothing else wakes up."""
        return {
            "shared_buffers": f"{max(128, round(2560 * scale_factor))}MB",
            "work_mem": "256MB",
            "maintenance_work_mem": "256MB",
            "random_page_cost": "1.1",
            "max_parallel_workers_per_gather": "0",
            "jit": "off",
            "autovacuum": "off",
        }

    def state(self, study: Study, scale_factor: float) -> State:
        return State(
            f"tpch-sf{scale_factor:g}",
            [dataset.generator(), load_script()],
            lambda client: client.sql(client.file(load_script())),
            round(600 + 3600 * scale_factor),
            lambda: dataset.generate(study, scale_factor),
        )

    def join(self, way: str, template: str) -> Statement:
        return Statement(
            template.format(join="join"),
            "".join(f"set enable_{name} = off;\n" for name in DISABLED[way]),
            "".join(f"reset enable_{name};\n" for name in DISABLED[way]),
        )

    def timed(self, name: str, statement: Statement) -> str:
        query = f"\\timing on\n{statement.query}\\timing off\n"
        return f"\\echo == {name}\n{statement.before}{query}{statement.after}"

    def explained(self, name: str, statement: Statement) -> str:
        query = f"\\pset format unaligned\n{explain.PREFIX}\n{statement.query}\\pset format csv\n"
        return f"\\echo == {name}\n{statement.before}{query}{statement.after}"

    def answer(self, text: str) -> tuple[float, Table]:
        if not (found := ANSWER.fullmatch(text)):
            raise BadRun("psql printed no time")
        return float(found[2]) / 1000, list(csv.reader(io.StringIO(found[1])))

    def plan(self, text: str) -> explain.Plan:
        return explain.parse(text.removeprefix("QUERY PLAN\n").removesuffix("(1 row)\n"))
