"""The CPUs and memory that an enclave takes, and that a parent's allocator sets aside.

An enclave gets four times the sum of its files and 64 MiB, 256 MiB for Linux, and 5/4 of a kernel's
data, or of a database's buffers and files, or else 768 MiB. That is rounded up to whole GiB, as is
your own `memory`, because the pool's pages should be of that size. A run's wall time includes the
launch, and its CPU time is the parent's part alone. The times that experiments report include none.
"""

from dataclasses import dataclass
from shlex import quote
from typing import TYPE_CHECKING

import yaml

from teecost.config.model import EnclaveSpec
from teecost.errors import HostError, Unavailable
from teecost.hosts.cpu_list import numbers
from teecost.hosts.job import Job

if TYPE_CHECKING:
    from teecost.hosts.base import Host

ALLOCATOR = "/etc/nitro_enclaves/allocator.yaml"
POOL = "/sys/module/nitro_enclaves/parameters/ne_cpus"
HUGE_PAGES = "/sys/kernel/mm/hugepages"
MIB, GIB = 1 << 20, 1 << 30
# What an image has beside our files: the enclave's kernel and init.
BOOT = 64 * MIB
# For Linux itself; and for a job that states no footprint, such as Redis with a thousand clients.
SYSTEM, USUAL = 256 * MIB, 768 * MIB
# More than an image's programs and libraries take.
PROGRAMS = 64 * MIB
# The share of a NUMA node's memory that Linux can still give as huge pages.
NODE_SHARE = 7 / 8


@dataclass(frozen=True)
class Room:
    cpus: int
    mib: int

    def __str__(self) -> str:
        return f"{self.cpus} CPUs and {self.mib} MiB"

    def __mul__(self, enclaves: int) -> "Room":
        return Room(self.cpus * enclaves, self.mib * enclaves)

    def __or__(self, other: "Room") -> "Room":
        """The least that holds either."""
        return Room(max(self.cpus, other.cpus), max(self.mib, other.mib))

    def __and__(self, other: "Room") -> "Room":
        """The most that either holds."""
        return Room(min(self.cpus, other.cpus), min(self.mib, other.mib))

    def holds(self, other: "Room") -> bool:
        return self | other == self


def _rounded(amount: int, step: int) -> int:
    return -(-amount // step) * step


@dataclass(frozen=True)
class Parent:
    # Of the instance, with what the allocator has taken. It is never more than `node`.
    half: Room
    threads_per_core: int
    # The CPUs that the driver holds now, which are offline for the parent.
    pooled: int
    # The most that the allocator can give. It takes all from one NUMA node, without CPU 0's core.
    node: Room


def parent(host: "Host", record: dict[str, str]) -> Parent:
    listed = host.execute(f"cat {quote(POOL)}").stdout.decode().strip()
    pooled = len(numbers(listed)) if listed[:1].isdigit() else 0
    siblings = max(len(numbers(core)) for core in record.get("topology_cores", "0").split())
    step = max(2, siblings)
    cpus, mib = int(record["cpus"]) + pooled, int(record["memory_kib"]) >> 10
    nodes = int(record.get("numa_nodes", 1))
    node = Room(
        max(step, cpus // nodes if nodes > 1 else cpus - siblings), int(NODE_SHARE * mib / nodes)
    )
    half = Room(max(step, cpus // 2 // step * step), mib // 2)
    return Parent(half & node, siblings, pooled, node)


def room(spec: EnclaveSpec, on: Parent, job: Job, files: int) -> Room:
    """Of one enclave with `files` bytes in its image. Raises `Unavailable` if `spec` is less."""
    footprint, siblings = job.footprint, on.threads_per_core
    pinned = footprint is not None and footprint.pinned
    threads = footprint.threads if footprint and pinned else 1
    # A kernel gets a core for each thread, as its baseline does; a server half, as in the paper.
    usual = _rounded(threads * siblings, 2) if pinned else on.half.cpus
    cpus = job.vcpus or spec.vcpus or usual
    if cpus % siblings:
        raise Unavailable(
            f"an enclave takes whole cores, so its `vcpus:` has to be a multiple of {siblings}."
        )
    if cpus < threads * siblings:
        raise Unavailable(
            f"{threads} threads need as many cores, and the enclave has {cpus // siblings}. Raise "
            "its `vcpus:`, or leave that out."
        )
    # nitro-cli demands four times the image, whose files then stay in that memory.
    work = USUAL
    if footprint:
        data = footprint.data.size if footprint.data else 0
        work = (footprint.memory + footprint.outside + data) * 5 // 4
    needed = _rounded(4 * (files + BOOT) + SYSTEM + work, 64 * MIB)
    if spec.memory and spec.memory < needed:
        raise Unavailable(
            f"the enclave needs {needed // MIB} MiB, and has {spec.memory // MIB}. Raise its "
            "`memory:`, or leave that out."
        )
    # The pool should be made of 1 GiB pages, and nitro-cli takes a whole one for any remainder.
    return Room(cpus, _rounded(spec.memory or needed, GIB) // MIB)


def guess_files(job: Job) -> int:
    """Estimate the bytes in the image of a job that is not prepared. Its inputs are in it too."""
    return PROGRAMS + (job.footprint.memory if job.footprint and job.footprint.inputs else 0)


def count_small_pages(host: "Host") -> int:
    """Give the pool's pages of 2 MiB, which the allocator takes when it finds no free GiB.

    Each may become a region of an enclave's memory, and the driver allows only so many of those.
    """
    return int(host.execute(f"cat {quote(HUGE_PAGES)}/hugepages-2048kB/nr_hugepages").stdout or 0)


def reserved(host: "Host") -> Room:
    """What the allocator's file asks for. Nothing if there is none."""
    text = host.execute(f"cat {quote(ALLOCATOR)}").stdout
    try:
        found = yaml.load(text, yaml.BaseLoader) or []
        pools = found if isinstance(found, list) else [found]
        cpus = (int(one.get("cpu_count", 0)) or len(numbers(one["cpu_pool"])) for one in pools)
        return Room(sum(cpus), sum(int(one["memory_mib"]) for one in pools))
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        raise HostError(
            f"host {host.spec.name}: {ALLOCATOR} needs a number for memory_mib, and cpu_count or "
            f"cpu_pool. Correct it, or delete it and run: teecost provision {host.spec.name}"
        ) from None
