"""Sections III-D to III-G: CPU, memory, I/O and the NAS Parallel Benchmarks."""

from collections.abc import Callable, Iterator

import pandas as pd

from teecost.claims.claim import Claim, Computation, Data
from teecost.claims.stated import about, at_least, at_most, between, exactly, in_words, up_to
from teecost.papers.catalog import OVERHEAD

KERNELS = ("Copy", "Scale", "Add", "Triad")
GENERATIONS = ("SEV", "SEV-ES", "SEV-SNP")
LATER = GENERATIONS[1:]
# Whether an x is one that a claim speaks of.
Places = Callable[[str], bool]


def _at(*names: str, sizes: tuple[str, ...]) -> Places:
    """In a guest of one of the paper's sizes for it, or in a VM that teecost did not launch."""
    return {*names, *(f"{name}, {size} VM" for name in names for size in sizes)}.__contains__


def _mix(*directions: str) -> Places:
    """On any disk."""
    return lambda x: (
        x.split(", ")[:2] in [["fio", one] for one in directions]
        and (x.endswith(", Medium VM") or not x.endswith(" VM"))
    )


def _bridge(protocol: str) -> Places:
    """The first is the paper's own x. A measured one always has its link."""
    return _at(f"iPerf, {protocol}", f"iPerf, {protocol}, host bridge", sizes=("Medium",))


SYSBENCH = _at("Sysbench", sizes=("Medium", "Large"))
SEVEN_ZIP = _at("7-Zip", sizes=("Medium", "Large"))
STREAM = _at(*KERNELS, sizes=("Medium", "Large"))
MEDIUM_STREAM = {f"{kernel}, Medium VM" for kernel in KERNELS[1:]}.__contains__
SET, GET = (_at(command, sizes=("Small",)) for command in ("Write (SET)", "Read (GET)"))


def _found(item: str, panel: str, series: tuple[str, ...], places: Places) -> Computation:
    """Those of the values that are there: a campaign need not have every generation and size."""
    return lambda data: [
        data.value(item, name, x, panel)
        for name in series
        for x in filter(places, data.names(item, "x", series=name, panel=panel))
    ]


def _overheads(item: str, generations: tuple[str, ...], places: Places) -> Computation:
    return _found(item, OVERHEAD, generations, places)


def _general(panel: str, printed: str, places: Places) -> Computation:
    """An absolute value of the General VM, which the paper has in its text alone."""
    return _found("text", panel, ("General VM",), lambda x: x == printed or places(x))


def _large_over_medium(data: Data) -> Iterator[float]:
    panel = "stream"
    for x in data.names("text", "x", panel=panel):
        if x == "Large over Medium":
            yield data.value("text", x=x, panel=panel)
        elif x.endswith(", Large VM"):
            medium = x.replace("Large", "Medium")
            yield data.value("text", x=x, panel=panel) / data.value("text", x=medium, panel=panel)


def _writes_from_reads(data: Data) -> float:
    mix = data.value("text", "fio", "Random writes") / data.value("text", "fio", "Random reads")
    return data.value("text", x="Read", panel="disk") * mix


def _share_where_snp_is_worst(data: Data) -> float:
    """Of the benchmarks that ran in all three generations."""
    table = pd.DataFrame({one: data.values("fig10", one, OVERHEAD) for one in GENERATIONS}).dropna()
    return float(100 * (table["SEV-SNP"] > table[["SEV", "SEV-ES"]].max(axis=1)).mean())


