"""Reads a YAML file, and remembers the line of each value for later messages."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from teecost.errors import ConfigError

KeyPath = tuple[str | int, ...]
MAX_BYTES = 1 << 20
MAX_VALUES = 100_000


@dataclass
class Document:
    name: str
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[KeyPath, int] = field(default_factory=dict)
    # Its file, if it has one.
    path: Path | None = None

    def place(self, path: KeyPath) -> str:
        while path and path not in self.lines:
            path = path[:-1]
        return f"{self.name}, line {self.lines[path]}" if path else self.name


def scalar(key: object, text: str) -> str | int:
    """Values stay as typed, but for counts: YAML would read `1.10` as 1.1 and `no` as false."""
    is_count = key in ("pairs", "vcpus", "replicates")
    return int(text) if is_count and re.fullmatch(r"\d{1,9}", text) else text


def amount(text: str) -> float:
    """A percentage or a time in seconds, from text that the schema has passed."""
    number, unit = re.findall(r"[\d.]+|[a-z]*$", text)[:2]
    return float(number) * {"ms": 1e-3, "min": 60, "h": 3600}.get(unit, 1)


def byte_count(text: str) -> int:
    """From a size that the schema has passed, such as 8GiB."""
    return int(text[:-3]) << {"M": 20, "G": 30, "T": 40}[text[-3]]


def names(given: str | list[str]) -> list[str]:
    """From a list, or from text with commas or spaces."""
    return given.replace(",", " ").split() if isinstance(given, str) else given


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.seen = 0

    def value(self, node: yaml.Node, path: KeyPath) -> Any:
        self.seen += 1
        if self.seen > MAX_VALUES or len(path) > 20:
            raise ConfigError(f"{self.document.name}: nested too deeply. Write its aliases out.")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.document.lines[(*path, index)] = item.start_mark.line + 1
            return [self.value(item, (*path, index)) for index, item in enumerate(node.value)]
        return None if node.tag.endswith(":null") else scalar(path and path[-1], node.value)

    def mapping(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            place = f"{self.document.name}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"{place}: a key must be a name. Write `name: value`.")
            if key.value in own:
                raise ConfigError(
                    f"{place}: '{key.value}' is already set on line "
                    f"{self.document.lines[(*path, key.value)]}. Remove or rename one of them."
                )
            self.document.lines[(*path, key.value)] = key.start_mark.line + 1
            value = self.value(item, (*path, key.value))
            parents = value if isinstance(value, list) else [value]
            if key.tag.endswith(":merge") and all(isinstance(one, dict) for one in parents):
                for parent in parents:
                    merged = parent | merged
            else:
                own[key.value] = value
        return merged | own


def _syntax_message(name: str, text: str, error: yaml.MarkedYAMLError) -> str:
    problem, context = error.problem or "", error.context or ""
    # For something left open, the place where it began says more than where reading stopped.
    unclosed = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    number = mark.line if mark else 0
    line = [*text.splitlines(), ""][min(number, len(text.splitlines()))]
    if "\N{NO-BREAK SPACE}" in text:
        number = text.count("\n", 0, text.index("\N{NO-BREAK SPACE}"))
        line, fix = text.split("\n")[number], "Replace its no-break spaces by ordinary ones."
    elif "\\t" in problem:
        fix = "Use spaces, not tabs."
    elif "simple key" in context:
        fix = "Put a colon and a space after the key."
    elif unclosed:
        fix = "Close the bracket or quote that opens here, and put commas between entries."
    elif "single document" in context:
        fix = "Remove this `---`."
    else:
        fix = "Check the indentation, and that this key and the one above each end in `: `."
    return f"{name}, line {number + 1}: not valid YAML ({problem}). {fix}\n    {line.strip()}"


def read(path: Path) -> Document:
    name = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{name}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{name}: a config may have at most 1 MiB. Is this the right file?")
    try:
        text = data.decode("utf-8-sig")
        root = yaml.compose(text, yaml.SafeLoader)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{name}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_syntax_message(name, text, error)) from None
    except (yaml.YAMLError, RecursionError):
        raise ConfigError(f"{name}: not YAML text. Save it as plain text in UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise ConfigError(f"{name}: holds no settings. Write lines such as `scale: quick`.")
    document = Document(name, path=path.absolute())
    document.values = _Reader(document).mapping(root, ())
    return document


def inline(key: str, text: str) -> Any:
    """The value of a list or mapping that was typed on the command line."""
    node = yaml.compose(text, yaml.SafeLoader)
    return _Reader(Document("--config")).value(node, (key,)) if node else None
