"""What pgbench's sessions wait for, from samples of pg_stat_activity during a load."""

import re

from teecost.engines.base import Client

KINDS = ("cpu", "disk", "locks", "client")
# So many are taken of a load, but never more than ten a second.
SAMPLES = 50
# A session that waits for nothing runs, or is ready to. Whoever writes the log holds WALWrite.
QUERY = """select case
    when wait_event_type = 'IO' or wait_event in ('WALWrite', 'WALWriteLock') then 'disk'
    when wait_event_type in ('Lock', 'LWLock', 'BufferPin') then 'locks'
    when wait_event_type = 'Client' then 'client'
    when wait_event_type is null then 'cpu' end as waiting
from pg_stat_activity where datname = current_database() and usename = current_user
    and backend_type = 'client backend' and application_name = 'teecost-load'
"""
LINE = re.compile(r"^sessions waiting for:((?: \w+=\d+)+)$", re.MULTILINE)


def sampling(client: Client, seconds: float, load: str) -> str:
    """Give a script that runs the shell command `load`, and then prints a line of counts.

    psql sleeps between the samples, so no snapshot stays open on the server.
    """
    watching = client.sql(client.file(f"{QUERY}\\watch {max(0.1, seconds / SAMPLES):g}\n"))
    counts = " ".join(f"{kind}=$(grep -cx {kind} waits)" for kind in KINDS)
    return f"""{watching} >waits 2>/dev/null & watcher=$!
PGAPPNAME=teecost-load {load}
kill $watcher 2>/dev/null || true
echo "sessions waiting for: {counts}"
"""


def read(stdout: str) -> dict[str, int]:
    """Give how often a session was seen waiting for each kind. It is empty without any sample."""
    found = LINE.search(stdout)
    counts = re.findall(r"(\w+)=(\d+)", found[1]) if found else []
    return {kind: int(count) for kind, count in counts if int(count)}
