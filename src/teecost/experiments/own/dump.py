"""The text of pg_dump and pg_dumpall: whether it is whole, and what of it a new server needs."""

import re
from collections.abc import Iterable, Iterator

from teecost.errors import ConfigError, suggest

HEADER = re.compile(rb"^-- PostgreSQL database (?:cluster )?dump( complete)?\s*$", re.MULTILINE)
DATABASE = re.compile(rb'-- Database "(.*)" dump\s*')
ENTRY = re.compile(rb"-- (Name:|Data for Name:|TOC entry) ")
COPY, END_OF_ROWS = re.compile(rb"COPY .* FROM stdin;\s*", re.IGNORECASE), b"\\."
# pg_dump doubles each quote inside a string, so a backslash never hides one.
QUOTE = re.compile(rb"""--|['"]|(?<![\w$])\$\w*\$""")
# What --clean puts before the first entry. A new server has nothing to drop.
CLEANING = re.compile(
    rb"DROP |ALTER .* DROP |CREATE OR REPLACE VIEW |SELECT pg_catalog\.lo_unlink"
    rb"|UPDATE pg_catalog\.pg_database |ALTER DATABASE \S+ IS_TEMPLATE",
    re.DOTALL,
)
# What belongs to the machine that it came from, and to the superuser that teecost has already.
FOREIGN = re.compile(
    rb"(CREATE|ALTER|COMMENT ON|SECURITY LABEL .* ON|(GRANT|REVOKE) .* ON) "
    rb"(TABLESPACE|SUBSCRIPTION) "
    rb"|SET (default_tablespace|default_with_oids) |(CREATE|ALTER) ROLE teecost\b"
    rb"|ALTER .* SET (default_tablespace|temp_tablespaces) "
)
REWRITTEN = (
    (re.compile(rb'^CREATE SCHEMA ("?public"?;)'), rb"CREATE SCHEMA IF NOT EXISTS \1"),
    (re.compile(rb'^(CREATE DATABASE .*) TABLESPACE = ("[^"]+"|\w+)'), rb"\1"),
    (re.compile(rb"^(GRANT .*) GRANTED BY .*;"), rb"\1;"),
)


def checked(lines: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Hand on the lines of a file of SQL. At its end, raise `ConfigError` if it is cut short."""
    unfinished, in_rows = 0, False
    for line in lines:
        if in_rows:
            in_rows = not line.startswith(END_OF_ROWS) or line.rstrip() != END_OF_ROWS
        elif header := HEADER.match(line):
            unfinished += -1 if header[1] else 1
        else:
            in_rows = bool(COPY.fullmatch(line))
        yield line
    if in_rows or unfinished > 0:
        lacks = "the line `\\.` after its last rows" if in_rows else "pg_dump's last line"
        raise ConfigError(f"{name} is cut short: it lacks {lacks}. Dump or copy it again.")


def _still_open(line: bytes, quote: bytes) -> bytes:
    """Give the quote that is open after this line, from the one that was open before it."""
    position = 0
    while True:
        if quote:
            if (end := line.find(quote, position)) < 0:
                return quote
            position = end + len(quote)
        if not (found := QUOTE.search(line, position)) or found[0] == b"--":
            return b""
        quote, position = found[0], found.end()


def _units(lines: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Give each statement, comment and row of a dump, and whether it is a row."""
    statement: list[bytes] = []
    quote, in_rows = b"", False
    for line in lines:
        if in_rows:
            in_rows = not line.startswith(END_OF_ROWS)
            yield line, True
        elif not statement and (line.startswith((b"--", b"\\")) or line.isspace()):
            yield line, False
        else:
            statement.append(line)
            if not (quote := _still_open(line, quote)) and line.rstrip().endswith(b";"):
                in_rows = bool(COPY.fullmatch(line))
                yield b"".join(statement), False
                statement = []
    yield b"".join(statement), False


def portable(lines: Iterable[bytes], database: str) -> Iterator[bytes]:
    """Give a dump as a new server takes it. Of pg_dumpall's databases, keep any that is named."""
    databases: list[str] = []
    is_wanted, has_entries = True, False
    for unit, is_row in _units(lines):
        if not is_row:
            if begun := DATABASE.fullmatch(unit):
                databases.append(name := begun[1].decode(errors="replace"))
                is_wanted, has_entries = database in ("", name) and name != "template1", False
            has_entries = has_entries or bool(ENTRY.match(unit))
            if FOREIGN.match(unit) or (not has_entries and CLEANING.match(unit)):
                continue
            for pattern, replacement in REWRITTEN:
                unit = pattern.sub(replacement, unit)
        if is_wanted:
            yield unit
    if database and databases and database not in databases:
        known = set(databases) - {"template1"}
        raise ConfigError(f"the dump has no database '{database}'. {suggest(database, known)}")
