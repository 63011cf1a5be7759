"""Tables 1 to 3 and Figures 1 to 3 of the sev-databases paper."""

import pandas as pd

from teecost.analysis.marking import View, in_order, newest
from teecost.analysis.settings import with_fio_sizes
from teecost.papers.catalog import OVERHEAD

ACCESS = {"seq": "seq.", "rnd": "random"}
MISSES = {
    "LL miss rate": "last-level-rate",
    "LL misses": "last-level-misses",
    "D1 miss rate": "first-level-rate",
}
# In the paper's order: the column, and the metric and direction that fill it.
JOBS = {
    "read_throughput": ("Sequential read", "throughput", "read"),
    "read_iops": ("Random read", "iops", "read"),
    "write_throughput": ("Sequential write", "throughput", "write"),
    "write_iops": ("Random write", "iops", "write"),
}
UNITS = {"throughput": ("MiB/s", 2**20), "iops": ("kIO/s", 1000)}
PERSISTENT_DISKS, LOCAL_DISKS = ("500 GB", "2500 GB"), "24 × 375 GB"
# Any other link keeps its own name, and so judges no claim.
LINKS = {"same zone": "Same zone", "other region": "Across regions", "loopback": "Loopback"}
STATISTICS = {"mean": "", "p50": ", P50", "p90": ", P90", "p99": ", P99"}


def _with_overhead(rows: pd.DataFrame, panel: str) -> pd.DataFrame:
    return pd.concat([rows.assign(panel=OVERHEAD), rows.assign(panel=panel)])


def cpu_by_limit(runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs[(runs["metric"] == "throughput") & (runs["cpus"] == "one")]
    runs = runs.assign(x=runs["prime_limit"])
    return pd.concat([runs.assign(panel="rate"), runs.assign(panel=OVERHEAD)])


def memory_by_pattern(runs: pd.DataFrame) -> pd.DataFrame:
    runs = in_order(runs, "access", ACCESS).sort_values("block_bytes", kind="stable")
    buffers = (runs["block_bytes"] / 2**20).map("{:g} MB ".format)
    runs = runs.assign(x=buffers + runs["access"].map(ACCESS) + " " + runs["operation"])
    rates = runs[runs["metric"] == "throughput"]
    misses = (runs[runs["metric"] == name].assign(panel=MISSES[name]) for name in MISSES)
    return pd.concat([rates.assign(panel=OVERHEAD), *misses, rates.assign(panel="throughput")])


def _disks(*papers: str) -> View:
    """A disk that the config sets beside none of the paper's is in both tables."""

    def view(runs: pd.DataFrame) -> pd.DataFrame:
        runs = with_fio_sizes(runs[runs["paper_disk"].isin([*papers, ""])])
        own = [f"Disk {disk}" for disk in runs["disk"]]
        runs = runs.assign(panel=runs["paper_disk"].where(runs["paper_disk"] != "", own))
        parts = []
        for job, (x, metric, direction) in JOBS.items():
            rows, (unit, size) = (
                runs[(runs["job"] == job) & (runs["metric"] == metric)],
                UNITS[metric],
            )
            rows = rows[rows["direction"] == direction]
            rows = rows.assign(value=rows["value"] / size, unit=unit, x=x)
            parts += [
                rows.assign(panel=[f"disks:{one}" for one in rows["panel"]]),
                rows.assign(panel=OVERHEAD, x=[f"{one}, {x}" for one in rows["panel"]]),
            ]
        return pd.concat(parts)

    return view


def _by_link(runs: pd.DataFrame, test: str, metric: str) -> pd.DataFrame:
    runs = in_order(runs[(runs["test"] == test) & (runs["metric"] == metric)], "link", LINKS)
    return runs.assign(x=[LINKS.get(link.lower(), link) for link in runs["link"]])


def latency_by_link(runs: pd.DataFrame) -> pd.DataFrame:
    if "statistic" not in runs:
        return runs.head(0)
    runs = in_order(runs[runs["statistic"].isin(STATISTICS)], "statistic", STATISTICS)
    runs = _by_link(runs, "TCP_RR", "latency")
    places = [x + STATISTICS[one] for x, one in zip(runs["x"], runs["statistic"], strict=True)]
    return _with_overhead(runs.assign(x=places, unit="µs"), "latency")


def throughput_by_link(runs: pd.DataFrame) -> pd.DataFrame:
    return _with_overhead(_by_link(runs, "TCP_STREAM", "throughput"), "throughput")


VIEWS: dict[str, View] = {
    "table1": newest(cpu_by_limit),
    "fig01": newest(memory_by_pattern),
    "table2": newest(_disks(*PERSISTENT_DISKS)),
    "table3": newest(_disks(LOCAL_DISKS)),
    "fig02": newest(latency_by_link),
    "fig03": newest(throughput_by_link),
}
