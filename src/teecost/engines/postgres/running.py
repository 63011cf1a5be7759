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
from teecost.hosts import packages
from teecost.hosts.job import CLIENT, SERVER, SETTINGS, UNVERIFIED, Job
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
# Prints the title of each process that has the id $pid, in a container too.
TITLES = """for status in $(grep -lE "^NSpid:.*[[:space:]]$pid\\$" /proc/[0-9]*/status); do
    tr '\\0' ' ' <"${status%status}cmdline"; echo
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


def _describe(client: Client, name: str, writes: bool) -> dict[str, str]:
    site = client.site
    done = site.host.execute(_environment(writes) + _psql(client, f"--command={DESCRIBE}"), 120)
    if done.status:
        cause = last_lines(done.stderr.partition(b"\n")[0]).removeprefix("psql: error: ")
        fix = f"Check its entry in `connections`, and that host {site.name} can reach it."
        if "password" in cause:
            fix = f"Correct ~/.pgpass, the service file or PGPASSWORD on host {site.name}."
        raise TeecostError(f"cannot log in to the server of {name}: {cause}. {fix}")
    found = dict(csv.reader(done.stdout.decode(errors="replace").splitlines()))
    if not writes and found["read only"] != "on":
        raise TeecostError(
            f"the server of {name} does not make the session read-only. Remove `options` from its "
            "connection or service, and connect without a pooler."
        )
    return found


def _runs_on(client: Client, home: Site) -> bool:
    """Hold a session open, and look for its backend among the processes of `home`."""
    ask = "select pg_backend_pid(), inet_client_port();"
    session = f"{_environment(False)}{{ echo {quote(ask)}; read -r _; }} | {_psql(client)}"
    with closing(client.site.host.open(session)) as stream:
        if not (found := re.fullmatch(r"(\d+),(\d*)", stream.read_line() or "")):
            return False
        titles = home.host.execute(f"pid={found[1]}\n{TITLES}").stdout.decode(errors="replace")
    # A socket file has no port, and leads only to the client's own machine.
    peer = f"({found[2]})" if found[2] else "[local]"
    near = bool(found[2]) or client.site.machine == home.machine
    return near and any(one.startswith("postgres:") and peer in one for one in titles.splitlines())


@dataclass
class RunningServer(Cluster):
    client: Client
    allows_writes: bool
    version: str
    # When it started, which each run checks: only this very server was looked for on its host.
    started: str
    facts: dict[str, Any]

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
        )


def connect(site: Roles, name: str, connection: str, writes: bool) -> RunningServer:
    """Log in to the server of the target `name` from its client's host, and describe it."""
    psql, home = packages.require(site(CLIENT), "psql", "psql"), site(SERVER)
    installation = Installation(dirname(psql.path), psql.identity["psql"])
    client = PostgresClient(site(CLIENT), installation, (), "", connection)
    settings = _describe(client, name, writes)
    version, started, _ = (settings.pop(key) for key in ("version", "started", "read only"))
    facts: dict[str, Any] = {SETTINGS: settings}
    if not _runs_on(client, home):
        facts[UNVERIFIED] = True
    # A distribution's own suffix is no other version.
    return RunningServer(client, writes, version.split()[0], started, facts)
