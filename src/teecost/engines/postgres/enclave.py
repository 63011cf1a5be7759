"""PostgreSQL in an enclave that has its own Linux and no disk, as Nitro's."""

import csv
import re
from posixpath import basename
from shlex import quote

from teecost.engines.postgres import install
from teecost.engines.postgres.home import CLEAN, OFFLINE, PORT, SEALING, Home, options
from teecost.engines.storage import Copy
from teecost.errors import Unavailable
from teecost.hosts.job import Data, Footprint, Server

# For both twins. The enclave lacks the compiler, and the parent's huge pages are set aside for it.
SETTINGS = {"jit": "off", "huge_pages": "off"}
# The postmaster, its helpers and their log buffers; and each backend beside its work_mem.
SERVER_BYTES, BACKEND_BYTES = 96 << 20, 8 << 20
# Where max_connections is not set; and the operators of one query that may each fill work_mem.
USUAL_BACKENDS, OPERATORS = 16, 3
# Where it is installed, the modules that its functions and encodings load, and its locales.
PARTS = """select name, setting from pg_config
union select 'module', probin from pg_proc where probin is not null
union select 'locale', unnest(array[datcollate, datctype]) from pg_database;
"""


def footprint(settings: dict[str, str], size: int, writes: bool) -> Footprint:
    given = settings.get("max_connections", "")
    backends = int(given) if given.isdecimal() else USUAL_BACKENDS
    memory = SERVER_BYTES + install.memory(settings, "shared_buffers") + backends * BACKEND_BYTES
    memory += OPERATORS * install.memory(settings, "work_mem")
    # Tables grow by their dead rows, and the log until a checkpoint.
    growth = size // 2 + install.memory(settings, "max_wal_size") if writes else 0
    return Footprint(memory, pinned=False, data=Data("", size + growth))


def files(home: Home, limit: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Give the programs and modules that a server needs, and its other files.

    Whole folders would not do: conda shares them with every other package.
    """
    if not home.read("parts"):
        client, parts = home.client(None), quote(f"{home.folder}/parts")
        script = f"{client.sql(client.file(PARTS))} >{parts}.new; mv {parts}.new {parts}"
        settings = SEALING | {"fsync": "on"}
        home.on_template(script, None, settings, "asking PostgreSQL for its files", limit)
        home.finish(home.read("loaded"), limit)  # that server has written to the template
    rows = list(csv.reader(home.read("parts").splitlines()))
    share, library, configured = (dict(rows)[key] for key in ("SHAREDIR", "PKGLIBDIR", "CONFIGURE"))
    names = (basename(name).removesuffix(".so") for kind, name in rows if kind == "module")
    modules = [quote(f"{library}/{name}.so") for name in sorted(names)]
    system = re.search(r"--with-system-tzdata=([^']*)", configured)
    zones = quote(system[1] if system else f"{share}/timezone")
    others = [f"{quote(share)}/timezonesets", f"{quote(share)}/tsearch_data", f"{zones}/[A-Z]*"]
    locales = {name for kind, name in rows if kind == "locale"} - {"C", "POSIX"}
    others += ["/usr/lib/locale/C.[uU]*"] * bool(locales)
    others += ["/usr/lib/locale/locale-archive"] * any(name[:2] != "C." for name in locales)

    def existing(patterns: list[str]) -> tuple[str, ...]:
        script = (
            f'for one in {" ".join(patterns)}; do [ ! -e "$one" ] || printf "%s\\0" "$one"; done'
        )
        return tuple(home.site.host.run(script).split("\0")[:-1])

    return (f"{home.installation.bin}/postgres", *existing(modules)), existing(others)


def server(home: Home, copy: Copy, settings: dict[str, str], address: str) -> Server:
    """Give the server inside, which clients reach at the host's `address`."""
    if settings.get("jit") != "off":
        raise Unavailable("an enclave has no JIT compiler for PostgreSQL. Remove the setting jit.")
    ready = home.command(home.client(address).sql("/dev/null"), address)
    patience = home.site.patience(install.memory(settings, "shared_buffers"))

    def make(inside: str, port: int) -> Server:
        program = [*OFFLINE, f"{home.installation.bin}/postgres", "-D", copy.folder]
        return Server(
            [*CLEAN, *program, *options(settings, inside, port)], ready, patience=patience
        )

    return copy.venue.target.serve(home.site, address, PORT, make)
