"""One state's folder on one host, and the commands that work in it.

It holds `secret`, the cleanly shut down `template`, and a copy of that for each node.
"""

import io
import secrets
from dataclasses import dataclass
from shlex import join, quote

from teecost.engines import postgres_install as install
from teecost.engines.base import LOOPBACK, Client, Endpoint, Installation, State
from teecost.hosts import transfer
from teecost.hosts.job import Job, Server
from teecost.hosts.site import Site

USER, DATABASE, TEMPLATE = "teecost", "postgres", "template"
# Neither a system's PostgreSQL nor an outgoing connection gets this one.
PORT = 25432
# A socket's path may have 107 bytes. Through /proc it is short however deep the folder.
SOCKETS = "/proc/self/cwd"
# No PGHOST, PGOPTIONS or the like may redirect a client or change a server.
CLEAN = ["env", "-i", "LC_ALL=C", "PATH=/usr/bin:/bin"]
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
        return join([f"{self.installation.bin}/psql", *options])


@dataclass(frozen=True)
class Home:
    site: Site
    installation: Installation
    folder: str

    @property
    def _as_owner(self) -> list[str]:
        claim = lambda: install.claim(self.site, self.installation, self.folder)  # noqa: E731
        return self.site.once(("owner", self.folder), claim)

    def _owned(self, script: str) -> list[str]:
        return [
            *self._as_owner,
            *CLEAN,
            "/bin/sh",
            "-c",
            f"cd {quote(self.folder)} || exit\n{script}",
        ]

    def read(self, name: str) -> str:
        """A small file's text, which is empty if there is no such file."""
        return self.site.host.run(f"cat {quote(f'{self.folder}/{name}')} 2>/dev/null || true")

    def keep(self, secret: str) -> None:
        """It travels as input, since a command line is there for all users to read."""
        self.site.host.run(
            f"umask 077; mkdir -p {quote(self.folder)}; cd {quote(self.folder)}\n"
            'read -r secret; echo "$secret" >secret; chown --reference=. secret',
            stdin=io.BytesIO(f"{secret}\n".encode()),
        )

    def server(
        self, node: str, settings: dict[str, str], address: str | None, discard: bool = False
    ) -> Server:
        """With `discard` it stops without the checkpoint, for a copy that nobody needs again."""
        own = {"listen_addresses": address or "", "port": PORT, "unix_socket_directories": SOCKETS}
        options = [f"--{name}={value}" for name, value in (settings | own).items()]
        # A standby logs in with the secret. The default signal would wait for every client.
        script = f"""read -r PGPASSWORD <secret; export PGPASSWORD
{join([f"{self.installation.bin}/postgres", "-D", node, *options])} &
trap 'kill -{"QUIT" if discard else "INT"} $!; wait $!; exit' TERM
wait $!"""
        login = [f"--host={SOCKETS}", f"--port={PORT}", f"--username={USER}", DATABASE]
        psql = [*CLEAN, f"{self.installation.bin}/psql", "--no-psqlrc", "-At", *login]
        inside = f"cd {quote(f'{self.folder}/{node}')} && "
        status = "--command=select pg_read_file('/proc/self/status', 0, 9999)"
        return Server(
            self._owned(script),
            ready=["/bin/sh", "-c", inside + join([*psql, "--command="])],
            port=PORT if address else None,
            processes={
                "postmaster": f'{inside}cat "/proc/$(head -n 1 postmaster.pid)/status"',
                "backend": inside + join([*psql, status]),
            },
        )

    def client(self, address: str | None) -> PostgresClient:
        """Without an address, it goes through the socket of a node on this host."""
        endpoint = Endpoint(address or "/proc/self/fd/9", PORT)
        return PostgresClient(self.site, self.installation, (endpoint,), USER, DATABASE)

    def command(self, script: str, address: str | None, node: str) -> list[str]:
        """Runs a client's script."""
        (endpoint,) = self.client(address).endpoints
        login = {"PGHOST": endpoint.host, "PGPORT": PORT, "PGUSER": USER, "PGDATABASE": DATABASE}
        login |= {"PGSSLMODE": "disable", "PGCONNECT_TIMEOUT": 60}
        lines = [
            f"read -r PGPASSWORD <{quote(self.folder)}/secret",
            join(["export", "PGPASSWORD", *(f"{name}={value}" for name, value in login.items())]),
            *([] if address else [f"exec 9<{quote(f'{self.folder}/{node}')}"]),
            script,
        ]
        clean = 'exec env -i LC_ALL=C PATH="$PATH" HOME="$HOME" /bin/sh -ec "$0"'
        return ["/bin/sh", "-c", clean, "\n".join(lines)]

    def _empty(self, secret: str, limit: int) -> None:
        self._as_owner  # noqa: B018 (it makes the folder)
        self.site.host.run(f"cd {quote(self.folder)}; rm -rf loaded ./*", limit)
        self.keep(secret)

    def _finish(self, mark: str, limit: int) -> None:
        # Written back now, or the kernel would do it while something is timed.
        self.site.host.run(
            f"cd {quote(self.folder)}; rm -rf input; chown -R --reference=. {TEMPLATE}\n"
            f"sync -f .; echo {mark} >loaded",
            limit,
        )

    def load(self, state: State, settings: dict[str, str], private: bool) -> str:
        """Creates the template unless it is there. Gives a name that no other loading has."""
        if mark := self.read("loaded"):
            return mark
        self._empty(secrets.token_hex(32), state.limit)
        initdb = [f"{self.installation.bin}/initdb", f"--pgdata={TEMPLATE}", f"--username={USER}"]
        initdb += ["--auth=scram-sha-256", "--pwfile=secret", "--locale=C", "--encoding=UTF8"]
        # initdb fits its config to the host, and twins are to have the same.
        create = f"""set -e; {join([*initdb, "--no-sync"])}
: >{TEMPLATE}/postgresql.conf; printf %s {quote(ACCESS)} >{TEMPLATE}/pg_hba.conf"""
        self.site.set_up(Job(self._owned(create)), "initdb", state.limit)

        def run(script: str, address: str | None, settings: dict[str, str]) -> None:
            command = self.command(script, address, TEMPLATE)
            job = Job(command, self.server(TEMPLATE, settings, address), cwd=".")
            self.site.set_up(job, f"loading {state.name} into PostgreSQL", state.limit)

        address, link = None if private else LOOPBACK, ""
        if state.data:
            self.site.host.upload(state.data(), f"{self.folder}/input")
            link = f"ln -s {quote(self.folder)}/input input\n"
        run(link + state.load(self.client(address)), address, settings | LOADING)
        run(self.client(None).sql(self.client(None).file(SHRINK)), None, SEALING)
        self._finish(mark := secrets.token_hex(4), state.limit)
        return mark

    def mirror(self, origin: "Home", mark: str, limit: int) -> None:
        """Gets the secret and the template of another host, unless it has them."""
        if self.read("loaded") != mark:
            self._empty(origin.read("secret"), limit)
            there, here = (f"{home.folder}/{TEMPLATE}" for home in (origin, self))
            transfer.copy(origin.site.host, there, self.site.host, here, limit)
            self._finish(mark, limit)
