"""The overheads of two campaigns side by side."""

from typing import Any

import pandas as pd

from teecost.analysis.estimates import estimate_of
from teecost.analysis.stats import discoveries

KEYS = ["case", "metric", "unit"]
# By its name here, each column of the table of overheads that is shown for both campaigns.
EACH = {name: name for name in ("comparison", "scale", "hardware", "imported", "n")}
EACH |= {"overhead": "extra_time", "low": "extra_low", "high": "extra_high"}
EACH |= {name: name for name in ("reading", "verdict", "problems")}
COLUMNS = [
    "experiment",
    *KEYS,
    *(f"{name}_{letter}" for letter in "ab" for name in EACH),
    *("change", "change_low", "change_high", "difference", "differs_in"),
]


def _difference(a: Any, b: Any) -> dict[str, Any]:
    differing = " ".join(fact for fact in ("comparison", "scale", "hardware") if a[fact] != b[fact])
    if pd.isna(a["ratio"]) or pd.isna(b["ratio"]):
        return {"difference": "no interval", "differs_in": differing}
    estimate = estimate_of(b) - estimate_of(a)
    change = dict(zip(("change", "change_low", "change_high"), estimate.ratio(), strict=True))
    return change | {"p": estimate.p_value(), "differs_in": differing}


def side_by_side(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Match two tables of overheads. `change` is B's ratio of target to baseline over A's."""
    rows = []
    for experiment in dict.fromkeys([*a["experiment"], *b["experiment"]]):
        tables = [table[table["experiment"] == experiment] for table in (a, b)]
        # One comparison each, such as of two TEEs: those are meant, whatever their names.
        by = KEYS if all(t["comparison"].nunique() == 1 for t in tables) else ["comparison", *KEYS]
        first, second = (
            {tuple(row[name] for name in by): row for row in table.to_dict("records")}
            for table in tables
        )
        for key in first | second:
            row = {"experiment": experiment, **dict(zip(by, key, strict=True))}
            for letter, found in (("a", first), ("b", second)):
                if key in found:
                    row |= {f"{name}_{letter}": found[key][column] for name, column in EACH.items()}
            if key in first and key in second:
                row |= _difference(first[key], second[key])
            else:
                row["difference"] = f"only in {'A' if key in first else 'B'}"
            rows.append(row)
    table = pd.DataFrame(rows, columns=[*COLUMNS, "p"]).astype({"difference": object})
    verdicts = discoveries(table["p"]).map({True: "resolved", False: "not resolved"})
    return table.assign(difference=table["difference"].fillna(verdicts))[COLUMNS]
