"""The steps that this paper's notebooks call. docs/notebooks.md explains each."""
# ruff: noqa: F401

import pandas as pd

from .operators import BY_MEMORY, finish_by_memory, largest_operators, with_operator_memory
from .plan_flips import describe_sweeps, with_sweep
from .split import with_split
from .tables import as_table


def longest_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """A campaign may hold TPC-C's runs of several lengths, and a point only one."""
    cases = runs.groupby(["engine", "cluster", "waits", "warehouses"])
    return runs[runs["seconds"] == cases["seconds"].transform("max")]
