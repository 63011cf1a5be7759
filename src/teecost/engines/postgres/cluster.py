"""A primary alone, or with two standbys of which any one has to flush each commit.

The primary takes all requests, and a commit waits until either of two standbys has flushed it (`ANY
1`). A run fails unless both are in the quorum when its client starts and when it ends. It keeps
`replication-before.csv`, `replication-after.csv`, `settings.csv` and each node's log.

The data is loaded once on the target's host, and copied to the other nodes' hosts by way of your
machine. Before a run, and outside its time, each node gets a fresh copy; read-only runs reuse
theirs. Without reflinks (XFS and Btrfs have them) that takes the data's size on disk once for the
host, once for each node on it, and once more during a transfer. These folders stay in the
`workdir`; delete them between campaigns as you like.

The manifest has the settings, which have to agree between twins, and the mitigation's state in each
node's postmaster and in a backend. A wrong state fails the run.
"""

from dataclasses import dataclass, replace
from shlex import join

from teecost.engines.base import Client, Cluster
from teecost.engines.postgres import enclave, install
from teecost.engines.postgres.home import PORT, USER, Home
from teecost.engines.storage import Copy, restore
from teecost.hosts.job import SERVER, Job, Server

# What an experiment may change, of all that differs between versions or that a run relies on.
DEFAULTS = {"shared_buffers": "128MB", "restart_after_crash": "off"}
SETTINGS = """select name, setting, unit from pg_settings
where source <> 'default' and name <> 'application_name' or name = 'fsync' order by name;
"""
REPLICATION = """select application_name, state, sync_state, flush_lsn, flush_lag,
    current_setting('synchronous_commit') as synchronous_commit,
    current_setting('synchronous_standby_names') as synchronous_standby_names
from pg_stat_replication order by application_name;
"""
AWAIT_QUORUM = """do $$ declare missing text; begin
    loop
        perform pg_stat_clear_snapshot();
        select string_agg(name, ' and ') into missing from unnest(array[{names}]) name
        where name not in (select application_name from pg_stat_replication
            where state = 'streaming' and sync_state = 'quorum' and flush_lsn is not null);
        exit when missing is null;
        if clock_timestamp() > now() + interval '{seconds} s' then
            raise 'the quorum lacks % {when}; see its log', missing;
        end if;
        perform pg_sleep(0.01);
    end loop;
end $$;
"""
JOIN_SECONDS = 60


@dataclass
class PostgresCluster(Cluster):
    client: Client
    # By the name of each one's service. The first is the primary.
    nodes: dict[str, Home]
    copies: dict[str, Copy]
    # That of the client, which needs the secret.
    outside: Home
    role: str
    # The primary's, or None if it has only its socket. Standbys never listen on the network.
    address: str | None
    settings: dict[str, str]
    limit: int

    @property
    def _standbys(self) -> list[str]:
        return [node for node in self.nodes if node != SERVER]

    def _settings(self, writes: bool) -> dict[str, str]:
        """Those that all nodes have."""
        found = DEFAULTS | self.settings
        if not writes:
            found["default_transaction_read_only"] = "on"
        if self._standbys:
            # The standby that commits do not wait for may fall behind by this much log.
            old = install.major(self.nodes[SERVER].installation) < 13
            found = ({"wal_keep_segments": "256"} if old else {"wal_keep_size": "4GB"}) | found
            found |= {"synchronous_commit": "on", "wal_retrieve_retry_interval": "50ms"}
            names = ", ".join(f'"{node}"' for node in self._standbys)
            found["synchronous_standby_names"] = f"ANY 1 ({names})"
        return found

    def _restore(self, writes: bool) -> None:
        follow = {
            self.copies[node].folder: "cp -p PG_VERSION standby.signal" for node in self._standbys
        }
        restore(list(self.copies.values()), writes, self.limit, follow, "postmaster.pid")

    def _witnessed(self, script: str) -> str:
        """Keeps what the primary ran with, and fails unless the quorum is whole at both ends."""

        def ask(query: str, name: str) -> str:
            return f"{self.client.sql(self.client.file(query))} >output/{name}.csv\n"

        def quorum(when: str, seconds: int) -> str:
            names = ", ".join(f"'{node}'" for node in self._standbys)
            wait = AWAIT_QUORUM.format(names=names, seconds=seconds, when=f"{when} the run")
            return ask(f"\\set VERBOSITY terse\n{wait}{REPLICATION}", f"replication-{when}")

        middle = f"{ask(SETTINGS, 'settings')}(\n{script}\n)\n"
        if not self._standbys:
            return middle
        return quorum("before", JOIN_SECONDS) + middle + quorum("after", 0)

    def _primary(self, settings: dict[str, str], writes: bool) -> Server:
        home, copy = self.nodes[SERVER], self.copies[SERVER]

        def make(address: str | None, port: int) -> Server:
            return home.server(copy.folder, settings, address, writes, port)

        if not self.address:
            return make(None, PORT)
        return copy.venue.target.serve(home.site, self.address, PORT, make)

    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        settings, primary = self._settings(writes), self.nodes[SERVER]
        copy = self.copies[SERVER]
        footprint, programs = copy.placed(enclave.footprint(settings, copy.size, writes)), None
        if self.address and copy.venue.target.isolated:
            programs, inputs = enclave.files(primary, self.limit)
            footprint = replace(footprint, inputs=inputs)
            server = enclave.server(primary, copy, settings, self.address)
        else:
            server = self._primary(settings, writes)
        servers = {SERVER: replace(server, command=copy.around(server.command))}
        for node in self._standbys:
            source = f"host={self.address} port={PORT} user={USER} application_name={node}"
            own = settings | {"primary_conninfo": f"{source} sslmode=disable"}
            servers[node] = self.nodes[node].server(
                self.copies[node].folder, own, None, discard=writes
            )
        tools = {
            "postgres": primary.installation.version,
            "postgres client": self.outside.installation.version,
            "postgres settings": join(f"{name}={settings[name]}" for name in sorted(settings)),
        } | tools
        return Job(
            self.outside.command(self._witnessed(script), self.address, copy.folder),
            server=None if self.address else servers[SERVER],
            cwd=".",
            tools=tools,
            role=self.role,
            footprint=footprint,
            programs=programs,
            services=servers if self.address else {},
            reset=lambda: self._restore(writes),
        )
