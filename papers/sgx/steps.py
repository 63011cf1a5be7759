"""What this paper's notebooks call, where pandas would take too many lines.

docs/notebooks.md explains each name.
"""

import pandas as pd

from teecost.analysis.marking import changed_by_grid
from teecost.config.model import sizes_of
from teecost.experiments.kernels import scan

from .joins import ALGORITHMS, by_variant, fill_sizes, join_cases, phases, throughput
from .setup import CACHES, ROWS_PER_MIB, STYLES
from .slowdowns import authors_slowdowns, measured_slowdowns

__all__ = [
    "ALGORITHMS",
    "CACHES",
    "ROWS_PER_MIB",
    "STYLES",
    "authors_slowdowns",
    "by_variant",
    "fill_sizes",
    "join_cases",
    "largest_column",
    "measured_slowdowns",
    "phases",
    "throughput",
]


def largest_column(scans: pd.DataFrame) -> pd.DataFrame:
    """Give the scans of the largest column of the campaign's scale, or of its `grid`."""
    if scans.empty or changed_by_grid(scans):
        return scans[scans["bytes"] == scans["bytes"].max()]
    return scans[scans["bytes"] == scan.GRIDS[sizes_of(scans["scale"].iloc[0])].columns[-1]]
