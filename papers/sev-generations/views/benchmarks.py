"""Figures 6 to 10 of the sev-generations paper.

An x is the paper's name of the benchmark, then what else tells it apart, and last the guest's size,
with commas between them.
"""

import pandas as pd

from teecost.analysis.marking import View, for_claims, in_order, newest, with_setting
from teecost.analysis.settings import with_fio_sizes
from teecost.experiments.system.stream import PAPER_ELEMENTS
from teecost.papers.catalog import OVERHEAD

KERNELS = ("Copy", "Scale", "Add", "Triad")
# The part of x that marks arrays of another size than the paper's. A small scale caps both sizes.
SMALL, CACHE_RULE, BELOW_RULE = "small arrays", "cache rule", "below the cache rule"
THREADS = {"one": "one thread", "all": "all threads"}
COMMANDS = {"SET": "Write (SET)", "GET": "Read (GET)"}
LOOPBACK = "loopback"
# The link between a guest and its own host, which is the one in Figure 9.
BRIDGE = "host bridge"


def _rows(runs: pd.DataFrame, **wanted: str) -> pd.DataFrame:
    """A campaign may lack one of an item's experiments, and so that one's columns."""
    runs = runs.reindex(columns=list(dict.fromkeys([*runs, *wanted])))
    return runs[(runs[list(wanted)] == list(wanted.values())).all(axis=1)]


def _placed(rows: pd.DataFrame, *parts: str | pd.Series) -> pd.DataFrame:
    sizes = rows.get("guest_size", pd.Series("", rows.index)).fillna("")
    vms = [size and f"{size[:1].upper()}{size[1:]} VM" for size in sizes]
    words = pd.DataFrame(dict(enumerate([*parts, vms])), rows.index).fillna("")
    return rows.assign(x=[", ".join(filter(None, row)) for row in words.to_numpy()])


def _figure(panels: dict[str, pd.DataFrame], *others: pd.DataFrame) -> pd.DataFrame:
    """All overheads in one panel, then a panel for each kind of absolute value."""
    overheads = [rows.assign(panel=OVERHEAD) for rows in panels.values()]
    absolute = [rows.assign(panel=panel) for panel, rows in panels.items()]
    return pd.concat([*overheads, *absolute, *others])


def cpu_work(runs: pd.DataFrame) -> pd.DataFrame:
    primes = _rows(runs, experiment="cpu", metric="throughput", cpus="all")
    lzma = _rows(runs, experiment="sevenzip", metric="rating", direction="total")
    if len(lzma):
        sizes = (lzma["dictionary_bytes"] / 2**20).map(", dictionary up to {:g} MiB".format)
        lzma = with_setting(lzma, "7-Zip on " + lzma["cpus"].map(THREADS) + sizes)
    return _figure({"sysbench": _placed(primes, "Sysbench"), "7-zip": _placed(lzma, "7-Zip")})


def _arrays(runs: pd.DataFrame) -> pd.Series:
    """What size the arrays had, which is not always the one that the case asked for."""
    obeyed = (runs["cache_rule"] == "obeyed").groupby(runs["case"]).transform("all")
    capped = runs.get("max_elements", pd.Series(PAPER_ELEMENTS, runs.index)) < PAPER_ELEMENTS
    by_rule = obeyed.map({True: CACHE_RULE, False: BELOW_RULE})
    return by_rule.where(runs["size"] == "rule", capped.map({True: SMALL, False: ""}))


def stream_by_kernel(runs: pd.DataFrame) -> pd.DataFrame:
    runs = in_order(_rows(runs, metric="bandwidth"), "kernel", KERNELS)
    runs = runs.assign(value=runs["value"] / 1000, unit="GB/s").sort_values("size", kind="stable")
    runs = _placed(runs, runs["kernel"], arrays := _arrays(runs))
    claimed = for_claims(runs[arrays == ""]).assign(panel="stream")
    return _figure({"bandwidth": runs}, claimed)


def redis_by_command(runs: pd.DataFrame) -> pd.DataFrame:
    runs = in_order(_rows(runs, metric="throughput"), "command", COMMANDS)
    runs = runs.assign(value=runs["value"] / 1000, unit="k requests/s")
    links = runs["link"].where(runs["link"] == LOOPBACK, "")
    if (runs["own_host"] & (links == "")).any():
        runs = with_setting(runs, "Redis's clients on the guest's own host")
    return _figure({"redis": _placed(runs, runs["command"].map(COMMANDS), links)})


def _disk(runs: pd.DataFrame) -> pd.DataFrame:
    rows = _rows(runs, experiment="fio", metric="iops", job="mix").reset_index(drop=True)
    if rows.empty:
        return rows
    rows = with_fio_sizes(rows).assign(value=rows["value"] / 1000, unit="kops/s")
    disks = rows["disk"].mask(rows["disk"] == "scratch", "")
    return _placed(rows, "fio", rows["direction"], disks)


def _network(runs: pd.DataFrame, **wanted: str) -> pd.DataFrame:
    rows = _rows(runs, experiment="iperf3", **wanted)
    if rows.empty:
        return rows
    links = rows["link"].mask(rows["own_host"] & (rows["link"] != LOOPBACK), BRIDGE)
    return _placed(rows, "iPerf", rows["protocol"].str.upper(), links)


def disk_and_network(runs: pd.DataFrame) -> pd.DataFrame:
    disk, rates = _disk(runs), _network(runs, metric="throughput")
    rates = rates.assign(value=rates["value"] / 1e9, unit="Gbit/s")
    return _figure(
        {"disk": disk, "network": rates},
        _network(runs, metric="loss", protocol="udp").assign(panel="udp-loss"),
        for_claims(disk).assign(panel="disk"),
        for_claims(rates).assign(panel="bridge"),
    )


def npb_by_benchmark(runs: pd.DataFrame) -> pd.DataFrame:
    runs = _placed(runs, runs["benchmark"].str.upper() + "." + runs["class"])
    times = _rows(runs, metric="time")
    return _figure(
        {"throughput": _rows(runs, metric="throughput")},
        times.assign(panel="time"),
        for_claims(times).assign(panel="npb-duration", value=times["value"] / 60, unit="min"),
    )


VIEWS: dict[str, View] = {
    "fig06": newest(cpu_work),
    "fig07": newest(stream_by_kernel),
    "fig08": newest(redis_by_command),
    "fig09": newest(disk_and_network),
    "fig10": newest(npb_by_benchmark),
}
