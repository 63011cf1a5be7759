"""Finds the authors' raw files, or fetches them, and imports them into the tidy table."""

import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
import yaml

from teecost.errors import TeecostError
from teecost.files import digest
from teecost.papers import catalog

GITHUB = "https://raw.githubusercontent.com"
MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Source:
    paper: str
    repository: str
    commit: str
    licence: str
    # SHA-256 by path in the repository.
    files: dict[str, str]

    def reader(self, name: str) -> Any:
        """Give a function of the paper's module `readers`."""
        paper = catalog.paper(self.paper)
        if not (function := paper.part("readers", name, None)):
            raise TeecostError(
                f"{paper.published} has a source.yaml. Add {paper.folder}/readers.py."
            )
        return function


def sources() -> list[Source]:
    paths = {paper: one.published / "source.yaml" for paper, one in catalog.papers().items()}
    found = {paper: yaml.safe_load(p.read_bytes()) for paper, p in paths.items() if p.exists()}
    return [
        Source(paper, one["repository"], one["commit"], one["licence"], one["files"])
        for paper, one in found.items()
    ]


def sources_in(folder: Path) -> list[Source]:
    """Give those that have a subfolder there. If none has, give all, so that they are missed."""
    return [source for source in sources() if (folder / source.paper).is_dir()] or sources()


def download(folder: Path, server: str = GITHUB) -> None:
    """Fetches what `folder` lacks, and keeps only what has the pinned checksum."""
    for source in sources():
        for name, checksum in source.files.items():
            path = folder / source.paper / name
            if path.exists() and digest(path.read_bytes()) == checksum:
                continue
            address = f"{server}/{source.repository}/{source.commit}/{quote(name)}"
            try:
                with urllib.request.urlopen(address, timeout=60) as response:
                    data = response.read(MAX_BYTES)
            except OSError as error:
                raise TeecostError(
                    f"cannot download {address}: {error}. If you have the files, name their "
                    "folder: --config authors_data=DIR"
                ) from None
            if digest(data) != checksum:
                raise TeecostError(f"{address} does not have its pinned checksum. Try again.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def read(source: Source, folder: Path) -> pd.DataFrame:
    """A row for each value of each of the authors' runs. `folder` has a subfolder per paper."""
    own = folder / source.paper
    if absent := [name for name in source.files if not (own / name).is_file()]:
        raise TeecostError(
            f"{own / absent[0]} is missing. {own} has to hold the files of "
            f"{source.repository} at {source.commit[:7]}, at their own paths."
        )
    try:
        table: pd.DataFrame = source.reader("read")(own)
    except (ValueError, KeyError, TypeError) as error:
        raise TeecostError(
            f"the files in {own} are not those of {source.repository} at {source.commit[:7]}: "
            f"reading them gave {error!r}."
        ) from None
    return table.assign(origin="authors", paper=source.paper)
