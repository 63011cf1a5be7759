"""Queries on PostgreSQL, timed by psql."""

import csv
import io
import re

from teecost.engines.base import Client
from teecost.engines.drivers.queries import (
    HASH,
    MERGE,
    PLANNER,
    JoinForcing,
    Statement,
    Table,
    Tables,
)
from teecost.errors import BadRun
from teecost.experiments.sample import Case
from teecost.experiments.tools import explain

ANSWER = re.compile(r"(.*)^Time: (\d+\.\d+) ms[^\n]*\n", re.MULTILINE | re.DOTALL)
# PostgreSQL has no hints. As in the paper, the merge join takes its order from the primary keys.
DISABLED = {HASH: ("mergejoin", "nestloop"), MERGE: ("hashjoin", "nestloop", "sort"), PLANNER: ()}
# A sequential scan of a large table goes through a small ring of buffers, and one by `ctid` does
# not. Ordering by an index's first column reads that index.
PRELOAD = r"""\o /dev/null
set enable_seqscan = off; set enable_sort = off;
select format('select count(*) from %s where ctid >= %L', relid::regclass, '(0,0)')
from pg_stat_user_tables \gexec
select format('select count(*) from (select %s from %s order by 1 offset 0) as keys',
    pg_get_indexdef(indexrelid, 1, true), relid::regclass)
from pg_stat_user_indexes \gexec
reset enable_seqscan; reset enable_sort;
\o
"""


class Psql(JoinForcing):
    tpch_bytes = 1600 << 20

    def settings(self, case: Case) -> dict[str, str]:
        """One process works on data that is all in memory, and nothing else wakes up."""
        return {
            "shared_buffers": f"{max(128, round(2560 * case['scale_factor']))}MB",
            "work_mem": "256MB",
            "maintenance_work_mem": "256MB",
            "random_page_cost": "1.1",
            "max_parallel_workers_per_gather": "0",
            "jit": "off",
            "autovacuum": "off",
        }

    def load_script(self, tables: Tables) -> str:
        copies = "".join(
            f"\\copy {table} from 'input/{table}.csv' with (format csv, header, freeze)\n"
            for table in tables.names
        )
        return f"begin;\n{tables.schema}{copies}commit;\n{tables.indexes}"

    def own_settings(self) -> dict[str, str]:
        return {"autovacuum": "off"}

    def after_own_schema(self, client: Client) -> str:
        return client.sql(client.file("vacuum (freeze, analyze);\n"))

    def join(self, way: str, template: str) -> Statement:
        return Statement(
            template.format(join="join"),
            "".join(f"set enable_{name} = off;\n" for name in DISABLED[way]),
            "".join(f"reset enable_{name};\n" for name in DISABLED[way]),
        )

    def preloading(self) -> str:
        return PRELOAD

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
