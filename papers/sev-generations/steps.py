"""The steps that this paper's notebooks call. docs/notebooks.md explains each."""

import pandas as pd

from teecost.published import shipped


def with_host_memory(points: pd.DataFrame) -> pd.DataFrame:
    """Add the memory on the host, which the paper has in its text, to Table III's points."""
    is_printed = points["origin"] == "printed"
    shared = points[is_printed].iloc[0][["origin", "source", "hardware", "figure"]]
    memory = shipped.printed("sev-generations").query("key == 'host-memory'")
    memory = memory.assign(**shared.to_dict()).reindex(columns=points.columns)
    return pd.concat([points[is_printed], memory, points[~is_printed]], ignore_index=True)
