"""What an experiment gets of a database engine.

state = State("ycsb-1000", [schema], lambda client: client.sql(client.file(schema)), 60)
cluster = ENGINES["postgres"].cluster(site, LOCAL, state, {"shared_buffers": "128MB"})
job = cluster.job(cluster.client.sql(cluster.client.file("select 1;")), tools={})
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

from teecost.errors import ConfigError, Unavailable
from teecost.files import digest
from teecost.hosts.addresses import LOOPBACK, is_wildcard
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.hosts.site import Site

# One node; three on the target's host; three on that host and those of the roles in NODE_ROLES.
SINGLE, LOCAL, DISTRIBUTED = LAYOUTS = ("single", "local", "distributed")
# One node with its client beside it, whatever the roles, and off the network: for timing queries.
PRIVATE = "private"
NODE_ROLES = ("node2", "node3")

# A function that gives the host of a role, such as the `hosts` of `Experiment.prepare_roles`.
Roles = Callable[[str], Site]


@dataclass(frozen=True)
class Installation:
    bin: str
    version: str
    # What else decides its speed and shows in results, such as its allocator.
    traits: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int


@dataclass(frozen=True)
class Client(ABC):
    """What is needed to write a client's script, for a run or for loading.

    Such a script runs by `sh -e` on `site`, in a fresh folder whose `output/` is stored with the
    run. Its environment holds the credentials, which must go into no command line. PostgreSQL
    sets PGHOST, PGPORT, PGUSER, PGDATABASE, PGPASSWORD and PGSSLMODE, and MariaDB MYSQL_PWD.
    """

    site: Site
    installation: Installation
    # The nodes that take writes.
    endpoints: tuple[Endpoint, ...]
    user: str
    database: str

    @abstractmethod
    def sql(self, path: str) -> str:
        """A shell command that runs the SQL script at `path`, prints each result as CSV below a
        header, and fails at the first error."""

    def program(self, name: str) -> str:
        """The path of one of the engine's programs. Raises `Unavailable` if the host lacks it."""
        path = f"{self.installation.bin}/{name}"
        if not self.site.once(("exists", path), lambda: self.site.host.exists(path)):
            raise Unavailable(
                f"host {self.site.name} has no {path}. Run: teecost provision {self.site.name}"
            )
        return path

    def file(self, text: str) -> str:
        """The path of a file on the client's host that holds `text`."""
        folder = f"{self.site.host.workdir}/scripts"
        path, data = f"{folder}/{digest(text.encode())[:16]}", text.encode()
        script = f"""mkdir -p {quote(folder)}; file={quote(path)}; cat >"$file.$$"
[ "$(wc -c <"$file.$$")" -eq {len(data)} ]
# Twins may share the folder, and the other one may be watching this file.
[ -f "$file" ] && [ "$(sha256sum <"$file")" = '{digest(data)}  -' ] || mv "$file.$$" "$file"
rm -f "$file.$$"
"""
        if path not in self.site.host.watched.signatures:
            self.site.host.run(script, stdin=io.BytesIO(data))
            self.site.host.watched.add(path)
        return path


@dataclass(frozen=True)
class State:
    """A database's content. It is loaded once on a host, and every run starts from it."""

    # Begins the name of its folder, such as "tpch-sf1".
    name: str
    # All that decides the content, as JSON. Where that changes, it is loaded anew.
    recipe: Any
    # Gives the script that fills the empty database. Its client is on the target's own host.
    load: Callable[[Client], str]
    # Seconds that loading, or a copy, may take at most.
    limit: int
    # Gives a folder of this machine, which that script finds as input/.
    data: Callable[[], Path] | None = None
    # For PostgreSQL: the locale of the databases that do not name their own.
    locale: str = "C"


class Cluster(ABC):
    """Nodes that hold a loaded state. They run only while a job does."""

    client: Client

    @property
    def notes(self) -> dict[str, str]:
        """Facts about the engine that become columns beside each query's time."""
        return {}

    @abstractmethod
    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        """One run: restores the state, starts the nodes, runs a client's `script`, stops them.

        Its stdout is the script's alone. The engine's version and settings join `tools`. If the
        script changes nothing, `writes=False` spares the restoring; a write may then be refused.
        """


@dataclass(frozen=True)
class Placement:
    """Where a layout puts things."""

    # By the name of each one's service in a Job. The first is SERVER.
    nodes: dict[str, Site]
    client: Site

    def address(self, node: str) -> str:
        """The only one on which the node may listen."""
        together = {site.machine for site in (*self.nodes.values(), self.client)}
        return LOOPBACK if len(together) == 1 else self.nodes[node].address


def place(site: Roles, layout: str) -> Placement:
    """Raises `Unavailable` if the target's hosts cannot give the layout."""
    first = site(SERVER)
    nodes = {SERVER: first}
    if layout == LOCAL:
        # No role has such a name, so these stay on the target's host even if it has a node2.
        nodes |= {f"{LOCAL}-{role}": first for role in NODE_ROLES}
    elif layout == DISTRIBUTED:
        nodes |= {role: site(role) for role in NODE_ROLES}
        if len({node.name for node in nodes.values()}) < len(nodes):
            raise Unavailable(
                f"a {DISTRIBUTED} cluster needs three hosts. Give the target on host {first.name} "
                f"`roles: {{node2: HOST, node3: HOST}}`, or take {DISTRIBUTED} out of `clusters`."
            )
    placement = Placement(nodes, first if layout == PRIVATE else site(CLIENT))
    for name, node in nodes.items():
        if is_wildcard(placement.address(name)):
            raise ConfigError(
                f"host {node.name}: a database would listen on every interface at the address "
                f"{node.address}. Set `address:` to the one at which other hosts reach it."
            )
        apart = any(other.machine != node.machine for other in (*nodes.values(), placement.client))
        if apart and node.address == LOOPBACK and not node.host.spec.address:
            raise Unavailable(
                f"other hosts have to reach a database on host {node.name}. Give it an `address:`."
            )
    return placement
