"""SQL files as people save them: their text, their statements and their parameters."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from teecost.errors import ConfigError
from teecost.files import decode

# As PostgreSQL reads them. It takes every character beyond ASCII for a letter.
_LETTER = r"A-Za-z_\x80-\U0010ffff"
_DOLLARS = rf"\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$"
TOKEN = re.compile(
    rf"""(?P<comment>--[^\n]* | /\*)
    | (?P<string>[eE]'(?:[^'\\]|\\.|'')*+' | '[^']*' | (?P<tag>{_DOLLARS}).*?(?P=tag))
    | (?P<name>"[^"]*")
    | (?P<open>[eE]?' | " | {_DOLLARS})
    | (?P<number>\$\d+)
    | (?P<word>[{_LETTER}][{_LETTER}0-9$]*)
    | (?P<command>\\(?:; | (?:\\\n|[^\n])*))
    | (?P<other>:: | .)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Token:
    # The name of its group in TOKEN. A `command` is one of psql or pgbench, to the end of its line.
    # A `number` is a parameter such as $1.
    kind: str
    text: str


@dataclass(frozen=True)
class Part:
    """A statement without its comments and semicolon, or a command of psql or pgbench."""

    tokens: tuple[Token, ...]

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens).strip()

    @property
    def command(self) -> str:
        """Its name without the backslash, if it is a command."""
        is_command = self.tokens[0].kind == "command"
        return re.findall(r"\\(\w+|.?)", self.text)[0] or "\\" if is_command else ""

    @property
    def words(self) -> list[str]:
        """Its keywords and names in small letters, without their quotes."""
        named = (token.text for token in self.tokens if token.kind in ("word", "name"))
        return [text.strip('"').lower() for text in named]

    @property
    def shown(self) -> str:
        """Its start, for a message."""
        line = " ".join(self.text.split())
        return f"`{line[:60]}{'...' * (len(line) > 60)}`"


def read(path: Path) -> str:
    """With the same text for every encoding and line ending."""
    try:
        text, encoding = decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}. Name a file of SQL.") from None
    if "\0" in text or not encoding.startswith("utf"):
        raise ConfigError(f"{path} is neither UTF-8 nor UTF-16 with a BOM. Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text).strip() + "\n"


def tokens(text: str) -> Iterator[Token]:
    """Their texts add up to `text`."""

    def refuse(what: str) -> ConfigError:
        line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return ConfigError(f"close the {what} that opens in this line: {line.strip()[:80]}")

    start = 0
    while found := TOKEN.match(text, start):
        end, depth = found.end(), int(found[0] == "/*")
        while depth:
            if not (mark := re.compile(r"/\*|\*/").search(text, end)):
                raise refuse("comment")
            end, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
        if found["open"]:
            raise refuse("quote")
        yield Token(str(found.lastgroup), text[start:end])
        start = end


def parts(text: str) -> list[Part]:
    groups: list[list[Token]] = [[]]
    for token in tokens(text):
        if token.kind == "command":
            groups += [[token], []]
        elif token.text == ";":
            groups.append([])
        else:
            groups[-1].append(Token("other", " ") if token.kind == "comment" else token)
    return [part for group in groups if (part := Part(tuple(group))).text]


def statements(text: str) -> list[str]:
    """Without their comments, and each up to its semicolon and line break."""
    found = parts(text)
    for part in (part for part in found if part.command):
        raise ConfigError(f"only SQL can be here, so remove this command of psql: {part.shown}")
    return [f"{part.text};\n" for part in found]


def _with_parameters(text: str) -> Iterator[tuple[str, str]]:
    """Give the text in pieces, each with its name if it is :name or :'name' outside quotes."""
    waiting = ""
    for token in tokens(text):
        if waiting and (token.kind == "word" or re.fullmatch(r"'\w+'", token.text)):
            yield waiting + token.text, token.text.strip("'")
        else:
            yield waiting + token.text * (token.text != ":"), ""
        waiting = ":" * (token.text == ":")
    yield waiting, ""


def parameter_names(text: str) -> set[str]:
    return {name for _, name in _with_parameters(text) if name}


def bind(text: str, values: Mapping[str, str]) -> str:
    """Put each value in place of its parameter."""
    return "".join(values.get(name, piece) for piece, name in _with_parameters(text))


def gist(text: str) -> list[str]:
    """Give what names a query's case: its text, without comments if it is all SQL."""
    return [text] if any(part.command for part in parts(text)) else statements(text)
