"""Finds the papers of the project and of a study. docs/new-paper.md describes a paper's folder."""

import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from teecost.errors import TeecostError, suggest
from teecost.study import PROJECT, Study

FILE = "paper.yaml"
# These are taken: by the config, by folders in figures/, and by the modules of this package.
TAKEN = "all|none|notebooks|by-hand|campaigns|runs"
TAKEN += "|catalog|checking|finder|kinds-of-work|notebook-views|overview|strays"
NAME = re.compile(rf"(?!({TAKEN})\Z)[a-z][a-z0-9-]{{0,39}}")
# The key and the title of the panel that shows a target's overhead in percent. Every paper has it.
OVERHEAD = "Overhead"
# In place of an item, for numbers that are not drawn: those that are computed, and printed ones.
UNDRAWN = ("claims", "text")
# Under `reads`, this stands for the campaign's machines.
HOSTS = "hosts"


@dataclass(frozen=True)
class Item:
    """A table or figure of a paper. Its fields are the keys under its name in paper.yaml."""

    paper: str
    name: str
    title: str
    notebook: str
    section: str = ""
    caption: str = ""
    # The experiment that measures it, or several with commas between them.
    experiment: str | None = None
    # The hardware on which the paper measured it, if that is not its usual one.
    hardware: str | None = None
    # A sentence on which of its numbers the paper does not publish.
    missing: str = ""
    # What a campaign must have to fill a table, beyond the experiment. It is never at smoke scale.
    needs: str = ""
    # Instructions for measuring it, where no experiment can.
    by_hand: str = ""
    # The mechanisms, such as ssbd, that cause what it is about. It shows no others.
    mechanisms: list[str] = field(default_factory=list, hash=False)
    # Whether it has no place for a baseline, so that only the paper's TEE can fill it.
    only_tee: bool = False
    diagram: bool = False
    # Whether it is drawn as box plots, so its points are medians and quartiles.
    boxes: bool = False
    # Comparisons of several generations and guest sizes share its panels. In a paper on several
    # kinds of target, every item is.
    side_by_side: bool = False
    # The kind of work, such as OLAP, under which the overview lists its panel Overhead.
    work: str = ""
    # The paper's own name for it, if that is not "Figure 3" or "Table 3".
    called: str = ""

    @property
    def id(self) -> str:
        return f"{self.paper}/{self.name}"

    @property
    def experiments(self) -> list[str]:
        return (self.experiment or "").replace(",", " ").split()

    @property
    def is_table(self) -> bool:
        return self.name.startswith("table")

    @property
    def label(self) -> str:
        numbered = re.fullmatch(r"(?:fig|table)0*(\d+)", self.name)
        kind = "Table" if self.is_table else "Figure"
        return self.called or f"{kind} {numbered[1] if numbered else self.name}"

    @property
    def files(self) -> list[str]:
        """The paths of its files, below figures/."""
        formats = ["md", "tex"] if self.is_table else ["pdf", "png", "tex"]
        return [f"{self.id}.{ending}" for ending in formats + ([] if self.diagram else ["csv"])]


@dataclass(frozen=True)
class Paper:
    """A paper. Apart from `name` and `root`, its fields are the keys of its paper.yaml."""

    name: str
    # The study or the project that holds it.
    root: Path
    title: str
    items: tuple[Item, ...]
    # Figures of our own that follow the paper's. They are not counted or indexed with those.
    extras: tuple[Item, ...] = ()
    citation: str = ""
    hardware: str = ""
    # Papers are shown in this order. Those without one come last.
    order: str = ""
    # The kinds of target that it studied, and that judge its claims. Without any, all kinds do.
    kinds: list[str] = field(default_factory=list)
    # Further kinds that its items show, and that judge nothing.
    related: list[str] = field(default_factory=list)
    # Its main finding, in a sentence or two, and the ids of the claims that this rests on.
    finding: str = ""
    rests_on: list[str] = field(default_factory=list)
    # Each panel's title by its key. A key "NAME:TEXT" puts TEXT in place of {} in NAME's title.
    panels: dict[str, str] = field(default_factory=dict)
    # Abbreviations in the names of series, which each figure that uses them spells out.
    terms: dict[str, str] = field(default_factory=dict)
    # Its names of series by "KIND" or "KIND SUFFIX". Without these, series are matched by style.
    series: dict[str, str] = field(default_factory=dict)
    # By notebook, what it reads beyond its items' experiments: further ones, or HOSTS.
    reads: dict[str, str] = field(default_factory=dict)
    # By experiment, the settings that it has by default where `papers` names this paper.
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For the appendix: the `config` that measures it, the `hardware` for that, what is `untried`.
    setup: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.root / "papers" / self.name

    @property
    def published(self) -> Path:
        return self.root / "data" / "published" / self.name

    @property
    def package(self) -> str:
        return f"teecost.papers.{self.name.replace('-', '_')}"

    @property
    def drawn(self) -> tuple[Item, ...]:
        return (*self.items, *self.extras)

    @property
    def notebooks(self) -> dict[str, list[Item]]:
        """Each notebook's items, by its path below notebooks/ without the extension."""
        names = dict.fromkeys(item.notebook for item in self.drawn)
        return {f"{self.name}/{n}": [i for i in self.drawn if i.notebook == n] for n in names}

    @property
    def places(self) -> list[str]:
        """The names that a point may have as its item: the real items, and those of UNDRAWN."""
        return [*(item.name for item in self.drawn), *UNDRAWN]

    @property
    def experiments(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.drawn for name in item.experiments))

    def read_by(self, notebook: str) -> list[str]:
        """Give the experiments that a notebook reads, and HOSTS if it reads those."""
        further = self.reads.get(notebook.partition("/")[2], "").replace(",", " ").split()
        own = (name for item in self.notebooks[notebook] for name in item.experiments)
        return list(dict.fromkeys([*own, *further]))

    def require(self, what: str, key: str, known: Collection[str]) -> None:
        """Raise an error that suggests a spelling, unless `key` is among the `known`."""
        if key not in known:
            raise TeecostError(f"{self.folder}: there is no {what} '{key}'. {suggest(key, known)}")

    def panel(self, key: str) -> str:
        """Give the title of the panel with this key."""
        titles, (name, _, text) = {"": "", OVERHEAD: OVERHEAD} | self.panels, key.partition(":")
        self.require(f"key under `panels` of {FILE} for the panel", name, titles)
        return titles[name].replace("{}", text)

    def part(self, module: str, name: str, default: Any, optional: bool = False) -> Any:
        """Return `name` from a module in its folder, or `default` if there is no such module."""
        if not any((self.folder / f"{module}{end}").exists() for end in (".py", "/__init__.py")):
            return default
        loaded = import_module(f"{self.package}.{module}")
        if not optional:
            self.require(f"name in its module {module} that is", name, vars(loaded))
        return getattr(loaded, name, default)


