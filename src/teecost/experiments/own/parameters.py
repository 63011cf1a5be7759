"""The values for a query's parameters, from lists in the config or from a CSV file."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from teecost.errors import ConfigError
from teecost.experiments.base import Find
from teecost.experiments.own import sql_files
from teecost.files import decode

# One execution's value for each name, as an SQL literal.
Values = dict[str, str]

MOST_SETS, MOST_BYTES = 10_000, 4 << 20
NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
VALUE: dict[str, Any] = {
    "description": "a value, or a list of values",
    "type": ["string", "integer", "null"],
}
SCHEMA = {
    "description": "by query, a CSV file or lists, as in `{by-id: {id: [1, 2]}, find: words.csv}`",
    "type": "object",
    "additionalProperties": {
        "description": "a CSV file, or names with their values, as in `{id: [1, 2]}`",
        "type": ["string", "object"],
        "minLength": 1,
        "minProperties": 1,
        "additionalProperties": VALUE | {"type": [*VALUE["type"], "array"], "items": VALUE},
    },
}


def _plain_name(name: str) -> str:
    """psql has no variable $1, so that is :_1 here."""
    return re.sub(r"\A\$?(\d+)\Z", r"_\1", name)


def with_names(text: str) -> str:
    """Write each $1 as :_1, but for those of a statement that is prepared or makes a function."""
    if "$" not in text or any(
        part.words[:1] in (["prepare"], ["create"]) for part in sql_files.parts(text)
    ):
        return text
    tokens = sql_files.tokens(text)
    return "".join(f" :{_plain_name(t.text)}" if t.kind == "number" else t.text for t in tokens)


def require_numbered(query: str, text: str, sets: list[Values]) -> None:
    numbered = {name for name in sql_files.parameter_names(text) if re.fullmatch(r"_\d+", name)}
    for name in sorted(numbered - sets[0].keys()) if sets else ():
        raise ConfigError(
            f"the query '{query}' has no value for ${name[1:]}. Give it some under `parameters`, "
            f"as in `{{{query}: {{${name[1:]}: [1, 2]}}}}`."
        )


def _literal(value: object) -> str:
    """Quote numbers too. Like a bound parameter, such a literal takes the type that it needs."""
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def _from_file(path: Path, query_text: str) -> list[list[Any]]:
    """Give the names, and then each row, of the columns that the query mentions. Empty is NULL."""
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise ConfigError(f"{path} has to be a CSV file of at most {MOST_BYTES >> 20} MiB.")
    text = decode(path.read_bytes())[0]
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    lines = io.StringIO(text, newline="")
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise ConfigError(f"{path} is no CSV file: {error}. Save it as one.") from None
    # Spreadsheets save the empty rows below a table as rows of separators.
    header, *rest = [row for row in rows if any(row)] or [[]]
    mentioned = {name.lower(): name for name in re.findall(rf":'?({NAME.pattern})", query_text)}
    names = [mentioned.get(name.lower(), name) for name in map(_plain_name, header)]
    for number, row in enumerate(rest, 1):
        if row == header:
            raise ConfigError(f"row {number} of {path} repeats the names. Remove it.")
        if any(row[len(names) :]) or any(names[len(row) :]):
            raise ConfigError(
                f"row {number} of {path} has {len(row)} cells for {len(names)} names. Give the "
                f"names in the first line, and put a value that holds '{separator}' in quotes."
            )
    # If the query mentions none, `read` says so.
    places = [place for place, name in enumerate(names) if name in mentioned.values()]
    places = places or list(range(len(names)))
    return [[names[place] for place in places]] + [
        [row[place] or None for place in places] for row in rest
    ]


def _from_lists(query: str, given: Mapping[str, Any]) -> list[list[Any]]:
    lengths = {len(one) for one in given.values() if isinstance(one, list)} or {1}
    if len(lengths) > 1:
        raise ConfigError(
            f"the parameters of '{query}' have lists of different lengths. Each execution takes "
            "the next value of every list, so give them equally many."
        )
    (count,) = lengths
    columns = (one if isinstance(one, list) else [one] * count for one in given.values())
    return [list(map(_plain_name, given)), *map(list, zip(*columns, strict=True))]


def read(query: str, text: str, given: str | Mapping[str, Any], find: Find) -> list[Values]:
    """Give the values of each execution of the query with this `text`."""
    names, *rows = (
        _from_file(find(given), text) if isinstance(given, str) else _from_lists(query, given)
    )
    what = f"the parameters of '{query}'"
    used = sql_files.parameter_names(text)
    for name in names:
        if name not in used and re.search(rf":{re.escape(name)}\b", text):
            raise ConfigError(
                f"'{query}' has :{name} only inside a string or a comment, where it is not "
                f"replaced. Move it out, as in '%' || :{name} || '%'."
            )
        if name not in used or names.count(name) > 1:
            raise ConfigError(
                f"{what} have the name '{name[:40]}'. Give each name once, and use it in the query "
                "as :NAME. A CSV file has the names in its first line."
            )
    # A file that has only its names is one that `teecost capture` has left for the user to fill.
    if not (0 if isinstance(given, str) else 1) <= len(rows) <= MOST_SETS or not names:
        raise ConfigError(f"{what} have {len(rows):,} rows of values. Give 1 to {MOST_SETS:,}.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(names) or any("\0" in str(cell) for cell in row):
            raise ConfigError(f"row {number} of {what} does not have one text for each name.")
    return [dict(zip(names, map(_literal, row), strict=True)) for row in rows]


def with_plain_names(text: str, values: Values) -> str:
    """Take psql's :'name' for :name, since the values are quoted already."""
    return sql_files.bind(text, {name: f":{name}" for name in values})
