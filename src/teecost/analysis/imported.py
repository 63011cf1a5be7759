"""Imported numbers as rows of the tidy table. Figures and claims read runs, so never see them."""

import pandas as pd

from teecost.analysis.stats import UNVERIFIED
from teecost.analysis.table import frame
from teecost.store.imports import SIDES, Import
from teecost.study import Study


def tabulate_imports(study: Study, imports: list[Import]) -> pd.DataFrame:
    rows = []
    for one in imports:
        names = dict(zip(SIDES, one.manifest["options"]["names"], strict=True))
        shared = {
            "origin": "measured",
            "imported": True,
            "campaign": one.manifest["campaign"],
            # The prefix keeps them out of any selection or group of an experiment's runs.
            "experiment": f"imported:{one.manifest['name']}",
            "comparison": f"{names['target']}-vs-{names['baseline']}",
            "hardware": UNVERIFIED,
            "run": str(one.folder.relative_to(study.root)),
            "emulated": False,
            **dict.fromkeys(("scale", "kind", "host", "override", "guest_size"), ""),
        }
        rows += [shared | row | {"target": names[row["side"]]} for row in one.manifest["numbers"]]
    return frame(rows)


def joined(runs: pd.DataFrame, imported: pd.DataFrame) -> pd.DataFrame:
    """An empty table would turn the other's columns into objects."""
    if runs.empty or imported.empty:
        return runs if imported.empty else imported
    return pd.concat([runs, imported], ignore_index=True)
