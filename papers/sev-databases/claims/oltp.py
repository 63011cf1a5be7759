"""Section 6.1: TPC-C and YCSB on three nodes."""

from collections.abc import Iterator

from teecost.claims.claim import Claim, Computation, Data, loss
from teecost.claims.stated import about, at_most, between, exactly, spans, up_to
from teecost.papers.catalog import OVERHEAD

from .places import CONFIDENTIAL, REGULAR, both_sides, overheads

WORKLOADS = ("YCSB-A", "YCSB-C")


def _peak(data: Data, side: str) -> float:
    return data.value("fig04", side, "Peak", "throughput")


def _peaks_per_warehouse(data: Data) -> list[float]:
    sides = (REGULAR, CONFIDENTIAL)
    return [_peak(data, side) / data.value("fig04", side, panel="size") for side in sides]


def _tpcc_overheads(data: Data) -> list[float]:
    """Of a sweep that reached its peak, without the points of other layouts or without waits."""
    sizes = data.values("fig04", CONFIDENTIAL, OVERHEAD).filter(regex=r"^[\d,]+ warehouses?$")
    return [data.value("fig04", CONFIDENTIAL, "Peak", OVERHEAD), *sizes]


def _ycsb(placement: str) -> Computation:
    return overheads("fig05", *(f"{workload} {placement}" for workload in WORKLOADS))


def _network_part(*stats: str) -> Computation:
    def gaps(data: Data) -> Iterator[float]:
        for stat in stats:
            overhead = data.values("fig05", CONFIDENTIAL, OVERHEAD, stat)
            apart, together = (
                overhead[[f"{workload} {placement}" for workload in WORKLOADS]]
                for placement in ("three VMs", "one VM")
            )
            yield apart.mean() - together.mean()

    return gaps


CLAIMS = [
    Claim(
        "tpcc-ceiling",
        "6.1",
        "TPC-C allows at most 12.86 New-Order transactions a minute for each warehouse.",
        at_most("12.86", "New-Orders/min"),
        "fig04",
        "Each cluster's peak throughput divided by the most warehouses at which it passes.",
        compute=_peaks_per_warehouse,
        arithmetic=_peaks_per_warehouse,
        note="The text does not say at how many warehouses each peak was reached.",
    ),
    Claim(
        "tpcc-peaks",
        "6.1",
        "TPC-C peaks at 28,673 New-Orders a minute with SEV and at 32,370 without.",
        spans("28673", "32370", "New-Orders/min"),
        "fig04",
        "Each cluster's highest throughput over all numbers of warehouses.",
        compute=both_sides("fig04", "throughput", "Peak"),
    ),
    Claim(
        "tpcc-peak-overhead",
        "6.1",
        "SEV lowers the peak throughput of TPC-C by 11.42 %.",
        exactly("11.42", "%"),
        "fig04",
        "The share of the regular cluster's peak that the confidential cluster's peak lacks.",
        compute=overheads("fig04", "Peak"),
        arithmetic=lambda data: loss(_peak(data, CONFIDENTIAL), _peak(data, REGULAR)),
    ),
    Claim(
        "tpcc-warehouses",
        "6.1",
        "TPC-C's response times pass up to 2,400 warehouses with SEV and up to 2,700 without.",
        spans("2400", "2700", "warehouses"),
        "fig04",
        "The most warehouses at which each cluster meets the limits on the 90th percentile.",
        compute=both_sides("fig04", "size", "Largest that passes"),
    ),
    Claim(
        "tpcc-2700-overhead",
        "6.1",
        "At 2,700 warehouses, SEV lowers the throughput of TPC-C by 17.81 %.",
        exactly("17.81", "%"),
        "fig04",
        "The share of throughput lost at 2,700 warehouses.",
        compute=overheads("fig04", "2,700 warehouses"),
    ),
    Claim(
        "tpcc-worst",
        "Abstract",
        "SEV costs TPC-C on a cluster up to 18 %.",
        up_to("18", "%"),
        "fig04",
        "The largest overhead in Figure 4.",
        compute=_tpcc_overheads,
        arithmetic=_tpcc_overheads,
        note="This is the overhead at 2,700 warehouses, where the confidential cluster does not "
        "pass. The peaks differ by less.",
    ),
    Claim(
        "ycsb-three-vms",
        "6.1",
        "With each node in its own VM, SEV costs YCSB 6 to 8 % of its throughput.",
        between("6", "8", "%"),
        "fig05",
        "The overheads of workloads A and C on three VMs.",
        compute=_ycsb("three VMs"),
    ),
    Claim(
        "ycsb-one-vm",
        "6.1",
        "With all three nodes in one VM, SEV costs YCSB 2 to 4 % of its throughput.",
        between("2", "4", "%"),
        "fig05",
        "The overheads of workloads A and C on one VM.",
        compute=_ycsb("one VM"),
    ),
    Claim(
        "ycsb-network",
        "6.1",
        "YCSB's overhead is about 4 percentage points higher on three VMs than on one.",
        about("4", "%"),
        "fig05",
        "The mean overhead on three VMs less that on one. For the printed ranges, the differences "
        "of their lower and of their upper ends.",
        compute=_network_part("mean"),
        arithmetic=_network_part("low", "high"),
    ),
]
