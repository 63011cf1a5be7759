"""Random accesses and scans in the sgx paper: Figures 5 and 13 to 15."""

import pandas as pd

from teecost.analysis.marking import View, as_ratio, as_series, changed_by_grid, with_setting
from teecost.config.model import sizes_of
from teecost.experiments.kernels.scan import GRIDS, MIB, ROW_ID_BYTES

INDEPENDENT = {"read": "reads", "write": "writes"}


def random_access(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs.assign(x=runs["bytes"])
    # The paper's ratio is one of speeds.
    speeds = as_ratio(runs.assign(value=1e9 / runs["value"], unit="accesses/s"))
    panels = [speeds[speeds["access"] == one].assign(panel=to) for one, to in INDEPENDENT.items()]
    chase = runs[runs["access"] == "chase"].assign(panel="chase")
    return pd.concat([*panels, chase])


def _by_place(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        as_series(runs[runs["data"] == data], suffix)
        for data, suffix in (("inside", ""), ("outside", "DoE"))
    )


def _throughput(rows: pd.DataFrame) -> pd.DataFrame:
    """A baseline has no outside: its runs on shared memory only serve as partners in a ratio."""
    return _by_place(rows.query("data == 'inside' or side == 'target'"))


def _column(size: int) -> str:
    return f"a column of {size / MIB:,g} MiB"


def scan_by_size(runs: pd.DataFrame) -> pd.DataFrame:
    rows = runs.query("output == 'bits' and threads == 1")
    rows = rows.assign(x=rows["bytes"])
    relative = as_ratio(_by_place(rows)).assign(panel="relative")
    return pd.concat([relative, _throughput(rows).assign(panel="throughput")])


def scan_by_threads(runs: pd.DataFrame) -> pd.DataFrame:
    size = runs.loc[runs["output"] == "bits", "bytes"].max()
    size = size if changed_by_grid(runs) else GRIDS[sizes_of(runs["scale"].iloc[0])].columns[-1]
    rows = _throughput(runs[(runs["output"] == "bits") & (runs["bytes"] == size)])
    return with_setting(rows.assign(panel="", x=rows["threads"]), _column(size))


def scan_by_write_rate(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _throughput(runs[runs["output"] == "ids"])
    rows = rows.assign(panel="", x=ROW_ID_BYTES * rows["selectivity"] / 100)
    threads = rows["threads"].map(" on {:g} threads".format).astype(str)
    return with_setting(rows, rows["bytes"].map(_column).astype(str) + threads)


VIEWS: dict[str, View] = {
    "fig05": random_access,
    "fig13": scan_by_size,
    "fig14": scan_by_threads,
    "fig15": scan_by_write_rate,
}
