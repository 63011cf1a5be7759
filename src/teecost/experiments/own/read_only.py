"""Keeps the user's SQL from writing to a server that already runs.

A read-only session is not enough, since SQL can make it writable again. So there are three checks:

1. The text may have only statements that read, and none that changes the access mode.
2. The session is read-only, so the server refuses a write inside a function or a WITH.
3. A function can change the access mode unseen. So GUARD follows each statement that can call one,
   in the same transaction. It fails, and so rolls that back, if the mode changed or it wrote.

What none of them sees is a function stored on the server that acts outside its transaction, as by
dblink or by writing a file. Only the privileges of the user's role can stop that.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from teecost.experiments.own.sql_files import Part, parts

# By their first word: statements that may call functions, and those that cannot.
QUERIES = {"select", "with", "values", "table", "execute", "explain", "declare", "fetch", "move"}
QUERIES |= {"copy"}
BEGINNINGS, ENDS = {"begin", "start"}, {"commit", "end", "rollback", "abort"}
SETTINGS = {"set", "reset"}
OTHERS = {"show", "prepare", "deallocate", "close", "savepoint", "release"}
# PostgreSQL lets a read-only transaction call these, and no rollback undoes most of them.
ACTING = re.compile(
    r"dblink\w*|nextval|setval|lowrite|lo_(creat|unlink|import|export|put|trunc|from)\w*"
    r"|(brin|gin)_(summarize|desummarize|clean)\w*|heap_force\w*|pg_stat\w*_reset\w*"
    r"|pg_(terminate|cancel|reload|rotate|switch|promote|notify|create|drop|copy|backup|start|stop"
    r"|file|logical|replication_origin|truncate|restore|clear|import|sync|log|wal_replay)(_\w+)?"
    r"|pg_replication_slot_advance"
)
PGBENCH_COMMANDS = {"set", "sleep", "if", "elif", "else", "endif", "startpipeline", "endpipeline"}
STORING = {"gset", "aset"}

# The end of the server's error for a write. GUARD's error has these words too.
REFUSED = "in a read-only transaction"
GUARD = f"""select cast(case when pg_catalog.txid_current_if_assigned() is null
    and pg_catalog.current_setting('transaction_read_only') = 'on'
    and pg_catalog.current_setting('default_transaction_read_only') = 'on'
    then '1' else 'it does not stay {REFUSED}' end as int) as teecost_guard"""


def _only_reads(statement: Part) -> bool:
    first, *rest = statement.words or [""]
    solid = [token for token in statement.tokens if token.text.strip()]
    if not re.match(r"[(\s]*[A-Za-z]", statement.text):
        return False
    # Settings decide where such a string ends, and an escaped name could be any.
    if any(token.kind == "string" and "\\'" in token.text for token in solid) or re.search(
        r'(?i)\bu&"', statement.text
    ):
        return False
    for token, following in pairwise(solid):
        if following.text == "(" and ACTING.fullmatch(token.text.strip('"').lower()):
            return False
    if first == "copy":
        texts = pairwise(token.text.lower() for token in solid)
        return {after for word, after in texts if word == "to"} == {"stdout"}
    if first in SETTINGS | BEGINNINGS:
        mode = any(word.endswith("transaction_read_only") for word in rest)
        encoding = bool({"client_encoding", "names"} & set(rest[:2]))
        return "write" not in rest and not encoding and (not mode or rest[-1] in ("on", "true"))
    two_phase = rest[:1] == (["transaction"] if first == "prepare" else ["prepared"])
    return first in QUERIES or (first in ENDS | OTHERS and not two_phase)


def find_write(text: str, commands: frozenset[str] = frozenset()) -> str | None:
    """Give the first part of a query that may write. It may have only these client `commands`."""
    for part in parts(text):
        if not (part.command in commands if part.command else _only_reads(part)):
            return part.shown
    return None


def find_write_in_script(text: str, variables: Mapping[str, str], protocol: str) -> str | None:
    """As `find_write`, for a script of pgbench."""
    if protocol != "simple":
        return find_write(text, frozenset(PGBENCH_COMMANDS | STORING))
    # This protocol pastes variables into the SQL, so their values are a part of it.
    for part in (part for part in parts(text) if part.command in STORING):
        return f"{part.shown}, whose result becomes SQL unless you set `protocol: extended`"
    for name, value in variables.items():
        if not re.fullmatch(r"[\w.+-]+|'[^'\\]*'", value) or "--" in value or ";" in value:
            return f"the variable {name}, which becomes SQL unless you set `protocol: extended`"
    pasted = re.sub(r"(?<!:):(\w+)", lambda found: variables.get(found[1], found[0]), text)
    allowed = frozenset(PGBENCH_COMMANDS)
    return find_write(text, allowed) or find_write(pasted, allowed)


def _in_order(text: str) -> Iterator[tuple[Part, bool, bool]]:
    """Give each part, whether it needs the guard, and whether the text has begun a transaction."""
    is_open = False
    for part in parts(text):
        first, *rest = [""] if part.command else part.words
        yield part, first in QUERIES, is_open
        if first in BEGINNINGS:
            is_open = True
        elif first in ENDS and "to" not in rest:
            is_open = rest[-2:] == ["and", "chain"]


def for_psql(text: str, execute: Callable[[Part], str]) -> str:
    """Give a psql script with the guards. `execute` gives the lines that run one statement."""
    lines = []
    for part, is_query, is_open in _in_order(text):
        own = [execute(part), *[f"{GUARD} \\gset"] * is_query]
        lines += ["begin;", *own, "commit;"] if is_query and not is_open else own
    return "\n".join([*lines, ""])


def for_pgbench(text: str, protocol: str) -> str:
    """Give the script with the guards. Only a statement with \\gset takes more round trips."""
    found, lines, in_pipeline = list(_in_order(text)), [], False
    for place, (part, is_query, is_open) in enumerate(found):
        following = found[place + 1][0] if found[place + 1 :] else None
        if part.command:
            in_pipeline = {"startpipeline": True, "endpipeline": False}.get(
                part.command, in_pipeline
            )
            lines += [part.text] * (part.command not in STORING)
        elif following and following.command in STORING:
            own = [f"{part.text} {following.text}", f"{GUARD};"]
            lines += own if is_open else ["begin;", *own, "commit;"]
        elif not is_query:
            lines.append(f"{part.text};")
        elif protocol == "simple":
            lines.append(f"{part.text} \\; {GUARD};")
        else:
            own = [f"{part.text};", f"{GUARD};"]
            lines += own if in_pipeline else ["\\startpipeline", *own, "\\endpipeline"]
    return "\n".join([*lines, ""])
