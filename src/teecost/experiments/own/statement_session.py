"""Times the user's query statement by statement, on DuckDB and CockroachDB.

It also reads what earlier releases stored for PostgreSQL.
"""

import csv
import re
from itertools import dropwhile
from shlex import quote

from teecost.engines.base import Client
from teecost.engines.drivers.queries import Statement, Table
from teecost.errors import BadRun, ConfigError, TeecostError
from teecost.experiments.databases.tpch.session import DRIVERS
from teecost.experiments.own import sql_files
from teecost.experiments.own.parameters import Values
from teecost.experiments.own.schema import naming
from teecost.experiments.own.session import REPETITIONS, Answers, Outcome, Query, Trial

HEADER = re.compile(rf"({'|'.join(DRIVERS)}) (\w+) (\d+) (\d+) (compared|varying)(?: (\d+))?\n")
# Every pass prints its answer, so one with a longer answer is not looped.
MOST_LOOPED_BYTES = 10_000


def _statements(engine: str, query: Query, values: Values) -> list[Statement]:
    try:
        text = sql_files.bind(query.text, values) if values else query.text
        return DRIVERS[engine].split(text, lambda: sql_files.statements(text))
    except ConfigError as error:
        raise TeecostError(f"the query '{query.name}' failed: {error}") from None


def _pass(engine: str, query: Query, sets: list[Values]) -> list[str]:
    statements = (one for values in sets for one in _statements(engine, query, values))
    return [DRIVERS[engine].timed(query.mark, one) for one in statements]


def _header(engine: str, query: Query, passes: int, statements: int, sets: int) -> str:
    """`parse` and `check` see no settings, so the output begins with them."""
    rule = "compared" if query.compared else "varying"
    return f"echo {engine} {query.mark} {passes} {statements} {rule} {sets}\n"


def trial_script(client: Client, engine: str, query: Query) -> str:
    parts = _pass(engine, query, query.sets[:1])
    path = client.file(DRIVERS[engine].read_only + "".join(parts) * 2)
    return f"{_header(engine, query, 2, len(parts), 1)}{client.sql(path)} || true\n"


def _leaves_state(query: Query) -> bool:
    """Whether an execution may change the session for the next, as by a temporary table."""
    firsts = [(part.words or [""])[0] for part in sql_files.parts(query.text)]
    after_settings = set(dropwhile({"set", "use", "pragma", "load"}.__contains__, firsts))
    return not after_settings.isdisjoint({"set", "use", "create", "insert", "attach"})


def read_trial(query: Query, files: dict[str, str]) -> Trial:
    """A query that fails here counts as writing. If it is wrong, its first run says so."""
    if _leaves_state(query):
        return Trial(writes=True)
    try:
        (seconds,) = outcome(files["stdout"]).times
    except BadRun:
        return Trial(writes=True)
    return Trial(False, seconds) if len(files["stdout"]) < MOST_LOOPED_BYTES else Trial(False)


def run_script(client: Client, engine: str, query: Query, trial: Trial) -> str:
    parts = _pass(engine, query, query.sets)
    passes = 1 if trial.writes else 1 + REPETITIONS * trial.loops(query)
    plans = [
        DRIVERS[engine].explained(f"plan {query.mark}", one)
        for one in _statements(engine, query, query.sets[0])
        if one.has_plan and not trial.writes
    ]
    path = client.file("".join(parts) * passes + "".join(plans))
    header = _header(engine, query, passes, len(parts), len(query.sets))
    return header + naming(client, path, quote(f"the query '{query.name}'"))


def _sections(stdout: str) -> tuple[re.Match[str], list[str], list[str]]:
    """Give the header, the text of each statement of each pass, and that of each plan."""
    if not (header := HEADER.match(stdout)):
        raise BadRun("the database session did not begin")
    timed, *plans = re.split(rf"(?m)^== plan {header[2]}\n", stdout)
    sections, expected = (
        re.split(rf"(?m)^== {header[2]}\n", timed)[1:],
        int(header[3]) * int(header[4]),
    )
    if len(sections) != expected:
        raise BadRun(f"there are {len(sections)} of {expected} results")
    return header, [re.sub(r"(== session\n)+\Z", "", one) for one in sections], plans


def _passes(stdout: str) -> list[list[tuple[float, Table]]]:
    header, sections, _ = _sections(stdout)
    csv.field_size_limit(max(csv.field_size_limit(), len(stdout)))
    found, each = list(map(DRIVERS[header[1]].answer, sections)), int(header[4])
    return [found[first : first + each] for first in range(0, len(found), each)]


def outcome(stdout: str) -> Outcome:
    header, _, plans = _sections(stdout)
    times = [sum(seconds for seconds, _ in one) / int(header[6] or 1) for one in _passes(stdout)]
    read = DRIVERS[header[1]].plan
    return Outcome(times[1:] or times, len(times) > 1, len(times), list(map(read, plans)))


def answers(stdout: str) -> Answers:
    compared = _sections(stdout)[0][5] == "compared"
    return [[table for _, table in one] for one in _passes(stdout)] if compared else []


def redact(stdout: str) -> str:
    """Keep of each result only its last line, which has the time."""
    header, sections, _ = _sections(stdout)
    times = (one[:-1].rpartition("\n")[2] for one in sections)
    return header[0] + "".join(f"== {header[2]}\n{one}\n" for one in times)
