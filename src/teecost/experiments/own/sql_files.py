"""SQL files as people save them.

PostgreSQL and DuckDB say themselves where a statement ends. The tokens here serve CockroachDB,
whose shell does not, and the parameters of engines without variables.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from teecost.errors import ConfigError
from teecost.files import decode

TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*) | (?P<nested>/\*)
    | (?P<quoted>[eE]'(?:[^'\\]|\\.|'')*+' | '[^']*' | "[^"]*"
        | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag))
    | (?P<open>[eE]?' | " | \$(?:[^\W\d]\w*)?\$) | \w[\w$]* | .""",
    re.VERBOSE | re.DOTALL,
)


def read(path: Path) -> str:
    """With the same text for every encoding and line ending."""
    try:
        text, encoding = decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Name a file of SQL.") from None
    if "\0" in text or not encoding.startswith("utf"):
        raise ConfigError(f"{path} is neither UTF-8 nor UTF-16 with a BOM. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text).strip() + "\n"


def _tokens(text: str) -> Iterator[str]:
    """A comment becomes a space."""

    def refuse(what: str) -> ConfigError:
        line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return ConfigError(f"{what}: {line.strip()[:80]}")

    start = 0
    while found := TOKEN.match(text, start):
        end, depth = found.end(), int(bool(found["nested"]))
        while depth:
            if not (mark := re.compile(r"/\*|\*/").search(text, end)):
                raise refuse("close the comment that opens in this line")
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        if found["open"]:
            raise refuse("close the quote that opens in this line")
        if found[0] == "\\":
            raise refuse("only SQL can be here, so remove this command of psql")
        yield " " if found["comment"] or found["nested"] else found[0]
        start = end


def statements(text: str) -> list[str]:
    """Without their comments, and each up to its semicolon and line break."""
    found: list[list[str]] = [[]]
    for token in _tokens(text):
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return [f"{one};\n" for tokens in found if (one := "".join(tokens).strip())]


def bind(statement: str, values: Mapping[str, str]) -> str:
    """Put each value in place of its :name, outside quotes. psql does this for PostgreSQL."""
    tokens = ["", "", *_tokens(statement)]
    for place in range(2, len(tokens)):
        before, colon, name = tokens[place - 2 : place + 1]
        if colon == ":" and before != ":" and name in values:
            tokens[place - 1 : place + 1] = "", values[name]
    return "".join(tokens)


def gist(text: str) -> list[str]:
    """Give what names a query's case: its text, without comments where those can be told."""
    try:
        return statements(text)
    except ConfigError:
        return [text]
