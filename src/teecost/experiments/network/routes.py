"""The way from a client to a server on a target: the Nitro paper's Figure 4.

Its labels mean other paths in Figure 5 than in Figure 9, so each run prints its own.
"""

import re
from dataclasses import dataclass
from itertools import pairwise
from shlex import join

from teecost.config.model import Comparison
from teecost.errors import BadRun
from teecost.experiments.base import LIBRARY_OS, Hosts
from teecost.experiments.network import links
from teecost.experiments.network.proxies import OURS, WITH_LIBRARY, Proxy
from teecost.hosts.addresses import tcp
from teecost.hosts.job import CLIENT, LOCAL_CLIENT, SERVER, Server, beside, listening


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.removeprefix("tcp:").rpartition(":")
    return host.strip("[]"), int(port)


@dataclass(frozen=True)
class Route:
    # Where the server listens and the client connects, as `teecost proxy` takes addresses.
    listen: str
    connect: str
    # LL, LLP, LNE, N or NNE; and two that the paper lacks: NP, a proxy behind the network, and
    # LPNE, a proxy before a server that could do without.
    setting: str
    # As in "client > tcp > socat > vsock > server".
    path: str
    # The proxies within the target and outside it, and the TCP ports taken on the host.
    inside: tuple[list[str], ...]
    outside: tuple[list[str], ...]
    ports: tuple[int, ...]
    # Where the server accepts through our library, in place of `listen`, if it does.
    door: str = ""

    @property
    def header(self) -> str:
        """A shell command for the client's script. `notes` reads what it prints."""
        return join(["echo", f"route {self.setting}: {self.path}"])

    def server(self, command: list[str], answers: list[str], cwd: str) -> Server:
        """`answers` runs on the server's host, and succeeds once `connect` leads to the server."""
        if self.inside:
            command = ["/bin/sh", "-c", beside(self.inside, command)]
        checks = [*(listening(port) for port in self.ports), answers]
        ready = ["/bin/sh", "-c", " && ".join(map(join, checks))]
        return Server(command, ready, cwd=cwd, more_ports=self.ports, outside=self.outside)


def notes(stdout: str) -> dict[str, str]:
    """Read the route from a run's output, as the notes of its samples."""
    if not (match := re.search(r"^route (\w+): (.+)\n", stdout, re.M)):
        raise BadRun("its output does not name its route")
    return {"setting": match[1], "path": match[2]}


def lay(hosts: Hosts, link: str, port: int, proxy: Proxy, hops: int, tcp_only: bool) -> Route:
    """Lay a route from the client to the server, with `hops` proxies in a row.

    An isolated target has at most two instead. It has one inside if the programs are `tcp_only`.
    It has one outside in that case too, or if the client is on another host, or `hops` is not 0.

    It takes the ports from `port` upwards, one more than it has proxies.
    """
    entry = tcp(links.address(link, CLIENT, hosts(SERVER), hosts(CLIENT)), port)
    target = hosts.target
    far, accepted = link != links.LOOPBACK, ""
    if target.isolated:
        (door,) = target.doors(hosts(SERVER), port)
        behind_door = tcp("127.0.0.1", port + 1)
        outer = [(entry, door.connect)] if tcp_only or far or hops else []
        accepted = door.listen if proxy.name == WITH_LIBRARY else ""
        inner = [(door.listen, behind_door)] if tcp_only and not accepted else []
        first, last = entry if outer else door.connect, behind_door if tcp_only else door.listen
        setting = "NNE" if far else "LPNE" if outer and not tcp_only else "LNE"
        ports: tuple[int, ...] = (port,) if outer else ()
    else:
        ports = tuple(range(port, port + hops + 1))
        stops = [entry, *(tcp("127.0.0.1", later_port) for later_port in ports[1:])]
        between = list(pairwise(stops))
        outer, inner, first, last = between[:1], between[1:], stops[0], stops[-1]
        setting = ("N" if far else "LL") + ("P" if hops else "")
    words = ["client", "network" if far else first.partition(":")[0]]
    for _, onward in (*outer, *inner):
        words += [proxy.name, onward.partition(":")[0]]
    inside, outside = (tuple(proxy.command(*hop) for hop in part) for part in (inner, outer))
    if not target.isolated and (relays := target.relay(hosts(SERVER), *host_and_port(last))):
        ports = tuple(range(port, ports[-1] + len(relays) + 1))
        outside, last = (*outside, *relays), tcp("127.0.0.1", ports[-1])
        words += [OURS, "tcp"] * len(relays)
    path = " > ".join([*words, "server"])
    return Route(last, first, setting, path, inside, outside, ports, accepted)


def client_role(link: str) -> str:
    return LOCAL_CLIENT if link == links.LOOPBACK else CLIENT


class RoutedExperiment(links.ClientExperiment):
    """Over loopback, and also over the network if the role `client` has a host of its own."""

    not_on: tuple[str, ...] = LIBRARY_OS
    choices = ("hops", "enclaves")

    def links_of(self, comparison: Comparison) -> list[str]:
        return list(dict.fromkeys([links.LOOPBACK, *super().links_of(comparison)]))
