"""Several documents as one, with the place of each value for messages."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from teecost.config.syntax import Document, KeyPath
from teecost.errors import ConfigError, suggest
from teecost.study import Study

# Each of these keys stands for some others. A later document with either replaces the earlier.
MAKES = {"guests": ("targets", "comparisons"), "rent": ("hosts", "targets", "comparisons")}


class Layers:
    """Documents of which a later one replaces an earlier one's top-level keys."""

    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents
        self.source: dict[str, Document] = {}
        # What `find` has found, each with its key.
        self.found: dict[Path, str] = {}
        for document in documents:
            replaced = set()
            for key, made in MAKES.items():
                if key in document.values:
                    replaced |= {*made, *MAKES}
                elif document.values.keys() >= {*MAKES["rent"]}:
                    replaced.add(key)
            self.source = {key: own for key, own in self.source.items() if key not in replaced}
            self.source |= dict.fromkeys(document.values, document)
        self.values: dict[str, Any] = {
            key: document.values[key] for key, document in self.source.items()
        }

    def rank(self, key: str) -> int:
        """Give the place of the document that sets a key, or -1."""
        return next((n for n, one in enumerate(self.documents) if one is self.source.get(key)), -1)

    def fail(self, path: KeyPath, message: str) -> NoReturn:
        raise ConfigError(f"{self.source[str(path[0])].place(path)}: {message}")

    def find(self, key: str, text: str) -> Path:
        """A path under a top-level key is beside the file with this key, or else in the study."""
        file = self.source[key].path
        folders = filter(None, (file and file.parent, Study.find().root.absolute()))
        own = os.path.expanduser(text)  # noqa: PTH111 (a Path raises for an unknown user)
        tried = dict.fromkeys(os.path.normpath(folder / own) for folder in folders)
        if found := next(filter(os.path.exists, tried), None):
            self.found[Path(found)] = key
            return Path(found)
        raise ConfigError(f"there is no {' and no '.join(tried)}. Check the path '{text}'.")

    def refer(self, path: KeyPath, what: str, name: str, known: Collection[str]) -> str:
        if name not in known:
            self.fail(path, f"there is no {what} '{name}'. {suggest(name, known)}")
        return name
