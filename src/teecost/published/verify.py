"""Recomputes runs.parquet and statistics.csv from the authors' raw files."""

from pathlib import Path

import numpy as np
import pandas as pd

from teecost.errors import TeecostError, suggest
from teecost.files import digest
from teecost.papers import catalog
from teecost.published import authors, shipped
from teecost.published.authors import Source
from teecost.published.shipped import KEY, NUMBERS

# The file keeps ten digits. That leaves room for the last bits of another machine's arithmetic.
DIGITS = "%.10g"
ROUNDING = 2e-9


def _read_runs(source: Source, folder: Path) -> pd.DataFrame:
    return authors.read(source, folder).drop(columns=["origin", "paper"])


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
        paper, tidy = catalog.paper(source.paper), _read_runs(source, folder)
        if tidy.to_csv(float_format=DIGITS) != shipped.runs(paper).to_csv(float_format=DIGITS):
            found.append(f"{shipped.RUNS} is not what the raw files hold")
        return found + _compare(shipped.statistics(paper), shipped.compute_statistics(paper, tidy))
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
    """For maintainers, after a change to a reader or to a view of the authors' runs."""
    known = {source.paper: source for source in authors.sources_in(folder)}
    for name in papers or known:
        if name not in known:
            raise TeecostError(f"{folder} has no files of '{name}'. {suggest(name, known)}")
        paper, tidy = catalog.paper(name), _read_runs(known[name], folder)
        table = shipped.compute_statistics(paper, tidy)
        tidy.to_parquet(paper.published / shipped.RUNS, compression="zstd", index=False)
        table.to_csv(paper.published / "statistics.csv", index=False, float_format=DIGITS)
