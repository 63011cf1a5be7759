"""The statements in a PostgreSQL log (plain, CSV or JSON), or in pg_stat_statements as CSV.

A file is read line by line, so its size does not matter.
"""

import csv
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from teecost.errors import TeecostError

# No longer entry is read. It is most likely a bulk load.
MOST_CHARACTERS = 1 << 20
# Parsing and binding are logged too, as is each further fetch, but they are no executions.
EXECUTION = re.compile(r"(?:duration: [\d.]+ ms  )?(?:statement|execute (?!fetch from )[^:\n]*): ")
BOUND = re.compile(r"\$(\d+) = (NULL|'[^']*(?:''[^']*)*')")
SEVERITY = re.compile(r"\b([A-Z]{3,9}\d?):  (?:[0-9A-Z]{5}: )?")
# In a line's prefix, as Debian's `%u@%d` or pgBadger's `db=%d` writes it.
DATABASE = re.compile(r"\bdb=([^,\s]+)|\S@([^\s:]+)")
CSV_ENTRY = re.compile(r'"?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d[^,\s]* [^,\s]+,')
# So many lines may stand above the header of a spreadsheet.
TITLE_LINES = 3
# The columns of csvlog.
DBNAME, LEVEL, MESSAGE, DETAIL, STATEMENT = 2, 11, 13, 14, 19


class Call(NamedTuple):
    database: str
    sql: str
    # The bound values as SQL literals, by their number.
    values: dict[str, str]
    # It is -1 for the report that a statement has failed.
    times: int = 1


class Entry(NamedTuple):
    database: str
    level: str
    message: str
    detail: str
    statement: str


def _of_plain(lines: Iterable[str]) -> Iterator[Entry]:
    """Further lines of a message begin with a tab. Its DETAIL and STATEMENT follow it at once."""
    parts: dict[str, list[str]] = {}
    prefix, level, last, size = "", "", list[str](), 0
    for line in chain(lines, ["LOG:  "]):
        if line[0] == "\t":
            size += len(line)
            last += [line[1:]] * (size <= MOST_CHARACTERS)
        elif found := SEVERITY.search(line):
            if found[1] not in ("DETAIL", "STATEMENT", "HINT", "CONTEXT", "LOCATION", "QUERY"):
                if level in ("LOG", "ERROR"):
                    named = DATABASE.search(prefix)
                    texts = ("".join(parts.get(key, ())) for key in (level, "DETAIL", "STATEMENT"))
                    message, detail, statement = texts
                    message = message[:99] + "\0" if size > MOST_CHARACTERS else message
                    yield Entry(
                        named[1] or named[2] if named else "", level, message, detail, statement
                    )
                parts, prefix, level, size = {}, line[: found.start()], found[1], len(line)
            last = parts[found[1]] = [line[found.end() :]]


def _of_csv(lines: Iterable[str]) -> Iterator[Entry]:
    # A log that is still being written may end in half a row.
    for row in (row for row in csv.reader(lines) if len(row) > STATEMENT):
        yield Entry(row[DBNAME], row[LEVEL], row[MESSAGE], row[DETAIL], row[STATEMENT])


def _of_json(lines: Iterable[str]) -> Iterator[Entry]:
    for entry in (json.loads(line) for line in lines if line.endswith("\n") and line.strip()):
        keys = ("dbname", "error_severity", "message", "detail", "statement")
        yield Entry(*(entry.get(key, "") for key in keys))


def _calls(entries: Iterable[Entry]) -> Iterator[Call]:
    last: dict[str, str] = {}
    for entry in entries:
        if entry.level == "ERROR" and entry.statement:
            # log_statement logs a statement before it runs. A duration is logged only on success.
            if last.get(entry.database) == "before":
                yield Call(entry.database, entry.statement, {}, -1)
        elif entry.level == "LOG" and (start := EXECUTION.match(entry.message)):
            last[entry.database] = "after" if entry.message[0] == "d" else "before"
            has_values = entry.detail[:12].lower() == "parameters: "
            values = dict(BOUND.findall(entry.detail)) if has_values else {}
            yield Call(entry.database, entry.message[start.end() :], values)


def _is_header(line: str) -> bool:
    return {"query", "calls"} <= set(re.split(r'[,;\t"\s]+', line.lower())) and ":" not in line


def _of_statistics(header: str, lines: Iterable[str]) -> Iterator[Call]:
    rows = csv.reader(
        chain([header], lines), delimiter=max(",;\t", key=header.count), skipinitialspace=True
    )
    names = [name.strip().lower() for name in next(rows)]
    for row in (dict(zip(names, cells, strict=False)) for cells in rows):
        if row.get("query") and (calls := row.get("calls", "").strip()):
            # A spreadsheet may have added separators between the thousands, or a decimal place.
            if not (count := re.fullmatch(r"(\d+(?:\W\d{3})*)(?:[.,]0)?", calls)):
                raise ValueError(f"line {rows.line_num} has '{calls[:20]}' as its calls")
            database = row.get("datname") or row.get("dbid") or ""
            yield Call(database, row["query"], {}, int(re.sub(r"\W", "", count[1])))


def read(path: Path) -> Iterator[Call]:
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 28))
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="\n") as file:
            start = list(islice(dropwhile(str.isspace, file), TITLE_LINES + 1)) or ["\n"]
            first, lines = start[0], chain(start, file)
            if first.count("\r") > 1 and "\n" not in first:
                raise ValueError("its lines end in a carriage return alone")
            is_log = first[0] == "{" or CSV_ENTRY.match(first) or SEVERITY.search(first)
            if any(map(_is_header, start)) and not is_log:
                yield from _of_statistics(next(filter(_is_header, lines)), lines)
            else:
                form = (
                    _of_json
                    if first[0] == "{"
                    else _of_csv
                    if CSV_ENTRY.match(first)
                    else _of_plain
                )
                yield from _calls(form(lines))
    except OSError as error:
        raise TeecostError(f"cannot read {path}: {error.strerror or error}.") from None
    except (ValueError, KeyError, AttributeError, EOFError, csv.Error) as error:
        raise TeecostError(
            f"{path} is damaged or of another form ({error}). Give one log of PostgreSQL, or "
            "pg_stat_statements as CSV with its columns query and calls."
        ) from None
