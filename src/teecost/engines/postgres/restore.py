"""Hands a schema or a dump of pg_dump, in any of its forms, to psql and pg_restore."""

from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname
from shlex import join, quote

from teecost.engines.base import Client

PLAIN, GZIPPED, ARCHIVE = "plain", "gzipped", "archive"
# An archive of one schema creates it even if it is `public`, and --no-tablespaces leaves that of
# the database in. Both come before any rows.
ADAPT = """sed -E '1,/^COPY /{
    s/^CREATE SCHEMA public;$/CREATE SCHEMA IF NOT EXISTS public;/
    s/^(CREATE DATABASE .*) TABLESPACE = ("[^"]+"|[^ ;]+)/\\1/
}'"""


@dataclass(frozen=True)
class Source:
    # Its file or folder, below the input/ of the loading.
    path: str
    form: str
    # Whether pg_dump made it, so that its rows can be told from its schema.
    is_dump: bool


def script(client: Client, source: Source, database: str, role: str) -> str:
    """Give the script that loads it. `database` and `role` are the config's, or are empty."""
    path = f"input/{source.path}"
    if source.form == ARCHIVE:
        # With --create, the database keeps its encoding, its collation and its settings.
        options = ["--create", "--no-tablespaces", "--no-subscriptions", "--file=-"]
        printing = [client.program("pg_restore"), *options, path]
    elif source.form == GZIPPED:
        printing = ["gzip", "-dc", path]
    else:
        # psql finds the files that a script includes only if it opens that script itself.
        printing = ["cat", path] if source.is_dump else ["true"]
    variables = {
        "psql": client.program("psql"),
        "host": client.site.name,
        "file": path if printing == ["true"] else "-",
        "is_dump": "yes" * source.is_dump,
        "database": database,
        "role": role,
    }
    lines = [f"{name}={quote(value)}" for name, value in variables.items()]
    lines.append(f"print_sql() {{ {join(printing)}; }}")
    lines.append(f"adapt() {{ {ADAPT if source.form == ARCHIVE else 'cat'}; }}")
    # For \i, which looks in the current folder.
    lines.append(f"ln -s {quote(dirname(path))}/* . 2>/dev/null || true")
    return "\n".join([*lines, Path(__file__).with_suffix(".sh").read_text()])
