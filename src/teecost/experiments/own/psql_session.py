"""Times the user's query on PostgreSQL. psql finds its statements, and the server what they do."""

import csv
import io
import json
import re
from contextlib import suppress
from shlex import quote

from teecost.engines.base import Client
from teecost.errors import BadRun, ConfigError, TeecostError
from teecost.experiments.own import read_only, sql_files
from teecost.experiments.own.database import advising
from teecost.experiments.own.parameters import Values
from teecost.experiments.own.schema import naming
from teecost.experiments.own.session import REPETITIONS, Answers, Outcome, Query, Trial
from teecost.experiments.tools import explain

TIME = re.compile(r"^Time: (\d+\.\d+) ms.*\n", re.MULTILINE)
ERROR = re.compile(r"ERROR:  (\w{5}): (.*)")
READ_ONLY_TRANSACTION, NO_ERROR = "25006", "00000"
# A larger answer is kept only as the checksum of its sorted lines, and one beyond the limit fails.
MOST_KEPT, MOST_WRITTEN = 1 << 20, 1 << 30
NEXT_ID = "txid_snapshot_xmax(txid_current_snapshot())"
# Ends what one execution leaves in the session, so that the next begins as the first did.
TIDY = """set client_min_messages = error; rollback; deallocate all; close all;
reset role; reset all;
"""
# Commands of psql that only change what it shows. teecost decides that, so they are dropped.
DISPLAYING = re.compile(r"\\(timing|x|pset|echo|qecho|set +ON_ERROR_STOP)\b[^\\]*")
# The others that a query may have. Any further one could leave a statement untimed or unchecked.
KEPT = re.compile(
    r"\\(g|;|gexec|else|endif|(gset|if|elif|(un)?set +[a-z]\w*)\b([^\\`']|'[^']*')*|copy\b.*)\s*"
)


def without_display_commands(text: str) -> str:
    """Raise `ConfigError` for a command of psql that cannot be in a timed query."""
    kept = []
    for token in sql_files.tokens(text):
        if token.kind != "command" or KEPT.fullmatch(token.text):
            kept.append(token.text)
        elif not DISPLAYING.fullmatch(token.text):
            raise ConfigError(f"remove this command of psql, which cannot be timed: {token.text}")
    return "".join(kept)


def _timed(query: Query) -> str:
    """Give the script that executes the query once, and prints a time for each statement."""
    if not query.guarded:
        return f"\\timing on\n{query.text}"
    return read_only.for_psql(query.text, lambda part: f"\\timing on\n{part.text};\n\\timing off")


def assign(values: Values) -> str:
    escapes = str.maketrans({"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r"})
    return "".join(f"\\set {name} '{text.translate(escapes)}'\n" for name, text in values.items())


def _execution(values: Values) -> str:
    return f"{assign(values)}\\i query.sql\n\\timing off\n{TIDY}"


def _writing(name: str, text: str) -> str:
    return f"printf %s {quote(text)} >{name}\n"


def _copying(client: Client, name: str, text: str) -> str:
    """Give a script that puts a text of any length into the run's folder."""
    return f"cp {quote(client.file(text))} {name}\n"


def trial_script(client: Client, query: Query) -> str:
    """Execute the query twice in a read-only session, and go on after errors."""
    once = "\\i query.sql\n\\timing off\n\\set ECHO none\n"
    once += f"\\echo {query.mark} :LAST_ERROR_SQLSTATE\n{TIDY}"
    session = f"""\\set ON_ERROR_STOP off
\\set VERBOSITY verbose
\\o /dev/null
select {NEXT_ID} as teecost_before \\gset
{assign(query.sets[0])}\\set ECHO queries
{once}{once}select {NEXT_ID} > :teecost_before as teecost_wrote \\gset
\\echo :teecost_wrote
"""
    return (
        _copying(client, "query.sql", _timed(query))
        + _writing("trial.sql", session)
        + f"{client.sql('trial.sql')} 2>output/errors"
        + " || { tail -n 2 output/errors >&2; exit 1; }\n"
        + f"{{\n{advising(client, 'output/errors')}}} >output/advice\n"
    )


def read_trial(query: Query, files: dict[str, str], is_alone: bool) -> Trial:
    """`is_alone` says that no one else uses the server, so that any new transaction is ours."""
    parts = re.split(rf"(?m)^{query.mark} (\w+)\n", files["stdout"])
    if len(parts) != 5:
        raise TeecostError(f"the query '{query.name}' ends psql. Remove its \\q.")
    first, first_state, second, state, wrote = parts
    error = ERROR.search(files["errors"])
    refused = error and (error[1] == READ_ONLY_TRANSACTION or read_only.REFUSED in error[2])
    if error and first_state != NO_ERROR and not refused:
        advice = f". {files['advice'].strip()}" if files["advice"] else ""
        raise TeecostError(f"the query '{query.name}' failed: ERROR:  {error[2]}{advice}")
    if not (statements := [one.strip() for one in TIME.split(first)[:-1:2]]):
        raise TeecostError(f"the query '{query.name}' holds no statement that psql timed.")
    writes = state != NO_ERROR or (is_alone and wrote.strip() == "t")
    return Trial(writes, sum(map(float, TIME.findall(second))) / 1000, statements)


