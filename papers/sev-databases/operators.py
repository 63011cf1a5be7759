"""Each TPC-H query's overhead against the memory of its largest operator."""

import pandas as pd

from teecost.analysis.points import Results
from teecost.papers.catalog import OVERHEAD

ITEM = "sev-databases/fig06"
BY_MEMORY = "Overhead by memory"


def operators(view: pd.DataFrame) -> pd.DataFrame:
    """A row for each query of each target series: the most that any of its runs reported.

    Runs of the first release kept no plans, and give no row.
    """
    known = view.reindex(columns=["key", "side", "series", "query", "operator_bytes"])
    rows = view[(known["key"] == "time") & known["operator_bytes"].notna()]
    rows = rows[rows["side"] == "target"].reindex(columns=[*known, "operator", "spilled_bytes"])
    place = ["series", "query"]
    rows = rows.assign(spilled_bytes=rows.groupby(place)["spilled_bytes"].transform("max"))
    rows = rows.sort_values("operator_bytes", ascending=False, kind="stable")
    return rows.drop_duplicates(place)[[*place, "operator", "operator_bytes", "spilled_bytes"]]


def with_operator_memory(results: Results, points: pd.DataFrame) -> pd.DataFrame:
    """Figure 6's points, and the measured overheads once more with bytes as their x."""
    parts = [points]
    for view in results.views(ITEM):
        if len(found := operators(view)):
            own = points["source"] == results.about(view)["source"]
            rows = points[own & (points["panel"] == OVERHEAD)]
            rows = rows.assign(query=rows["x"]).merge(found, on=["series", "query"])
            parts.append(rows.assign(panel=BY_MEMORY, x=rows.pop("operator_bytes").astype(int)))
    return pd.concat([part for part in parts if len(part)], ignore_index=True)
