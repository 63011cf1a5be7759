"""PostgreSQL: finds it, loads a state once, and brings that to every node's host."""

from collections.abc import Mapping

from teecost.engines.base import PRIVATE, Cluster, Installation, Roles, State, place
from teecost.engines.engine import Engine
from teecost.engines.home import folder_name
from teecost.engines.postgres import enclave
from teecost.engines.postgres.cluster import DEFAULTS, PostgresCluster
from teecost.engines.postgres.home import Home
from teecost.engines.postgres.install import find
from teecost.engines.postgres.queries import Psql
from teecost.engines.postgres.tpcc import Tpcc
from teecost.engines.postgres.ycsb import Pgbench
from teecost.engines.storage import ORDINARY, Venue, copy_for
from teecost.errors import TeecostError
from teecost.hosts.job import CLIENT, LOCAL_CLIENT, SERVER, Footprint
from teecost.hosts.site import Site
from teecost.targets.base import TMPFS


class Postgres(Engine):
    name = "postgres"
    title = "PostgreSQL"
    needs = ("postgres", "privileges")
    queries, tpcc, ycsb = Psql(), Tpcc(), Pgbench()
    not_on: Mapping[str, str] = dict.fromkeys(
        ("sgx", "gramine"), "its processes share memory, which Gramine cannot give them"
    )
    substitute = "duckdb"

    def footprint(self, settings: dict[str, str], size: int, writes: bool) -> Footprint:
        return enclave.footprint(settings, size, writes)

    def find(self, site: Site) -> Installation:
        return site.once(self.name, lambda: find(site))

    def cluster(
        self,
        site: Roles,
        layout: str,
        state: State,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        placement = place(site, layout)
        first = placement.nodes[SERVER]
        version = self.find(first).version
        for other in placement.nodes.values():
            if (theirs := self.find(other).version) != version:
                raise TeecostError(
                    f"the nodes of a cluster differ: host {first.name} has PostgreSQL {version}, "
                    f"and host {other.name} has {theirs}. Install one version."
                )
        self.find(placement.client)  # so that it is missed before the loading, not after
        name = folder_name(self.name, version, state)
        primary = Home(first, self.find(first), f"{first.host.workdir}/{name}")
        mark = primary.load(state, DEFAULTS | settings, private=layout == PRIVATE)

        def home(on: Site) -> Home:
            # Twins may share this host, and each has a template and a secret of its own.
            elsewhere = Home(on, self.find(on), f"{on.host.workdir}/{name}-{mark}")
            return primary if on is first else elsewhere

        nodes = {node: home(on) for node, on in placement.nodes.items()}
        for one in nodes.values():
            one.mirror(primary, mark, state.limit)
        if (outside := home(placement.client)) not in nodes.values():
            outside.keep(primary.read("secret"))
        address: str | None = placement.address(SERVER)
        role = CLIENT
        if venue.storage == TMPFS:
            # No socket file leads into such an enclave, so its twin is reached by TCP as well.
            settings, role = (
                enclave.SETTINGS | settings,
                LOCAL_CLIENT if layout == PRIVATE else role,
            )
        elif layout == PRIVATE and venue.tcp:
            role = LOCAL_CLIENT
        elif layout == PRIVATE:
            address, role = None, SERVER
        copies = {
            node: copy_for(one.site, one.folder, node, venue, state.limit)
            for node, one in nodes.items()
        }
        return PostgresCluster(
            outside.client(address), nodes, copies, outside, role, address, settings, state.limit
        )


ENGINE = Postgres()
