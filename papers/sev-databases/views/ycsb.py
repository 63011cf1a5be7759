"""YCSB in Figure 5 of the sev-databases paper."""

import pandas as pd

from teecost.analysis.marking import View, with_setting
from teecost.analysis.settings import TITLES, storage_phrase
from teecost.papers.catalog import OVERHEAD

# The paper's names, by which its claims find the runs.
PLACES = {"single": "one node", "local": "one VM", "distributed": "three VMs"}
# Of those measured, the first takes the paper's places.
ENGINES = {"cockroach": TITLES["cockroach"]} | TITLES


def ycsb_by_cluster(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs[(runs["metric"] == "throughput") & (runs["operation"] == "all")]
    engines = [engine for engine in ENGINES if engine in set(runs["engine"])]
    further = runs["engine"].map(lambda one: "" if one == engines[0] else f" on {ENGINES[one]}")
    runs = runs.assign(workload_name="YCSB-" + runs["workload"] + further)
    runs = runs.assign(x=runs["workload_name"] + " " + runs["cluster"].map(PLACES))
    runs = runs.assign(place=runs["cluster"].map(list(PLACES).index))
    runs = runs.sort_values(["engine", "place", "workload"], kind="stable")
    runs = with_setting(
        runs,
        runs["engine"].map(ENGINES)
        + runs["records"].map(", {:,.0f} records".format)
        + runs["clients"].map(", {:.0f} clients".format)
        + storage_phrase(runs),
    )
    return pd.concat([runs.assign(panel=OVERHEAD), runs.assign(panel="throughput")])


VIEWS: dict[str, View] = {"fig05": ycsb_by_cluster}
