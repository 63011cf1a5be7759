"""The one table of overheads. Nothing else decides a ratio, an interval or a verdict.

docs/data.md lists its columns.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.analysis.estimates import (
    DETAIL,
    WORKLOAD,
    Row,
    estimate_groups,
    estimate_totals,
    with_roles,
)
from teecost.analysis.stats import discoveries, is_rate
from teecost.config.model import MIN_REPLICATES
from teecost.errors import Problem
from teecost.experiments.kernels.kernel import TOTAL

COLUMNS = [
    *("campaign", "comparison", "experiment", "engine", "case", "metric", "unit", "baseline"),
    *("target", "ratio", "low", "high", "n", "extra_time", "extra_low", "extra_high", "resolved"),
    *("verdict", "pairs_needed", "reading", "problems", "level", "label", "cases", "leads"),
    *("clients", "scale", "kind", "hardware", "origin", "imported", "is_fact", "baseline_cpus"),
    *("target_cpus", "caution", "p", "variance", "freedom", "rounding"),
    *("baseline_margin", "target_margin", "service", "replicates"),
]
NUMBERS = (
    *("baseline", "target", "ratio", "low", "high", "cases", "clients", "p"),
    *("baseline_cpus", "target_cpus", "baseline_margin", "target_margin"),
)
SLOWER, FASTER, SAME, INCONCLUSIVE = "slower", "faster", "no difference", "inconclusive"
NO_RATIO = "no ratio"
# In percent. An unresolved interval that reaches beyond the first is inconclusive, and its row
# says how many pairs would narrow it to the second.
WIDE, NARROW = 10, 5
# Of the tidy table's columns, those that name a case for a reader.
LABELS = ("part", "query", "command", "script")


def name_samples(row: Any) -> str:
    """Say what a row's interval is over, and so what `pairs_needed` counts."""
    if row["imported"]:
        return "runs a side"
    return "replicates" if row["replicates"] >= MIN_REPLICATES else "pairs"


def _pairs_needed(row: Row) -> int:
    samples = int(row["replicates" if row["replicates"] >= MIN_REPLICATES else "n"])
    spread, needed = math.sqrt(row["variance"] * samples), samples + 1
    while stdtrit(needed - 1, 0.975) * spread / math.sqrt(needed) > math.log1p(NARROW / 100):
        needed += 1 + needed // 20
    return needed


def percent(value: float) -> str:
    return f"{value:+,.1f}".replace("-", "\N{MINUS SIGN}")


def _worded(row: Row) -> Row:
    """Give the verdict of a row that has been judged, and the same in a few words."""
    if math.isnan(row["ratio"]):
        return {"verdict": NO_RATIO, "reading": f"no ratio ({row['no_ratio']})"}
    value, low, high = (row[f"extra_{end}"] for end in ("time", "low", "high"))
    numbers = f"{percent(value)} % ({percent(low)} to {percent(high)})"
    if row["resolved"]:
        return {"verdict": SLOWER if value > 0 else FASTER, "reading": numbers}
    if max(-low, high) <= WIDE:
        words = (
            "no difference resolved" if low <= 0 <= high else "not resolved among so many results"
        )
        return {"verdict": SAME, "reading": f"{words}: {numbers}"}
    needed, what = _pairs_needed(row), name_samples(row)
    reading = f"inconclusive: {numbers}; ±{NARROW} % would take about {needed:,} {what}"
    return {"verdict": INCONCLUSIVE, "reading": reading, "pairs_needed": needed}


