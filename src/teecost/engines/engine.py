"""The contract of a database engine: how to find it, load a database, and start its nodes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from teecost.engines.base import LAYOUTS, Cluster, Installation, Roles, State
from teecost.engines.drivers.queries import Driver as Queries
from teecost.engines.drivers.tpcc import Driver as Tpcc
from teecost.engines.drivers.ycsb import Driver as Ycsb
from teecost.engines.storage import ORDINARY, Venue
from teecost.hosts.job import Footprint
from teecost.hosts.site import Site


class Engine(ABC):
    """One engine. Its folder also has a packages.yaml, with the packages that hosts need for it."""

    # The name of its folder.
    name: str
    # Its name as its makers write it.
    title = ""
    # The tools that its nodes and clients need on a host, as keys of `needs` in packages.yaml.
    needs: tuple[str, ...] = ()
    # It has a driver for each workload that it can run. `queries` serves tpch, plans and sql.
    queries: Queries | None = None
    tpcc: Tpcc | None = None
    ycsb: Ycsb | None = None
    layouts: tuple[str, ...] = LAYOUTS
    # The kinds of target on which it cannot run, each with the reason.
    not_on: Mapping[str, str] = {}
    # The engine that is measured instead on a host that lacks this one, if no engine was named.
    substitute: str | None = None

    @abstractmethod
    def find(self, site: Site) -> Installation:
        """Find its programs on the host. If there are none, raise `Unavailable` with the fix."""

    @abstractmethod
    def cluster(
        self,
        site: Roles,
        layout: str,
        state: State,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        """Load the database `state` on the hosts that lack it, and return its nodes.

        `settings` are the engine's own. They have to depend on the case alone and never on the
        host, so that both sides of a comparison get the same.
        """

    def footprint(self, settings: dict[str, str], size: int, writes: bool) -> Footprint | None:
        """Estimate the memory and threads of one node with `size` bytes of data, for an enclave."""
        return None
