"""DuckDB, embedded in its command-line client. It has no server: the target runs that client.

`tpch` gives it 2 threads (4 at `paper` scale) and a memory limit of 2 GiB for each unit of the
scale factor, at least 256 MiB. Its tables have no keys, which its plans would not use.

The columns `threads`, `memory_limit` and `allocator`, and each manifest, record how it ran. The
allocator matters: in published runs under SGX, jemalloc tripled the time that glibc's malloc took.

It reports no operator's memory, and never downloads an extension.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from shlex import join, quote

from teecost.engines.base import PRIVATE, Client, Cluster, Installation, Roles, State
from teecost.engines.duckdb.install import find
from teecost.engines.duckdb.queries import Shell
from teecost.engines.engine import Engine
from teecost.engines.home import Home, client_shell, folder_name
from teecost.engines.storage import ORDINARY, Copy, Venue, copy_for, restore
from teecost.errors import ConfigError
from teecost.hosts.job import CLEAN, RUN_EMBEDDED, SERVER, Data, Footprint, Job
from teecost.hosts.site import Site

FILE = "teecost.duckdb"
# DuckDB would take a backslash in the workdir's name for a separator, unless a link hides it.
HERE = "/proc/self/cwd"
# Its own defaults follow the host, and twins are to have the same. It is never to download.
DEFAULTS = {"threads": "2", "memory_limit": "1GiB", "autoinstall_known_extensions": "false"}
OPTIONS = ["-no-init", "-no-agent", "-batch", "-bail", "-csv", "-nullvalue", ""]
# The program, and what DuckDB allocates beside the buffers that `memory_limit` counts.
PROGRAM_BYTES = 256 << 20
# For each thread that works, DuckDB starts four that wait for I/O.
THREADS_EACH = 5
# Each has a stack and a malloc arena. jemalloc keeps the addresses that it has freed, and reserves
# ever larger ranges, which can come to as much again as the buffers.
THREAD_BYTES = 72 << 20


def _limits(settings: dict[str, str]) -> tuple[int, int]:
    """Give the threads, and the bytes of `memory_limit`."""
    threads, limit = settings["threads"], settings["memory_limit"]
    amount = re.fullmatch(r"(\d+\.?\d*) ?([KMGT])(i?)B", limit, re.IGNORECASE)
    if not amount or not re.fullmatch(r"[1-9][0-9]{0,3}", threads):
        raise ConfigError(
            f"DuckDB has threads '{threads}' and memory_limit '{limit}'. Give a whole number and "
            "a size, as in `duckdb: {threads: 4, memory_limit: 8GiB}`."
        )
    unit = (1024 if amount[3] else 1000) ** (1 + "KMGT".index(amount[2].upper()))
    return int(threads), int(float(amount[1]) * unit)


def _command(installation: Installation, settings: dict[str, str], *words: str) -> list[str]:
    # DuckDB starts its threads before any SET. It takes their number from this variable, and
    # otherwise from the host, which may have more CPUs than an enclave has room for threads.
    own = ["LC_ALL=C", "HOME=/", f"SLURM_CPUS_ON_NODE={_limits(settings)[0]}"]
    texts = {name: value.replace("'", "''") for name, value in settings.items()}
    setting = "".join(f"set {name} = '{text}';" for name, text in texts.items())
    return [*CLEAN, *own, f"{installation.bin}/duckdb", *OPTIONS, "-cmd", setting, *words]


class DuckdbClient(Client):
    def sql(self, path: str) -> str:
        return f"{RUN_EMBEDDED} <{quote(path)}"


@dataclass
class Database(Cluster):
    client: Client
    copy: Copy
    settings: dict[str, str]
    limit: int

    def job(self, script: str, tools: dict[str, str], writes: bool = True) -> Job:
        copy, installation = self.copy, self.client.installation
        file = [*([] if writes else ["-readonly"]), f"{HERE}/{FILE}"]
        tools = {
            "duckdb": installation.version,
            "duckdb binary": copy.site.checksum(self.client.program("duckdb")),
            **{f"duckdb {name}": value for name, value in installation.traits},
            "duckdb settings": join(f"{k}={v}" for k, v in sorted(self.settings.items())),
        } | tools
        return Job(
            client_shell(script),
            embedded=copy.within(_command(installation, self.settings, *file)),
            cwd=".",
            tools=tools,
            footprint=copy.placed(ENGINE.footprint(self.settings, copy.size, writes)),
            programs=(self.client.program("duckdb"),),
            reset=lambda: restore([copy], writes, self.limit),
        )

    @property
    def notes(self) -> dict[str, str]:
        limit = {"memory_limit": self.settings["memory_limit"]}
        return dict(self.client.installation.traits) | limit


class Duckdb(Engine):
    name = "duckdb"
    title = "DuckDB"
    queries = Shell()
    layouts = ()
    not_on: Mapping[str, str] = {"proxied": "it has no server to put behind proxies"}

    def find(self, site: Site) -> Installation:
        return site.once(self.name, lambda: find(site))

    def footprint(self, settings: dict[str, str], size: int, writes: bool) -> Footprint:
        threads, limit = _limits(DEFAULTS | settings)
        threads = 1 + THREADS_EACH * threads
        return Footprint(
            PROGRAM_BYTES + limit,
            threads,
            pinned=False,
            reserved=threads * THREAD_BYTES + limit,
            data=Data("", 2 * size if writes else size),
        )

    def cluster(
        self,
        site: Roles,
        layout: str,
        state: State,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        """`settings` are those of DuckDB's SET."""
        assert layout == PRIVATE
        own, settings = site(SERVER), DEFAULTS | settings
        installation = self.find(own)
        name = folder_name(self.name, installation.version, state)
        home = Home(own, installation, f"{own.host.workdir}/{name}")
        client = DuckdbClient(own, installation, (), "", "")

        def fill(start: str) -> None:
            template = quote(home.template)
            script = f"mkdir {template}; ln -s {template} loaded\n{start}{state.load(client)}"
            program = _command(installation, settings, f"{HERE}/loaded/{FILE}")
            job = Job(client_shell(script), embedded=program, cwd=".")
            own.set_up(job, f"loading {state.name} into DuckDB", state.limit)

        home.load_once(state, fill)
        copy = copy_for(own, home.folder, SERVER, venue, state.limit)
        return Database(client, copy, settings, state.limit)


ENGINE = Duckdb()
