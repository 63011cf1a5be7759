"""CockroachDB, from a binary that the user supplies.

Commands and parsers follow the manuals of v23.1 and v26.2, and have run only against a stand-in.
Nodes use TLS with generated certificates, whose authority's key is deleted once they are signed.
Diagnostics, crash reports and the check for updates are off.

Without a licence key, a cluster is cut to five transactions at a time once it is seven days old. So
one that is four days old is loaded anew, and a run fails after six and a half.

`cockroach workload` serves pprof and Prometheus on every interface, and has no flag for an address.
teecost gives it the port -1 for both, so it logs two errors and opens neither.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from shlex import join

from teecost.engines.base import PRIVATE, Cluster, Installation, Roles, State, place
from teecost.engines.cockroach import loading
from teecost.engines.cockroach.client import CockroachClient
from teecost.engines.cockroach.nodes import Nodes
from teecost.engines.cockroach.queries import Shell
from teecost.engines.cockroach.tpcc import Workload as TpccWorkload
from teecost.engines.cockroach.ycsb import Workload as YcsbWorkload
from teecost.engines.engine import Engine
from teecost.engines.storage import ORDINARY, Venue
from teecost.errors import Unavailable
from teecost.files import digest
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.hosts.site import Site

OLDEST = (23, 1)
FIND = """program=$(command -v cockroach) || exit
(cd "${program%/*}" && pwd); "$program" version --build-tag"""
# The defaults differ by release, or are a share of the host's memory. The cache is the paper's.
MEMORY = {"cache": "128MiB", "max-sql-memory": "1GiB", "max-tsdb-memory": "64MiB"}
# For restored nodes to find each other again.
REJOIN_SECONDS = 300


def _find(site: Site) -> Installation:
    lines = site.host.execute(FIND).stdout.decode(errors="replace").splitlines()
    tag = re.match(r"v(\d+)\.(\d+)\.", lines[1]) if len(lines) == 2 else None
    if not tag or (int(tag[1]), int(tag[2])) < OLDEST:
        found = f"CockroachDB {lines[1]}" if tag else "no CockroachDB that starts"
        raise Unavailable(
            f"host {site.name} has {found}. Get v{OLDEST[0]}.{OLDEST[1]} or later from its makers, "
            "and name the folder of `cockroach` in the host's `path:`."
        )
    return Installation(lines[0], lines[1])


@dataclass
class CockroachCluster(Cluster):
    client: CockroachClient
    nodes: Nodes
    private: bool
    # When it was initialised, by the clock of its first node.
    born: int
    limit: int

    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        """It restores whatever `writes` says, since an idle node writes too."""
        waiting = loading.age_check(self.nodes, self.born) + self.client.replicated(REJOIN_SECONDS)
        command = self.client.shell(waiting + script)
        tools = {
            "cockroach": self.client.installation.version,
            "cockroach settings": join(self.nodes.options),
        } | tools
        servers = {name: self.nodes.server(name) for name in self.nodes.sites}
        job = Job(command, cwd=".", tools=tools, reset=lambda: self.nodes.restore(self.limit))
        if len(self.nodes.sites) > 1:
            job = replace(job, expires=self.born + loading.REBUILT_AFTER)
        if self.private:
            return replace(job, server=servers[SERVER])
        return replace(job, role=CLIENT, services=servers)


class Cockroach(Engine):
    name = "cockroach"
    title = "CockroachDB"
    needs = ("CockroachDB",)
    queries, tpcc, ycsb = Shell(), TpccWorkload(), YcsbWorkload()
    not_on: Mapping[str, str] = dict.fromkeys(
        ("sgx", "gramine", "nitro"), "teecost has no launch for its nodes in an enclave"
    ) | {"proxied": "teecost has no launch for its nodes behind proxies"}

    def find(self, site: Site) -> Installation:
        return site.once("cockroach", lambda: _find(site))

    def cluster(
        self,
        site: Roles,
        layout: str,
        state: State,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        """`settings` are flags of `cockroach start`."""
        placement = place(site, layout)
        hosts = {one.name: one for one in (*placement.nodes.values(), placement.client)}
        found = {name: self.find(one) for name, one in hosts.items()}
        if len({one.version for one in found.values()}) > 1:
            listed = ", ".join(f"{name} has {one.version}" for name, one in found.items())
            raise Unavailable(f"a cluster's hosts need one release of CockroachDB, and {listed}.")
        where = {name: (one.name, placement.address(name)) for name, one in placement.nodes.items()}
        key = digest([found[placement.client.name].version, state.recipe, where, loading.SET_UP])
        nodes = Nodes(placement, found, f"{state.name}-{key[:12]}", MEMORY | settings)
        born = loading.ensure(nodes, state)
        loading.admit(nodes, placement.client)
        client = nodes.client(placement.client)
        return CockroachCluster(client, nodes, layout == PRIVATE, born, state.limit)


ENGINE = Cockroach()