def judge(estimates: list[Row]) -> pd.DataFrame:
    """Add the extra time and the verdict. A row is resolved if it is a discovery in its family.

    The families are the totals and cases, the details, and each import. A row also has to be a
    discovery among its own comparison's, so that another's large effects do not lower the bar.
    """
    names = dict.fromkeys([*COLUMNS, "no_ratio", *(key for row in estimates for key in row)])
    table = pd.DataFrame(estimates, columns=list(names)).astype(dict.fromkeys(NUMBERS, float))
    table = table.assign(
        **{name: table[name].eq(True) for name in ("imported", "is_fact", "leads")}
    )
    family = table["experiment"].where(table["imported"], table["level"] == DETAIL).astype(str)
    # The total of a single case is that case again: it is no further test, and has its verdict.
    tested, resolved = table["p"].mask(table["cases"] == 1), pd.Series(True, table.index)
    for groups in ([family], [family, table["comparison"]]):
        resolved &= tested.groupby(groups).transform(discoveries).astype(bool)
    same = [table[name] for name in ("comparison", "experiment", "ratio", "p")]
    rates = table["unit"].map(is_rate).astype(bool)
    table = table.assign(
        resolved=resolved.groupby([family, *same], dropna=False).transform("any").astype(bool),
        extra_time=100 * (table["ratio"] ** np.where(rates, -1, 1) - 1),
        extra_low=100 * (table["low"].mask(rates, 1 / table["high"]) - 1),
        extra_high=100 * (table["high"].mask(rates, 1 / table["low"]) - 1),
        caution=table["caution"].astype(object).fillna(""),
    )
    rows: Any = table.to_dict("records")
    words = pd.DataFrame(map(_worded, rows), table.index, ["verdict", "reading", "pairs_needed"])
    table[list(words)] = words.astype({"pairs_needed": float})
    return table.drop(columns="no_ratio")


def name_cases(runs: pd.DataFrame) -> pd.Series:
    """Give each tidy row's `case` as this table has it: without the phase that is the whole."""
    is_whole = runs.reindex(columns=["phase"])["phase"] == TOTAL
    return runs["case"].mask(is_whole, runs["case"].astype(str).str.removesuffix(f" phase={TOTAL}"))


def estimate(runs: pd.DataFrame) -> list[Row]:
    """Give the rows of one experiment's tidy table, before they are judged."""
    if runs.empty:
        return []
    runs = with_roles(runs.assign(case=name_cases(runs)).sort_values("side", kind="stable"))
    label = next((name for name in LABELS if name in runs), "case")
    shared = ["campaign", "engine", "scale", "kind", "hardware", "origin", "imported", "level"]
    cases = estimate_groups(
        runs.assign(label=runs[label].astype(str)),
        ["comparison", "experiment", "case", "metric"],
        [*shared, "service", "label", "leads", *["clients"] * (label in ("script", "part"))],
    )
    return cases if runs["imported"].any() else [*estimate_totals(runs, cases), *cases]


def tabulate(tables: Iterable[pd.DataFrame], problems: Iterable[Problem] = ()) -> pd.DataFrame:
    """Give the table of a campaign from its tidy tables. Each row lists its kinds of problem."""
    table = judge([row for runs in tables for row in estimate(runs)])
    kinds: dict[tuple[str, str], dict[str, None]] = {}
    for problem in problems:
        kinds.setdefault((problem.experiment, problem.comparison), {})[problem.kind] = None
    listed = [
        " ".join([*kinds.get((name, comparison), ()), *["values"] * bool(caution)])
        for name, comparison, caution in table[["experiment", "comparison", "caution"]].to_numpy()
    ]
    return table.assign(problems=pd.Series(listed, table.index, str))[COLUMNS]


def find_row(table: pd.DataFrame, run: Any, ratio: float) -> Any:
    """Give the row of a run's case or of its workload's total, if it has this ratio either way up.

    A figure may turn times into rates, or add them up. Anything else is no row of the table.
    """
    own = table[
        (table["comparison"] == run["comparison"]) & (table["experiment"] == run["experiment"])
    ]
    case = str(run["case"]).removesuffix(f" phase={TOTAL}")
    is_meant = (own["case"] == case) & (own["metric"] == run["metric"]) | (own["level"] == WORKLOAD)
    own = own[is_meant & np.isclose(np.log(own["ratio"]).abs(), abs(math.log(ratio)), atol=1e-12)]
    return own.iloc[-1] if len(own) else None
