"""Refuses a size that a host cannot hold, before hours of loading."""

from collections import Counter

from teecost.engines.base import Placement
from teecost.errors import Unavailable
from teecost.experiments.machine import machine
from teecost.hosts.site import Site

FIX = "Give tpcc fewer `warehouses`"


def require_disk(placement: Placement, state_bytes: int) -> None:
    """A host keeps the loaded state, and a copy for each of its nodes that grows during a run."""
    sites = {site.name: site for site in placement.nodes.values()}
    for name, nodes in Counter(site.name for site in placement.nodes.values()).items():
        host, needed = sites[name].host, state_bytes * (1 + 1.5 * nodes)
        if (free := host.count_free_bytes()) < needed:
            raise Unavailable(
                f"host {name} has {free / 1e9:,.1f} GB free in {host.workdir}, and this size "
                f"needs {needed / 1e9:,.1f} GB. {FIX}, or set `workdir:` to a larger disk."
            )


def require_memory(site: Site, terminals: int, each: int) -> None:
    if (memory := machine(site).memory) < terminals * each:
        raise Unavailable(
            f"host {site.name} has {memory / 1e9:,.1f} GB of memory, and the connections of "
            f"{terminals:,} terminals need {terminals * each / 1e9:,.1f} GB. {FIX}, or "
            "`waits: false`."
        )
