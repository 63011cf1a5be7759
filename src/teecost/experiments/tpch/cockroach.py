"""TPC-H's tables and queries on CockroachDB, timed by `cockroach sql`.

The data and the queries are ours. Those of `cockroach workload` are not dbgen's, so no answer
could be checked.
"""

import csv
import io
import re

from teecost.engines.base import Client, State
from teecost.engines.cockroach import memory
from teecost.engines.cockroach.client import command
from teecost.errors import BadRun
from teecost.experiments.tpch import dataset
from teecost.experiments.tpch.answers import Table
from teecost.experiments.tpch.driver import HASH, MERGE, PLANNER, Driver, Statement
from teecost.study import Study
from teecost.tools import cockroach_explain
from teecost.tools.explain import Plan

# Without INNER, the hint would pass for an alias of the table before it.
HINTS = {HASH: "inner hash join", MERGE: "inner merge join", PLANNER: "join"}
ANSWER = re.compile(r"(.*?)\n+Time: (\S+)[^\n]*\n\s*", re.DOTALL)
END = "end of result"


def load_script() -> str:
    """With PostgreSQL's keys and indexes. Here a primary key is the table, so it comes first."""
    schema, indexes = dataset.sql("schema"), dataset.sql("indexes")
    for table, key in re.findall(r"alter table (\w+) add (primary key .*);", indexes):
        schema = re.sub(rf"(create table {table} \([^;]*?)\s*\);", rf"\1, {key});", schema)
    lines = [
        "set cluster setting sql.stats.automatic_collection.enabled = false;",
        schema.strip(),
        *re.findall(r"create index .*;", indexes),
    ]
    for table in dataset.TABLES:
        lines.append(f"import into {table} csv data ('nodelocal://1/{table}.csv') with skip = '1';")
        lines.append(f"analyze {table};")
    return "\n".join([*lines, ""])


def _load(client: Client) -> str:
    files = [f"{table}.csv" for table in dataset.TABLES]
    uploads = [command(client, "nodelocal", "upload", f"input/{one}", one) for one in files]
    return "\n".join([*uploads, client.sql(client.file(load_script()))])


def _section(name: str, statement: Statement, query: str) -> str:
    """The shell prints the tag of a SET, so those fall into a section that nobody reads."""
    inner = f"\\echo == {name}\n{query}\\echo {END}\n"
    return f"\\echo == session\n{statement.before}{inner}\\echo == session\n{statement.after}"


def _whole(text: str) -> str:
    if not text.endswith(f"\n{END}\n"):
        raise BadRun("cockroach sql was cut short")
    return text.removesuffix(f"{END}\n")


class Cockroach(Driver):
    def settings(self, scale_factor: float) -> dict[str, str]:
        return memory(large=scale_factor >= 1)

    def state(self, study: Study, scale_factor: float) -> State:
        return State(
            f"tpch-sf{scale_factor:g}",
            [dataset.generator(), load_script()],
            _load,
            round(900 + 3600 * scale_factor),
            lambda: dataset.generate(study, scale_factor),
        )

    def join(self, way: str, template: str) -> Statement:
        """As in the paper, only these get more than the usual 64 MiB for an operator."""
        query = template.format(join=HINTS[way])
        return Statement(query, "set distsql_workmem = '10GiB';\n", "reset distsql_workmem;\n")

    def timed(self, name: str, statement: Statement) -> str:
        # Unless verbose, a time is rounded to milliseconds.
        query = f"\\set show_times\n\\set verbose_times\n{statement.query}\\unset show_times\n"
        return _section(name, statement, query)

    def explained(self, name: str, statement: Statement) -> str:
        return _section(name, statement, f"explain analyze\n{statement.query}")

    def answer(self, text: str) -> tuple[float, Table]:
        if not (found := ANSWER.fullmatch(_whole(text))):
            raise BadRun("cockroach sql printed no time")
        rows = csv.reader(io.StringIO(found[1]))
        table = [["" if cell == "NULL" else cell for cell in row] for row in rows]
        return cockroach_explain.seconds(found[2]), table

    def plan(self, text: str) -> Plan:
        rows = csv.reader(io.StringIO(_whole(text)))
        return cockroach_explain.parse([row[0] for row in rows if row])
