"""Reads data/published. docs/data.md describes its files."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from teecost.errors import TeecostError
from teecost.papers import catalog, notebook_views
from teecost.papers.notebook_views import View
from teecost.published.summarise import find_pooled, summarise
from teecost.study import Study

BOX = "quartiles (box) and range (whiskers)"
# What tells a point from all others. `key` is that of its panel.
KEY = ["item", "key", "series", "x"]
PLACE = ["item", "panel", "series", "x"]
NUMBERS = ["n", "mean", "sd", "min", "q1", "median", "q3", "max", "low", "high"]
STATISTICS = [*PLACE, "style", "origin", "unit", *NUMBERS, "formula", "file", "key", "of"]
PRINTED = [
    *PLACE,
    "style",
    "form",
    "value",
    "low",
    "high",
    "unit",
    "n",
    "text",
    "section",
    "key",
    "of",
]
# The authors' runs are in this file, or else their own files are in this folder.
RUNS, RAW = "runs.parquet", "raw"
OF_A_RUN = ["target", "kind", "value", "unit", "file"]


def x_text(x: str | float) -> str:
    """An x as the files spell it, which is how points are matched."""
    return x if isinstance(x, str) else f"{x:.12g}"


def _read(paper: catalog.Paper, file: str, columns: list[str], numbers: list[str]) -> pd.DataFrame:
    """A file may leave out the columns that it has no use for. Titles come from the paper."""
    table, path = pd.DataFrame(columns=columns, dtype=str), paper.published / file
    try:
        if path.exists():
            # As text first: a series may be called "NA", and an x may be "1" beside "All".
            table = pd.read_csv(path, dtype=str, keep_default_na=False)
        for name in table:
            paper.require(f"column of {file} called", name, columns)
        table = table.reindex(columns=columns, fill_value="").astype(str)
        table = table.assign(**{n: table[n].replace("", "nan").astype(float) for n in numbers})
    except ValueError as error:
        raise TeecostError(f"{path}: {error}. Save it as CSV with commas, in UTF-8.") from None
    for name in table["item"].unique():
        paper.require(f"item for the rows of {file} called", name, paper.places)
    return table.assign(panel=table["key"].map(paper.panel).astype(str))


@cache
def _runs(root: Path, name: str) -> pd.DataFrame:
    paper = catalog.papers(Study(root))[name]
    if (paper.published / RUNS).exists():
        return pd.read_parquet(paper.published / RUNS)
    if not (read := paper.part("readers", "read", None)) or not (paper.published / RAW).is_dir():
        return pd.DataFrame(columns=OF_A_RUN)
    table: pd.DataFrame = read(paper.published / RAW).reset_index(drop=True)
    for column in OF_A_RUN:
        paper.require("column in what readers.read gives that is called", column, list(table))
    return table


def runs(paper: catalog.Paper) -> pd.DataFrame:
    """Give the authors' runs as tidy rows; none if they published none."""
    return _runs(paper.root, paper.name)


def as_statistics(paper: catalog.Paper, item: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Turn what a view gives, which is runs or points, into rows of statistics.csv."""
    points = rows if "mean" in rows else summarise(rows)
    points = points.assign(item=item, key=points["panel"], x=points["x"].map(x_text))
    if len(twice := points[points.duplicated(KEY)]):
        raise TeecostError(f"two points share the place {twice[KEY].iloc[0].tolist()}.")
    points = points.assign(panel=points["key"].map(paper.panel)).reindex(columns=STATISTICS)
    return points.astype(dict.fromkeys(NUMBERS, float) | {"of": object}).fillna({"of": ""})


def compute_statistics(paper: catalog.Paper, tidy: pd.DataFrame) -> pd.DataFrame:
    """Apply the notebooks' views to the authors' runs, and add what only the claims need."""
    views = {item.name: notebook_views.find(item, "authors") for item in paper.items}
    tables = [as_statistics(paper, name, view(tidy.copy())) for name, view in views.items() if view]
    if for_claims := paper.part("readers", "for_claims", None, optional=True):
        tables.append(as_statistics(paper, "claims", for_claims(tidy.copy())))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=STATISTICS)


@cache
def _tables(root: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    paper = catalog.papers(Study(root))[name]
    stated = _read(paper, "printed.csv", PRINTED, ["value", "low", "high", "n"])
    stated = stated.replace({"form": {"": "point"}, "style": {"": "plain"}})
    if not (paper.published / "statistics.csv").exists() and len(runs(paper)):
        return compute_statistics(paper, runs(paper)), stated
    return _read(paper, "statistics.csv", STATISTICS, NUMBERS), stated


def _of(paper: str | catalog.Paper) -> tuple[pd.DataFrame, pd.DataFrame]:
    own = catalog.paper(paper) if isinstance(paper, str) else paper
    return _tables(own.root, own.name)


def statistics(paper: str | catalog.Paper) -> pd.DataFrame:
    """What we computed from the authors' raw files; empty if they published none."""
    return _of(paper)[0]


def printed(paper: str | catalog.Paper) -> pd.DataFrame:
    """What the paper states in its text and tables."""
    return _of(paper)[1]


def _from_statistics(item: catalog.Item, view: View | None) -> pd.DataFrame:
    paper = catalog.paper(item.paper)
    if view:
        rows = as_statistics(paper, item.name, placed := view(runs(paper).copy()))
        if "mean" not in placed and (pooled := find_pooled(placed)):
            rows = rows.assign(setting=f"each point pools several values of {', '.join(pooled)}")
    else:
        rows = statistics(paper).query("item == @item.name")
    if item.boxes:
        rows = rows.assign(value=rows["median"], low=rows["q1"], high=rows["q3"])
        rows = rows.assign(interval=BOX)
    else:
        # Only a ratio comes with an interval of its own.
        has_sd, has_interval = rows["sd"].notna(), rows["low"].notna()
        rows = rows.assign(
            value=rows["mean"],
            low=rows["low"].fillna(rows["mean"] - rows["sd"]),
            high=rows["high"].fillna(rows["mean"] + rows["sd"]),
            interval=pd.Series(None, rows.index, object)
            .mask(has_sd, "standard deviation")
            .mask(has_interval, "95 % interval of a ratio"),
        )
    return rows.assign(form="point", source="Paper: the authors' data")


def points(item: catalog.Item, view: View | None = None) -> pd.DataFrame:
    """The item's published points, with the columns of `Results.points` and more."""
    stated = printed(item.paper).query("item == @item.name")
    stated = stated.assign(origin="printed", source="Paper: values in its text")
    parts = [part for part in (_from_statistics(item, view), stated) if len(part)] or [stated]
    hardware = item.hardware or catalog.paper(item.paper).hardware
    return pd.concat(parts, ignore_index=True).assign(hardware=hardware)


def tidy(papers: Iterable[catalog.Paper]) -> pd.DataFrame:
    """Every published number as a row of the tidy table. A statistic's `value` is its mean."""
    parts = []
    for paper in papers:
        recomputed = statistics(paper).rename(columns={"mean": "value"}).assign(form="point")
        stated = printed(paper).query("form != 'missing'").assign(origin="printed")
        hardware = {item.name: item.hardware or paper.hardware for item in paper.items}
        parts += [
            part.assign(
                paper=paper.name,
                experiment=part["item"].map({item.name: item.experiment for item in paper.items}),
                hardware=part["item"].map(hardware).fillna(paper.hardware),
            )
            for part in (recomputed, stated)
            if len(part)
        ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(kind=table["style"].str.split("/").str[0]).drop(columns=["style", "key"])
