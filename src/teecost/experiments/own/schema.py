"""The user's schema or dump: its form, its files, and the loading that makes a database of it.

psql and pg_restore get the bytes as they are, so a file may set its own encoding, and use
`\\connect`, `\\i` and `\\ir`. Included files are found in scripts of up to 16 MiB. Roles that it
names are created, and queries run as a superuser. The measured database is renamed `postgres`. A
plain dump without `--create` gets the collation `C`; any other needs its locale on the host. A
missing extension, a wrong search path or a wrong query is named before any pair. Other engines take
one file of UTF-8 or UTF-16, of up to 16 MiB. A schema that draws random rows gives each host its
own, unless it calls `setseed` first.
"""

import gzip
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from teecost.engines.base import Client
from teecost.engines.drivers.queries import Driver
from teecost.engines.postgres import restore
from teecost.engines.postgres.restore import ARCHIVE, GZIPPED, PLAIN, Source
from teecost.errors import ConfigError
from teecost.experiments.own import inputs, sql_files
from teecost.files import decode

# Its files lie in this folder of input/, beside those of `data`.
FOLDER = ".schema"
# A larger file is only handed on. It is not searched for the files that it includes.
MOST_READ = 16 << 20
INCLUDE = re.compile(rb"^[ \t]*\\(ir|include_relative|i|include)[ \t]+(?:'(.+?)'|([^\s;]+))", re.M)
DUMP_HEADER = re.compile(rb"^-- PostgreSQL database (cluster )?dump", re.MULTILINE)


@dataclass(frozen=True)
class Schema:
    path: Path
    source: Source
    # As `inputs.Files`, below input/.
    files: dict[str, str]
    # Its text, if it is one small file of Unicode. Only such a schema serves every engine.
    text: str | None
    # Whether psql needs that text in place of the file, since it reads no UTF-16.
    is_converted: bool


def _included(path: Path, main: Path, found: list[Path]) -> list[Path]:
    """Add a script and all that it includes. psql says so if one of those is not there."""
    if path in found or not path.is_file():
        return found
    found.append(path)
    if path.stat().st_size <= MOST_READ:
        for command, quoted, bare in INCLUDE.findall(path.read_bytes()):
            folder = path.parent if command in (b"ir", b"include_relative") else main.parent
            _included(Path(os.path.normpath(folder / os.fsdecode(quoted or bare))), main, found)
    return found


def _form(path: Path) -> tuple[str, bool]:
    """Give the form, and whether pg_dump made it."""
    if path.is_dir():
        if not (path / "toc.dat").is_file():
            raise ConfigError(f"{path} has no toc.dat. Name a file, or a folder of pg_dump -Fd.")
        return ARCHIVE, True
    try:
        with path.open("rb") as file:
            start = file.read(1024)
        if zipped := start.startswith(b"\x1f\x8b"):
            with gzip.open(path) as unzipped:
                start = unzipped.read(1024)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path} cannot be read: {error}. Name a whole file of SQL.") from None
    if is_archive := start.startswith((b"PGDMP", b"toc.dat\0")):
        if zipped:
            raise ConfigError(f"{path} is an archive of pg_dump in gzip. Unpack it with gunzip.")
        return ARCHIVE, is_archive
    return GZIPPED if zipped else PLAIN, bool(DUMP_HEADER.search(start))


def read(path: Path) -> Schema:
    (form, is_dump), text, encoding = _form(path), None, ""
    paths = _included(path, path, []) if form == PLAIN and not is_dump else [path]
    if form == PLAIN and path.stat().st_size <= MOST_READ:
        decoded, encoding = decode(path.read_bytes())
        if encoding.startswith("utf") and "\0" not in decoded and len(paths) == 1:
            text = sql_files.read(path)
    root, files = Path(os.path.commonpath([one.parent for one in paths])), dict[str, str]()
    for one in paths:
        files |= inputs.listing(one, f"{FOLDER}/{one.relative_to(root)}")
    source = Source(f"{FOLDER}/{path.relative_to(root)}", form, is_dump)
    return Schema(path, source, files, text, text is not None and encoding.startswith("utf-16"))


def as_text(schema: Schema, engine: str, driver: Driver) -> str:
    """Give the SQL that loads it into an engine other than PostgreSQL."""
    if (text := schema.text) is None:
        raise ConfigError(
            f"{engine} takes as its schema one file of SQL in UTF-8, of at most "
            f"{MOST_READ >> 20} MiB, and {schema.path} is none. Put its rows into `data`."
        )
    try:
        return driver.own_schema(text, lambda: sql_files.statements(text))
    except ConfigError as error:
        raise ConfigError(f"{schema.path}: {error}") from None


def naming(client: Client, path: str, what: str) -> str:
    """Run a file of SQL. A failure ends in one line with `what` and the engine's error."""
    log = "output/sql.log"
    cause = f"{{ grep -E -m 1 -o 'ERROR:.*|^[A-Za-z ]+ Error:.*' {log} || tail -n 2 {log}; }}"
    failed = f"{{ printf '%s failed: ' {quote(what)}; {cause}; exit 1; }} >&2"
    return f"{client.sql(path)} 2>{log} || {failed}\n"


def into_postgres(client: Client, schema: Schema, settings: Mapping[str, str]) -> str:
    script = restore.script(client, schema.source, settings.get("database", ""))
    if not (schema.is_converted and schema.text):
        return script
    return f"cp {quote(client.file(schema.text))} {quote(f'input/{schema.source.path}')}\n{script}"
