"""The papers' tables and figures, as listed in notebooks/PAPER/items.yaml."""

from dataclasses import dataclass
from functools import cache

import yaml

from teecost.errors import TeecostError, suggest
from teecost.study import PROJECT

NOTEBOOKS = PROJECT / "notebooks"
PAPERS = ("sev-databases", "sgx")


@dataclass(frozen=True)
class Item:
    paper: str
    name: str
    title: str
    caption: str
    notebook: str
    # The experiment that measures it.
    experiment: str | None = None

    @property
    def id(self) -> str:
        return f"{self.paper}/{self.name}"

    @property
    def is_table(self) -> bool:
        return self.name.startswith("table")

    @property
    def label(self) -> str:
        number = int(self.name.removeprefix("table").removeprefix("fig"))
        return f"{'Table' if self.is_table else 'Figure'} {number}"

    @property
    def files(self) -> list[str]:
        """Paths below figures/."""
        formats = ("md", "tex", "csv") if self.is_table else ("pdf", "png", "csv")
        return [f"{self.id}.{extension}" for extension in formats]


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    items: tuple[Item, ...]

    @property
    def notebooks(self) -> dict[str, list[Item]]:
        """By path below notebooks/ without the extension, in the order of their first items."""
        names = dict.fromkeys(item.notebook for item in self.items)
        return {f"{self.name}/{n}": [i for i in self.items if i.notebook == n] for n in names}


@cache
def papers() -> dict[str, Paper]:
    found = {}
    for name in PAPERS:
        listed = yaml.safe_load((NOTEBOOKS / name / "items.yaml").read_bytes())
        items = tuple(Item(name, key, **fields) for key, fields in listed.pop("items").items())
        found[name] = Paper(name, items=items, **listed)
    return found


def items() -> dict[str, Item]:
    return {item.id: item for paper in papers().values() for item in paper.items}


def notebooks() -> dict[str, list[Item]]:
    return {name: its for paper in papers().values() for name, its in paper.notebooks.items()}


def item(name: str) -> Item:
    if name not in items():
        raise TeecostError(f"there is no item '{name}'. {suggest(name, items())}")
    return items()[name]
