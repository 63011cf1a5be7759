"""Queries on CockroachDB, timed by `cockroach sql`.

TPC-H's data and queries are ours. Those of `cockroach workload` are not dbgen's, so no answer
could be checked.

The data, queries and indexes are PostgreSQL's, not those of `cockroach workload`. An operator
spills beyond 64 MiB. Scans report memory too, so one may be the largest operator.
"""

import csv
import io
import re
from collections.abc import Callable

from teecost.engines.base import Client
from teecost.engines.cockroach.client import command
from teecost.engines.cockroach.nodes import memory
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
from teecost.experiments.tools import cockroach_explain
from teecost.experiments.tools.explain import Plan

# Without INNER, the hint would pass for an alias of the table before it.
HINTS = {HASH: "inner hash join", MERGE: "inner merge join", PLANNER: "join"}
ANSWER = re.compile(r"(.*?)\n+Time: (\S+)[^\n]*\n\s*", re.DOTALL)
END = "end of result"
STILL = "set cluster setting sql.stats.automatic_collection.enabled = false;"
TABLE = re.compile(r'create\s+table\s+(?:if\s+not\s+exists\s+)?((?:"[^"]*"|[\w$.])+)', re.I)


def _section(name: str, statement: Statement, query: str) -> str:
    """The shell prints the tag of a SET, so those fall into a section that nobody reads."""
    inner = f"\\echo == {name}\n{query}\\echo {END}\n"
    return f"\\echo == session\n{statement.before}{inner}\\echo == session\n{statement.after}"


def _whole(text: str) -> str:
    if not text.endswith(f"\n{END}\n"):
        raise BadRun("cockroach sql was cut short")
    return text.removesuffix(f"{END}\n")


class Shell(JoinForcing):
    tpch_bytes = 1600 << 20
    takes_settings = False
    read_only = "set default_transaction_read_only = on;\n"

    def settings(self, case: Case) -> dict[str, str]:
        return memory(large=case["scale_factor"] >= 1)

    def load_script(self, tables: Tables) -> str:
        """With PostgreSQL's keys and indexes. Here a primary key is the table, so it is first."""
        schema = tables.schema
        for table, key in re.findall(r"alter table (\w+) add (primary key .*);", tables.indexes):
            schema = re.sub(rf"(create table {table} \([^;]*?)\s*\);", rf"\1, {key});", schema)
        lines = [STILL, schema.strip(), *re.findall(r"create index .*;", tables.indexes)]
        for table in tables.names:
            source = f"csv data ('nodelocal://1/{table}.csv')"
            lines += [f"import into {table} {source} with skip = '1';", f"analyze {table};"]
        return "\n".join([*lines, ""])

    def own_schema(self, text: str, statements: Callable[[], list[str]]) -> str:
        parts = statements()
        parts += [f"analyze {table[1]};\n" for one in parts if (table := TABLE.match(one))]
        return f"{STILL}\n{''.join(parts)}"

    def before_loading(self, client: Client, files: list[str]) -> str:
        uploads = (command(client, "nodelocal", "upload", f"input/{one}", one) for one in files)
        return "".join(f"{upload}\n" for upload in uploads)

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
