"""PostgreSQL: finds it, loads a state once, and brings that to every node's host."""

from teecost.engines.base import PRIVATE, Cluster, Engine, Installation, Roles, State, place
from teecost.engines.postgres_cluster import DEFAULTS, PostgresCluster
from teecost.engines.postgres_home import Home
from teecost.engines.postgres_install import find
from teecost.errors import TeecostError
from teecost.files import digest
from teecost.hosts.job import SERVER
from teecost.hosts.site import Site


class Postgres(Engine):
    name = "postgres"
    title = "PostgreSQL"
    needs = ("postgres", "privileges")

    def find(self, site: Site) -> Installation:
        return site.once(self.name, lambda: find(site))

    def cluster(self, site: Roles, layout: str, state: State, settings: dict[str, str]) -> Cluster:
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
        name = f"{state.name}-{digest([self.name, version, state.recipe])[:12]}"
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
        address = None if layout == PRIVATE else placement.address(SERVER)
        return PostgresCluster(
            outside.client(address), nodes, outside, address, settings, state.limit
        )