CLAIMS = [
    Claim(
        "sysbench",
        "III-D",
        "Sysbench's CPU test loses under 1 % in every generation and VM size.",
        at_most("1", "%"),
        item="fig06",
        how="The largest loss of events per second, over generations and sizes.",
        compute=_overheads("fig06", GENERATIONS, SYSBENCH),
    ),
    Claim(
        "7-zip-sev",
        "III-D",
        "7-Zip loses up to 1.5 % under SEV.",
        up_to("1.5", "%"),
        item="fig06",
        how="The larger loss of instructions per second, of the two sizes.",
        compute=_overheads("fig06", ("SEV",), SEVEN_ZIP),
    ),
    Claim(
        "7-zip-later",
        "Abstract, I, III-D",
        "7-Zip, which depends on memory latency, loses up to 2.5 % under SEV-ES and SEV-SNP.",
        up_to("2.5", "%"),
        item="fig06",
        how="The largest loss of instructions per second, over both generations and sizes.",
        compute=_overheads("fig06", LATER, SEVEN_ZIP),
    ),
    Claim(
        "stream",
        "Abstract, III-E",
        "STREAM's Scale, Add and Triad lose up to 4.3 % in the Medium VM.",
        up_to("4.3", "%"),
        item="fig07",
        how="The largest loss of bandwidth, over the three kernels and generations.",
        compute=_overheads("fig07", GENERATIONS, MEDIUM_STREAM),
    ),
    Claim(
        "stream-introduction",
        "I",
        "Memory-bound work such as STREAM loses up to 4.5 %.",
        up_to("4.5", "%"),
        item="fig07",
        how="The largest loss of bandwidth; of printed numbers, the bound in section III-E.",
        compute=_overheads("fig07", GENERATIONS, STREAM),
        arithmetic=lambda data: data.values("fig07", stat="high").dropna(),
        note="The abstract and section III-E give 4.3 %.",
    ),
    Claim(
        "stream-large-bandwidth",
        "III-E",
        "STREAM runs about three times as fast in the Large VM as in the Medium VM.",
        about("3", "×"),
        item="fig07",
        how="A Large General VM's bandwidth over a Medium one's. The paper prints neither.",
        compute=_large_over_medium,
    ),
    Claim(
        "redis-write-sev",
        "III-E",
        "Redis writes lose about 9 % under SEV.",
        about("9", "%"),
        item="fig08",
        how="The loss of SET requests per second.",
        compute=_overheads("fig08", ("SEV",), SET),
    ),
    Claim(
        "redis-read-sev",
        "III-E",
        "Redis reads lose about 8 % under SEV.",
        about("8", "%"),
        item="fig08",
        how="The loss of GET requests per second.",
        compute=_overheads("fig08", ("SEV",), GET),
    ),
    Claim(
        "redis-write-later",
        "Abstract, I, III-E",
        "Redis writes lose up to 14 % under SEV-ES and SEV-SNP.",
        up_to("14", "%"),
        item="fig08",
        how="The larger loss of SET requests per second, of the two generations.",
        compute=_overheads("fig08", LATER, SET),
    ),
    Claim(
        "redis-read-later",
        "III-E",
        "Redis reads lose up to 12 % under SEV-ES and SEV-SNP.",
        up_to("12", "%"),
        item="fig08",
        how="The larger loss of GET requests per second, of the two generations.",
        compute=_overheads("fig08", LATER, GET),
    ),
    Claim(
        "disk-general-reads",
        "III-F",
        "In fio's mixed job, a Medium General VM does 143,600 reads a second.",
        exactly("143.6", "kops/s"),
        item="fig09",
        how="The read rate that fio reports in the General VM.",
        compute=_general("disk", "Read", _mix("read")),
    ),
    Claim(
        "disk-general-writes",
        "III-F",
        "In fio's mixed job, a Medium General VM does 47,900 writes a second.",
        exactly("47.9", "kops/s"),
        item="fig09",
        how="The read rate × the job's share of writes / its share of reads.",
        compute=_general("disk", "Write", _mix("write")),
        arithmetic=_writes_from_reads,
    ),
    Claim(
        "disk",
        "Abstract, I, III-F",
        "Disk reads and writes lose 56 % under SEV-ES, the most of any generation.",
        exactly("56", "%"),
        item="fig09",
        how="The loss of reads per second and of writes per second under SEV-ES.",
        compute=_overheads("fig09", ("SEV-ES",), _mix("read", "write")),
    ),
    Claim(
        "link-tcp",
        "III-F",
        "Over the 10 Gbit/s link, TCP reaches 9.4 Gbit/s with or without SEV.",
        exactly("9.4", "Gbit/s"),
        how="iPerf's TCP throughput from a second machine, in each of the four settings.",
    ),
    Claim(
        "link-udp",
        "III-F",
        "Over the 10 Gbit/s link, UDP reaches 2.3 Gbit/s with or without SEV.",
        exactly("2.3", "Gbit/s"),
        how="iPerf's UDP throughput from a second machine, in each of the four settings.",
    ),
    Claim(
        "bridge-general-tcp",
        "III-F",
        "Between a General VM and its host, TCP reaches 65.13 Gbit/s.",
        exactly("65.13", "Gbit/s"),
        item="fig09",
        how="iPerf's TCP throughput over the host's bridge.",
        compute=_general("bridge", "TCP", _bridge("TCP")),
    ),
    Claim(
        "bridge-general-udp",
        "III-F",
        "Between a General VM and its host, UDP reaches 5.36 Gbit/s.",
        exactly("5.36", "Gbit/s"),
        item="fig09",
        how="iPerf's UDP throughput over the host's bridge.",
        compute=_general("bridge", "UDP", _bridge("UDP")),
    ),
    Claim(
        "tcp",
        "Abstract, I, III-F",
        "TCP between a VM and its host loses about 36 % in every generation.",
        about("36", "%"),
        item="fig09",
        how="The loss of TCP throughput in each generation.",
        compute=_overheads("fig09", GENERATIONS, _bridge("TCP")),
    ),
    Claim(
        "udp",
        "III-F",
        "UDP between a VM and its host loses 3 to 4 % in every generation.",
        between("3", "4", "%"),
        item="fig09",
        how="The loss of UDP throughput in each generation.",
        compute=_overheads("fig09", GENERATIONS, _bridge("UDP")),
    ),
    Claim(
        "npb-duration",
        "III-G",
        "A NAS benchmark of class D runs for roughly 20 to 45 minutes in the Large VM.",
        between("20", "45", "min"),
        item="fig10",
        how="The run time of each of the six benchmarks.",
        compute=_found(
            "text",
            "npb-duration",
            ("Any setting",),
            lambda x: x == "Large" or x.endswith(".D, Large VM"),
        ),
    ),
    Claim(
        "npb-sev-snp-worst",
        "III-G",
        "SEV-SNP costs more than SEV and SEV-ES on every NAS benchmark that was run.",
        in_words("a greater performance impact", exactly("100", "%")),
        item="fig10",
        how="The share of benchmarks on which SEV-SNP has the largest overhead.",
        compute=_share_where_snp_is_worst,
    ),
    Claim(
        "npb-without-pinning",
        "III-G",
        "With NUMA balancing on and vCPUs not pinned, some NAS benchmarks lose over 50 %.",
        at_least("50", "%"),
        item="fig10",
        how="The largest overhead without pinning.",
        compute=lambda data: data.values("text", panel="unpinned").max(),
    ),
]
