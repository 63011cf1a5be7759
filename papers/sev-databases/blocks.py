"""What the steps share that add panels to a figure's measured blocks."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from teecost.analysis.points import Results
from teecost.papers.notebook_views import View


def list_blocks(
    results: Results, item: str, view: View | None
) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Give for each block what its points share, such as their `source`, and its placed runs."""
    sources = set()
    for runs in results.views(item, view):
        about = results.about(runs) | {"figure": item}
        # `Results.points` tells blocks with the same title apart in this way.
        if about["source"] in sources:
            about["source"] += f", with {runs['comparison'].iloc[0]}"
        sources.add(about["source"])
        yield about, runs


def with_rows(points: pd.DataFrame, rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame([*points.to_dict("records"), *rows], columns=points.columns)
