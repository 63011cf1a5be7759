"""Section 5: CPU, memory, disks and network."""

from collections.abc import Iterator

from teecost.claims.claim import Claim, Computation, Data, loss, share
from teecost.claims.stated import about, at_least, at_most, exactly, in_words, spans
from teecost.experiments.system.fio.disks import PAPER_DISKS, POOLED

from .places import CONFIDENTIAL, REGULAR, overheads

PERSISTENT_DISKS = tuple(f"disks:{one}" for one in POOLED)
LOCAL_DISKS = f"disks:{PAPER_DISKS['local-ssd']}"
# Table 1's overheads, by the limit of the prime search.
CPU_OVERHEADS = {5000: "0.18", 10000: "0.19", 20000: "0.06", 50000: "0.12"}
CPU_NOTES = {20000: "Both rates are printed as whole numbers, and they differ by one."}
SEQUENTIAL = ("Sequential read", "Sequential write")
RANDOM = ("Random read", "Random write")


def _cpu_losses(*limits: int) -> Computation:
    return lambda data: [
        loss(data.value("table1", CONFIDENTIAL, x, "rate"), data.value("table1", REGULAR, x))
        for x in limits
    ]


def _memory(buffer: str, *orders: str) -> Computation:
    cases = (f"{buffer} {order} {access}" for order in orders for access in ("read", "write"))
    return overheads("fig01", *cases)


def _persistent_losses(data: Data) -> Iterator[float]:
    """On those of the two disks that are there."""
    for disk in (one for one in data.names("table2", "panel") if one in PERSISTENT_DISKS):
        for x in SEQUENTIAL + RANDOM:
            yield loss(*(data.value("table2", side, x, disk) for side in (CONFIDENTIAL, REGULAR)))


def _local_iops(data: Data, side: str = CONFIDENTIAL) -> list[float]:
    return [data.value("table3", side, x, LOCAL_DISKS) for x in RANDOM]


def _local_iops_kept(data: Data) -> Iterator[float]:
    return map(share, _local_iops(data), _local_iops(data, REGULAR))


def _shares_of_limit(item: str, disks: tuple[str, ...], xs: tuple[str, ...]) -> Computation:
    return lambda data: [
        share(data.value(item, side, x, disk), data.value(item, "Vendor's limit", x, disk))
        for side in (REGULAR, CONFIDENTIAL)
        for disk in disks
        for x in xs
    ]


CLAIMS = [
    Claim(
        "cpu-worst",
        "5.1",
        "SEV costs the sysbench CPU test under 0.2 % at every prime limit.",
        at_most("0.2", "%"),
        "table1",
        "The largest share of events per second lost, over the four limits.",
        compute=overheads("table1", *CPU_OVERHEADS),
        arithmetic=_cpu_losses(*CPU_OVERHEADS),
    ),
    *(
        Claim(
            f"cpu-primes-{limit}",
            "5.1",
            f"SEV costs the sysbench CPU test {number} % with primes up to {limit:,}.",
            exactly(number, "%"),
            "table1",
            "The share of the regular VM's events per second that the confidential VM loses.",
            compute=overheads("table1", limit),
            arithmetic=_cpu_losses(limit),
            note=CPU_NOTES.get(limit, ""),
        )
        for limit, number in CPU_OVERHEADS.items()
    ),
    Claim(
        "memory-cached",
        "5.2",
        "On a 1 MB buffer, SEV costs under 1 % of memory throughput.",
        at_most("1", "%"),
        "fig01",
        "The largest overhead of the four access patterns on 1 MB.",
        compute=_memory("1 MB", "seq.", "random"),
    ),
    Claim(
        "memory-sequential",
        "5.2",
        "On a 64 MB buffer, sequential reads and writes lose about 5 % under SEV.",
        about("5", "%"),
        "fig01",
        "The overheads of sequential reads and of sequential writes on 64 MB.",
        compute=_memory("64 MB", "seq."),
    ),
    Claim(
        "memory-random",
        "5.2",
        "On a 64 MB buffer, random reads and writes lose about 14 % under SEV.",
        about("14", "%"),
        "fig01",
        "The overheads of random reads and of random writes on 64 MB.",
        compute=_memory("64 MB", "random"),
    ),
    Claim(
        "persistent-ssd-overhead",
        "5.3",
        "SEV shows no overhead on persistent SSDs.",
        in_words("no overhead", exactly("0", "%")),
        "table2",
        "The share of the regular VM's rate lost, in all four tests on both disks.",
        compute=_persistent_losses,
        arithmetic=_persistent_losses,
        note="The confidential VM attaches these disks by NVMe, the regular VM by SCSI.",
    ),
    Claim(
        "persistent-ssd-limits",
        "5.3",
        "Both VMs reach the cloud's limits on persistent SSDs of either size.",
        in_words("reach the limits", at_least("100", "%")),
        "table2",
        "The smallest rate as a share of its limit, over both VMs, both disks and all four tests.",
        arithmetic=_shares_of_limit("table2", PERSISTENT_DISKS, SEQUENTIAL + RANDOM),
    ),
    Claim(
        "local-ssd-iops",
        "5.3",
        "On local SSDs the confidential VM does 757,000 random writes or 827,000 reads a second.",
        spans("757", "827", "kIO/s"),
        "table3",
        "The confidential VM's rates of random writes and of random reads.",
        compute=_local_iops,
    ),
    Claim(
        "local-ssd-half",
        "5.3",
        "On local SSDs the confidential VM keeps about half of the regular VM's random I/O rate.",
        about("50", "%"),
        "table3",
        "The confidential VM's rate as a share of the regular VM's, for reads and for writes.",
        compute=_local_iops_kept,
        arithmetic=_local_iops_kept,
    ),
    Claim(
        "local-ssd-limits",
        "5.3",
        "Both VMs reach the local SSDs' limits in sequential reads and writes.",
        in_words("reach the maximum performance limits", at_least("100", "%")),
        "table3",
        "The smallest sequential throughput as a share of its limit, over both VMs.",
        arithmetic=_shares_of_limit("table3", (LOCAL_DISKS,), SEQUENTIAL),
    ),
    Claim(
        "network-latency",
        "5.4",
        "Within a zone, SEV adds more than 11 % to TCP round trips.",
        at_least("11", "%"),
        "fig02",
        "The overhead of latency between two VMs in one zone.",
        compute=overheads("fig02", "Same zone"),
        note="The text does not say which statistic of the latency this is.",
    ),
    Claim(
        "network-latency-p99",
        "5.4",
        "Within a zone, SEV adds 20 % to the 99th percentile of TCP round trips.",
        exactly("20", "%"),
        "fig02",
        "The overhead of the 99th percentile between two VMs in one zone.",
        compute=overheads("fig02", "Same zone, P99"),
    ),
    Claim(
        "network-throughput",
        "5.4",
        "Within a zone, SEV costs 10 % of TCP throughput.",
        exactly("10", "%"),
        "fig03",
        "The share of throughput lost between two VMs in one zone.",
        compute=overheads("fig03", "Same zone"),
    ),
]
