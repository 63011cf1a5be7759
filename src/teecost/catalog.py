"""The papers' tables and figures, as listed in notebooks/PAPER/items.yaml."""

from dataclasses import dataclass, field
from functools import cache

import yaml

from teecost.errors import TeecostError, suggest
from teecost.study import PROJECT

NOTEBOOKS = PROJECT / "notebooks"
PAPERS = ("sev-databases", "sev-generations", "sgx", "nitro")


@dataclass(frozen=True)
class Item:
    paper: str
    name: str
    title: str
    section: str
    caption: str
    notebook: str
    # The experiment that measures it, or several with commas between them.
    experiment: str | None = None
    # Where the paper measured it, if not on its usual hardware.
    hardware: str | None = None
    # What the paper does not publish of it.
    missing: str = ""
    # What a campaign must have to fill a table, beyond the experiment. It is never at smoke scale.
    needs: str = ""
    # How to measure that where adding an experiment to the campaign would not.
    by_hand: str = ""
    diagram: bool = False
    # Drawn as box plots, so its points are medians and quartiles.
    boxes: bool = False
    # Comparisons of several generations and guest sizes share its panels. In a paper on several
    # kinds of target, every item is.
    side_by_side: bool = False
    # Where the paper's own name for it is not "Figure 3" or "Table 3".
    called: str = ""

    @property
    def id(self) -> str:
        return f"{self.paper}/{self.name}"

    @property
    def experiments(self) -> list[str]:
        return self.experiment.split(",") if self.experiment else []

    @property
    def is_table(self) -> bool:
        return self.name.startswith("table")

    @property
    def label(self) -> str:
        if self.called:
            return self.called
        number = int(self.name.removeprefix("table").removeprefix("fig"))
        return f"{'Table' if self.is_table else 'Figure'} {number}"

    @property
    def files(self) -> list[str]:
        """Paths below figures/."""
        formats = ["md", "tex"] if self.is_table else ["pdf", "png"]
        return [f"{self.id}.{ending}" for ending in formats + ([] if self.diagram else ["csv"])]


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    citation: str
    hardware: str
    # The kinds of target that it studied.
    kinds: list[str]
    items: tuple[Item, ...]
    # Figures of our own that follow the paper's. They are not counted or indexed with those.
    extras: tuple[Item, ...]
    # Abbreviations in the names of series, which each figure that uses them spells out.
    terms: dict[str, str] = field(default_factory=dict)
    # Its names of series by "KIND" or "KIND SUFFIX". Without these, series are matched by style.
    series: dict[str, str] = field(default_factory=dict)

    @property
    def notebooks(self) -> dict[str, list[Item]]:
        """By path below notebooks/ without the extension, in the order of their first items."""
        drawn = (*self.items, *self.extras)
        names = dict.fromkeys(item.notebook for item in drawn)
        return {f"{self.name}/{n}": [i for i in drawn if i.notebook == n] for n in names}


@cache
def paper(name: str) -> Paper:
    listed = yaml.safe_load((NOTEBOOKS / name / "items.yaml").read_bytes())
    shared = {"side_by_side": len(listed["kinds"]) > 1}
    own = tuple(Item(name, key, **shared | fields) for key, fields in listed.pop("items").items())
    extras = tuple(Item(name, key, **fields) for key, fields in listed.pop("extras", {}).items())
    return Paper(name, items=own, extras=extras, **listed)


def papers() -> dict[str, Paper]:
    return {name: paper(name) for name in PAPERS}


def items() -> dict[str, Item]:
    return {item.id: item for one in papers().values() for item in one.items}


def notebooks() -> dict[str, list[Item]]:
    return {name: own for one in papers().values() for name, own in one.notebooks.items()}


def item(name: str) -> Item:
    """By its id, such as "sgx/fig07"."""
    prefix = name.partition("/")[0]
    for found in (*paper(prefix).items, *paper(prefix).extras) if prefix in PAPERS else ():
        if found.id == name:
            return found
    raise TeecostError(f"there is no item '{name}'. {suggest(name, items())}")
