"""The user's schema or dump: its form, its files, and the loading that makes a database of it.

psql gets the bytes as they are, so a file may set its own encoding, and use `\\connect`, `\\i` and
`\\ir`. Included files are found in scripts of up to 16 MiB. Roles, schemas and publications that
it names are created. The measured database is renamed `postgres`. Other engines take one file of
UTF-8 or UTF-16, of up to 16 MiB.
"""

import gzip
import io
import lzma
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from teecost.engines.base import Client
from teecost.engines.drivers.queries import Driver
from teecost.engines.postgres import restore
from teecost.engines.postgres.restore import ARCHIVE, GZIPPED, PLAIN, Source
from teecost.errors import ConfigError
from teecost.experiments.own import dump, inputs, sql_files
from teecost.files import decode
from teecost.study import Study

# Its files lie in this folder of input/, beside those of `data`.
FOLDER = ".schema"
# A larger file is only handed on. It is not searched for the files that it includes.
MOST_READ = 16 << 20
INCLUDE = re.compile(rb"^[ \t]*\\(ir|include_relative|i|include)[ \t]+(?:'(.+?)'|([^\s;]+))", re.M)
# By the first bytes of a file.
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"(\xb5/\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bz2"}
COMPRESSIONS |= {b'\x04"M\x18': "lz4", b"P*M\x18": "zstd"}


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


@contextmanager
def _unpacked(path: Path) -> Iterator[tuple[io.BufferedIOBase, bool]]:
    """Open a file, and say whether it is compressed."""
    try:
        with path.open("rb") as file:
            start = file.peek(8)
            codec = next((name for key, name in COMPRESSIONS.items() if start.startswith(key)), "")
            if codec == "xz":
                with lzma.open(file) as unpacked:
                    yield unpacked, True
            elif codec:
                import pyarrow  # slow to import

                yield io.BufferedReader(pyarrow.CompressedInputStream(file, codec)), True
            else:
                yield file, False
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise ConfigError(
            f"{path} is cut short or cannot be read: {error}. Dump or copy it again."
        ) from None


def _form(path: Path) -> tuple[str, bool]:
    """Give the form in which a host gets it, and whether pg_dump made it."""
    if path.is_dir():
        if not (path / "toc.dat").is_file():
            raise ConfigError(f"{path} has no toc.dat. Name a file, or a folder of pg_dump -Fd.")
        return ARCHIVE, True
    with _unpacked(path) as (file, is_compressed):
        start = file.read(1024)
    if start.startswith((b"PGDMP", b"toc.dat\0")):
        if is_compressed:
            raise ConfigError(f"{path} is a compressed archive of pg_dump. Unpack it.")
        return ARCHIVE, True
    if start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar":
        raise ConfigError(f"{path} is an archive of files. Unpack it, and name the dump in it.")
    return GZIPPED if is_compressed else PLAIN, bool(dump.HEADER.search(start))


def read(path: Path) -> Schema:
    (form, is_dump), text, encoding = _form(path), None, ""
    paths = _included(path, path, []) if form == PLAIN and not is_dump else [path]
    if form == PLAIN and path.stat().st_size <= MOST_READ:
        decoded, encoding = decode(path.read_bytes())
        if encoding.startswith("utf") and "\0" not in decoded and len(paths) == 1:
            text = sql_files.read(path)
            deque(dump.checked(text.encode().splitlines(keepends=True), str(path)), 0)
    root, files = Path(os.path.commonpath([one.parent for one in paths])), dict[str, str]()
    for one in paths:
        files |= inputs.listing(one, f"{FOLDER}/{one.relative_to(root)}")
    source = Source(f"{FOLDER}/{path.relative_to(root)}", form, is_dump)
    return Schema(path, source, files, text, text is not None and encoding.startswith("utf-16"))


def staged(study: Study, schema: Schema, files: inputs.Files, database: str) -> Path:
    """Give the folder that a host loads. Raise `ConfigError` if a file of SQL is cut short."""
    source = schema.source

    def adapt(folder: Path) -> None:
        for name in schema.files.keys() & files.keys() if source.form != ARCHIVE else ():
            path, new = folder / name, folder / "adapted"
            with _unpacked(path) as (file, is_packed):
                lines = dump.checked(file, schema.files[name])
                raw = gzip.GzipFile(new, "wb", 1, mtime=0) if is_packed else io.FileIO(new, "wb")
                with io.BufferedWriter(raw) as out:
                    out.writelines(dump.portable(lines, database) if source.is_dump else lines)
            new.replace(path)

    return inputs.staged(study, files, inputs.content(files), adapt, database)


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
    """Run a file of SQL. A failure ends in one line with `what` and the engine's error.

    `what` is a word of the shell, so the caller quotes it.
    """
    log = "output/sql.log"
    cause = f"{{ grep -E -m 1 -o 'ERROR:.*|^[A-Za-z ]+ Error:.*' {log} || tail -n 2 {log}; }}"
    failed = f"{{ printf '%s failed: ' {what}; {cause}; exit 1; }} >&2"
    return f"{client.sql(path)} 2>{log} || {failed}\n"


def into_postgres(client: Client, schema: Schema, settings: Mapping[str, str]) -> str:
    script = restore.script(
        client, schema.source, settings.get("database", ""), settings.get("role", "")
    )
    if not (schema.is_converted and schema.text):
        return script
    return f"cp {quote(client.file(schema.text))} {quote(f'input/{schema.source.path}')}\n{script}"
