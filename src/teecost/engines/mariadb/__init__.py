"""MariaDB from the host's packages: one node, whose one process also runs under Gramine.

On every kind of target it has the settings that Gramine needs, so that all run one configuration:
no Unix socket, no asynchronous or direct I/O, eight malloc arenas, and a buffer pool that cannot
grow. The pool has 128 MiB and as much again for each warehouse, up to 8 GiB. Each run keeps
`settings.csv`.
"""

import re
from dataclasses import dataclass, replace
from posixpath import dirname
from shlex import join, quote

from teecost.engines.base import SINGLE, Client, Cluster, Installation, Roles, State, place
from teecost.engines.engine import Engine
from teecost.engines.home import folder_name
from teecost.engines.mariadb.home import ARENAS, PORT, Home, memory, program
from teecost.engines.mariadb.tpcc import Tpcc
from teecost.engines.storage import ORDINARY, Copy, Venue, copy_for, restore
from teecost.errors import Unavailable
from teecost.hosts import packages
from teecost.hosts.job import CLIENT, SERVER, Data, Footprint, Job, Server
from teecost.hosts.site import Site

OLDEST = (10, 5)
DEFAULTS = {
    "max-connections": "20",
    "innodb-buffer-pool-size": "128M",
    "innodb-log-file-size": "32M",
    # MariaDB writes its log by direct I/O where it can read the disk's block size from /sys, and so
    # not under Gramine. Versions before 10.8 lack the option, and follow --innodb-flush-method.
    "loose-innodb-log-file-buffering": "ON",
}
# A run's copy is not needed again, so the server stops without writing its buffers.
DISCARDING = {"innodb-fast-shutdown": "2"}
SETTINGS = """select lower(variable_name) as name, global_value as setting
from information_schema.system_variables
where global_value_origin = 'COMMAND-LINE' or variable_name = 'innodb_flush_log_at_trx_commit'
order by 1;
"""
# The program with the caches of Aria and MyISAM, and what each connection adds.
SERVER_BYTES, CONNECTION_BYTES = 512 << 20, 2 << 20
# InnoDB's pool and the server's own threads, each with a stack of 8 MiB.
HELPERS, STACK = 40, 8 << 20


def _find(site: Site) -> Installation:
    for name in ("mariadbd", "mariadb", "mariadb-install-db"):
        if not program(site, name):
            fix = packages.how_to_install("mariadb", packages.os_id(site.host))
            raise Unavailable(f"host {site.name} has no MariaDB ({name} is not found). {fix}")
    printed = site.host.run(f"{quote(program(site, 'mariadbd'))} --no-defaults --version")
    found = re.search(r" Ver ((\d+)\.(\d+)\S*)", printed)
    if not found or (int(found[2]), int(found[3])) < OLDEST:
        raise Unavailable(f"host {site.name} has {printed}. Install MariaDB 10.5 or later.")
    return Installation(dirname(program(site, "mariadbd")), found[1])


@dataclass
class Node(Cluster):
    client: Client
    home: Home
    # That of the client, which needs the secret.
    outside: Home
    copy: Copy
    settings: dict[str, str]
    limit: int

    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        """It restores whatever `writes` says, since the server stops as in a crash."""
        copy, entry, site = self.copy, self.client.endpoints[0].host, self.home.site

        def make(address: str, port: int) -> Server:
            return self.home.server(self.settings | DISCARDING, entry, address, port, copy.cwd)

        server = copy.venue.target.serve(site, entry, PORT, make)

        record = f"{self.client.sql(self.client.file(SETTINGS))} >output/settings.csv\n"
        tools = {
            "mariadb": self.home.installation.version,
            "mariadb binary": site.checksum(program(site, "mariadbd")),
            "mariadb settings": join(f"{k}={v}" for k, v in sorted(self.settings.items())),
        } | tools
        return Job(
            self.outside.command(record + script),
            cwd=".",
            tools=tools,
            role=CLIENT,
            services={SERVER: replace(server, command=copy.around(server.command))},
            footprint=copy.placed(ENGINE.footprint(self.settings, copy.size, writes)),
            programs=(program(site, "mariadbd"),),
            reset=lambda: restore([copy], True, self.limit),
        )


class Mariadb(Engine):
    name = "mariadb"
    title = "MariaDB"
    needs = ("mariadb",)
    tpcc = Tpcc()
    layouts = (SINGLE,)

    def find(self, site: Site) -> Installation:
        return site.once(self.name, lambda: _find(site))

    def footprint(self, settings: dict[str, str], size: int, writes: bool) -> Footprint:
        settings = DEFAULTS | settings
        connections = int(settings["max-connections"])
        # InnoDB's records of its buffers add a sixteenth.
        buffers = memory(settings, "innodb-buffer-pool-size") * 17 // 16
        return Footprint(
            SERVER_BYTES + buffers + connections * CONNECTION_BYTES,
            HELPERS + connections,
            pinned=False,
            reserved=ARENAS * (64 << 20) + HELPERS * STACK,
            data=Data("", size * 3 // 2 + memory(settings, "innodb-log-file-size")),
        )

    def cluster(
        self,
        site: Roles,
        layout: str,
        state: State,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        """`settings` are options of mariadbd."""
        placement, settings = place(site, layout), DEFAULTS | settings
        own, other = placement.nodes[SERVER], placement.client
        theirs = self.find(other)  # so that it is missed before the loading, not after
        name = folder_name(self.name, self.find(own).version, state)
        home = outside = Home(own, self.find(own), f"{own.host.workdir}/{name}")
        mark = home.load(state, settings)
        if other is not own:
            # Twins may share this host, and each has a secret of its own.
            outside = Home(other, theirs, f"{other.host.workdir}/{name}-{mark}")
            outside.keep(home.read("secret"))
        copy = copy_for(own, home.folder, SERVER, venue, state.limit)
        client = outside.client(placement.address(SERVER))
        return Node(client, home, outside, copy, settings, state.limit)


ENGINE = Mariadb()
