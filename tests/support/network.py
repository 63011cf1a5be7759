"""Hosts in network namespaces of their own, on a bridge.

The calling thread moves into a new namespace too, which has no route to anywhere else. So no
packet can leave, and the machine's own network is never touched.
"""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.campaigns import eventually
from support.sshd import Sshd

NEW_NETWORK = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def ip(*commands, enter=()):
    subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def leave_network():
    """Moves this thread to a new namespace, which has only loopback."""
    assert libc.unshare(NEW_NETWORK) == 0, os.strerror(ctypes.get_errno())
    # netperf resolves no address on a host that has none but 127.0.0.1.
    ip("link set lo up", "addr add 127.0.0.2/8 dev lo")


def processes():
    """The parent and the network namespace of each living process, by id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            found[int(folder.name)] = parent, str((folder / "ns/net").readlink())
    return found


class Machine(Sshd):
    """On three networks: 1 is open, 2 is the jump host's, 3 carries data."""

    def __init__(self, folder, name, number, networks):
        self.number = number
        self.holder = subprocess.Popen(["unshare", "--net", "sleep", "86400"])
        own, theirs = Path("/proc/thread-self/ns/net"), Path(f"/proc/{self.holder.pid}/ns/net")
        eventually(lambda: theirs.readlink() != own.readlink())
        self.namespace = str(theirs.readlink())
        enter = ("nsenter", f"--net={theirs}")
        ip(
            f"link add host{number} type veth peer name eth0 netns {self.holder.pid}",
            f"link set host{number} master bridge0 up",
        )
        addresses = [f"addr add 198.18.{one}.{number}/24 dev eth0" for one in networks]
        ip("link set lo up", *addresses, "link set eth0 up", enter=enter)
        self.data_address = f"198.18.3.{number}"
        super().__init__(folder, name, f"198.18.{networks[0]}.{number}", enter)

    def spec(self, **more):
        own = {"workdir": str(self.folder / f"{self.name} work"), "address": self.data_address}
        return super().spec(**own | {"path": (f"{sys.prefix}/bin",)} | more)

    def link(self, up):
        ip(f"link set host{self.number} {'up' if up else 'down'}")

    def kill_sshd(self):
        """With its sessions. A detached run is no longer below it."""
        table, doomed = processes(), [self.process.pid]
        for pid in doomed:
            doomed += [child for child, (parent, _) in table.items() if parent == pid]
        # Only sshd's own: what a session runs finds out for itself.
        for pid in doomed:
            with suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().startswith("sshd"):
                    os.kill(pid, signal.SIGKILL)
        self.process.wait()

    def leftovers(self):
        """The processes and listening ports here, other than sshd's."""
        found = []
        for pid, (_, namespace) in processes().items():
            with suppress(OSError):
                command = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
                if namespace == self.namespace and pid != self.holder.pid and "sshd" not in command:
                    found.append(f"{pid} {command[:200]}")
        rows = [
            line.split()
            for line in Path(f"/proc/{self.holder.pid}/net/tcp").read_text().splitlines()
        ]
        ports = {int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A"}
        return found + [f"port {port}" for port in ports - {self.port}]

    def remove(self):
        for pid, (_, namespace) in processes().items():
            if namespace == self.namespace:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        self.process.wait()
        self.holder.wait()


class Network:
    def __init__(self, folder):
        self.folder, self.machines = folder, {}

    def __enter__(self):
        self._outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        leave_network()
        ip(
            "link add bridge0 address 02:00:00:00:00:01 type bridge",
            "addr add 198.18.1.1/24 dev bridge0",
            "link set bridge0 up",
        )
        return self

    def add(self, name, behind=None, jump=False, impatient=True):
        """We have no address on the network of a host that is `behind` a jump host."""
        networks = [2, 3] if behind else [1, 2] if jump else [1, 3]
        machine = Machine(self.folder, name, len(self.machines) + 2, networks)
        self.machines[name] = machine
        if impatient:
            machine.configure("ServerAliveInterval 1\nServerAliveCountMax 2\nConnectTimeout 3")
        if behind:
            machine.configure(f"ProxyJump {behind}")
        return machine

    def __exit__(self, *error):
        for machine in self.machines.values():
            machine.remove()
        assert libc.setns(self._outside, NEW_NETWORK) == 0
        os.close(self._outside)
