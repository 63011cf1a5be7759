"""A host's sockets, NUMA nodes and cache domains, and where among them a guest goes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from teecost.errors import Unavailable
from teecost.hosts.cpu_list import numbers, ranges
from teecost.hosts.record import Record
from teecost.hosts.site import Site


@dataclass(frozen=True)
class Domain:
    """The cores that share an L3 cache, such as a CCD of an EPYC."""

    # Counted through all sockets, from 0.
    number: int
    socket: int
    # Several, where a processor is split into more nodes than it has caches.
    nodes: list[int]
    # The CPUs of each core.
    cores: list[list[int]]

    @property
    def cpus(self) -> list[int]:
        return sorted(cpu for core in self.cores for cpu in core)


@dataclass(frozen=True)
class Topology:
    domains: list[Domain]
    # The bytes of each NUMA node that has CPUs. A kernel without NUMA has no nodes.
    memory: dict[int, int]

    @property
    def sockets(self) -> list[list[Domain]]:
        count = len({domain.socket for domain in self.domains})
        return [[d for d in self.domains if d.socket == socket] for socket in range(count)]


@dataclass(frozen=True)
class Pinning:
    cpus: list[int]
    # Where the guest's memory should come from.
    nodes: list[int]
    domains: list[int]


def parse(record: Record) -> Topology:
    """From the facts of hosts/record.sh. A socket whose caches are hidden is one domain."""

    def groups(fact: str) -> list[set[int]]:
        return sorted((set(numbers(word)) for word in record.get(fact, "").split()), key=min)

    cores, caches = groups("topology_cores"), groups("topology_l3")
    listed = [word.split(":") for word in record.get("topology_nodes", "").split()]
    nodes = {int(node): set(numbers(cpus)) for node, _, cpus in listed if cpus}
    domains: list[Domain] = []
    for socket, cpus in enumerate(groups("topology_sockets")):
        left = [core for core in cores if min(core) in cpus]
        for cache in (*caches, cpus):
            if inside := [core for core in left if min(core) in cache]:
                left = [core for core in left if min(core) not in cache]
                near = sorted(node for node, its in nodes.items() if any(its & c for c in inside))
                domains.append(Domain(len(domains), socket, near, list(map(sorted, inside))))
    return Topology(domains, {int(node): int(kib or 0) << 10 for node, kib, cpus in listed if cpus})


def topology(site: Site) -> Topology:
    found = parse(site.record)
    if not found.domains:
        raise Unavailable(
            f"host {site.name} does not show its CPUs in /sys/devices/system/cpu, so a guest "
            "cannot be pinned. Mount sysfs there."
        )
    return found


def _fewest(domains: list[Domain], vcpus: int) -> list[Domain]:
    """Those that give every vCPU a CPU, or none if all of them do not."""
    largest = sorted(domains, key=lambda domain: -len(domain.cpus))
    for count in range(1, len(largest) + 1):
        if sum(len(domain.cpus) for domain in largest[:count]) >= vcpus:
            return largest[:count]
    return []


def _nodes(domains: Iterable[Domain]) -> list[int]:
    return sorted({node for domain in domains for node in domain.nodes})


def pin(topology: Topology, vcpus: int, memory: int = 0, avoid: Collection[int] = ()) -> Pinning:
    """Whole cache domains, as few as hold the vCPUs, on one socket and one node if they fit.

    As in Table II of Yan and Gopalan, they are the first ones of the last socket. The
    nodes are theirs, or if those lack `memory` bytes the socket's, or else all. The nodes in
    `avoid` and their domains are left out.
    """
    everything = [domain for domain in topology.domains if set(domain.nodes).isdisjoint(avoid)]
    sockets = [[domain for domain in own if domain in everything] for own in topology.sockets[::-1]]
    nodes = [[d for d in own if node in d.nodes] for own in sockets for node in _nodes(own)]
    fitting = [found for own in (*nodes, *sockets, everything) if (found := _fewest(own, vcpus))]
    if not fitting:
        have = sum(len(domain.cpus) for domain in everything)
        where = f" outside NUMA node {ranges(avoid)}" if avoid else ""
        raise Unavailable(
            f"a guest of {vcpus} vCPUs needs as many CPUs, and the host has {have}{where}. "
            "Choose a smaller size."
        )
    chosen = min(fitting, key=len)
    beside = [d for d in everything if d.socket in {domain.socket for domain in chosen}]
    for domains in (chosen, beside, everything):
        near = [node for node in _nodes(domains) if topology.memory[node]]
        if near and sum(topology.memory[node] for node in near) >= memory:
            break
    return Pinning(
        sorted(cpu for domain in chosen for cpu in domain.cpus),
        near,
        sorted(domain.number for domain in chosen),
    )