def _checked(kind: type, given: Any, where: str, supplied: Collection[str]) -> dict[str, Any]:
    """Give the arguments for a dataclass, from YAML in which every value is text."""
    known = {one.name: one for one in fields(kind) if one.name not in supplied}
    if not isinstance(given, dict):
        raise TeecostError(f"{where} needs keys with their values, as in `title: My paper`.")
    for key in (key for key in given if key not in known):
        raise TeecostError(f"{where} has the unknown key '{key}'. {suggest(key, known)}")
    found = {}
    for key, one in known.items():
        usual = one.default if one.default_factory is MISSING else one.default_factory()
        if not (value := given.get(key)):
            if usual is MISSING:
                raise TeecostError(f"{where} has no {key}. Add `{key}:` with its value.")
            continue
        form = dict if key in ("items", "extras") else type(usual)
        if form is bool and str(value).lower() in ("true", "false"):
            value = str(value).lower() == "true"
        elif not isinstance(value, form if form in (dict, list, bool) else str):
            words = {dict: "keys with values", list: "a list in brackets", bool: "true or false"}
            raise TeecostError(f"{where}: {key} has to be {words.get(form, 'text')}.")
        found[key] = value
    return found


def _read(root: Path, name: str) -> Paper:
    path = root / "papers" / name / FILE
    if not NAME.fullmatch(name):
        raise TeecostError(f"{path.parent}: name a paper in small letters, digits and dashes.")
    try:
        given = yaml.load(path.read_bytes(), yaml.CBaseLoader)
    except yaml.YAMLError as error:
        raise TeecostError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    listed = _checked(Paper, given, str(path), ("name", "root"))
    for part in listed.keys() & {"items", "extras"}:
        shared: dict[str, Any] = {
            "side_by_side": part == "items" and len(listed.get("kinds", ())) > 1
        }
        listed[part] = tuple(
            Item(name, key, **shared | _checked(Item, own, f"{path}: {key}", ("paper", "name")))
            for key, own in listed[part].items()
        )
    paper = Paper(name, root, **listed)
    for word in (word for one in paper.drawn for word in (one.name, one.notebook)):
        if not re.fullmatch(r"\w[\w-]*", word, re.ASCII):
            raise TeecostError(f"{path}: write '{word}' in letters, digits and dashes alone.")
    for notebook in paper.reads:
        paper.require("item with the notebook", notebook, [one.notebook for one in paper.drawn])
    return paper


@cache
def _discover(study: Path) -> dict[str, Paper]:
    """Read all papers. A study's paper replaces the project's of the same name."""
    files = (file for root in (PROJECT, study) for file in sorted(root.glob(f"papers/*/{FILE}")))
    roots = {file.parent.name: file.parents[2] for file in files}
    found = sorted((_read(root, name) for name, root in roots.items()), key=_rank)
    return {one.name: one for one in found}


def _rank(one: Paper) -> tuple[bool, str, str]:
    return not one.order, one.order.zfill(9), one.name


def papers(study: Study | None = None) -> Mapping[str, Paper]:
    try:
        root = (study or Study.find()).root
    except TeecostError:  # outside any study, there are still the project's own
        root = PROJECT
    return _discover(root)


def paper(name: str) -> Paper:
    if name not in papers():
        raise TeecostError(f"there is no paper '{name}'. {suggest(name, papers())}")
    return papers()[name]


def items() -> dict[str, Item]:
    return {item.id: item for one in papers().values() for item in one.items}


def notebooks() -> dict[str, list[Item]]:
    """Give the items of each notebook of all papers."""
    return {name: own for one in papers().values() for name, own in one.notebooks.items()}


def item(name: str) -> Item:
    """Give an item by its id, which is "PAPER/NAME"."""
    known = {one.id: one for each in papers().values() for one in each.drawn}
    if name not in known:
        raise TeecostError(f"there is no item '{name}'. {suggest(name, known)}")
    return known[name]
