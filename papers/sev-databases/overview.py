"""The points of this paper that stand for each kind of work in the overview."""

from teecost.experiments.system.fio.disks import PAPER_DISKS
from teecost.papers.kinds_of_work import LINKED, OVERHEADS, RATE, Benchmark, overheads_at

LOCAL_DISKS = PAPER_DISKS["local-ssd"]
VMS = (("Confidential VM", "Regular VM"),)
FOUR_JOBS = "metric == 'iops' and job != 'mix'"

# fmt: off
BENCHMARKS = {
    "Compute": (
        Benchmark("primes", "primes, 1 thread", "table1", OVERHEADS,
                  "cpu", f"{RATE} and cpus == 'one'"),
    ),
    "Sequential memory": (
        Benchmark("sysbench-sequential", "sysbench", "fig01", overheads_at("64 MB seq."),
                  "memory", f"{RATE} and access == 'seq' and block_bytes > @llc"),
    ),
    "Random memory": (
        Benchmark("sysbench-random", "sysbench", "fig01", overheads_at("64 MB random"),
                  "memory", f"{RATE} and access == 'rnd' and block_bytes > @llc"),
    ),
    "Disk": (
        Benchmark("fio", "fio", "table2", "form == 'point'",
                  "fio", f"{FOUR_JOBS} and paper_disk != '{LOCAL_DISKS}'", VMS,
                  scope="on persistent SSDs"),
        Benchmark("local-ssd", "fio on local SSDs", "table3", "form == 'point'",
                  "fio", f"{FOUR_JOBS} and paper_disk == '{LOCAL_DISKS}'", VMS),
    ),
    "Network": (
        Benchmark("tcp-latency", "round trip", "fig02", OVERHEADS,
                  "netperf", f"metric == 'latency' and statistic in ('mean', 'p99') and {LINKED}"),
        Benchmark("tcp-stream", "TCP stream", "fig03", OVERHEADS,
                  "netperf", f"{RATE} and test == 'TCP_STREAM' and {LINKED}"),
    ),
    "OLTP": (
        Benchmark("tpcc", "TPC-C", "fig04", OVERHEADS, "tpcc", RATE),
        Benchmark("ycsb", "YCSB", "fig05", OVERHEADS,
                  "ycsb", f"{RATE} and operation == 'all'"),
    ),
    "OLAP": (
        # The paper names Q9 as the costliest, so the open bounds of other queries end there.
        Benchmark("tpch", "TPC-H", "fig06", f"{OVERHEADS} and form != 'at least'",
                  "tpch", "metric == 'time'"),
    ),
}
# fmt: on
