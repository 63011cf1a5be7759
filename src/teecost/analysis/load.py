"""`teecost.load`: measured and published results as one tidy table."""

import warnings
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from teecost.analysis.imported import joined, tabulate_imports
from teecost.analysis.table import frame, tabulate
from teecost.config import plugins
from teecost.config.model import CAMPAIGN_SCALES
from teecost.errors import LEFT_OUT, TeecostError, describe, suggest
from teecost.experiments.registry import EXPERIMENTS
from teecost.papers import catalog
from teecost.published import authors, shipped
from teecost.store import imports
from teecost.store.runs import campaigns, experiment_folders, scan
from teecost.store.selection import sort_runs
from teecost.study import Study

ORIGINS = ("measured", "authors", "printed", "derived")


def _require(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise TeecostError(f"there is no {what} '{name}'. {suggest(name, known)}")


def _published(study: Study, authors_data: str | Path | None) -> pd.DataFrame:
    table = shipped.tidy(catalog.papers(study).values())
    if authors_data is None:
        return table
    sources = authors.sources_in(folder := Path(authors_data).expanduser())
    replaced = (table["origin"] == "authors") & table["paper"].isin([s.paper for s in sources])
    runs = [authors.read(source, folder) for source in sources]
    return pd.concat([table[~replaced], *runs], ignore_index=True)


def load(
    campaign: str | None = None,
    *,
    experiment: str | None = None,
    scale: str | None = None,
    origin: str | None = None,
    authors_data: str | Path | None = None,
    root: str | Path | None = None,
) -> pd.DataFrame:
    """Every result as one tidy frame. docs/data.md lists the columns.

    `campaign`, `experiment`, `scale` and `origin` narrow it. With `authors_data`, the folder of the
    authors' raw files, it has their runs in place of our statistics of them. `root` is the folder
    that holds data/raw; by default that is the nearest at or above the current one. Runs that are
    damaged or cannot be read are left out, with a warning that names them.
    """
    study = Study(Path(root).resolve()) if root is not None else Study.find()
    if not study.root.is_dir():
        raise TeecostError(f"there is no folder {root}. Name the one that holds data/raw.")
    for error in plugins.recall(study):
        warnings.warn(f"left out the runs of a plugin: {error}", stacklevel=2)
    _require("campaign", campaign, campaigns(study))
    _require("scale", scale, CAMPAIGN_SCALES)
    _require("origin", origin, ORIGINS)
    table, experiments = frame([]), set(EXPERIMENTS)
    if origin in (None, "measured"):
        found, damaged = scan(study, campaign, experiment)
        stored = sort_runs((r for r in found if scale in (None, r.manifest["scale"])), damaged)
        table = tabulate(study, stored.counted)
        whole, broken = imports.scan(study, campaign)
        experiments |= {folder.name for folder in experiment_folders(study, campaign, None)}
        imported = tabulate_imports(study, whole)
        experiments |= set(imported["experiment"])
        if scale is None:
            chosen = imported[imported["experiment"] == experiment] if experiment else imported
            table = joined(table, chosen.reset_index(drop=True))
        problems = [*stored.problems(study), *(damage.problem(study) for damage in broken)]
        for text in describe(problems).get(LEFT_OUT, ()):
            warnings.warn(f"left out {text}", stacklevel=2)
    if campaign is None and scale is None and origin != "measured":
        published = _published(study, authors_data)
        # A figure may show several experiments.
        names = published["experiment"].fillna("").str.split(",")
        experiments |= set(names.explode()) - {""}
        published = published[[experiment in (None, *own) for own in names]]
        published = published[published["origin"] == origin] if origin else published
        if len(published := published.dropna(axis="columns", how="all")):
            columns = list(dict.fromkeys([*table, *published]))
            table = pd.concat([table, published] if len(table) else [published], ignore_index=True)
            table = table.reindex(columns=columns)
            table["imported"] = table["imported"].eq(True)
    _require("experiment", experiment, experiments)
    return table
