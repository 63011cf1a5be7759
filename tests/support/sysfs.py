"""Constructed machines, as sysfs shows them and as a host's record has them."""

import subprocess
from pathlib import Path

from teecost.hosts import record
from teecost.hosts.cpu_list import ranges


def machine(sockets, domains, cores, threads, nodes, node_gib=16, offline=()):
    """Per socket `domains` and `nodes`; per domain `cores`. Linux numbers second threads last."""
    total = sockets * domains * cores
    online = [cpu for cpu in range(total * threads) if cpu not in offline]

    def split(count):
        return [[c for c in online if c % total * count // total == n] for n in range(count)]

    def lists(count):
        return " ".join(sorted(ranges(cpus) for cpus in split(count) if cpus))

    return {
        "topology_sockets": lists(sockets),
        "topology_l3": lists(sockets * domains),
        "topology_cores": lists(total),
        "topology_nodes": " ".join(
            f"{n}:{node_gib << 20}:{ranges(cpus)}" for n, cpus in enumerate(split(sockets * nodes))
        ),
    }


# The paper's distances between CCDs show that each was a node.
EPYC_7763 = machine(sockets=2, domains=8, cores=8, threads=2, nodes=8)


def recorded(folder, files):
    """What record.sh says of a /sys/devices/system that has these files."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    script = Path(record.__file__).with_suffix(".sh").read_text()
    script = script.replace("/sys/devices/system", ".")
    output = subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, text=True).stdout
    return dict(line.split("=", 1) for line in output.splitlines())
