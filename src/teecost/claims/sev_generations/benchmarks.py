"""Sections III-D to III-G: CPU, memory, I/O and the NAS Parallel Benchmarks."""

from contextlib import suppress
from itertools import product

from teecost.claims.claim import Claim, Computation, Data, NoData
from teecost.claims.stated import about, at_least, at_most, between, exactly, up_to

GENERATIONS = ("SEV", "SEV-ES", "SEV-SNP")
LATER = GENERATIONS[1:]
SEVEN_ZIP = ("7-Zip, Medium VM", "7-Zip, Large VM")
STREAM = ("Scale, Medium VM", "Add, Medium VM", "Triad, Medium VM")


def _overheads(item: str, generations: tuple[str, ...], *places: str) -> Computation:
    """Those of the bars that are there: a measured comparison holds one generation only."""

    def found(data: Data) -> list[float]:
        values = []
        for generation, x in product(generations, places):
            with suppress(NoData):
                values.append(data.value(item, generation, x))
        return values

    return found


def _writes_from_reads(data: Data) -> float:
    mix = data.value("text", "fio", "Random writes") / data.value("text", "fio", "Random reads")
    return data.value("text", x="Read", panel="Disk") * mix


def _share_where_snp_is_worst(data: Data) -> float:
    sev, es, snp = (data.values("fig10", generation, "Overhead") for generation in GENERATIONS)
    return float(100 * (snp.gt(sev) & snp.gt(es)).mean())


CLAIMS = [
    Claim(
        "sysbench",
        "III-D",
        "Sysbench's CPU test loses under 1 % in every generation and VM size.",
        at_most("1", "%"),
        item="fig06",
        how="The largest loss of events per second, over generations and sizes.",
        compute=_overheads("fig06", GENERATIONS, "Sysbench, Medium VM", "Sysbench, Large VM"),
    ),
    Claim(
        "7-zip-sev",
        "III-D",
        "7-Zip loses up to 1.5 % under SEV.",
        up_to("1.5", "%"),
        item="fig06",
        how="The larger loss of instructions per second, of the two sizes.",
        compute=_overheads("fig06", ("SEV",), *SEVEN_ZIP),
    ),
    Claim(
        "7-zip-later",
        "Abstract, I, III-D",
        "7-Zip, which depends on memory latency, loses up to 2.5 % under SEV-ES and SEV-SNP.",
        up_to("2.5", "%"),
        item="fig06",
        how="The largest loss of instructions per second, over both generations and sizes.",
        compute=_overheads("fig06", LATER, *SEVEN_ZIP),
    ),
    Claim(
        "stream",
        "Abstract, III-E",
        "STREAM's Scale, Add and Triad lose up to 4.3 % in the Medium VM.",
        up_to("4.3", "%"),
        item="fig07",
        how="The largest loss of bandwidth, over the three kernels and generations.",
        compute=_overheads("fig07", GENERATIONS, *STREAM),
    ),
    Claim(
        "stream-introduction",
        "I",
        "Memory-bound work such as STREAM loses up to 4.5 %.",
        up_to("4.5", "%"),
        item="fig07",
        how="The largest loss of bandwidth; of printed numbers, the bound in section III-E.",
        compute=lambda data: data.values("fig07", panel="Overhead"),
        arithmetic=lambda data: data.values("fig07", stat="high").dropna(),
        note="The abstract and section III-E give 4.3 %.",
    ),
    Claim(
        "stream-large-bandwidth",
        "III-E",
        "STREAM runs about three times as fast in the Large VM as in the Medium VM.",
        about("3", "×"),
        item="fig07",
        how="The Large VM's bandwidth over the Medium VM's. The paper prints neither.",
    ),
    Claim(
        "redis-write-sev",
        "III-E",
        "Redis writes lose about 9 % under SEV.",
        about("9", "%"),
        item="fig08",
        how="The loss of SET requests per second.",
        compute=_overheads("fig08", ("SEV",), "Write (SET)"),
    ),
    Claim(
        "redis-read-sev",
        "III-E",
        "Redis reads lose about 8 % under SEV.",
        about("8", "%"),
        item="fig08",
        how="The loss of GET requests per second.",
        compute=_overheads("fig08", ("SEV",), "Read (GET)"),
    ),
    Claim(
        "redis-write-later",
        "Abstract, I, III-E",
        "Redis writes lose up to 14 % under SEV-ES and SEV-SNP.",
        up_to("14", "%"),
        item="fig08",
        how="The larger loss of SET requests per second, of the two generations.",
        compute=_overheads("fig08", LATER, "Write (SET)"),
    ),
    Claim(
        "redis-read-later",
        "III-E",
        "Redis reads lose up to 12 % under SEV-ES and SEV-SNP.",
        up_to("12", "%"),
        item="fig08",
        how="The larger loss of GET requests per second, of the two generations.",
        compute=_overheads("fig08", LATER, "Read (GET)"),
    ),
    Claim(
        "disk-general-reads",
        "III-F",
        "In fio's mixed job, a Medium General VM does 143,600 reads a second.",
        exactly("143.6", "kops/s"),
        item="fig09",
        how="The read rate that fio reports in the General VM.",
    ),
    Claim(
        "disk-general-writes",
        "III-F",
        "In fio's mixed job, a Medium General VM does 47,900 writes a second.",
        exactly("47.9", "kops/s"),
        item="fig09",
        how="The read rate × the job's share of writes / its share of reads.",
        arithmetic=_writes_from_reads,
    ),
    Claim(
        "disk",
        "Abstract, I, III-F",
        "Disk reads and writes lose 56 % under SEV-ES, the most of any generation.",
        exactly("56", "%"),
        item="fig09",
        how="The loss of reads per second and of writes per second under SEV-ES.",
        compute=_overheads("fig09", ("SEV-ES",), "fio, read", "fio, write"),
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
    ),
    Claim(
        "bridge-general-udp",
        "III-F",
        "Between a General VM and its host, UDP reaches 5.36 Gbit/s.",
        exactly("5.36", "Gbit/s"),
        item="fig09",
        how="iPerf's UDP throughput over the host's bridge.",
    ),
    Claim(
        "tcp",
        "Abstract, I, III-F",
        "TCP between a VM and its host loses about 36 % in every generation.",
        about("36", "%"),
        item="fig09",
        how="The loss of TCP throughput in each generation.",
        compute=_overheads("fig09", GENERATIONS, "iPerf, TCP"),
    ),
    Claim(
        "udp",
        "III-F",
        "UDP between a VM and its host loses 3 to 4 % in every generation.",
        between("3", "4", "%"),
        item="fig09",
        how="The loss of UDP throughput in each generation.",
        compute=_overheads("fig09", GENERATIONS, "iPerf, UDP"),
    ),
    Claim(
        "npb-duration",
        "III-G",
        "A NAS benchmark of class D runs for roughly 20 to 45 minutes in the Large VM.",
        between("20", "45", "min"),
        item="fig10",
        how="The run time of each of the six benchmarks.",
    ),
    Claim(
        "npb-sev-snp-worst",
        "III-G",
        "SEV-SNP costs more than SEV and SEV-ES on every NAS benchmark that was run.",
        exactly("100", "%"),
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
        compute=lambda data: data.values("fig10", panel="Without pinning").max(),
    ),
]
