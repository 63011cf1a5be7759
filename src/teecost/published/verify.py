"""Recomputes statistics.csv from the authors' raw files."""

from pathlib import Path

import numpy as np
import pandas as pd

from teecost.errors import TeecostError
from teecost.files import digest
from teecost.papers import catalog
from teecost.published import authors, shipped
from teecost.published.authors import Source
from teecost.published.shipped import KEY, NUMBERS, STATISTICS

# The file keeps ten digits. That leaves room for the last bits of another machine's arithmetic.
DIGITS = "%.10g"
ROUNDING = 2e-9


def recompute(source: Source, folder: Path) -> pd.DataFrame:
    rows = source.reader("statistics")(authors.read(source, folder))
    table = pd.DataFrame(list(rows), columns=STATISTICS)
    table["panel"] = table["key"].map(catalog.paper(source.paper).panel)
    if (twice := table[table.duplicated(KEY)]).size:
        raise ValueError(f"two points share the place {twice[KEY].iloc[0].tolist()}")
    return table


def _compare(ours: pd.DataFrame, again: pd.DataFrame) -> list[str]:
    ours, again = ours.set_index(KEY), again.set_index(KEY)
    found = [
        f"{key} is shipped, and not in the raw files" for key in ours.index.difference(again.index)
    ]
    found += [
        f"{key} is in the raw files, and not shipped" for key in again.index.difference(ours.index)
    ]
    both = ours.index.intersection(again.index)
    for column in ours:
        left, right = ours.loc[both, column].to_numpy(), again.loc[both, column].to_numpy()
        if column in NUMBERS:
            same = np.isclose(left, right.astype(float), ROUNDING, 1e-12, equal_nan=True)
        else:
            same = left == right
        found += [
            f"{key}: {column} is shipped as {one}, and recomputed as {other}"
            for key, one, other in zip(both[~same], left[~same], right[~same], strict=True)
        ]
    return found


def differences(source: Source, folder: Path) -> list[str]:
    paths = {name: folder / source.paper / name for name in source.files}
    found = [
        f"{path} does not have its pinned checksum"
        for name, path in paths.items()
        if path.is_file() and digest(path.read_bytes()) != source.files[name]
    ]
    try:
        return found + _compare(shipped.statistics(source.paper), recompute(source, folder))
    except (TeecostError, ValueError) as error:
        return [*found, str(error)]


def verify(folder: Path) -> list[str]:
    """A line for each paper that says what was confirmed. Raises on any difference."""
    found = [
        f"{s.paper}: {text}" for s in authors.sources_in(folder) for text in differences(s, folder)
    ]
    if found:
        shown = [*found[:20], *([f"and {len(found) - 20} more"] if len(found) > 20 else [])]
        raise TeecostError("\n  - ".join([f"data/published does not match {folder}:", *shown]))
    return [
        f"{source.paper}: {len(source.files)} files of {source.repository} at {source.commit[:7]} "
        f"give all {len(shipped.statistics(source.paper))} shipped statistics."
        if source in authors.sources_in(folder)
        else f"{source.paper}: not verified, since there is no {folder / source.paper}."
        for source in authors.sources()
    ]


def rewrite(folder: Path, papers: list[str]) -> None:
    """For maintainers, after a change to an importer or a formula."""
    for source in authors.sources_in(folder):
        if not papers or source.paper in papers:
            path = catalog.paper(source.paper).published / "statistics.csv"
            recompute(source, folder).to_csv(path, index=False, float_format=DIGITS)
