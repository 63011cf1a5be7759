"""Times many short queries that only read in one session of psql.

Each takes less time than a server needs to start. A query is warmed up by itself, and its part of
the output is that of a run of its own.
"""

import json
import math
import re
from collections.abc import Callable
from posixpath import basename, dirname
from shlex import quote

from teecost.engines.base import Client
from teecost.experiments.own import psql_session, read_only, sql_files
from teecost.experiments.own.schema import naming
from teecost.experiments.own.session import MOST_LOOPS, REPETITIONS, Query, Trial
from teecost.experiments.tools import explain

# A query shares a session if one pass takes at most this long. It is looped to about that.
SHORT_SECONDS = 0.005
# With a longer trial it is not short, whatever the state of the caches.
TRIAL_LIMIT = "200ms"
QUERIES = ("select", "with", "values", "table")
# These leave something behind in the session.
LASTING = re.compile(r"set_config|setseed|advisory|cursor", re.IGNORECASE)
RESET = "reset role \\; reset all;\n"
NEXT = "teecost: the next query"


def may_share(query: Query) -> bool:
    """Whether its text allows it. The trial still has to show that it is short, and only reads."""
    parts = sql_files.parts(query.text)
    are_queries = all(
        not part.command and part.words[:1] and part.words[0] in QUERIES for part in parts
    )
    return are_queries and not LASTING.search(query.text) and not read_only.find_write(query.text)


def is_short(query: Query, trial: Trial) -> bool:
    return not trial.writes and trial.seconds * len(query.sets) <= SHORT_SECONDS


def trials_script(client: Client, queries: list[Query]) -> str:
    """Try all queries in one session. After an error, a query is left to its own trial."""
    session = "\\set ON_ERROR_STOP off\n\\o /dev/null\n"
    for query in queries:
        once = f"set statement_timeout = '{TRIAL_LIMIT}';\n{_each(query, _timed)}"
        once += f"\\echo {query.mark} :LAST_ERROR_SQLSTATE\n"
        session += f"\\set LAST_ERROR_SQLSTATE {psql_session.NO_ERROR}\n\\echo {NEXT}\n"
        session += psql_session.assign(query.sets[0]) + once + once
        session += "rollback;\n" + _unset(query)
    return f"{client.sql(client.file(session))} 2>/dev/null\n"


def read_trials(queries: list[Query], stdout: str) -> dict[str, Trial]:
    """Give, by name, the trials of those that met no error."""
    trials = {}
    for query, output in zip(queries, stdout.split(f"{NEXT}\n")[1:], strict=False):
        parts = re.split(rf"(?m)^{query.mark} (\w+)\n", output)
        if len(parts) == 5 and parts[3] == psql_session.NO_ERROR:
            seconds = sum(map(float, psql_session.TIME.findall(parts[2]))) / 1000
            trials[query.name] = Trial(False, seconds)
    return trials


def _timed(part: sql_files.Part) -> str:
    return f"\\timing on\n{part.text};\n\\timing off"


def _unset(query: Query) -> str:
    return "".join(f"\\unset {name}\n" for name in query.sets[0])


def _each(query: Query, execute: Callable[[sql_files.Part], str]) -> str:
    """Give the query's statements as `execute` writes them, with the guards that it needs.

    A function may have changed a setting, which must not reach the next execution.
    """
    if query.guarded:
        return read_only.for_psql(query.text, execute) + RESET
    return "".join(f"{execute(part)}\n" for part in sql_files.parts(query.text)) + RESET


def piece(client: Client, query: Query, trial: Trial) -> str:
    """Give the name of a file with the query's part of a session."""
    needed = SHORT_SECONDS / max(1e-6, trial.seconds * len(query.sets))
    mark, loops = query.mark, min(MOST_LOOPS, math.ceil(needed))

    def passing(execute: Callable[[sql_files.Part], str]) -> str:
        return "".join(psql_session.assign(values) + _each(query, execute) for values in query.sets)

    header = {"mark": mark, "warm": True, "executions": loops * len(query.sets), "loops": loops}
    answer = f"\\echo {mark} answer\n{passing(lambda part: f'{part.text};')}"
    timed = passing(_timed)
    repetition = f"\\echo {mark} times\n{timed * loops}"
    plan = _each(query, lambda part: f"\\echo {mark} plan\n{explain.PREFIX}\n{part.text};")
    # If the session fails, the file `running` says in which query.
    named = psql_session.assign({"teecost_running": f"the query '{query.name}'"})
    named += "\\o running\n\\qecho :teecost_running\n\\o\n"
    # The first answer is the warm-up, whose times are left empty.
    return basename(
        client.file(
            f"""\\echo {NEXT}
{named}\\echo '{json.dumps(header | {"compared": query.compared})}'
\\echo {mark} times
{answer}\\o /dev/null
{repetition * REPETITIONS}\\o
{answer}\\pset format unaligned
\\pset tuples_only on
{psql_session.assign(query.sets[0])}{plan}\\pset format csv
\\pset tuples_only off
{_unset(query)}\\echo {mark} end
"""
        )
    )


def run_script(client: Client, pieces: list[str]) -> str:
    folder = dirname(client.file(""))
    session = "".join(f"\\i pieces/{name}\n" for name in pieces)
    return f"""ln -s {quote(folder)} pieces; printf %s {quote(session)} >session.sql
echo psql >running
{naming(client, "session.sql", '"$(cat running)"')}"""


def split(stdout: str) -> list[str]:
    """Give each query's output. It also says how many passes all had, which its counters cover."""
    parts = stdout.split(f"{NEXT}\n")[1:]
    headers = [json.loads(part.partition("\n")[0]) for part in parts]
    work = sum(2 + REPETITIONS * header["loops"] for header in headers)
    return [
        json.dumps(header | {"passes": work}) + "\n" + part.partition("\n")[2]
        for header, part in zip(headers, parts, strict=True)
    ]
