"""Records of the machines that the host guides name, from their makers' data sheets."""

from types import SimpleNamespace

from support import sysfs
from teecost.commands import allocator
from teecost.experiments.machine import Machine, Node
from teecost.hosts.site import Memo
from teecost.targets import nitro_pool

GIB = 1 << 30
# Linux keeps about 3 % of the memory for itself.
SHOWN = 0.97


class Recorded:
    """As much of a `Site` as a rehearsal uses. Every command on it succeeds, and prints nothing."""

    def __init__(self, name, cpus, gib, disk_gb, nodes=1, epc_gib=0):
        self.name, self.once, self.disk = name, Memo(), disk_gb * 1e9
        self.cpus, self.memory, self.nodes = cpus, int(SHOWN * gib * GIB), nodes
        self.record = sysfs.machine(nodes, 1, cpus // 2 // nodes, 2, 1)
        self.record |= {"cpus": str(cpus), "memory_kib": str(self.memory >> 10)}
        self.record["numa_nodes"] = str(nodes)
        sgx = {"epc_bytes": nodes * epc_gib * GIB, "edmm": True, "device_usable": True}
        self.tee = {"sgx_host": sgx if epc_gib else None, "nitro_parent": None}
        self.programs, done = "/programs", SimpleNamespace(status=0, stdout=b"", stderr=b"")
        self.host = SimpleNamespace(execute=lambda *_: done, run=lambda *_: "", workdir="/w")
        self.pool = nitro_pool.Room(0, 0)

    def provision(self, config, target):
        parent = self.once("parent", lambda: nitro_pool.parent(self.host, self.record))
        self.pool = self.once("allocator", lambda: allocator._wanted(config, [target], parent)[0])

    def settle(self):
        """Show the CPUs and the memory that the pool has left."""
        cpus, memory = self.cpus - self.pool.cpus, self.memory - (self.pool.mib << 20)
        cores = cpus // 2 // self.nodes
        nodes = [
            Node(n, memory // self.nodes, list(range(n * cores, (n + 1) * cores)))
            for n in range(self.nodes)
        ]
        self.once("machine", lambda: Machine(list(range(cpus)), memory, nodes))
        return self

    def shared_memory(self):
        return min(self.memory // 2, self.memory - (self.pool.mib << 20))


# By config: CPUs, GiB of memory, GB of disk, NUMA nodes, and GiB of EPC on each.
MACHINES = {
    "sev": (16, 64, 2500),  # n2d-standard-16
    "sgx": (64, 512, 500, 2, 64),  # two Xeon Gold 6326, as in the paper
    "nitro": (64, 128, 300),  # c6in.16xlarge
}


def site_of(example, config, target, machine=None):
    if guest := target.host.guest:
        return Recorded(
            target.host.name, guest.vcpus, guest.memory / GIB, guest.disk / 1e9
        ).settle()
    site = Recorded(target.host.name, *(machine or MACHINES[example]))
    for one in (one.target for one in config.comparisons if one.target.kind == "nitro"):
        site.provision(config, one)
    return site.settle()
