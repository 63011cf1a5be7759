"""The CPUs and the memory of a guest, with room for its twin.

Each vCPU is pinned, within as few L3 cache domains as hold them. Where two guests' memory does not
fit there, the baseline gets a like place on other NUMA nodes. On the paper's host that holds for
`medium` and `large`; the manifest then has `shared: false` in the guest's `pinning`.
"""

from contextlib import suppress
from dataclasses import dataclass

from teecost.config.model import GuestSpec
from teecost.errors import HostError, Unavailable
from teecost.hosts.guests.topology import Pinning, Topology, pin


@dataclass(frozen=True)
class Placement:
    # The CPU of each vCPU.
    vcpus: list[int]
    # All of the cache domains, for QEMU's other threads.
    cpus: list[int]
    nodes: list[int]
    domains: list[int]
    # False if the baseline has other domains than its targets.
    shared: bool


def _shape(pinning: Pinning) -> tuple[int, ...]:
    return len(pinning.cpus), len(pinning.nodes), len(pinning.domains)


def _pinnings(topology: Topology, guest: GuestSpec) -> tuple[Pinning, Pinning]:
    """The baseline's and the targets'. They are the same wherever two guests fit there."""
    own = pin(topology, guest.vcpus, guest.memory)
    if own != (both := pin(topology, guest.vcpus, 2 * guest.memory)):
        # The paper's sizes fill their nodes. A like place is nearer to it than far memory is.
        with suppress(Unavailable):
            other = pin(topology, guest.vcpus, guest.memory, avoid=own.nodes)
            room = sum(topology.memory[node] for node in other.nodes)
            if _shape(other) == _shape(own) and room >= guest.memory:
                return other, own
    return both, both


def place(topology: Topology, guest: GuestSpec, available: int) -> Placement:
    """`available` is the host's free memory in bytes."""
    baseline, target = _pinnings(topology, guest)
    if 2 * guest.memory > available:
        raise HostError(
            f"the two guests of a comparison take {2 * guest.memory / 2**30:.4g} GiB, and "
            f"{available / 2**30:.4g} GiB are available. Give the size {guest.size} less `memory:`."
        )
    chosen = target if guest.number else baseline
    cores = [core for d in topology.domains if d.number in chosen.domains for core in d.cores]
    # A core's second CPU is used only when no core is left.
    order = sorted((core.index(cpu), cpu) for core in cores for cpu in core)
    vcpus = [cpu for _, cpu in order[: guest.vcpus]]
    return Placement(vcpus, chosen.cpus, chosen.nodes, chosen.domains, baseline == target)
