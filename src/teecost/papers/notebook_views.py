"""Finds the functions that lead from an item's runs to its points.

They are defined in the notebook's cells with the tag `view`, where a reader can change them, and
named ITEM_measured and ITEM_authors. The claims need them too, and get them from here.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.study import PROJECT, Study

if TYPE_CHECKING:  # the Snakefile hashes the views, and should not wait for pandas
    import pandas as pd

View = Callable[["pd.DataFrame"], "pd.DataFrame"]
TAG = "view"


def read_code(notebook: Path) -> str:
    try:
        cells = json.loads(notebook.read_bytes())["cells"] if notebook.exists() else []
    except (ValueError, KeyError) as error:
        raise TeecostError(f"{notebook} is no whole notebook ({error}). Restore it.") from None
    tagged = (cell for cell in cells if TAG in cell["metadata"].get("tags", ()))
    return "\n".join("".join(cell["source"]) for cell in tagged)


@cache
def _define(code: str, notebook: Path) -> dict[str, Any]:
    names: dict[str, Any] = {}
    try:
        exec(compile(code, notebook, "exec"), names)
    except Exception as error:
        raise TeecostError(
            f"the cells of {notebook} with the tag `{TAG}` do not run by themselves: {error!r}. "
            "Give that tag to all that they need, such as the imports."
        ) from None
    return names


def of_module(paper: catalog.Paper) -> dict[str, View]:
    """Give the views that a paper keeps in a module of their own."""
    views: dict[str, View] = paper.part("views", "VIEWS", {})
    measured = [item.name for item in paper.drawn if item.experiment]
    for name in views:
        paper.require("item with an experiment for the view", name, measured)
    return views


def find(item: catalog.Item, whose: str) -> View | None:
    """`whose` is "measured" or "authors". The study's copy of the notebook comes first."""
    name = f"{item.paper}/{item.notebook}"
    for notebook in (Study.find().notebook(name), PROJECT / "notebooks" / f"{name}.ipynb"):
        defined = _define(read_code(notebook), notebook)
        if view := defined.get(f"{item.name.replace('-', '_')}_{whose}"):
            return view  # type: ignore[no-any-return]
    return of_module(catalog.paper(item.paper)).get(item.name) if whose == "measured" else None
