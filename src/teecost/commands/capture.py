"""`teecost capture`: from a PostgreSQL log to queries, their values, their weights and a config."""

import csv
import re
from collections import Counter
from pathlib import Path
from shlex import quote
from typing import Any

import yaml

from teecost.errors import TeecostError, columns
from teecost.experiments.own.captured import CUT_LIST, Query, Values, Workload
from teecost.experiments.tools import postgres_log
from teecost.files import atomic_write
from teecost.study import RUN

HEAD = """# The captured queries and values are your data. An export leaves them out.
# `schema` is a dump of the database as it was when the log began.
"""
HOW_TO_LOG = (
    "Set log_min_duration_statement = 0 with lc_messages = 'C' for a while, or export "
    "pg_stat_statements as CSV with its columns query and calls."
)


def _read(path: Path, database: str | None) -> Workload:
    workload, seen = Workload(), Counter[str]()
    for call in postgres_log.read(path):
        seen[call.database] += max(0, call.times)
        if database in (None, call.database):
            workload.add(call)
    if (database and database not in seen and seen) or len(+workload.databases) > 1:
        counts = seen if database else +workload.databases
        named = ", ".join(f"{name or '(not named)'} ({n:,})" for name, n in counts.most_common(12))
        raise TeecostError(
            f"{path} has calls to these databases: {named}. Choose one with --database."
        )
    return workload


def _name(number: int, text: str) -> str:
    """Name a query by its rank, its verb and its first table. No value may get into a name."""
    bare = re.sub(r"'[^']*'|\$\$.*?\$\$", "", text, flags=re.DOTALL)
    verb = re.search(r"(?i)\b(select|insert|update|delete|merge|call)\b", bare)
    table = re.search(r'(?i)\b(?:from|into|update)\s+(?:[\w"]+\.)?"?([a-z_]\w*)', bare, re.ASCII)
    words = [f"{number:02}", *(found[1].lower()[:30] for found in (verb, table) if found)]
    return "-".join(words)


def _fits_a_csv(rows: list[Values]) -> bool:
    """There an empty cell is NULL, spaces are dropped, and a spreadsheet would run a formula."""
    cells = (cell for row in rows for cell in row if cell is not None)
    plain = re.compile(r"-?[\d.]+|(?![=+\-@$\s])[^\r\ufeff]+(?<!\s)")
    return all(any(row) for row in rows) and all(map(plain.fullmatch, cells))


def _write_values(
    folder: Path, name: str, count: int, rows: list[Values]
) -> str | dict[str, Values]:
    """Give the query's entry under `parameters`."""
    names = [f"${number + 1}" for number in range(count)]
    if not _fits_a_csv(rows):
        return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    (folder / "parameters").mkdir(exist_ok=True)
    with (folder / f"parameters/{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows([names, *rows])
    return f"parameters/{name}.csv"


def _write(folder: Path, queries: list[Query]) -> dict[str, Query]:
    (folder / "queries").mkdir(parents=True)
    folder.chmod(0o700)
    named, parameters = {}, {}
    for number, query in enumerate(queries, 1):
        text, count, rows = query.written()
        named[name := _name(number, text)] = query
        (folder / f"queries/{name}.sql").write_text(text, encoding="utf-8")
        if count:
            parameters[name] = _write_values(folder, name, count, rows)
    sql: dict[str, Any] = {"schema": "schema.sql", "queries": "queries"}
    sql |= {"weights": {name: query.calls for name, query in named.items()}}
    varying = [name for name, query in named.items() if query.varies]
    sql |= {"varying": varying} if varying else {}
    sql |= {"parameters": parameters} if parameters else {}
    comparisons = [{"target": "proxied", "baseline": "plain"}]
    config = {"campaign": "captured", "papers": "none", "comparisons": comparisons}
    text = yaml.safe_dump(
        config | {"experiments": {"sql": sql}}, sort_keys=False, allow_unicode=False
    )
    (folder / "config.yaml").write_text(HEAD + text, encoding="utf-8")
    return named


def capture(file: str, folder: str, database: str | None, most: int) -> int:
    if (target := Path(folder)).exists() and (not target.is_dir() or any(target.iterdir())):
        raise TeecostError(f"{folder} is not empty. Name a new folder.")
    if most < 1:
        raise TeecostError(f"--most is {most}. Give a number from 1 on.")
    workload = _read(Path(file), database)
    ranked = sorted(workload.queries.values(), key=lambda query: -query.calls)
    if not (kept := [query for query in ranked if query.calls > 0 and query.can_run][:most]):
        raise TeecostError(f"{file} holds no query. {HOW_TO_LOG}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target) as partial:
        named = _write(partial, kept)

    def share(queries: list[Query]) -> str:
        return f"{100 * sum(query.calls for query in queries) / workload.calls:.1f} %"

    lacking = [query for query in kept if not query.sample]
    rows = [
        (name, f"{query.calls:,}", share([query]), "" if query.sample else "lacks values")
        for name, query in named.items()
    ]
    print("\n".join(columns([("Query", "Calls", "Share", ""), *rows])))
    print(f"\nThese {len(kept)} queries cover {share(kept)} of {workload.calls:,} calls.")
    if cut := [name for name, query in named.items() if CUT_LIST in query.pieces]:
        print(f"Only the first element of a list is known in {', '.join(cut)}. Write out the rest.")
    if workload.others:
        print(f"Not counted: {workload.others:,} other commands, such as BEGIN and SET.")
    if lacking:
        print(
            f"{len(lacking)} of them, with {share(lacking)} of the calls, lack values. They are "
            f"measured once their files in {target / 'parameters'} have rows."
        )
    print(f"Next:\n  pg_dump DATABASE >{quote(str(target / 'schema.sql'))}")
    print(f"  {RUN}snakemake --cores 4 all --configfile {quote(str(target / 'config.yaml'))}")
    return 0