def _explaining(query: Query, trial: Trial) -> str:
    """PostgreSQL refuses EXPLAIN for a statement without a plan, such as SET. That is run as it is.

    A query that writes is explained after its timing, and that is rolled back.
    """
    lines = ["\\set ON_ERROR_STOP off", "\\set ON_ERROR_ROLLBACK on", "\\pset format unaligned"]
    lines += ["\\pset tuples_only on", *["begin;"] * trial.writes]

    def explain_or_run(part: sql_files.Part) -> str:
        if part.words[0] in ("select", "with", "values", "table", "execute"):
            return f"\\echo {query.mark} plan\n{explain.PREFIX}\n{part.text};"
        return f"\\o /dev/null\n{part.text};\n\\o"

    if query.guarded:
        guarded = read_only.for_psql(sql_files.bind(query.text, query.sets[0]), explain_or_run)
        return "\n".join([*lines[2:], guarded])
    for statement in (f"{one.rstrip(';')}\n;" for one in trial.statements):
        lines += [f"\\echo {query.mark} plan", f"{explain.PREFIX}\n{statement}"]
        if not trial.writes:
            lines += ["\\if :ERROR", "\\o /dev/null", statement, "\\o", "\\endif"]
    return "\n".join([*lines, "rollback;", ""])


def run_script(client: Client, query: Query, trial: Trial) -> str:
    mark, loops, warm = query.mark, trial.loops(query), not trial.writes
    # `parse` and `check` see no settings, so the output begins with them.
    header = {"mark": mark, "warm": warm, "executions": loops * len(query.sets), "loops": loops}
    header["compared"] = query.compared
    one, begin = "\\i pass.sql\n", f"\\echo {mark} times\n"
    session = f"\\o first.csv\n{begin}{one}"
    if warm:
        session += f"\\o /dev/null\n{(begin + one * loops) * REPETITIONS}".removesuffix(one)
        session += f"\\o last.csv\n{one}"
    passing = "".join(map(_execution, query.sets))
    too_long = f"the answer to '{query.name}' is over {MOST_WRITTEN >> 30} GiB. Return fewer rows"
    return f"""printf '%s\\n' {quote(json.dumps(header))}
{_copying(client, "query.sql", _timed(query))}{_writing("session.sql", session)}
{_copying(client, "pass.sql", passing) if query.sets[0] else _writing("pass.sql", passing)}
(trap '' XFSZ; ulimit -f {MOST_WRITTEN // 512}
{naming(client, "session.sql", quote(f"the query '{query.name}'"))})
for answer in *.csv; do
    size=$(wc -c <"$answer")
    [ "$size" -lt {MOST_WRITTEN} ] || {{ printf '%s\\n' {quote(too_long)} >&2; exit 1; }}
    echo "{mark} answer"
    if [ "$size" -le {MOST_KEPT} ]; then cat "$answer"; else
        echo "$(wc -l <"$answer") lines with the checksum $(sort -T . "$answer" | sha256sum)"
    fi
done
{client.sql(client.file(_explaining(query, trial)))} 2>/dev/null
echo "{mark} end"
"""


def _sections(stdout: str) -> tuple[dict[str, int], dict[str, list[str]]]:
    first, _, rest = stdout.partition("\n")
    try:
        header = json.loads(first)
    except ValueError:
        raise BadRun("the database session did not begin") from None
    _, *parts = re.split(rf"(?m)^{header['mark']} (\w+)\n", rest)
    found: dict[str, list[str]] = {"times": [], "answer": [], "plan": []}
    for kind, text in zip(parts[::2], parts[1::2], strict=True):
        found.setdefault(kind, []).append(text)
    if "end" not in found:
        raise BadRun("the session's output is cut short")
    return header, found


def outcome(stdout: str) -> Outcome:
    header, found = _sections(stdout)
    totals = [sum(map(float, TIME.findall(text))) / 1000 for text in found["times"]]
    plans = []
    for text in found["plan"]:
        with suppress(BadRun):  # that statement has none
            plans.append(explain.parse(text))
    times = [total / header["executions"] for total in totals[1:] or totals]
    executions = []
    for text in found["times"][1:] or found["times"]:
        statements = [float(time) / 1000 for time in TIME.findall(text)]
        # With \if or \gexec, executions may differ in their number of statements.
        each, rest = divmod(len(statements), header["executions"])
        starts = range(0, len(statements), each) if each and not rest else ()
        executions += [sum(statements[start : start + each]) for start in starts]
    passes = header.get("passes") or 1 + header["loops"] * len(totals[1:])
    return Outcome(times, bool(header["warm"]), passes, plans, executions)


def answers(stdout: str) -> Answers:
    header, found = _sections(stdout)
    csv.field_size_limit(max(csv.field_size_limit(), MOST_KEPT))
    tables = [list(csv.reader(io.StringIO(text))) for text in found["answer"]]
    # What EXPLAIN prints is no answer, and holds times.
    return [[one] for one in tables if header["compared"] and ["QUERY PLAN"] not in one]


def redact(stdout: str) -> str:
    header, found = _sections(stdout)
    times = ("".join(line[0] for line in TIME.finditer(text)) for text in found["times"])
    sections = "".join(f"{header['mark']} times\n{text}" for text in times)
    return f"{json.dumps(header)}\n{sections}{header['mark']} end\n"
