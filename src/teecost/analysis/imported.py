"""Imported numbers as rows of the tidy table. Figures and claims read runs, so never see them."""

import pandas as pd

from teecost.analysis.table import frame
from teecost.errors import Problem
from teecost.store.imports import MOST_LISTED, SIDES, Import
from teecost.study import Study

UNVERIFIED = "imported, unverified"


def tabulate_imports(study: Study, imports: list[Import]) -> pd.DataFrame:
    tables = []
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
            "override": one.manifest.get("unlike", ""),
            **dict.fromkeys(("scale", "kind", "host", "guest_size"), ""),
        }
        numbers = one.numbers
        numbers["target"] = numbers["side"].map(names)
        # A Python string is held once however many rows have it.
        constants = {
            name: pd.Series(value, numbers.index, object if isinstance(value, str) else None)
            if len(numbers) > MOST_LISTED
            else value
            for name, value in shared.items()
        }
        tables.append(numbers.assign(**constants))
    return frame(pd.concat(tables, ignore_index=True) if tables else [])


def joined(runs: pd.DataFrame, imported: pd.DataFrame) -> pd.DataFrame:
    """An empty table would turn the other's columns into objects."""
    if runs.empty or imported.empty:
        return runs if imported.empty else imported
    return pd.concat([runs, imported], ignore_index=True)


def find_problems(imported: pd.DataFrame) -> list[Problem]:
    found, places = [], imported[["experiment", "comparison", "override"]].drop_duplicates()
    reason = f"These are {UNVERIFIED}: teecost did not see the runs, so drift counts as overhead."
    for name, comparison, unlike in places.to_numpy():
        found.append(Problem("unverified", reason, name, comparison))
        found += [Problem("unlike", f"{unlike}.", name, comparison)] if unlike else []
    return found
