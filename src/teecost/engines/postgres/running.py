"""A PostgreSQL that already runs. teecost neither starts it nor knows its password."""

import csv
import re
from contextlib import closing
from dataclasses import dataclass
from posixpath import dirname
from shlex import join, quote
from typing import Any

from teecost.engines.base import Client, Cluster, Installation, Roles
from teecost.engines.postgres.home import PostgresClient
from teecost.errors import ConfigError, TeecostError, last_lines
from teecost.hosts import packages, record
from teecost.hosts.job import CLIENT, SERVER, SETTINGS, UNVERIFIED, Job
from teecost.hosts.record import Record, size_text
from teecost.hosts.setup import LIMITS, Amount, Setup, process_setup
from teecost.hosts.site import Site

PASSWORD = re.compile(r"password\s*=|^\w+://[^/@]*:[^/@]*@", re.IGNORECASE)
STARTED = "select extract(epoch from pg_postmaster_start_time())"
# No setting of the type `string` is taken, since such a one may hold a path or a password.
DESCRIBE = f"""select 'version', current_setting('server_version')
union all select 'read only', current_setting('transaction_read_only')
union all select 'started', ({STARTED})::text
union all select 'collation', datcollate::text from pg_database where datname = current_database()
union all select name, current_setting(name) from pg_settings
where vartype <> 'string' and name <> 'port' and source not in ('default', 'override', 'client')"""
# All that has to agree between two servers, as rows of an aspect, a name and a value. It leaves out
# the settings that say where a server is or what it logs, and those that follow from others.
SETUP = """select 'settings', name, current_setting(name) from pg_settings
where name !~ '^(port|ssl.*|unix_socket.*|.*_mode|log_.*|syslog.*|transaction_.*|tcp_.*)$'
    and name !~ '^(max_stack_depth|shared_memory_size.*|num_os_semaphores|.*_read_only)$'
    and vartype <> 'string'
    or name in ('search_path', 'shared_preload_libraries', 'server_encoding', 'plan_cache_mode')
union all select 'settings', 'collation', datcollate::text
from pg_database where datname = current_database()
union all select 'settings', 'synchronous standbys',
    (current_setting('synchronous_standby_names') <> '')::text
union all select 'tables', 'extension ' || extname, extversion from pg_extension
union all (
    with own as (
        select c.oid, relkind, relpersistence, format('%I.%I', nspname, relname) as name
        from pg_class c join pg_namespace n on n.oid = relnamespace
        where nspname !~ '^(pg_|information_schema$)' and relkind in ('r', 'p', 'm', 'v', 'f')
    )
    select 'tables', name, 'definition ' || left(md5(concat(relkind, relpersistence, (
        select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ',' order by attnum)
        from pg_attribute where attrelid = own.oid and attnum > 0 and not attisdropped
    ), pg_get_viewdef(oid))), 6) from own
    union all select 'sizes', name, pg_relation_size(oid)::text from own
    union all select 'indexes',
        regexp_replace(pg_get_indexdef(indexrelid), '^CREATE (UNIQUE )?INDEX .*? ON ', 'on '),
        'present'
    from pg_index join own on indrelid = own.oid where indisvalid
)"""
# Equal rows take more or less room, by the dead rows between them.
SIZE_TOLERANCE, SIZE_SLACK = 0.25, 64 << 10
# Prints the title and the limits of each process that has the id $pid, in a container too.
PROCESSES = f"""{LIMITS}
for status in $(grep -lE "^NSpid:.*[[:space:]]$pid\\$" /proc/[0-9]*/status); do
    printf '\\0'; tr '\\0' ' ' <"${{status%status}}cmdline"; echo
    limits "$(basename "${{status%/status}}")"
    sed -n 's/^PPid:[[:space:]]*/parent=/p' "$status"
done"""
CHANGED = "the server has restarted, or another one answers. Start the campaign again to check it"


def require_no_password(target: str, connection: str) -> None:
    if PASSWORD.search(connection):
        raise ConfigError(
            f"the connection of {target} holds a password, which a command line would show to all. "
            "Move it into ~/.pgpass, a service file or PGPASSWORD on the host of the client."
        )


def _environment(writes: bool) -> str:
    options = "" if writes else " -c default_transaction_read_only=on"
    return f"""export PGCONNECT_TIMEOUT="${{PGCONNECT_TIMEOUT:-10}}" PGAPPNAME=teecost
export PGOPTIONS="${{PGOPTIONS:-}}{options}"
"""


