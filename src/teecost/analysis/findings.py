"""Every overhead of a campaign, judged together, and what they come to in a few sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from teecost.analysis.evidence import TRACE, read_trace, trace
from teecost.analysis.stats import overheads
from teecost.analysis.table import frame
from teecost.experiments.kernels.kernel import MISSES, TOTAL

WHOLE = f" phase={TOTAL}"
NOTHING = "No overhead was measured."
NONE_RESOLVED = "No overhead was resolved."


def judge(tables: Iterable[pd.DataFrame], traced: bool = False) -> pd.DataFrame:
    """Give `overheads` for all of these tidy tables as one family.

    `detail` marks phases and counts. They are many and noisy, and would decide a summary.
    With `traced`, each row also has the runs behind it, as `evidence.read_trace` gives them.
    """
    runs = pd.concat([table for table in tables if len(table)] or [frame([])], ignore_index=True)
    runs = runs.assign(phase=runs.get("phase"))
    table = overheads(runs, by := ["experiment", "scale", "case", "metric", "phase"])
    if traced:
        # The groups are numbered in the order in which `overheads` gives them.
        groups = runs.groupby(["comparison", *by], sort=False, dropna=False).ngroup()
        traces: list[list[Any]] = [[] for _ in range(len(table))]
        for group, row in zip(groups, read_trace(trace(runs)), strict=True):
            traces[group].append(row)
        table[TRACE] = pd.Series(traces, table.index, object)
    counts = (table["metric"] == MISSES) & (table["experiment"] != "command")
    whole = table["phase"] == TOTAL
    return table.assign(
        detail=(table["phase"].notna() & ~whole) | counts | table["fact"].astype(bool),
        # Only where the phase says so, since a case's name may hold any text of the user's.
        case=[
            one.removesuffix(WHOLE * is_whole)
            for one, is_whole in zip(table["case"], whole, strict=True)
        ],
    )


def _sentence(name: str, rows: pd.DataFrame, causes: list[str], is_control: bool) -> str:
    resolved = rows[rows["resolved"]]
    if is_control:
        noise = ((rows["high"] - rows["low"]) / 2).median()
        return (
            f"{name}, the control: {len(resolved)} of {len(rows)} differences resolved; "
            f"noise alone gives intervals of about ±{noise:.1f} %."
        )
    if resolved.empty:
        return f"{name}: none of {len(rows)} overheads is resolved."
    worse = resolved[resolved["overhead"] > 0]
    text = f"{name}: {len(worse)} worse and {len(resolved) - len(worse)} better of {len(rows)}"
    if len(worse):
        # By the interval's near end, or the noisiest case would lead.
        top = worse.iloc[worse["low"].argmax()]
        text += f", up to {top['reading']} in {top['experiment']}"
    return text + (f"; the counters point to {', '.join(causes)}." if causes else ".")


def sentences(
    table: pd.DataFrame,
    controls: set[str],
    causes: Mapping[str, list[str]],
    provisos: Mapping[str, str] = {},
) -> list[str]:
    """Give one for each comparison, the controls last, after a warning if nothing was found."""
    ratios = table[~table["detail"]].dropna(subset="overhead")
    real = ratios[~ratios["comparison"].isin(controls)]
    lead = [NOTHING] if real.empty else [] if real["resolved"].any() else [NONE_RESOLVED]
    return lead + [
        _sentence(
            name, ratios[ratios["comparison"] == name], causes.get(name, []), name in controls
        ).removesuffix(".")
        + f"{provisos.get(name, '')}."
        for name in sorted(set(ratios["comparison"]), key=lambda name: (name in controls, name))
    ]
