"""Words for a baseline that was measured without its target."""

from collections.abc import Iterator

import pandas as pd

from teecost.analysis.evidence import TRACE, read_trace

# Of more values than this in a panel, only the smallest and the largest are named.
MOST_LISTED = 4


def _spell(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _list_values(points: pd.DataFrame) -> str:
    is_long = len(points) > MOST_LISTED and points["unit"].nunique() == 1
    shown = points.sort_values("value", kind="stable").iloc[[0, -1]] if is_long else points
    texts = [f"{_spell(point.value)} {point.unit} ({point.x})" for point in shown.itertuples()]
    return f"from {texts[0]} to {texts[1]}" if is_long else ", ".join(texts)


def describe_baselines(points: pd.DataFrame) -> Iterator[str]:
    """Give a paragraph for each measured source whose runs are all of its baseline."""
    measured = points[points["origin"] == "measured"].dropna(subset="value")
    for source, block in measured.groupby("source", sort=False):
        if any(run[1] != "baseline" for trace in block[TRACE] for run in read_trace(trace)):
            continue
        sentences = [
            f"{source}. Without a target there is no overhead to give.",
            f"These are the baseline's own values, on {block['hardware'].iloc[0]}.",
        ]
        for (panel, series), own in block.groupby(["panel", "series"], sort=False):
            name = f"{panel} of {series}" if block["series"].nunique() > 1 else panel
            sentences.append(f"{name}: {_list_values(own)}.")
        yield " ".join(sentences)