def _psql(client: Client, *words: str) -> str:
    options = ["--no-psqlrc", "--no-password", "--tuples-only", "--csv"]
    return join([client.program("psql"), *options, f"--dbname={client.database}", *words])


def _ask(client: Client, name: str, query: str) -> list[list[str]]:
    site = client.site
    done = site.host.execute(_environment(False) + _psql(client, f"--command={query}"), 120)
    if done.status:
        cause = last_lines(done.stderr.partition(b"\n")[0]).removeprefix("psql: error: ")
        fix = f"Check its entry in `connections`, and that host {site.name} can reach it."
        if "password" in cause:
            fix = f"Correct ~/.pgpass, the service file or PGPASSWORD on host {site.name}."
        raise TeecostError(f"cannot log in to the server of {name}: {cause}. {fix}")
    return list(csv.reader(done.stdout.decode(errors="replace").splitlines()))


def _setup(rows: list[list[str]]) -> Setup:
    setup: Setup = {"settings": {}, "tables": {}, "indexes": {}}
    for aspect, name, value in rows:
        if aspect == "sizes":
            size = int(value or 0)
            amount = Amount(size, size_text(str(size >> 10)), SIZE_TOLERANCE * size + SIZE_SLACK)
            setup["tables"][f"size of {name}"] = amount
        else:
            setup[aspect][name] = value
    return setup


def _find_backend(client: Client, home: Site) -> Record | None:
    """Hold a session open, and give the limits of its backend if that is a process of `home`."""
    ask = "select pg_backend_pid(), inet_client_port();"
    session = f"{_environment(False)}{{ echo {quote(ask)}; read -r _; }} | {_psql(client)}"
    with closing(client.site.host.open(session)) as stream:
        if not (found := re.fullmatch(r"(\d+),(\d*)", stream.read_line() or "")):
            return None
        processes = home.host.execute(f"pid={found[1]}\n{PROCESSES}").stdout.split(b"\0")
    # A socket file has no port, and leads only to the client's own machine.
    peer = f"({found[2]})" if found[2] else "[local]"
    near = bool(found[2]) or client.site.machine == home.machine
    for title, _, limits in (process.partition(b"\n") for process in processes):
        if near and title.startswith(b"postgres:") and peer.encode() in title:
            return record.parse(limits)
    return None


@dataclass
class RunningServer(Cluster):
    client: Client
    allows_writes: bool
    version: str
    # When it started, which each run checks: only this very server was looked for on its host.
    started: str
    facts: dict[str, Any]
    setup: Setup
    # Its main process, if that was found on the target's host; and the bytes of its tables.
    pid: int | None
    data_bytes: int

    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        """Nothing is restored. A write is refused by the server unless the config allows it."""
        same = f"""started=$({_psql(self.client, f"--command={STARTED}")})
[ "$started" = {quote(self.started)} ] || {{ echo {quote(CHANGED)} >&2; exit 1; }}
"""
        return Job(
            ["/bin/sh", "-ec", _environment(writes and self.allows_writes) + same + script],
            cwd=".",
            tools={"postgres": self.version, "postgres client": self.client.installation.version}
            | tools,
            role=CLIENT,
            facts=self.facts,
            existing=self.pid,
            data_bytes=self.data_bytes,
        )


def connect(site: Roles, name: str, connection: str, writes: bool) -> RunningServer:
    """Log in to the server of the target `name` from its client's host, and describe it."""
    psql, home = packages.require(site(CLIENT), "psql", "psql"), site(SERVER)
    installation = Installation(dirname(psql.path), psql.identity["psql"])
    client = PostgresClient(site(CLIENT), installation, (), "", connection)
    settings = {row[0]: row[1] for row in _ask(client, name, DESCRIBE)}
    version, started, read_only = (settings.pop(key) for key in ("version", "started", "read only"))
    if not writes and read_only != "on":
        raise TeecostError(
            f"the server of {name} does not make the session read-only. Remove `options` from its "
            "connection or service, and connect without a pooler."
        )
    # A distribution's own suffix is no other version.
    rows = _ask(client, name, SETUP)
    version, setup = version.split()[0], _setup(rows)
    size = sum(int(value or 0) for aspect, _, value in rows if aspect == "sizes")
    setup["programs"] = {"postgres": version}
    facts: dict[str, Any] = {SETTINGS: settings}
    if limits := _find_backend(client, home):
        setup |= process_setup(limits)
    else:
        facts[UNVERIFIED] = True
    pid = int(limits["parent"]) if limits else None
    return RunningServer(client, writes, version, started, facts, setup, pid, size)
