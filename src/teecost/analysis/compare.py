"""The overheads of two campaigns side by side."""

from typing import Any

import numpy as np
import pandas as pd

from teecost.analysis.stats import Estimate, discoveries, overheads
from teecost.config.model import CAMPAIGN_SCALES

KEYS = ["case", "metric", "unit"]
EACH = ["comparison", "scale", "hardware", "imported", "n", "overhead", "low", "high", "reading"]
COLUMNS = [
    "experiment",
    *KEYS,
    *(f"{name}_{letter}" for letter in "ab" for name in EACH),
    *("change", "change_low", "change_high", "difference", "differs_in"),
]
Found = dict[tuple[str, ...], tuple[dict[str, Any], Estimate | None]]


def _at_one_scale(a: pd.DataFrame, b: pd.DataFrame) -> list[pd.DataFrame]:
    """The largest scale that both have, or else the largest of each."""
    shared = set(a["scale"]) & set(b["scale"])
    order = ["", *CAMPAIGN_SCALES]
    return [
        one[one["scale"] == max(shared or set(one["scale"]), key=order.index, default="")]
        for one in (a, b)
    ]


def _overheads(runs: pd.DataFrame) -> Found:
    found: Found = {}
    groups = runs.groupby(["comparison", *KEYS], sort=False)
    for own in overheads(runs.assign(counts_in=runs["unit"]), [*KEYS[:2], "counts_in"]).to_dict(
        "records"
    ):
        group = groups.get_group(key := tuple(own[name] for name in ("comparison", *KEYS)))
        row: dict[Any, Any] = own | {
            "scale": group["scale"].iloc[0],
            "hardware": " and ".join(sorted(set(group["hardware"]))),
            "imported": bool(group["imported"].any()),
        }
        if any(group["override"]):
            row["reading"] += " [OVERRIDE]"
        if row["caution"]:
            row["reading"] += f" [{row['caution']}]"
        found[key] = row, None if np.isnan(row["overhead"]) else row["estimate"]
    return found


def _difference(a: Estimate | None, b: Estimate | None) -> dict[str, Any]:
    if a is None or b is None:
        return {"difference": "no interval"}
    change, low, high = (b - a).ratio()
    return {"change": change, "change_low": low, "change_high": high, "p": (b - a).p_value()}


def side_by_side(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """Of two tidy tables. `change` is B's ratio of target to baseline over A's."""
    a, b = (one[~one["fact"].astype(bool)] for one in (a, b))
    rows = []
    for experiment in dict.fromkeys([*a["experiment"], *b["experiment"]]):
        tables = _at_one_scale(*(one[one["experiment"] == experiment] for one in (a, b)))
        first, second = map(_overheads, tables)
        if all(one["comparison"].nunique() == 1 for one in tables):
            # One comparison each, such as of two TEEs: those are meant, whatever their names.
            first, second = ({("", *k[1:]): v for k, v in one.items()} for one in (first, second))
        for key in first | second:
            row = {"experiment": experiment, **dict(zip(KEYS, key[1:], strict=True))}
            for letter, found in (("a", first), ("b", second)):
                if key in found:
                    row |= {f"{name}_{letter}": found[key][0][name] for name in EACH}
            if key in first and key in second:
                row |= _difference(first[key][1], second[key][1])
                facts = ("comparison", "scale", "hardware")
                row["differs_in"] = " ".join(f for f in facts if row[f"{f}_a"] != row[f"{f}_b"])
            else:
                row["difference"] = f"only in {'A' if key in first else 'B'}"
            rows.append(row)
    table = pd.DataFrame(rows, columns=[*COLUMNS, "p"]).astype({"difference": object})
    verdicts = discoveries(table["p"]).map({True: "resolved", False: "not resolved"})
    return table.assign(difference=table["difference"].fillna(verdicts))[COLUMNS]
