"""Queries on DuckDB, timed by its command-line client."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from teecost.engines.drivers.queries import Driver, Statement, Table, Tables
from teecost.errors import BadRun, ConfigError
from teecost.experiments.sample import Case
from teecost.experiments.tools.explain import Plan

ANSWER = re.compile(r"(.*)^Run Time \(s\): real (\d+\.\d+) [^\n]*\n", re.MULTILINE | re.DOTALL)
THREADS = {"smoke": 2, "quick": 2, "paper": 4}
# Operators that only hand rows on.
HIDDEN = ("RESULT_COLLECTOR", "EXPLAIN_ANALYZE", "PROJECTION")
JOINS = {"HASH_JOIN": "hash", "PIECEWISE_MERGE_JOIN": "merge", "NESTED_LOOP_JOIN": "nested-loop"}

Node = dict[str, Any]


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("children", ()):
        yield from _nodes(child)


def _shape(node: Node) -> str:
    inputs = list(map(_shape, node.get("children", ())))
    if node["type"] in HIDDEN:
        return ", ".join(inputs)
    table = node["extra_info"].get("Table", "").rpartition(".")[2]
    return f"{node['type']}({', '.join(filter(None, [table, *inputs]))})"


def _section(name: str, statement: Statement, query: str) -> str:
    return f".print == {name}\n{statement.before}{query}{statement.after}"


class Shell(Driver):
    tpch_bytes = 300 << 20

    def parameters(self, scale: str) -> Case:
        return {"threads": THREADS[scale]}

    def settings(self, case: Case) -> dict[str, str]:
        """All tables and every query's state fit in the buffers."""
        limit = max(256, round(2048 * case["scale_factor"]))
        return {"threads": str(case["threads"]), "memory_limit": f"{limit}MiB"}

    def load_script(self, tables: Tables) -> str:
        """Without keys, which DuckDB's plans do not use."""
        copies = (f"copy {one} from 'input/{one}.csv' (header);\n" for one in tables.names)
        return f"{tables.schema}{''.join(copies)}checkpoint;\n"

    def split(self, text: str, statements: Callable[[], list[str]]) -> list[Statement]:
        import duckdb  # slow to import, and only the user's queries need it

        try:
            found = duckdb.extract_statements(text)
        except duckdb.Error as error:
            raise ConfigError(str(error).partition("\n")[0]) from None
        # Its semicolon is on a line of its own, since the statement may end in a comment.
        return [
            Statement(f"{one.query.strip().rstrip(';')}\n;\n", has_plan=one.type.name == "SELECT")
            for one in found
        ]

    def timed(self, name: str, statement: Statement) -> str:
        # Six digits give microseconds. With the space, no query passes for a command of the client.
        return _section(name, statement, f".timer on 6\n {statement.query}.timer off\n")

    def explained(self, name: str, statement: Statement) -> str:
        return _section(name, statement, f"explain (analyze, format json)\n{statement.query}")

    def answer(self, text: str) -> tuple[float, Table]:
        if not (found := ANSWER.fullmatch(text)):
            raise BadRun("DuckDB printed no time")
        return float(found[2]), list(csv.reader(io.StringIO(found[1])))

    def plan(self, text: str) -> Plan:
        """DuckDB reports no operator's memory."""
        try:
            profile = json.loads(text)
            # It has no profile of some queries that it does answer, such as a whole table's count.
            if profile == {"result": "error"}:
                return Plan("not reported", (), "", None, 0)
            (root,) = profile["operator"]
            joins = tuple(JOINS[one["type"]] for one in _nodes(root) if one["type"] in JOINS)
            return Plan(_shape(root), joins, "", None, profile["system"]["total_bytes_spilled"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadRun(f"this is no whole plan from EXPLAIN ANALYZE: {error!r}") from None
