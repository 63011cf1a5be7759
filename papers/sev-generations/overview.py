"""The points of this paper that stand for each kind of work in the overview."""

from teecost.papers.kinds_of_work import LINKED, OVERHEADS, RATE, Benchmark, overheads_at

# fmt: off
BENCHMARKS = {
    "Compute": (
        Benchmark("primes-parallel", "primes", "fig06", overheads_at("Sysbench"),
                  "cpu", f"{RATE} and cpus == 'all'"),
        Benchmark("7-zip", "7-Zip", "fig06", overheads_at("7-Zip"),
                  "sevenzip", "metric == 'rating' and direction == 'total'"),
    ),
    "Sequential memory": (
        Benchmark("stream", "STREAM", "fig07", OVERHEADS,
                  "stream", "metric == 'bandwidth' and cache_rule == 'obeyed'"),
    ),
    "Disk": (
        Benchmark("fio-mix", "fio, mixed", "fig09", overheads_at("fio"),
                  "fio", "metric == 'iops' and job == 'mix'"),
    ),
    "Network": (
        Benchmark("iperf", "UDP, TCP", "fig09", overheads_at("iPerf"),
                  "iperf3", f"{RATE} and {LINKED}", scope="to its host"),
    ),
    "OLTP": (
        Benchmark("redis", "Redis", "fig08", OVERHEADS, "redis", RATE),
    ),
}
# fmt: on
