"""PostgreSQL in one state's folder on one host: its servers, its clients, and the loading."""

from shlex import join, quote

from teecost.engines import home
from teecost.engines.base import Client, Endpoint, State
from teecost.engines.postgres import install
from teecost.engines.storage import TEMPLATE
from teecost.hosts import job, transfer
from teecost.hosts.addresses import LOOPBACK
from teecost.hosts.job import Job, Server

USER, DATABASE = "teecost", "postgres"
# Neither a system's PostgreSQL nor an outgoing connection gets this one.
PORT = 25432
# A socket's path may have 107 bytes. Through /proc it is short however deep the folder.
SOCKETS = "/proc/self/cwd"
# No PGHOST, PGOPTIONS or the like may redirect a client or change a server.
CLEAN = [*job.CLEAN, "LC_ALL=C", "PATH=/usr/bin:/bin"]
# libpq refuses to connect while PGSERVICE names no known service. So subscriptions, postgres_fdw
# and dblink in a user's dump cannot reach the servers that they name.
OFFLINE = ["PGSERVICE=teecost-connects-to-no-other-server", "PGSERVICEFILE=/dev/null"]
# The socket is in the data folder, which only its owner can enter.
ACCESS = """local all all trust
host all all all scram-sha-256
host replication all all scram-sha-256
"""
# Without recycling, the template is left with one segment of log.
LOADING = {"fsync": "off", "wal_level": "minimal", "max_wal_senders": "0", "wal_recycle": "off"}
# A standby refuses to start on lower values than its folder last ran with, or after `minimal`.
SEALING = LOADING | {
    "wal_level": "replica",
    "max_connections": "5",
    "max_worker_processes": "0",
    "max_locks_per_transaction": "10",
    "autovacuum": "off",
}
# These are two thirds of the files that each run would copy.
SHRINK = """update pg_database set datistemplate = false;
drop database if exists template0;
drop database if exists template1;
"""


class PostgresClient(Client):
    def sql(self, path: str) -> str:
        options = ["--no-psqlrc", "--quiet", "--csv", "--set=ON_ERROR_STOP=1", f"--file={path}"]
        options += ["--no-password", f"--dbname={self.database}"]
        return join([f"{self.installation.bin}/psql", *options])


def options(settings: dict[str, str], address: str | None, port: int) -> list[str]:
    own = {"listen_addresses": address or "", "port": port, "unix_socket_directories": SOCKETS}
    return [f"--{name}={value}" for name, value in (settings | own).items()]


class Home(home.Home):
    @property
    def _as_owner(self) -> list[str]:
        claim = lambda: install.claim(self.site, self.installation, self.folder)  # noqa: E731
        return self.site.once(("owner", self.folder), claim)

    def claim(self) -> None:
        self._as_owner  # noqa: B018 (it makes the folder)

    def _owned(self, script: str) -> list[str]:
        return [
            *self._as_owner,
            *CLEAN,
            "/bin/sh",
            "-c",
            f"cd {quote(self.folder)} || exit\n{script}",
        ]

    def server(
        self,
        data: str,
        settings: dict[str, str],
        address: str | None,
        discard: bool = False,
        port: int = PORT,
    ) -> Server:
        """Give a server on the folder `data`.

        With `discard` it stops without the checkpoint, for a copy that nobody needs again.
        """
        offline = [] if "primary_conninfo" in settings else OFFLINE
        program = ["env", *offline, f"{self.installation.bin}/postgres", "-D", data]
        # A standby logs in with the secret. The default signal would wait for every client.
        script = f"""read -r PGPASSWORD <secret; export PGPASSWORD
{join([*program, *options(settings, address, port)])} &
trap 'kill -{"QUIT" if discard else "INT"} $!; wait $!; exit' TERM
wait $!"""
        login = [f"--host={SOCKETS}", f"--port={port}", f"--username={USER}", DATABASE]
        psql = [*CLEAN, f"{self.installation.bin}/psql", "--no-psqlrc", "-At", *login]
        inside = f"cd {quote(data)} && "
        status = "--command=select pg_read_file('/proc/self/status', 0, 9999)"
        return Server(
            self._owned(script),
            ready=["/bin/sh", "-c", inside + join([*psql, "--command="])],
            port=port if address else None,
            processes={
                "postmaster": f'{inside}cat "/proc/$(head -n 1 postmaster.pid)/status"',
                "backend": inside + join([*psql, status]),
            },
            patience=self.site.patience(install.memory(settings, "shared_buffers")),
        )

    def client(self, address: str | None) -> PostgresClient:
        """Without an address, it goes through the socket of a node on this host."""
        endpoint = Endpoint(address or "/proc/self/fd/9", PORT)
        return PostgresClient(self.site, self.installation, (endpoint,), USER, DATABASE)

    def command(self, script: str, address: str | None, data: str = "") -> list[str]:
        """Run a client's script. Without an address, `data` is the folder with the socket."""
        (endpoint,) = self.client(address).endpoints
        login = {"PGHOST": endpoint.host, "PGPORT": PORT, "PGUSER": USER, "PGDATABASE": DATABASE}
        login |= {"PGSSLMODE": "disable", "PGCONNECT_TIMEOUT": 60}
        socket = "" if address else f"exec 9<{quote(data)}\n"
        return self.logged_in("PGPASSWORD", socket + script, **login)

    def on_template(
        self, script: str, address: str | None, settings: dict[str, str], what: str, limit: int
    ) -> None:
        """Run a client's script against a server on the template itself."""
        server = self.server(self.template, settings, address)
        command = self.command(script, address, self.template)
        self.site.set_up(Job(command, server, cwd="."), what, limit)

    def load(self, state: State, settings: dict[str, str], private: bool) -> str:
        """Creates the template unless it is there. Gives a name that no other loading has."""
        initdb = [f"{self.installation.bin}/initdb", f"--pgdata={TEMPLATE}", f"--username={USER}"]
        initdb += ["--auth=scram-sha-256", "--pwfile=secret", "--encoding=UTF8"]
        initdb.append(f"--locale={state.locale}")
        # initdb fits its config to the host, and twins are to have the same.
        absent = (
            f"there is no locale {state.locale}. Add it, as with `sudo localedef -i en_US -f UTF-8 "
            "en_US.UTF-8`, or choose another with `locale:`"
        )
        create = f"""set -e
[ -z "$(LC_ALL={quote(state.locale)} locale 2>&1 >/dev/null | grep LC_ALL)" ] ||
    {{ echo {quote(absent)} >&2; exit 1; }}
{join([*initdb, "--no-sync"])}
: >{TEMPLATE}/postgresql.conf; printf %s {quote(ACCESS)} >{TEMPLATE}/pg_hba.conf"""
        address, what = None if private else LOOPBACK, f"loading {state.name} into PostgreSQL"

        def fill(start: str) -> None:
            self.site.set_up(Job(self._owned(create)), "initdb", state.limit)
            script = start + state.load(self.client(address))
            self.on_template(script, address, settings | LOADING, what, state.limit)
            shrink = self.client(None).sql(self.client(None).file(SHRINK))
            self.on_template(shrink, None, SEALING, what, state.limit)

        return self.load_once(state, fill)

    def mirror(self, origin: "Home", mark: str, limit: int) -> None:
        """Gets the secret and the template of another host, unless it has them."""
        if self.mark() != mark:
            self.empty(origin.read("secret"), limit)
            transfer.copy(origin.site.host, origin.template, self.site.host, self.template, limit)
            self.finish(mark, limit)
