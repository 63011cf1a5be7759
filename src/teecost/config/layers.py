"""Several documents as one, with the place of each value for messages."""

from collections.abc import Collection
from typing import Any, NoReturn

from teecost.config.syntax import Document, KeyPath
from teecost.errors import ConfigError, suggest

MADE_BY_GUESTS = ("targets", "comparisons")


class Layers:
    """Documents of which a later one replaces an earlier one's top-level keys."""

    def __init__(self, documents: list[Document]) -> None:
        self.source: dict[str, Document] = {}
        for document in documents:
            if "guests" in document.values:  # they bring targets and comparisons of their own
                self.source = {k: v for k, v in self.source.items() if k not in MADE_BY_GUESTS}
            elif document.values.keys() >= {"hosts", *MADE_BY_GUESTS}:
                self.source.pop("guests", None)
            self.source |= dict.fromkeys(document.values, document)
        self.values: dict[str, Any] = {
            key: document.values[key] for key, document in self.source.items()
        }

    def fail(self, path: KeyPath, message: str) -> NoReturn:
        raise ConfigError(f"{self.source[str(path[0])].place(path)}: {message}")

    def refer(self, path: KeyPath, what: str, name: str, known: Collection[str]) -> str:
        if name not in known:
            self.fail(path, f"there is no {what} '{name}'. {suggest(name, known)}")
        return name
